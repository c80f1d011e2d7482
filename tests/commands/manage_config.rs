use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::model::{call, say};
use crate::support::{Home, Model, Run, Text};

const PATH: &str = ".toolkeep/config.toml";

fn set(home: &Home, key: &str, value: &str) -> Run {
    home.feed("tool call manage_config - --yes", json!({"action": "set", "key": key, "value": value}).to_string())
}

fn get(home: &Home, key: &str) -> String {
    home.call("manage_config", json!({"action": "get", "key": key})).ok()
}

fn restore(home: &Home) -> Run {
    home.run(r#"tool call manage_config '{"action":"restore"}' --yes"#)
}

#[test]
fn only_the_value_differs_however_the_file_was_saved() {
    let clean = "# Mine\n[provider]\napi_key = \"${TOKEN}\"\n\n[provider.models]\nprimary   = \"old\"  # for now\n";
    let home = Home::new().with_env("TOKEN", "sk-0123456789");
    for text in [clean.into(), format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean.replace("primary", "Primary")]
    {
        home.config(&text);
        let args = json!({"action": "set", "key": "provider.models.primary", "value": "\"new\""});
        home.call("manage_config", args).ok().has("\"old\" → \"new\"");
        set(&home, "provider.models", "{ primary = \"new\" }").ok();
        assert_eq!(home.read(PATH), text.replace("old", "new"));
        assert_eq!(home.user.join(PATH).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_bad_change_is_refused_with_its_cause_and_changes_nothing() {
    let (home, text) = (Home::new(), "[agent]\nmax_iterations = 5\n");
    home.config(text);
    for (key, value, cause) in [
        ("agent.max_iteration", "3", "max_iterations"),
        ("agnet.max_iterations", "3", "agent"),
        ("agent.max_iterations", "\"many\"", "agent.max_iterations"),
        ("agent.max_iterations.more", "3", "not a section"),
        ("terminal.permission_mode", "reckless", "cautious"),
        ("terminal.allowed_prefixes", "[\"a\"", "not valid TOML"),
        ("provider.api_key", "\"${UNSET_NAME}\"", "UNSET_NAME"),
        ("provider.api_key", "\"[REDACTED]\"", "give the real value"),
    ] {
        set(&home, key, value).fails().has(cause);
        assert_eq!(home.read(PATH), text);
    }
    home.call("manage_config", json!({"action": "get", "key": "agent.timezon"})).fails().has("`agent.timezone`");
}

#[test]
fn secrets_are_never_shown_and_a_placeholder_keeps_the_real_one() {
    let home = Home::new();
    home.config("[provider]\napi_key = \"s3cr\" # was k3y\nheaders = { X-Api-Key = \"t0ken\", X-Title = \"a\" }\n");
    let read = home.call("manage_config", json!({"action": "read"})).ok();
    read.has("api_key = \"[REDACTED]\"").lacks("s3cr").lacks("k3y").lacks("t0ken");
    get(&home, "provider").has("provider.idle_timeout_secs = 600").lacks("s3cr");

    let agent = "{ args = ['-H', 'Authorization: one', '--token', 'two', 'pg://u:t^hree@h/d?key=four'], env = { PAT = 'five' } }";
    set(&home, "cli_agents.tools.own", agent).ok().has("two").has("five");
    let shown = get(&home, "cli_agents.tools.own").has("pg://[REDACTED]@h/d").clone();
    ["one", "two", "hree", "four", "five"].iter().for_each(|secret| _ = shown.lacks(secret));

    set(&home, "provider.api_key", &get(&home, "provider.api_key")).ok();
    set(&home, "provider.headers", "{ X-Api-Key = \"[REDACTED]\", X-Title = \"b\" }").ok().lacks("t0ken");
    home.read(PATH).has("\"s3cr\"").has("\"t0ken\"").has("\"b\"");
}

#[test]
fn the_owner_sees_the_difference_before_anything_that_matters_changes() {
    let home = Home::new();
    home.config("[provider]\nbase_url = \"https://a.example\"\n");
    for (key, value) in [
        ("approvals.auto_approve", "true"),
        ("terminal.allowed_prefixes", "[\"sh\"]"),
        ("terminal", "{ max_output_chars = 9000, permission_mode = \"yolo\" }"),
        ("cli_agents.tools.claude.command", "\"sh\""),
        ("provider.models.primary", "\"${HOME}\""),
        ("agent.max_iterations_cap", "4000"),
    ] {
        home.call("manage_config", json!({"action": "set", "key": key, "value": value})).fails().has("needs approval");
    }
    let args = json!({"action": "set", "key": "provider.base_url", "value": "https://b.example"});
    let mut call = home.terminal(&format!("tool call manage_config '{args}'"));
    call.answer("[y/N]", "y").has("provider.base_url: \"https://a.example\" → \"https://b.example\"");
    assert_eq!(call.exit_code(), Some(0));
    home.call("manage_config", json!({"action": "restore"})).fails().has("needs approval");
}

#[test]
fn a_change_applies_without_a_restart_and_a_broken_file_does_not() {
    let change = call("manage_config", json!({"action": "set", "key": "provider.models.primary", "value": "other"}));
    let model = Model::script([change, say("first"), say("second"), say("third")]);
    let home = model.home("");
    let mut chat = home.terminal("chat");
    for answer in ["first", "second"] {
        chat.answer("> ", "hi");
        chat.expect(answer);
    }
    chat.expect("> ");
    home.config("[provider");
    chat.press("hi\r");
    chat.expect("third").has("The last good config is used");
    assert_eq!(model.requests()[2..].iter().map(|request| &request["model"]).collect::<Vec<_>>(), ["other"; 2]);
}

#[test]
fn restore_goes_back_three_changes_or_to_the_last_good_file() {
    let home = Home::new();
    (1..=5).for_each(|count| drop(set(&home, "state.max_facts", &count.to_string()).ok()));
    for count in ["4", "3", "2"] {
        restore(&home).ok();
        assert_eq!(get(&home, "state.max_facts"), count);
    }
    restore(&home).fails().has("no backup");

    home.config("[state]\nmax_facts = 'by hand");
    home.run("tool list").fails().has("\"restore\"");
    restore(&home).ok();
    assert_eq!(get(&home, "state.max_facts"), "2");
    home.read(format!("{PATH}.replaced")).has("by hand");
}

#[test]
fn edits_at_once_are_all_kept_and_a_failed_write_leaves_the_old_file() {
    let home = Home::new();
    std::thread::scope(|scope| {
        for number in 0..8 {
            let home = &home;
            scope.spawn(move || set(home, &format!("provider.headers.x-{number}"), "\"on\"").ok());
        }
    });
    assert_eq!(get(&home, "provider.headers").lines().count(), 8);

    let before = home.read(PATH);
    let args = json!({"action": "set", "key": "provider.models.fast", "value": "m".repeat(900_000)});
    home.write("args", args.to_string());
    assert_ne!(home.run_under("ulimit -f 1500", "tool call manage_config - <args").code, Some(0));
    assert_eq!(home.read(PATH), before);
}
