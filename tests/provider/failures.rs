//! A provider that fails gives a clear error, and the history stays whole.

use std::time::Duration;

use serde_json::json;

use crate::support::model::{self, delta, error, events, say};
use crate::support::server::closed_port;
use crate::support::{Home, Model, Response, Text};

#[test]
fn retry_after_is_waited_for() {
    let model = Model::script([error(429, "slow down").header("retry-after", "2"), say("ok")]);
    assert_eq!(model.home("").run("ask hi").ok(), "ok");
    let [first, second] = &model.posts()[..] else { panic!("not one retry") };
    assert!(second.arrived - first.arrived >= Duration::from_secs(2));
}

#[test]
fn what_waiting_cannot_mend_goes_to_the_fallback_or_names_its_cause() {
    for (refusal, cause) in [
        (error(429, "slow down").header("retry-after", "86400"), "86400 s"),
        (error(401, "bad key"), "provider.api_key"),
        (error(402, "pay up"), "billing"),
        (Response::json(429, json!({"error": {"code": "insufficient_quota", "message": "quota"}})), "billing"),
    ] {
        let model = Model::new(move |request| if request["model"] == "spare" { say("ok") } else { refusal.clone() });
        model.home("").run("ask hi").fails().has(cause);
        assert_eq!(model.home("models.fallback = [\"spare\"]").run("ask hi").ok(), "ok");
        assert_eq!(model.requests().len(), 3, "{cause}");
    }
}

#[test]
fn a_stream_that_ends_early_is_retried_and_runs_no_tool() {
    let call = json!({"id": "a", "function": {"name": "write_file", "arguments": r#"{"path":"MARK","content":""}"#}});
    let broken = events(&[delta(json!({"content": "void"})), delta(json!({"tool_calls": [call]}))]);
    let model =
        Model::script([broken, events(&[json!({"error": {"code": 502, "message": "upstream"}})]), say("whole")]);
    let home = model.home("");
    assert_eq!(home.run("ask hi").ok(), "whole");
    assert!(home.audit().is_empty());
}

#[test]
fn a_server_that_is_down_is_named_and_the_message_is_kept() {
    let (url, _socket) = closed_port();
    let home = Home::new();
    home.config(&model::config(&url, ""));
    home.run("ask 'the first' --session s")
        .fails()
        .has(&format!("cannot reach {url}/v1/chat/completions"))
        .has("is running");

    let model = Model::script([say("ok")]);
    home.config(&model.config(""));
    home.run("ask 'the second' --session s").ok();
    model.posts()[0].body.has("the first").has("the second");
}

#[test]
fn a_wrong_key_is_not_repeated_in_the_error() {
    let model = Model::script([error(401, "Incorrect API key provided: sk-marker-123456")]);
    model.home("api_key = \"sk-marker-123456\"").run("ask hi").fails().has("HTTP 401").lacks("sk-marker");
    assert_eq!(model.posts()[0].header("authorization"), Some("Bearer sk-marker-123456"));
}

#[test]
fn silence_ends_at_the_idle_timeout() {
    let model = Model::script([events(&[delta(json!({"content": "so"}))]).hanging()]);
    model.home("idle_timeout_secs = 1").run("ask hi").fails().has("provider.idle_timeout_secs");
}

#[test]
fn a_web_page_is_not_taken_for_an_answer() {
    let model = Model::script([Response::new(200, "<html>Sign in</html>").header("content-type", "text/html")]);
    model.home("").run("ask hi").fails().has("did not answer as a model server");
}
