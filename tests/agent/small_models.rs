//! A small model gets fewer and plainer tools, which pass the gate as the real ones.

use serde_json::{Value, json};

use crate::support::model::{call, calls, content, list, offered, say};
use crate::support::{Home, MARK, Model, Text};

fn small_home(model: &Model, more: &str) -> Home {
    let home = model.home("");
    home.config(&model.config(more).replace("scripted", "SmolLM2-1.7B-Instruct"));
    home
}

#[test]
fn the_name_of_a_model_chooses_its_tools_unless_the_config_does() {
    let model = Model::new(|_| say("ok"));
    let first_request = |home: Home| {
        home.run("ask hi").ok();
        model.requests().pop().unwrap()
    };
    let is_small = |request: &Value| offered(request).contains(&"remind_me");

    let home = small_home(&model, "");
    home.install_probe("");
    let small = first_request(home);
    assert!(is_small(&small) && !offered(&small).contains(&"scheduler"));
    assert!(offered(&small).contains(&"probe"), "an installed plugin is offered too");
    small["tools"].to_string().lacks("\"action\"");
    content(&small["messages"][0]).lacks("manage_skills");

    assert!(!is_small(&first_request(model.home(""))));
    assert!(is_small(&first_request(model.home("[agent]\ntoolset = \"small\""))));
    assert!(!is_small(&first_request(small_home(&model, "[agent]\ntoolset = \"full\""))));
    assert!(!is_small(&first_request(small_home(&model, "[scheduler]\nenabled = false"))));
}

#[test]
fn a_plain_call_runs_as_the_real_tool_and_asks_where_that_would() {
    let model = Model::script([
        call("remind_me", json!({"message": "stretch", "schedule": "every weekday at 8 am"})),
        calls(&[("list_reminders", json!({})), ("run_command", json!({"command": MARK}))]),
        call("find_tools", json!({"query": "delete a reminder"})),
        say("done"),
    ]);
    let home = small_home(&model, "");
    home.run("ask go").ok();

    let results = model.results();
    results[1].has("stretch");
    results[2].has("terminal needs approval");
    assert!(!home.is_marked());
    assert_eq!(home.audit()[0]["tool"], "scheduler");
    assert_eq!(model.messages()[2]["tool_calls"][0]["function"]["name"], "remind_me");
    assert!(offered(model.requests().last().unwrap()).contains(&"scheduler"));
}

#[test]
fn every_plain_tool_names_only_what_its_real_tool_takes() {
    let model = Model::new(|request| {
        if list(&request["messages"]).len() > 2 {
            return say("done");
        }
        // The value fits no tool that would go out to the network.
        let filled = |tool: &Value| -> Value {
            let parameters = tool["function"]["parameters"]["properties"].as_object().unwrap();
            parameters.keys().map(|name| (name.clone(), json!("-".repeat(600)))).collect()
        };
        let each: Vec<_> = offered(request).into_iter().zip(list(&request["tools"]).iter().map(filled)).collect();
        calls(&each)
    });
    let home = small_home(&model, "");
    home.run("ask go").ok();
    assert!(model.results().len() > 20);
    for result in model.results() {
        result.lacks("no tool named").lacks("has no parameter").lacks("does not use").lacks("this action needs");
    }
}

#[test]
fn a_plain_tool_refuses_in_its_own_words_and_cannot_be_turned_into_another_action() {
    let model = Model::script([
        call("remind_me", json!({"message": "stretch", "schedule": "in 2 hours"})),
        calls(&[("list_reminders", json!({"action": "delete", "id": 1})), ("remind_me", json!({"message": "x"}))]),
        say("done"),
    ]);
    let home = small_home(&model, "");
    home.run("ask go").ok();

    let results = model.results();
    results[1].has("list_reminders: it has no parameter `action`").has("takes no arguments");
    results[2].has("remind_me: `schedule` is missing").has("takes schedule, message").lacks("scheduler");
    home.call("scheduler", json!({"action": "list"})).ok().has("stretch");
}
