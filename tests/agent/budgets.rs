use serde_json::{Value, json};

use crate::support::model::{call, content, counted, last, list, say};
use crate::support::{Model, Response, Text};

fn rounds(request: &Value) -> usize {
    list(&request["messages"]).iter().filter(|message| message["role"] == "tool").count()
}

/// Calls for as long as it may, and asks for more rounds when it is warned if `greedy`.
fn tireless(greedy: bool) -> impl Fn(&Value) -> Response {
    move |request| match content(last(request)) {
        _ if request["tool_choice"] == "none" => say(&format!("summary after {}", rounds(request))),
        told if greedy && told.contains("request_more_iterations") => {
            call("request_more_iterations", json!({"reason": "more"}))
        }
        _ => call("calculate", json!({"expression": rounds(request).to_string()})),
    }
}

#[test]
fn a_turn_that_runs_out_of_rounds_ends_with_a_summary() {
    let model = Model::new(tireless(false));
    let answer = model.home("").run("ask go --json").json();
    assert_eq!((&answer["text"], &answer["ending"]), (&json!("summary after 10"), &json!("out_of_iterations")));
}

#[test]
fn more_rounds_come_in_tens_up_to_the_cap_and_each_request_extends_the_last() {
    let model = Model::new(tireless(true));
    assert_eq!(model.home("[agent]\nmax_iterations_cap = 25").run("ask go").ok(), "summary after 25");
    model.results()[9].has("20 rounds");
    model.results()[19].has("25 rounds");
    for pair in model.requests().windows(2) {
        assert!(list(&pair[1]["messages"]).starts_with(list(&pair[0]["messages"])));
        assert_eq!(pair[0]["tools"], pair[1]["tools"]);
    }
}

#[test]
fn a_repeated_call_is_warned_and_then_stopped_even_if_the_model_will_not_summarise() {
    let model = Model::new(|_| call("calculate", json!({"expression": "1"})));
    let home = model.home("");
    let answer = home.run("ask go --json").json();
    assert_eq!(answer["ending"], "repeating");
    answer["text"].as_str().unwrap().has("4 × calculate");
    let warned: Vec<bool> = model.results().iter().map(|result| result.contains("Warning")).collect();
    assert_eq!((warned, home.audit().len()), (vec![false, false, true, true], 4));
}

#[test]
fn a_spent_daily_budget_outlasts_a_restart_and_leaves_commands_working() {
    let model = Model::new(|_| counted(&[json!({"content": "ok"})], 600));
    let home = model.home("[state]\ndaily_token_budget = 1000");
    home.run("ask one").ok();
    home.run("ask two").ok();
    let chat = home.feed("chat", "three\n/call calculate {\"expression\":\"6*7\"}\n/cost\n");
    chat.ok().has("42").has("Today: 1210 tokens").has("budget of 1000");
    assert_eq!((chat.stderr.matches("state.daily_token_budget").count(), model.requests().len()), (1, 2));

    home.database().execute("UPDATE usage SET day = '2020-01-01'", []).unwrap();
    home.run("ask four").ok();
}

#[test]
fn nothing_calls_the_model_unless_a_message_does() {
    let model = Model::script([]);
    model.home("").feed("chat", "/help\n/tools\n/skills\n/new\n/model\n").ok();
    assert!(model.server.requests().is_empty());
}
