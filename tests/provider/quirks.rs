//! What real servers and models send, and demand.

use serde_json::{Value, json};

use crate::support::model::{self, call, content, counted, last, list, say, stream};
use crate::support::{Home, Model, Response, Server, Text};

fn fragment(fragment: Value) -> Value {
    json!({"tool_calls": [fragment]})
}

fn sum(id: &str, expression: &str) -> Value {
    fragment(
        json!({"id": id, "function": {"name": "calculate", "arguments": json!({"expression": expression}).to_string()}}),
    )
}

/// The ids in the latest request, which the fake has checked to be paired.
fn ids(model: &Model) -> Vec<String> {
    model.messages().iter().filter_map(|message| Some(message["tool_call_id"].as_str()?.to_owned())).collect()
}

#[test]
fn a_whole_call_that_ends_with_stop_runs_once() {
    let model = Model::script([stream(&[sum("a", "17*23")]), say("391 it is")]);
    let home = model.home("");
    assert_eq!(home.run("ask hi").ok(), "391 it is");
    assert_eq!((model.results(), home.audit().len()), (vec!["391".to_owned()], 1));
}

#[test]
fn without_indexes_ids_part_the_calls_and_bare_fragments_join_the_latest() {
    let opening = |id| fragment(json!({"id": id, "function": {"name": "calculate", "arguments": "{\"expression\":"}}));
    let rest = |text| fragment(json!({"function": {"arguments": text}}));
    let model = Model::script([stream(&[opening("a"), rest("\"1+1\"}"), opening("b"), rest("\"2+2\"}")]), say("ok")]);
    model.home("").run("ask hi").ok();
    assert_eq!((ids(&model), model.results()), (vec!["a".into(), "b".into()], vec!["2".into(), "4".into()]));
}

#[test]
fn interleaved_fragments_follow_their_indexes() {
    let part = |index, name, text| fragment(json!({"index": index, "function": {"name": name, "arguments": text}}));
    let parts = [
        part(0, "calculate", "{\"expr"),
        part(1, "calculate", "{\"expr"),
        part(0, "", "ession\":\"1\"}"),
        part(1, "", "ession\":\"2\"}"),
    ];
    let model = Model::script([stream(&parts), say("ok")]);
    model.home("").run("ask hi").ok();
    assert_eq!(model.results(), ["1", "2"]);
}

#[test]
fn empty_and_repeated_ids_become_distinct() {
    let model =
        Model::script([stream(&[sum("", "1"), sum("x", "2"), sum("x", "3")]), stream(&[sum("x", "4")]), say("ok")]);
    model.home("").run("ask hi").ok();
    assert_eq!(model.results(), ["1", "2", "3", "4"]);
}

#[test]
fn ids_are_mapped_alike_on_every_replay_for_a_server_that_wants_nine_characters() {
    let model = Model::new(|request| {
        let mut ids = list(&request["messages"]).iter().filter_map(|message| message["tool_call_id"].as_str());
        match ids.find(|id| id.len() != 9 || id.contains('_')) {
            Some(id) => {
                model::error(400, &format!("Tool call id was {id} but must be a-z, A-Z, 0-9, with a length of 9."))
            }
            None if content(last(request)).contains("first") => call("calculate", json!({"expression": "1"})),
            None => say("ok"),
        }
    });
    let home = model.home("");
    home.run("ask first --session s").ok();
    let before = ids(&model);
    home.run("ask second --session s").ok();
    assert_eq!((before.len(), &before), (1, &ids(&model)));
}

#[test]
fn empty_arguments_are_an_empty_object() {
    let model = Model::script([
        stream(&[fragment(json!({"id": "a", "function": {"name": "system_info", "arguments": ""}}))]),
        say("ok"),
    ]);
    model.home("").run("ask hi").ok();
    model.results()[0].has("Host name").has("Memory").has("Uptime").has("Load");
}

#[test]
fn an_empty_object_beside_the_real_arguments_is_ignored() {
    let part = |index, name, text| fragment(json!({"index": index, "function": {"name": name, "arguments": text}}));
    let parts = [
        [part(0, "calculate", "{}"), part(0, "", r#"{"expression":"1"}"#)],
        [part(1, "calculate", "{}"), part(1, "calculate", r#"{"expression":"2"}"#)],
        [part(2, "calculate", r#"{"expression":"3"}"#), part(2, "", "{}")],
    ];
    let model = Model::script([stream(&parts.concat()), say("ok")]);
    model.home("").run("ask hi").ok();
    assert_eq!(model.results(), ["1", "2", "3"]);
}

#[test]
fn reasoning_without_an_opening_tag_and_a_call_after_a_sentence_are_lifted_out() {
    let call = "Hmm.\n</think>\nI will see. <function=calculate><parameter=expression>1+1</parameter></function>";
    let model = Model::script([say(call), say("So.[/THINK]It is 2."), say("<think> opens a model's reasoning.")]);
    let home = model.home("");
    assert_eq!(home.run("ask hi").ok(), "It is 2.");
    assert_eq!((content(&model.messages()[2]), model.results()), ("I will see.".into(), vec!["2".into()]));
    assert_eq!(home.run("ask hi").ok(), "<think> opens a model's reasoning.");
}

#[test]
fn arguments_that_are_cut_off_do_not_run() {
    let cut = fragment(json!({"id": "a", "function": {"name": "list_files", "arguments": "{\"path\":\"/t"}}));
    let model = Model::script([stream(&[cut]), say("ok")]);
    let home = model.home("");
    home.run("ask hi").ok();
    model.results()[0].has("cut off");
    assert_eq!(home.audit()[0]["status"], "invalid");
}

#[test]
fn null_content_is_accepted_and_usage_without_choices_is_recorded() {
    let model = Model::script([counted(&[json!({"content": null}), json!({"content": "hello"})], 123)]);
    let home = model.home("");
    let answer = home.run("ask hi --json --session s").json();
    assert_eq!((&answer["text"], &answer["usage"]["input_tokens"]), (&json!("hello"), &json!(123)));
    home.feed("chat --session s", "/cost\n").ok().has("This session: 128 tokens");
}

#[test]
fn reasoning_goes_back_to_its_provider_after_a_restart_and_to_no_other() {
    let mut signed = sum("a", "1");
    signed["tool_calls"][0]["extra_content"] = json!({"google": {"thought_signature": "SIGNED"}});
    let block =
        |field: &str, text: &str| json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, field: text}]});
    let thoughts = [json!({"reasoning_content": "let me "}), json!({"reasoning_content": "ponder"})];
    let blocks = [block("text", "pon"), block("text", "der"), block("signature", "SEALED")];
    let model = Model::script([stream(&[&thoughts[..], &blocks, &[signed]].concat()), say("one"), say("two")]);
    let home = model.home("");
    assert_eq!(home.run("ask hi --session s").ok(), "one");
    home.run("ask again --session s").ok();
    let replayed = &model.messages()[2];
    assert_eq!(replayed["reasoning_content"], "let me ponder");
    assert_eq!(
        replayed["reasoning_details"],
        json!([{"type": "reasoning.text", "index": 0, "text": "ponder", "signature": "SEALED"}])
    );
    assert_eq!(replayed["tool_calls"][0]["extra_content"]["google"]["thought_signature"], "SIGNED");

    let other = Model::script([say("three")]);
    home.config(&other.config(""));
    home.run("ask more --session s").ok();
    other.posts()[0].body.has("calculate").lacks("ponder").lacks("SIGNED").lacks("SEALED");
}

#[test]
fn text_that_is_split_inside_a_character_is_the_same() {
    let model = Model::script([say("日本語 é 🎄").split(1)]);
    assert_eq!(model.home("").run("ask hi").ok(), "日本語 é 🎄");
}

#[test]
fn a_server_that_truncates_is_reported_once() {
    let model = Model::script([counted(&[sum("a", "1")], 4096), counted(&[json!({"content": "ok"})], 4096)]);
    let run = model.home("").feed("ask -", "word ".repeat(7200));
    run.ok();
    assert_eq!(run.stderr.has("OLLAMA_CONTEXT_LENGTH").matches("truncate").count(), 1);
}

#[test]
fn reasoning_that_a_server_does_not_count_is_no_sign_of_truncation() {
    let thought = json!({"reasoning_content": "hmm ".repeat(9000), "content": "ok"});
    let model = Model::new(move |_| counted(std::slice::from_ref(&thought), 3000));
    let run = model.home("").feed("chat", "hi\nagain\n");
    assert_eq!(run.ok(), "ok\nok");
    run.stderr.lacks("truncate");
}

#[test]
fn a_call_written_as_text_runs_but_never_from_a_result() {
    let block =
        |name: &str, args: Value| format!("<tool_call>\n{}\n</tool_call>", json!({"name": name, "arguments": args}));
    let planted = block("write_file", json!({"path": "MARK", "content": ""}));
    let model = Model::script([say(&block("read_file", json!({"path": "note"}))), say("done")]);
    let home = model.home("");
    home.write(".toolkeep/workspace/note", &planted);
    assert_eq!(home.run("ask hi").ok(), "done");
    assert_eq!((model.results(), home.audit().len()), (vec![planted], 1));
    assert!(!home.state.join("workspace/MARK").exists());
}

#[test]
fn reasoning_is_not_delivered_and_a_reply_of_only_that_is_asked_again() {
    let only = stream(&[json!({"reasoning_content": "hmm"})]);
    let model = Model::script([say("<think>hmm</think>"), say("<think>hmm</think>\n\n42"), only.clone(), only]);
    let home = model.home("");
    assert_eq!(home.run("ask hi").ok(), "42");
    home.run("ask hi").fails().has("gave no answer").lacks("hmm");
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn a_model_that_refuses_images_gets_a_note_instead() {
    let model = Model::new(|request| {
        if request.to_string().contains("data:image/png;base64,iVBOR") {
            model::error(500, "image input is not supported")
        } else {
            say("ok")
        }
    });
    let home = model.home("");
    home.write("photo.png", b"\x89PNG\r\n\x1a\n....");
    home.run("ask look --image photo.png --session s").ok();
    home.run("ask again --session s").ok();
    content(&model.messages()[1]).has("cannot see it");
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_server_that_neither_streams_nor_knows_stream_options_works() {
    let model = Model::new(|request| match request.get("stream_options") {
        Some(_) => model::error(422, "Extra inputs are not permitted: stream_options"),
        None => Response::json(200, json!({"choices": [{"message": {"content": "whole"}, "finish_reason": "stop"}]})),
    });
    assert_eq!(model.home("").run("ask hi").ok(), "whole");
}

#[test]
fn the_address_works_in_every_usual_spelling_or_is_named() {
    let model = Model::new(|_| say("ok"));
    let home = Home::new();
    for path in ["", "/", "/v1", "/v1/", "/v1/chat/completions"] {
        home.config(&model::config(&format!("{}{path}", model.server.url), ""));
        assert_eq!(home.run("ask hi").ok(), "ok", "{path}");
    }
    assert_eq!(model.posts()[0].header("authorization"), None);
    home.config(&model::config(&format!("{}/api", model.server.url), ""));
    home.run("ask hi").fails().has(&format!("{}/api/chat/completions", model.server.url));
}

#[test]
fn tls_needs_a_certificate_that_the_system_or_the_config_trusts() {
    let (server, certificate) = Server::with_tls(|_| say("secure"));
    let home = Home::new();
    let path = home.write("ca.pem", certificate);
    home.config(&model::config(&server.url, ""));
    home.run("ask hi").fails().has("network.trusted_certs");
    home.config(&model::config(&server.url, "[network]\ntrusted_certs = [\"~/ca.pem\"]"));
    assert_eq!(home.run("ask hi").ok(), "secure");
    if cfg!(target_os = "linux") {
        home.config(&model::config(&server.url, ""));
        assert_eq!(home.with_env("SSL_CERT_FILE", path.to_str().unwrap()).run("ask hi").ok(), "secure");
    }
}

#[test]
fn the_proxy_variables_are_obeyed() {
    let model = Model::new(|_| say("direct"));
    let proxy = Server::new(|_| say("proxied"));
    let home = model.home("").with_env("HTTP_PROXY", &proxy.url);
    assert_eq!(home.run("ask hi").ok(), "proxied");
    assert_eq!(proxy.requests()[0].target, format!("{}/v1/chat/completions", model.server.url));
    assert_eq!(home.with_env("NO_PROXY", "127.0.0.1").run("ask hi").ok(), "direct");
}

#[test]
fn a_model_that_takes_tools_only_without_reasoning_is_asked_so() {
    let model = Model::new(|request| match request["reasoning_effort"].as_str() {
        Some("none") => say("hello"),
        _ => model::error(400, "Function tools with reasoning_effort are not supported for scripted"),
    });
    assert_eq!(model.home("").feed("chat", "hi\nagain\n").ok(), "hello\nhello");
    assert_eq!(model.posts().len(), 3);
}
