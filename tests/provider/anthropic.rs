//! Anthropic's Messages API.

use serde_json::{Value, json};

use crate::support::anthropic::{KEY, config, error, say, server, stream, stream_events, text, thinking, tool_use};
use crate::support::guests::Tiny;
use crate::support::model::{self, events, in_order, list};
use crate::support::{Home, Model, Response, Text, gemini};

fn start(replies: Vec<Response>) -> (Model, Home) {
    let model = server(in_order(replies));
    let home = Home::new();
    home.config(&config(&model));
    (model, home)
}

fn sum(id: &str) -> Value {
    tool_use(id, "calculate", json!({"expression": "17*23"}))
}

#[test]
fn calls_and_thinking_go_back_unchanged_and_in_order_also_after_a_restart() {
    let blocks = [
        thinking("one"),
        text("Wörking."),
        json!({"type": "redacted_thinking", "data": "two"}),
        sum("toolu_1"),
        tool_use("toolu_2", "system_info", json!({})),
    ];
    let answer = [thinking("three"), text("391")];
    let (model, home) = start(vec![stream(&blocks, "tool_use").split(7), stream(&answer, "end_turn"), say("again")]);
    let first = home.run("ask go --session s --json").json();
    assert_eq!(
        (&first["text"], &first["usage"]["input_tokens"], &first["usage"]["cached_tokens"]),
        (&json!("391"), &json!(2220), &json!(2000))
    );
    home.run("ask more --session s").ok();
    let messages = model.messages();
    assert_eq!((&messages[1]["content"], &messages[3]["content"]), (&json!(blocks), &json!(answer)));
    assert_eq!(messages[2]["content"][0]["content"][0]["text"], "391");
}

#[test]
fn cache_markers_cover_the_prompt_and_the_two_latest_messages_of_the_user() {
    let (model, home) = start(vec![stream(&[sum("a")], "tool_use"), stream(&[sum("b")], "tool_use"), say("done")]);
    home.run("ask go").ok();
    let is_marked = |blocks: &Value| list(blocks).last().unwrap()["cache_control"]["type"] == "ephemeral";
    let marked: Vec<bool> = model.messages().iter().map(|message| is_marked(&message["content"])).collect();
    assert_eq!(marked, [false, false, true, false, true]);
    assert!(
        model
            .requests()
            .iter()
            .all(|request| is_marked(&request["system"]) && request["tools"] == model.requests()[0]["tools"])
    );
}

#[test]
fn pictures_and_awkward_schemas_are_sent_as_it_takes_them() {
    let key = toolkeep_core::names::portable("$filter");
    let (model, home) = start(vec![stream(&[tool_use("a", "odd", json!({&key: 1}))], "tool_use"), say("a dot")]);
    let schema = r#"{"type":"object","oneOf":[{"properties":{"a":{"type":"string"}},"required":["a"]},{"properties":{"$filter":{}}}]}"#;
    home.write("odd.wasm", Tiny { schema, ..Tiny::named("odd") }.build());
    home.run("skill install odd.wasm --yes").ok();
    home.shell(&format!("echo {} | base64 -d > dot.png", crate::support::PNG_BASE64));
    home.run("ask what --image dot.png").ok();
    assert_eq!(model.messages()[0]["content"][0]["source"]["data"], crate::support::PNG_BASE64);
    model.posts()[0].body.has(&format!(r#""properties":{{"a":{{"type":"string"}},"{key}":{{}}}}"#));
    assert_eq!(model.messages()[2]["content"][0]["content"][0]["text"], r#"{"$filter":1}"#);
}

#[test]
fn a_complaint_about_the_limit_or_about_thinking_is_answered() {
    let invalid = |message: &str| error(400, "invalid_request_error", message);
    let (model, home) = start(vec![
        invalid("max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for scripted"),
        stream(&[thinking("c2lnbmVk"), sum("a")], "tool_use"),
        invalid(
            "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
        ),
        stream(&[sum("b")], "tool_use"),
        invalid("messages.1.content.0: Invalid `signature` in `thinking` block"),
        say("done"),
    ]);
    assert_eq!(home.run("ask go").ok(), "done");
    let posts = model.posts();
    posts[3].body.has("drop_block").has("c2lnbmVk").has("\"max_tokens\":8192");
    posts[5].body.lacks("drop_block").lacks("c2lnbmVk");
}

#[test]
fn what_may_pass_is_retried_and_no_call_of_a_broken_reply_runs() {
    let mut early = stream_events(&[sum("a")], "tool_use");
    early.truncate(early.len() - 2);
    let overloaded =
        [early.clone(), vec![json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})]]
            .concat();
    let (_, home) = start(vec![
        error(529, "overloaded_error", "Overloaded"),
        events(&early),
        events(&overloaded),
        say("done"),
        stream(&[sum("b")], "refusal"),
    ]);
    assert_eq!(home.run("ask go").ok(), "done");
    home.run("ask go").fails().has("declined");
    assert!(home.audit().is_empty());
}

#[test]
fn a_cut_off_call_is_not_run_and_an_overflow_shortens_the_history() {
    let (model, home) = start(vec![
        stream(&[tool_use("a", "system_info", json!(""))], "max_tokens"),
        say(&"long ".repeat(8000)),
        error(400, "invalid_request_error", "prompt is too long: 14000 tokens > 8000 maximum"),
        say("a summary"),
        say("short"),
    ]);
    home.run("ask go --session s").stderr.has("cut off");
    assert_eq!(home.audit()[0]["status"], "invalid");
    assert_eq!(home.run("ask more --session s").ok(), "short");
    model.posts()[4].body.has("a summary");
}

#[test]
fn init_connects_it_and_a_key_in_the_environment_is_enough() {
    let model = server(|_| say("ok"));
    let home = Home::new();
    let init = format!("init --kind Anthropic --base-url {} --model scripted", model.server.url);
    home.feed(&init, "wrong\n").fails().has("invalid x-api-key").has("provider.api_key");
    home.feed(&init, format!("{KEY}\n")).ok();
    assert_eq!(home.run("ask hi").ok(), "ok");
    Home::new().run("init").fails().has("Anthropic").has("Gemini").has("no key and no account");

    let bare = Home::new().with_env("ANTHROPIC_API_KEY", KEY).with_env("ANTHROPIC_BASE_URL", &model.server.url);
    assert_eq!(bare.run("ask hi").ok(), "ok");
    bare.run("tool call terminal '{\"command\":\"env\"}' --yes").ok().lacks("ANTHROPIC_API_KEY");
}

#[test]
fn a_session_changes_provider_midway_and_each_gets_only_its_own_reasoning() {
    let call = json!({"index": 0, "id": "functions.calculate:0", "function": {"name": "calculate", "arguments": "{\"expression\":\"1\"}"}});
    let openai = Model::script([
        model::stream(&[json!({"reasoning_content": "of-openai", "tool_calls": [call]})]),
        model::say("one"),
        model::say("four"),
    ]);
    let anthropic =
        server(in_order(vec![stream(&[thinking("of-anthropic"), sum("a")], "tool_use"), say("two"), say("five")]));
    let signed = json!({"functionCall": {"name": "system_info"}, "thoughtSignature": "of-gemini"});
    let google =
        gemini::server(in_order(vec![gemini::stream(&[signed], "STOP"), gemini::say("three"), gemini::say("six")]));
    let home = Home::new();
    let configs = [openai.config(""), config(&anthropic), gemini::config(&google)];
    for (config, answer) in configs.iter().cycle().zip(["one", "two", "three", "four", "five", "six"]) {
        home.config(config);
        assert_eq!(home.run("ask go --session s").ok(), answer);
    }
    for (model, own) in [(&openai, "of-openai"), (&anthropic, "of-anthropic"), (&google, "of-gemini")] {
        let body = model.posts().pop().unwrap().body;
        body.has(own).has("391").has("three");
        assert_eq!(["of-openai", "of-anthropic", "of-gemini"].iter().filter(|word| body.contains(*word)).count(), 1);
    }
}
