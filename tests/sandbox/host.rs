//! The store, the host's tools and attachments.

use serde_json::{Value, json};

use crate::support::guests;
use crate::support::model::{call, say};
use crate::support::{Home, Model, Text};

fn stored(op: &str, key: &str) -> Value {
    json!({"op": op, "target": key, "text": "value"})
}

#[test]
fn the_store_needs_its_grant_and_outlives_calls_and_updates() {
    let home = Home::new();
    home.install_probe("");
    home.follow_remedy(&home.probe(stored("set", "a")).fails());
    ["a", "b/1", "b/2", "b%", "c"].iter().for_each(|key| drop(home.probe(stored("set", key)).ok()));
    home.probe(stored("delete", "b/1")).ok();
    assert_eq!(home.probe(stored("keys", "b/")).json(), json!(["b/2"]));

    home.install_probe("version = \"2.0.0\"");
    assert_eq!(home.probe(stored("get", "a")).ok(), "value");
    home.run("skill remove probe --yes").ok();
    home.install_probe("[permissions]\nstore = true");
    assert_eq!(home.probe(stored("keys", "")).json(), json!([]));
}

#[test]
fn the_store_is_private_to_its_skill() {
    let home = Home::new();
    home.install_probe("[permissions]\nstore = true");
    home.probe(stored("set", "a")).ok();
    home.run("skill disable probe").ok();
    home.run(&format!(
        "skill install --yes {}",
        home.skill("twin", &guests::built("probe"), "[permissions]\nstore = true")
    ))
    .ok();
    assert_eq!(home.probe(stored("keys", "")).json(), json!([]));
}

#[test]
fn the_store_has_a_quota_that_replacing_and_deleting_free() {
    let home = Home::new();
    home.install_probe("[permissions]\nstore = true\n[limits]\nstore_mb = 1");
    let large = |key| json!({"op": "set", "target": key, "text": "x", "count": 600_000});
    home.probe(large("a")).ok();
    home.probe(large("a")).ok();
    home.probe(large("b")).fails().has("store_mb = 1");
    home.probe(stored("delete", "a")).ok();
    home.probe(large("b")).ok();
}

#[test]
fn a_host_tool_needs_its_grant_and_passes_the_gate_as_a_marked_call() {
    let home = Home::new();
    home.install_probe("");
    let sum = json!({"op": "tool", "target": "calculate", "args": {"expression": "6*7"}});
    let refused = home.probe(sum.clone());
    refused.ok().has("Denied");
    home.follow_remedy(&refused.stderr);
    home.probe(sum).ok().has("Ok(\\\"42\\\")");
    home.probe(json!({"op": "tool", "target": "calculate", "args": {}})).ok().has("required");

    let inner = home.audit().into_iter().find(|record| record["tool"] == "calculate").unwrap();
    assert_eq!((&inner["origin"], &inner["mark"]), (&json!("plugin probe"), &json!("the plugin probe")));
}

#[test]
fn the_tools_that_change_grants_cannot_be_granted() {
    let home = Home::new();
    home.try_install_probe("[permissions]\ntools = [\"manage_skills\"]").fails().has("cannot be granted");
    home.run("skill grant files --tool manage_config").fails().has("cannot be granted");
}

#[test]
fn plugins_call_one_another_only_so_deep() {
    let home = Home::new();
    home.install_probe("[permissions]\ntools = [\"probe\"]");
    let nested = (0..10).fold(json!({"op": "say"}), |args, _| json!({"op": "tool", "target": "probe", "args": args}));
    home.probe(nested).stderr.has("depth of 4");
    assert_eq!(home.audit().len(), 4);
}

#[test]
fn a_plugin_raises_three_approvals_at_most_and_its_clock_stops_meanwhile() {
    let home = Home::new();
    home.config("[approvals]\ntimeout_secs = 2");
    home.install_probe("[permissions]\ntools = [\"remember_fact\"]\n[limits]\ntimeout_secs = 5");
    home.call("remember_fact", json!({"key": "k", "value": "v"})).ok();
    let args = json!({"op": "tool", "target": "remember_fact", "count": 5, "args": {"action": "forget", "key": "k"}});
    let mut call = home.terminal(&format!("tool call probe '{args}'"));
    assert_eq!(call.expect("only 3 times").has("The plugin probe wants").matches("[y/N]").count(), 3);
    assert_eq!(call.exit_code(), Some(0));
}

#[test]
fn an_attachment_is_saved_under_a_safe_name_and_its_path_is_printed() {
    let attach = json!({"op": "attach", "target": "../../my chart.txt", "text": "bars"});
    let model = Model::script([call("probe", attach.clone()), say("ok")]);
    let home = model.home("");
    home.install_probe("[limits]\nattachments_mb = 1");
    let printed = [home.probe(attach.clone()).ok(), home.run("ask hi").stderr].concat();
    let files = home.files("files/attachments");
    assert_eq!(files.len(), 2);
    for file in files {
        printed.has(file.to_str().unwrap());
        assert_eq!((file.ends_with("my_chart.txt"), &*home.read(&file)), (true, "bars"));
    }

    home.probe(json!({"op": "attach", "text": "x", "count": 2_000_000})).fails().has("attachments_mb = 1");
    home.run("skill revoke probe --attachments").ok();
    home.follow_remedy(&home.probe(attach.clone()).fails());
    home.probe(attach).ok();
}
