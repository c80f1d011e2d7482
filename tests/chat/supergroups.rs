//! A group that becomes a supergroup gets another id.

use serde_json::json;

use super::{Bot, UNASKED, WAIT, echo, run};
use crate::support::model::{call, say};
use crate::support::telegram::OWNER;
use crate::support::{Model, Text};

const OLD: i64 = -5;
const NEW: i64 = -1_000_000_000_005;

fn write(bot: &Bot, chat: i64, text: &str) {
    bot.telegram.send(chat, OWNER, json!({"text": format!("@test_bot {text}")}));
}

#[test]
fn its_session_facts_and_tasks_follow_it_from_an_update_or_an_error() {
    for has_update in [true, false] {
        let mut bot = Bot::on_clock(echo(), "");
        write(&bot, OLD, r#"/call remember_fact {"key": "venue", "value": "the old mill"}"#);
        write(
            &bot,
            OLD,
            r#"/call scheduler {"action": "create", "schedule": "every 1h", "message": "water the plants"}"#,
        );
        write(&bot, OLD, "early words");
        bot.telegram.expect(OLD, "echo early words");
        if has_update {
            bot.telegram.migrate(OLD, NEW);
            bot.logs("is now");
        } else {
            bot.telegram.state().migrated.insert(OLD, NEW);
        }
        bot.home.set_clock("2026-05-07T13:00:00Z");
        bot.telegram.expect(NEW, "water the plants");
        bot.sent();

        bot.restart();
        write(&bot, NEW, "late words");
        bot.telegram.expect(NEW, "echo late words");
        bot.last_request().has("early words").has("water the plants");
        write(&bot, NEW, "/tasks");
        write(&bot, NEW, "/new");
        write(&bot, NEW, "afresh");
        bot.telegram.expect(NEW, "echo afresh");
        bot.last_request().has("the old mill");
        assert_eq!(bot.telegram.texts(NEW).iter().filter(|text| text.contains("water the plants")).count(), 2);
    }
}

#[test]
fn a_turn_that_is_under_way_ends_in_the_new_chat_with_what_it_saved() {
    let remember = call("remember_fact", json!({"key": "venue", "value": "the old mill"}));
    let script = [run(WAIT), remember, say("first answer"), say("second answer"), say("third answer")];
    let bot = Bot::start(Model::script(script), UNASKED);
    write(&bot, OLD, "early words");
    bot.telegram.expect(OLD, "Running terminal");
    bot.telegram.migrate(OLD, NEW);
    write(&bot, NEW, "late words");
    bot.await_intake();
    bot.home.write(".toolkeep/workspace/go", "");
    bot.telegram.expect(NEW, "second answer");
    assert_eq!(bot.telegram.texts(NEW), ["first answer", "second answer"]);
    bot.last_request().has("early words");

    write(&bot, NEW, "/new");
    write(&bot, NEW, "afresh");
    bot.telegram.expect(NEW, "third answer");
    bot.last_request().has("the old mill");
}

#[test]
fn stop_in_the_new_chat_ends_the_turn_of_the_old() {
    let bot = Bot::start(Model::script([run(WAIT)]), UNASKED);
    write(&bot, OLD, "work");
    bot.await_requests(1);
    bot.telegram.migrate(OLD, NEW);
    write(&bot, NEW, "/stop");
    bot.telegram.expect(NEW, "Stopped.");
}

#[test]
fn moves_in_a_circle_end_with_the_owner_being_told() {
    let bot = Bot::start(echo(), "");
    bot.telegram.state().migrated.extend([(OLD, NEW), (NEW, OLD)]);
    write(&bot, OLD, "hi");
    bot.telegram.expect(OWNER, "could not deliver").text.has("echo hi");
}
