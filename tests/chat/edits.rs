//! Messages that their sender edits.

use serde_json::json;

use super::{Bot, UNASKED, WAIT, echo, run};
use crate::support::model::{content, say};
use crate::support::telegram::{OWNER, STRANGER};
use crate::support::{Model, Text};

#[test]
fn an_edit_of_the_last_message_is_a_correction_and_of_an_earlier_one_is_declined() {
    let bot = Bot::start(echo(), "");
    let first = bot.telegram.say(OWNER, "at 5");
    bot.telegram.expect(OWNER, "echo at 5");
    bot.telegram.edit(&first, json!({}));
    bot.telegram.edit(&first, json!({"text": "at 6"}));
    bot.telegram.expect(OWNER, "echo at 6");
    content(bot.model.messages().last().unwrap()).has("edited a message");

    bot.telegram.say(OWNER, "thanks");
    bot.telegram.expect(OWNER, "echo thanks");
    bot.telegram.edit(&first, json!({"text": "at 7"}));
    bot.telegram.expect(OWNER, "did not act on that edit");
    assert_eq!(bot.model.posts().len(), 3);
}

#[test]
fn an_edit_replaces_a_message_that_still_waits_and_reaches_a_running_turn() {
    let mut bot = Bot::prepare(Model::script([run(WAIT), say("finished")]), UNASKED);
    let update = bot.telegram.say(OWNER, "the wrong folder");
    bot.telegram.edit(&update, json!({"text": "the right folder"}));
    bot.restart();
    bot.await_requests(1);
    bot.last_request().has("the right folder").lacks("the wrong folder");

    bot.telegram.edit(&update, json!({"text": "both folders"}));
    bot.await_intake();
    bot.home.write(".toolkeep/workspace/go", "");
    bot.telegram.expect(OWNER, "finished");
    content(bot.model.messages().last().unwrap()).has("both folders").has("edited a message");
}

#[test]
fn an_edit_may_add_a_forgotten_mention_or_mend_a_command() {
    let bot = Bot::start(echo(), "");
    let date = jiff::Timestamp::now().as_second();
    let unaddressed = bot.telegram.send(-100, OWNER, json!({"text": "hi", "date": date}));
    bot.telegram.edit(&unaddressed, json!({"text": "@test_bot hi"}));
    bot.telegram.expect(-100, "echo hi");
    let mistyped = bot.telegram.send(OWNER, OWNER, json!({"text": "/stauts", "date": date}));
    bot.telegram.edit(&mistyped, json!({"text": "/status"}));
    bot.telegram.expect(OWNER, "Idle");
}

#[test]
fn no_model_sees_an_edited_secret_a_moving_location_or_a_strangers_edit() {
    let bot = Bot::start(echo(), "");
    let location = bot.telegram.send(OWNER, OWNER, json!({"location": {"latitude": 1.5, "longitude": 2.5}}));
    bot.telegram.expect(OWNER, "echo Location");
    bot.telegram.edit(&location, json!({"location": {"latitude": 3.5, "longitude": 2.5}}));
    bot.telegram.edit(&bot.telegram.say(STRANGER, "a"), json!({"text": "b"}));
    bot.telegram.say(OWNER, "/secret token");
    let secret = bot.telegram.say(OWNER, "first-value");
    bot.telegram.edit(&secret, json!({"text": "second-value"}));
    bot.telegram.expect(OWNER, "did not act on that edit");
    bot.stored().lacks("second-value");
    assert_eq!(bot.model.posts().len(), 1);
}
