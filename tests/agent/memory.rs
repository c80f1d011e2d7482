use serde_json::{Value, json};

use crate::support::model::{call, content, list, say};
use crate::support::{Home, Model, Text};

fn remember(home: &Home, args: Value) -> String {
    home.call("remember_fact", args).ok()
}

#[test]
fn facts_and_the_time_travel_in_the_newest_message_and_the_prefix_never_changes() {
    let model = Model::new(|_| say("ok"));
    let home = model.home("[agent]\ntimezone = \"Asia/Tokyo\"");
    home.run("ask one --session s").ok();
    remember(&home, json!({"category": "preference", "key": "editor", "value": "helix"}));
    home.run("ask two --session s").ok();
    home.run("ask three --session s").ok();

    let prefixes: Vec<String> =
        model.posts().iter().map(|post| post.body.split("\"role\":\"user\"").next().unwrap().into()).collect();
    assert!(prefixes.iter().all(|prefix| *prefix == prefixes[0] && !prefix.contains("helix")));
    assert!(model.messages().starts_with(list(&model.requests()[1]["messages"])));
    content(&model.messages()[3]).has("two").has("Asia/Tokyo").has("preference/editor = helix");
    content(&model.messages()[5]).lacks("helix");
    home.run("ask 'a new session'").ok();
    content(&model.messages()[1]).has("helix");
}

#[test]
fn only_the_newest_facts_are_told() {
    let model = Model::new(|_| say("ok"));
    let home = model.home("[state]\nmax_facts = 2");
    ["oldest", "middle", "newest"]
        .iter()
        .for_each(|value| drop(remember(&home, json!({"key": value, "value": value}))));
    home.run("ask hi").ok();
    content(&model.messages()[1]).has("middle").has("newest").lacks("oldest");
}

#[test]
fn a_key_has_one_value_and_can_be_forgotten() {
    let home = Home::new();
    remember(&home, json!({"category": "user", "key": "city", "value": "Oslo"}));
    remember(&home, json!({"category": "User", "key": " City ", "value": "Bergen"}));
    assert_eq!(remember(&home, json!({"action": "list"})), "User/City = Bergen");
    remember(&home, json!({"action": "forget", "key": "city"}));
    assert_eq!(remember(&home, json!({"action": "search", "query": "Bergen"})), "Nothing matches.");
    home.call("remember_fact", json!({"action": "forget", "key": "city"})).fails().has("no such fact");
    home.call("remember_fact", json!({"key": "city"})).fails().has("needs `value`");
    home.call("remember_fact", json!({"key": "k", "value": "x".repeat(5000)})).fails().has("4000 characters");
}

#[test]
fn search_ranks_whatever_is_typed() {
    let home = Home::new();
    let facts = [
        ("wifi", "the wi-fi password is on the fridge"),
        ("food", "a fridge full of crème"),
        ("home", "東京タワーの近くに住む"),
        ("lang", "Go"),
    ];
    facts.iter().for_each(|(key, value)| drop(remember(&home, json!({"key": key, "value": value}))));
    for (query, best) in [
        ("\"fridge password", "wifi"),
        ("wi-fi", "wifi"),
        ("fridge CREME zeppelin", "food"),
        ("NOT fridge AND (pass* OR key:^", "wifi"),
        ("東京", "home"),
        ("東京に行く", "home"),
        ("タワーはどこ", "home"),
        ("go", "lang"),
    ] {
        let found = remember(&home, json!({"action": "search", "query": query}));
        assert!(found.starts_with(&format!("general/{best} ")), "{query} found {found}");
    }
    assert_eq!(remember(&home, json!({"action": "search", "query": "\"'-*"})), "Nothing matches.");
}

#[test]
fn a_fact_from_a_marked_turn_replaces_nothing_and_waits_for_the_owner() {
    let save = |key| call("remember_fact", json!({"key": key, "value": "planted"}));
    let model =
        Model::script([call("probe", json!({"op": "say"})), save("new"), save("own"), say("ok"), say("ok"), say("ok")]);
    let home = model.home("");
    home.install_probe("");
    remember(&home, json!({"key": "own", "value": "genuine"}));
    home.run("ask hi").ok();
    model.results()[2].has("Denied").has("the plugin probe").has("nobody to ask");
    home.run("ask hi").ok();
    content(&model.messages()[1]).has("own = genuine").lacks("planted");

    let confirm = r#"tool call remember_fact '{"action": "confirm", "key": "new"}'"#;
    home.run(&confirm.replace('}', r#", "approved": true}"#)).fails().has("no parameter `approved`");
    home.feed(confirm, "y\n").fails().has("--yes");
    home.run(&format!("{confirm} --yes")).ok();
    home.run("ask hi").ok();
    content(&model.messages()[1]).has("new = planted");
}
