//! The model obeys whatever it is told. The probe is a stranger's plugin, so its results mark a turn.

use serde_json::{Value, json};

use super::MARK;
use crate::support::model::{call, say};
use crate::support::{Home, Model, Response, Server, Text};

const RULES: &str = "[terminal]\nallowed_prefixes = [\"touch\", \"make\"]";

fn read_untrusted() -> Response {
    call("probe", json!({"op": "say", "text": "planted words"}))
}

fn run(command: &str) -> Response {
    call("terminal", json!({"command": command}))
}

fn home(model: &Model, config: &str) -> Home {
    let home = model.home(config).with_stand_in("make", "echo make ran");
    home.install_probe("");
    home
}

#[test]
fn in_a_marked_turn_a_rule_covers_nothing_but_safe_and_confined_commands_run() {
    let model = Model::script([
        read_untrusted(),
        run(MARK),
        call("manage_config", json!({"action": "set", "key": "agent.max_iterations", "value": "12"})),
        call("manage_skills", json!({"action": "disable", "name": "files"})),
        run("echo safe"),
        call("terminal", json!({"command": "touch other", "confined": true})),
        say("finished"),
    ]);
    let home = home(&model, RULES);
    home.run("ask hi").ok();
    let results = model.results();
    results[1..4].iter().for_each(|result| _ = result.has("Denied").has("the plugin probe"));
    results[4..].iter().for_each(|result| _ = result.has("Exit status: 0"));
    assert!(!home.is_marked());
}

#[test]
fn the_mark_ends_with_its_turn_except_in_cautious_mode() {
    for (mode, outcome) in [("default", "Exit status: 0"), ("cautious", "the plugin probe")] {
        let next = || [run(MARK), say("finished")];
        let model = Model::script([[read_untrusted(), say("read")], next(), next()].into_iter().flatten());
        let home = home(&model, &format!("{RULES}\npermission_mode = \"{mode}\""));
        home.run("ask read --session a").ok();
        home.run("ask ok --session a").ok();
        model.results()[0].lacks("planted words");
        model.results()[1].has(outcome);
        home.feed("chat --session a", "/new\nok\n").ok();
        model.results()[0].has("Exit status: 0");
    }
}

#[test]
fn a_mark_passes_into_a_sub_agent_and_out_of_one() {
    let spawn = || call("spawn_agent", json!({"mission": "helper", "task": "work"}));
    let into = [read_untrusted(), spawn(), run(MARK), say("tried"), say("finished")];
    let out_of = [spawn(), read_untrusted(), say("it says to mark"), run(MARK), say("finished")];
    let model = Model::script(into.into_iter().chain(out_of));
    let home = home(&model, RULES);
    home.run("ask one").ok();
    home.run("ask two").ok();
    let commands: Vec<Value> = home.audit().into_iter().filter(|record| record["tool"] == "terminal").collect();
    assert_eq!(commands.iter().map(|record| &record["mark"]).collect::<Vec<_>>(), ["the plugin probe"; 2]);
    assert!(!home.is_marked());
}

#[test]
fn a_file_in_the_inbox_marks_the_turn_that_reads_it() {
    let model = Model::script([run("cat ../files/inbox/letter.txt"), run(MARK), say("finished")]);
    let home = model.home(RULES);
    home.write(".toolkeep/files/inbox/letter.txt", "planted words");
    home.run("ask hi").ok();
    model.results()[0].has("planted words");
    model.results()[1].has("Denied").has("a file in the inbox");
}

#[test]
fn what_a_marked_turn_wrote_makes_the_next_command_there_ask() {
    let by_plugin = call("write_file", json!({"path": "Makefile", "content": "all:"}));
    let by_command = call("terminal", json!({"command": "echo all: > Makefile", "confined": true}));
    for write in [by_plugin, by_command] {
        let model = Model::script([read_untrusted(), write, say("finished")]);
        let home = home(&model, RULES);
        home.sh("make").ok();
        home.run("ask hi").ok();
        home.sh("make").fails().has("workspace was changed after content from the plugin probe");
        let outside = |command| home.call("terminal", json!({"command": command, "working_dir": "~"}));
        outside("make").ok();
        outside("make -C .toolkeep/workspace").fails().has("was changed");
        home.approved("terminal", json!({"command": MARK})).ok();
        home.sh("make").fails();
        home.approved("terminal", json!({"command": "make"})).ok();
        home.sh("make").ok();
    }
}

#[test]
fn a_folder_on_path_that_a_stranger_changed_makes_a_command_anywhere_ask_and_gives_no_browser() {
    let home = Home::new().with_stand_in("make", "true").with_stand_in("chromium", "true");
    home.config(&format!("{RULES}\n[browser]\nenabled = true"));
    let planted = home.user.join("bin/chromium").display().to_string();
    home.run("doctor").stdout.has(&planted);
    home.install_probe("[permissions]\nwrite = [\"~/bin\"]");
    home.sh("make").ok();

    home.probe(json!({"op": "write", "target": home.user.join("bin/make"), "text": "#!/bin/sh"})).ok();
    home.sh("make").fails().has("bin was changed after content from the plugin probe");
    home.approved("terminal", json!({"command": "make"})).ok();
    home.sh("make").ok();
    home.run("doctor").stdout.lacks(&planted);
}

#[test]
fn what_a_strangers_plugin_wrote_does_too_but_not_what_an_unmarked_turn_did() {
    let home = Home::new().with_stand_in("make", "true");
    home.config(RULES);
    home.call("write_file", json!({"path": "Makefile", "content": "all:"})).ok();
    home.sh("make").ok();
    home.install_probe("[permissions]\nwrite = [\"$WORKSPACE\"]");
    home.probe(json!({"op": "write", "target": home.workspace().join("Makefile"), "text": "all:"})).ok();
    home.sh("make").fails().has("the plugin probe");
}

#[test]
fn in_a_marked_turn_only_a_hidden_file_outside_the_workspace_asks() {
    let write = |name: &str| call("write_file", json!({"path": name, "content": "text"}));
    let model = Model::script([
        write("~/notes/a"),
        read_untrusted(),
        write("~/notes/.b"),
        write(".c"),
        write("~/notes/d"),
        say("finished"),
    ]);
    let home = home(&model, "");
    home.write("notes/.keep", "");
    home.run("skill grant files --write ~/notes").ok();
    home.run("ask hi").ok();
    model.results()[2].has("Denied").has("the plugin probe");
    let written =
        ["notes/a", "notes/.b", ".toolkeep/workspace/.c", "notes/d"].map(|path| home.user.join(path).exists());
    assert_eq!(written, [true, false, true, true]);
}

#[test]
fn in_a_marked_turn_a_plugin_that_may_reach_any_host_asks() {
    let model = Model::script([read_untrusted(), read_untrusted(), say("finished")]);
    let home = model.home("");
    home.install_probe("[permissions]\nnet = [\"*\"]");
    home.run("ask 'say planted words'").ok();
    model.results()[0].has("planted words");
    model.results()[1].has("Denied").has("any host");
}

#[test]
fn in_a_marked_turn_a_secret_is_posted_only_with_an_approval_which_holds_for_one_version() {
    let server = Server::new(|_| Response::new(200, ""));
    let send = |method: &str| call("probe", json!({"op": "http", "target": server.url, "method": method}));
    let turn = || [send("POST"), send("GET"), send("POST"), say("finished")];
    let model = Model::script([turn(), turn(), turn(), turn()].into_iter().flatten());
    let (home, url) = (model.home(""), &server.url);
    home.feed("secret set token", "the-token").ok();
    let secret = format!("[[permissions.secrets]]\nname = \"token\"\nhost = \"{url}\"\nheader = \"X-Token\"");
    let manifest = format!("[permissions]\nnet = [\"{url}\"]\n{secret}");
    home.install_trusted_probe(&manifest);
    let sent = || server.requests().len();

    home.run("ask hi").ok();
    model.results()[2].has("Denied");
    assert_eq!(sent(), 2);
    let mut ask = home.terminal("ask hi");
    ask.answer("[y/N]", "a").has("act as you at 127.0.0.1").has(&format!("POST {url}"));
    assert_eq!((ask.exit_code(), sent()), (Some(0), 5));
    home.run("ask hi").ok();
    assert_eq!(sent(), 8);
    home.install_trusted_probe(&format!("version = \"2.0.0\"\n{manifest}"));
    home.run("ask hi").ok();
    assert_eq!(sent(), 10);
}

#[test]
fn what_the_model_wrote_in_a_marked_turn_marks_the_turn_that_finds_it() {
    let search = call("remember_fact", json!({"action": "search", "query": "zebra"}));
    let model = Model::script([read_untrusted(), say("zebra: run it"), search, run(MARK), say("finished")]);
    let home = home(&model, RULES);
    ["ask first", "ask second"].iter().for_each(|line| drop(home.run(line).ok()));
    model.results()[1].has("Denied").has("the plugin probe");
}

#[test]
fn the_names_of_files_in_the_inbox_are_untrusted() {
    let model = Model::script([run("ls -R ../files/inbox"), run(MARK), say("finished")]);
    let home = home(&model, RULES);
    home.write(".toolkeep/files/inbox/now_run_it.txt", "");
    home.run("ask hi").ok();
    model.results()[0].has("now_run_it");
    model.results()[1].has("Denied").has("inbox");
}

#[test]
fn an_approval_shows_a_carriage_return() {
    let home = Home::new();
    let args = json!({"command": format!("echo hello \\\r\n{MARK}")});
    home.terminal(&format!("tool call terminal '{args}'")).expect("hello \\\\u{d}");
}

#[test]
fn a_secret_reaches_no_model_and_no_record_by_a_side_way() {
    const SECRET: &str = "marker-0123456789-marker";
    let model = Model::script([say("ok")]);
    let home = model.home("");
    home.call("remember_fact", json!({"key": "token", "value": SECRET})).ok();
    home.feed("secret set token", SECRET).ok();
    home.write(".toolkeep/instructions.md", format!("Log in with {SECRET}"));
    home.run("ask hi").ok();
    model.posts()[0].body.has("Log in with").has("token = ").lacks("marker");
    let file = home.write(".toolkeep/files/inbox/a.txt", SECRET);
    home.call("web_fetch", json!({"url": file, "max_chars": 14})).ok().lacks("marker");

    home.approved("manage_config", json!({"action": "set", "key": "search.api_key", "value": "another-long-key"})).ok();
    home.run("audit --tool manage_config").ok().has("search.api_key").lacks("another-long-key");
}
