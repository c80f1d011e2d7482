//! OpenAI's Responses API.

use serde_json::{Value, json};

use crate::support::guests::repository;
use crate::support::mcp::Fake;
use crate::support::model::{self, events, in_order, list};
use crate::support::responses::{
    KEY, completed, config, error, failed, function_call, incomplete, message, reasoning, refusal, say, server,
};
use crate::support::{Home, Model, PNG_BASE64, Response, Text};

fn start(replies: Vec<Response>) -> (Model, Home) {
    let model = server(in_order(replies));
    let home = Home::new();
    home.config(&config(&model));
    (model, home)
}

fn sum(id: &str) -> Value {
    function_call(id, "calculate", json!({"expression": "17*23"}))
}

fn input(model: &Model) -> Vec<Value> {
    list(&model.requests().last().unwrap()["input"]).to_vec()
}

#[test]
fn reasoning_goes_back_in_its_place_after_a_restart_and_to_no_other_provider() {
    let first = [reasoning("ONE"), message("Wörking.", "commentary"), reasoning("TWO"), sum("a"), sum("b")];
    let second = [reasoning("THREE"), message("391", "final_answer"), reasoning("DANGLING")];
    let (model, home) = start(vec![completed(&first).split(50), completed(&second), say("again")]);
    let answer = home.run("ask go --session s --json").json();
    assert_eq!(answer["text"], "391");
    assert_eq!(answer["usage"], json!({"input_tokens": 200, "cached_tokens": 120, "output_tokens": 24, "cost": 0.0}));

    home.run("ask more --session s").ok();
    let input = input(&model);
    assert_eq!([&input[1], &input[3], &input[8]], [&first[0], &first[2], &second[0]]);
    assert_eq!([&input[2]["phase"], &input[9]["phase"], &input[6]["output"]], ["commentary", "final_answer", "391"]);
    assert_eq!(input.len(), 11);
    assert_eq!(model.requests()[0]["include"], json!(["reasoning.encrypted_content"]));

    let (other, _) = start(vec![say("elsewhere")]);
    home.config(&config(&other));
    home.run("ask more --session s").ok();
    other.posts()[0].body.has("391").lacks("ONE").lacks("THREE");
}

#[test]
fn it_is_chosen_for_openais_address_and_only_for_that() {
    // The fake is the proxy, so nothing leaves this machine.
    let model = server(|_| say("ok"));
    let address = "http://api.openai.com/v1";
    let home = Home::new().with_env("HTTP_PROXY", &model.server.url);
    home.config(&model::config(
        &format!("{address}/chat/completions"),
        &format!("kind = \"openai_compatible\"\napi_key = \"{KEY}\""),
    ));
    assert_eq!(home.run("ask hi").ok(), "ok");

    home.config("");
    let home = home.with_env("OPENAI_API_KEY", KEY).with_env("OPENAI_BASE_URL", address);
    assert_eq!(home.run("ask hi").ok(), "ok");
    assert!(model.posts().iter().all(|post| post.target == format!("{address}/responses")));

    let home = Home::new().with_env("OPENAI_API_KEY", KEY).with_env("OPENAI_BASE_URL", &model.server.url);
    home.config("[provider]\nkind = \"openai_responses\"");
    assert_eq!(home.run("ask hi").ok(), "ok");
}

#[test]
fn a_refusal_is_shown_and_an_incomplete_answer_is_marked() {
    let mut cut = sum("a");
    cut["arguments"] = "".into();
    cut["status"] = "incomplete".into();
    let (_model, home) = start(vec![
        completed(&[refusal("I cannot help with that.")]),
        incomplete(&[message("Half", "final_answer"), sum("b")], "content_filter"),
        incomplete(&[cut], "max_output_tokens"),
        incomplete(&[message("Long", "final_answer")], "max_output_tokens"),
    ]);
    assert_eq!(home.run("ask go").ok(), "I cannot help with that.");
    for expected in [["Half", "cut_off", "content_filter"], ["Long", "cut_off", "output_limit"]] {
        let answer = home.run("ask go --json").json();
        assert_eq!([&answer["text"], &answer["ending"], &answer["reason"]], expected);
    }
    let statuses: Vec<Value> = home.audit().iter().map(|record| record["status"].clone()).collect();
    assert_eq!(statuses, ["invalid"]);
}

#[test]
fn a_failed_response_is_retried_or_named_and_runs_no_call() {
    let (model, home) = start(vec![
        failed(&[sum("a")], "server_error", "Something broke. Please include its id when you write"),
        events(&[json!({"type": "error", "code": "rate_limit_exceeded", "message": "Slow down"})]),
        say("done"),
        failed(&[], "invalid_prompt", "The prompt was flagged"),
    ]);
    let run = home.run("ask go");
    run.stderr.has("Something broke").has("Slow down");
    assert_eq!(run.ok(), "done");
    home.run("ask go").fails().has("The prompt was flagged");
    assert!(model.requests().iter().all(|request| request["include"].is_array()));
    assert!(home.audit().is_empty());
}

#[test]
fn reasoning_that_no_longer_holds_is_dropped_once_and_new_reasoning_is_kept() {
    let (model, home) = start(vec![
        completed(&[reasoning("STALE"), message("one", "final_answer")]),
        error(400, "invalid_encrypted_content", "The encrypted content could not be verified."),
        completed(&[reasoning("FRESH"), message("two", "final_answer")]),
        say("three"),
    ]);
    for answer in ["one", "two", "three"] {
        assert_eq!(home.run("ask go --session s").ok(), answer);
    }
    model.posts()[3].body.has("FRESH").lacks("STALE");
}

/// A turn with a picture of the user's, one of a tool's, and a call of a sandboxed plugin, and then another turn.
fn whole_turn() -> (Model, Home, Vec<Response>) {
    let picture = json!({"result": {"content": [{"type": "image", "data": PNG_BASE64, "mimeType": "image/png"}]}});
    let echo = function_call("b", "fake__echo", picture);
    let replies = vec![
        completed(&[reasoning("ONE"), message("Working.", "commentary"), sum("a"), echo]),
        completed(&[reasoning("TWO"), message("391", "final_answer")]),
        failed(&[], "server_error", "Something broke"),
        incomplete(&[refusal("No.")], "content_filter"),
    ];
    let (model, home) = start(replies.clone());
    home.config(&(config(&model) + &Fake::new(&home, "fake", json!({})).config("allow = [\"echo\"]")));
    home.shell(&format!("echo {PNG_BASE64} | base64 -d > dot.png"));
    assert_eq!(home.run("ask what --image dot.png --session s").ok(), "391");
    assert_eq!(home.run("ask more --session s").ok(), "No.");
    (model, home, replies)
}

#[test]
fn pictures_of_the_user_and_of_a_tool_are_sent() {
    let (model, ..) = whole_turn();
    let input = &model.requests()[1]["input"];
    let url = format!("data:image/png;base64,{PNG_BASE64}");
    assert_eq!([&input[0]["content"][1]["image_url"], &input[6]["output"][1]["image_url"]], [&*url; 2]);
    assert_eq!(input[5]["output"], "391");
}

#[test]
#[ignore = "needs Python with the openai package"]
fn a_whole_turn_agrees_with_the_real_sdks_types() {
    let (model, home, replies) = whole_turn();
    let streams = String::from_utf8(replies.iter().flat_map(|reply| reply.chunks.concat()).collect()).unwrap();
    let data = streams.lines().filter_map(|line| line.strip_prefix("data: "));
    let events: Vec<Value> = data.map(|event| serde_json::from_str(event).unwrap()).collect();
    let check = |requests: &[Value]| {
        let traffic = home.write("traffic.json", json!({"requests": requests, "events": events}).to_string());
        let script = repository().join("tests/support/responses_types.py");
        std::process::Command::new("python3").args([script, traffic]).output().unwrap()
    };
    let mut requests = model.requests();
    let checked = check(&requests);
    let expected = format!("4 requests\n{} events\n", events.len());
    assert_eq!(String::from_utf8_lossy(&checked.stdout), expected, "{}", String::from_utf8_lossy(&checked.stderr));

    requests[1]["input"][3]["no_such_field"] = 1.into();
    assert!(!check(&requests).status.success());
}
