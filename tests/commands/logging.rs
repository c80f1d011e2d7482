//! What `RUST_LOG` adds to the log.

use serde_json::json;

use crate::chat::Bot;
use crate::support::model::{call, say};
use crate::support::telegram::OWNER;
use crate::support::{Home, MARK, Model, Response, Text};

/// Returns the log of a daemon whose one turn has failed.
fn log_of_a_failed_turn(rust_log: &str) -> String {
    let mut bot = Bot::prepare(Model::new(|_| Response::new(401, "")), "");
    bot.home = bot.home.with_env("RUST_LOG", rust_log);
    bot.restart();
    bot.telegram.say(OWNER, "hi");
    bot.logs("no answer in")
}

#[test]
fn rust_log_chooses_the_lines_and_shows_their_spans() {
    log_of_a_failed_turn("").has("note: listening").has("warning: no answer in telegram:1");
    log_of_a_failed_turn("warn").has("warning: chat{id=telegram:1}: no answer in").lacks("listening");
    log_of_a_failed_turn("another_program=debug").has("note: listening");
}

#[test]
fn rust_log_shows_no_line_of_a_library() {
    let log = log_of_a_failed_turn("trace,hyper_util=trace,reqwest=trace");
    log.lacks("connecting to").lacks("pool");
}

#[test]
fn a_rust_log_that_cannot_be_read_is_reported_and_ignored() {
    let run = Home::new().with_env("RUST_LOG", "toolkeep=loud").run("audit");
    run.stderr.has("RUST_LOG is ignored");
    run.ok();
}

#[test]
fn the_log_the_denial_and_the_audit_record_all_name_the_rule() {
    let model = Model::script([call("terminal", json!({"command": MARK})), say("done")]);
    let home = model.home("").with_env("RUST_LOG", "debug");
    home.run("ask --session s go")
        .stderr
        .has("turn{session=s}: asking scripted")
        .has("turn{session=s}: call{tool=terminal}: the rule command asks the owner")
        .has("turn{session=s}: call{tool=terminal}: the call has ended: denied")
        .has("turn{session=s}: the turn has ended");
    model.results()[0].has("[rule: command]");
    home.run("audit").ok().has("rule: command");
}
