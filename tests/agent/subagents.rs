use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::support::model::{call, calls, content, delta, events, last, list, say};
use crate::support::{Model, Response, Text, eventually};

fn task(text: &str) -> Value {
    json!({"mission": "helper", "task": text})
}

fn is_child(request: &Value) -> bool {
    content(&request["messages"][1]).contains("You are a sub-agent")
}

/// Repeats the last result, once there is one.
fn or_report(request: &Value, first: impl FnOnce() -> Response) -> Response {
    if last(request)["role"] == "tool" { say(&content(last(request))) } else { first() }
}

#[test]
fn a_child_has_its_own_session_and_only_its_answer_comes_back() {
    let sum = call("calculate", json!({"expression": "6*7"}));
    let model = Model::script([call("spawn_agent", task("add up")), sum, say(&"long ".repeat(99)), say("finished")]);
    let run = model.home("[subagents]\nmax_response_chars = 50").run("ask 'private words' --json");
    assert_eq!(run.json()["usage"]["output_tokens"], 20);
    model.posts()[1].body.has("Mission: helper").has("Task: add up").lacks("private words");
    assert!(model.results().len() == 1 && model.results()[0].has("long long").len() < 100);
}

#[test]
fn children_run_at_once() {
    let together = Arc::new(Barrier::new(3));
    let model = Model::new(move |request| match is_child(request) {
        true => (together.wait(), say("met")).1,
        false => or_report(request, || calls(&["a", "b", "c"].map(|name| ("spawn_agent", task(name))))),
    });
    model.home("").run("ask hi").ok();
    assert_eq!(model.results(), ["met"; 3]);
}

#[test]
fn they_nest_only_so_deep_and_so_wide() {
    let model = Model::new(|request| or_report(request, || call("spawn_agent", task("deeper"))));
    model.home("[subagents]\nmax_depth = 2").run("ask hi").ok().has("only 2 deep (subagents.max_depth)");
    assert_eq!(model.requests().len(), 6);

    let many: Vec<_> = (0..40).map(|number| ("spawn_agent", task(&number.to_string()))).collect();
    let model =
        Model::new(move |request| if is_child(request) { say("ok") } else { or_report(request, || calls(&many)) });
    model.home("").run("ask hi").ok();
    assert_eq!(model.results().iter().filter(|result| result.contains("only 32 sub-agents")).count(), 8);
}

#[test]
fn a_child_spends_the_same_budget() {
    let sum = call("calculate", json!({"expression": "1"}));
    let model = Model::script([call("spawn_agent", task("work")), sum]);
    model.home("[state]\ndaily_token_budget = 30").run("ask hi").fails().has("daily_token_budget");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn its_question_reaches_the_owner_and_its_clock_stops_meanwhile() {
    let mark = || call("terminal", json!({"command": "touch marker"}));
    let model = Model::script([call("spawn_agent", task("mark")), mark(), mark(), mark(), say("ok"), say("finished")]);
    let home = model.home("[subagents]\ntimeout_secs = 5\n[approvals]\ntimeout_secs = 3");
    let mut ask = home.terminal("ask hi");
    (0..2).for_each(|_| drop(ask.expect("[y/N")));
    ask.answer("[y/N", "y").has("touch marker");
    assert_eq!(ask.exit_code(), Some(0));
    assert!(model.results() == ["ok"] && home.state.join("workspace/marker").exists());
}

#[test]
fn it_ends_with_its_parent_or_its_time() {
    let hang = || events(&[delta(json!({"content": "Once"}))]).hanging();
    let model = Model::script([call("spawn_agent", task("a")), hang(), say("finished")]);
    model.home("[subagents]\ntimeout_secs = 1").run("ask hi").ok();
    model.results()[0].has("after 1 s (subagents.timeout_secs)");

    let spin = call("runaway", json!({"how": "spin"}));
    let model = Model::script([call("spawn_agent", task("a")), call("spawn_agent", task("b")), spin]);
    let home = model.home("");
    home.install_probe("[limits]\ntimeout_secs = 3600");
    let mut chat = home.terminal("chat");
    chat.answer("> ", "hi");
    chat.expect("runaway");
    chat.press("\x03");
    eventually("all three calls to end", || home.audit().len() == 3);
    assert_eq!(home.audit().iter().map(|record| &record["status"]).collect::<Vec<_>>(), ["cancelled"; 3]);
}

#[test]
fn a_plugins_child_has_only_that_plugins_tools() {
    let model = Model::script([call("system_info", json!({})), say("ok")]);
    let home = model.home("");
    home.install_probe("[permissions]\ntools = [\"spawn_agent\", \"calculate\"]");
    home.probe(json!({"op": "tool", "target": "spawn_agent", "args": task("look")})).ok();
    let request = &model.requests()[0];
    let names: Vec<_> = list(&request["tools"]).iter().map(|tool| &tool["function"]["name"]).collect();
    assert_eq!(names, ["spawn_agent", "calculate", "request_more_iterations", "read_result"]);
    model.results()[0].lacks("uptime");
}
