use serde_json::json;

use super::{Bot, echo, hang};
use crate::support::model::say;
use crate::support::telegram::{GUEST, OWNER, failure, retry_after};
use crate::support::{Model, Response, Text, eventually};

fn code() -> String {
    (0..500).map(|line| format!("if a<{line:03} && 😀 {{ b }}")).collect::<Vec<_>>().join("\n")
}

fn long_answer() -> Model {
    Model::new(|_| say(&format!("```c\n{}\n```", code())))
}

#[test]
fn a_long_code_block_comes_in_parts_that_rejoin() {
    let bot = Bot::start(long_answer(), "");
    bot.telegram.say(OWNER, "hi");
    eventually("all parts", || bot.telegram.texts(OWNER).concat() == code());
}

#[test]
fn an_answer_that_would_flood_the_chat_comes_as_a_file() {
    let bot = Bot::start(Model::new(|_| say(&"word ".repeat(30_000))), "");
    bot.telegram.say(OWNER, "hi");
    bot.telegram.expect(OWNER, "the file holds all of it");
    assert_eq!(bot.telegram.calls("sendDocument")[0]["document"].as_str().unwrap().matches("word").count(), 30_000);
}

#[test]
fn after_retry_after_the_chat_hears_nothing_for_that_long_and_then_only_the_rest() {
    let (bot, mut count) = (Bot::start(long_answer(), ""), 0);
    bot.telegram
        .interfere(move |method, _| (method == "sendMessage" && (count += 1, count).1 == 2).then(|| retry_after(3)));
    bot.telegram.say(OWNER, "hi");
    eventually("the refusal", || bot.telegram.calls("sendMessage").len() == 2);
    bot.telegram.say(OWNER, "/status");
    bot.telegram.expect(OWNER, "Idle");
    bot.telegram.texts(OWNER).concat().has(&code());
    let mut to_chat = bot.telegram.server.requests().into_iter().filter(|request| request.body.contains("chat_id"));
    let refused = to_chat.by_ref().filter(|request| request.target.ends_with("sendMessage")).nth(1).unwrap();
    assert!((to_chat.next().unwrap().arrived - refused.arrived).as_secs() >= 3);
}

#[test]
fn what_telegram_cannot_parse_is_sent_once_more_as_plain_text() {
    let bot = Bot::start(Model::new(|_| say("**a<b** [c](https://c.example)")), "");
    bot.telegram
        .interfere(|_, args| (args["parse_mode"] == "HTML").then(|| failure(400, "Bad Request: can't parse entities")));
    bot.telegram.say(OWNER, "hi");
    assert_eq!(bot.telegram.expect(OWNER, "a<b").request["text"], "a<b c (https://c.example/)");
}

#[test]
fn an_edit_that_changes_nothing_counts_and_a_deleted_draft_is_sent_anew() {
    for (why, shown) in
        [("message is not modified", "Once upon"), ("message to edit not found", "Once upon\n\nStopped.")]
    {
        let bot = Bot::start(Model::script([hang("Once upon"), say("next")]), "");
        bot.telegram.interfere(move |method, _| {
            (method == "editMessageText").then(|| failure(400, &format!("Bad Request: {why}")))
        });
        bot.telegram.say(OWNER, "a story");
        bot.telegram.expect(OWNER, "Once upon");
        bot.telegram.say(OWNER, "/stop");
        bot.telegram.say(OWNER, "more");
        bot.telegram.expect(OWNER, "next");
        assert_eq!(bot.telegram.texts(OWNER), [shown, "next"]);
    }
}

#[test]
fn a_chat_that_blocks_the_bot_or_fails_holds_up_no_other() {
    for response in [failure(403, "Forbidden: bot was blocked by the user"), Response::new(500, "")] {
        let bot = Bot::start(echo(), "");
        bot.telegram.interfere(move |_, args| (args["chat_id"] == GUEST).then(|| response.clone()));
        bot.telegram.say(GUEST, "hi");
        bot.logs("to telegram:2");
        bot.telegram.say(OWNER, "hi");
        bot.telegram.expect(OWNER, "echo hi");
    }
}

#[test]
fn many_chats_at_once_lose_and_reorder_nothing() {
    let (mut bot, chats) = (Bot::prepare(echo(), ""), -120..-100);
    for text in ["one", "two", "three"] {
        chats
            .clone()
            .for_each(|chat| drop(bot.telegram.send(chat, OWNER, json!({"text": format!("@test_bot {text}")}))));
    }
    bot.restart();
    for chat in chats {
        bot.telegram.expect(chat, "echo three");
        assert_eq!(bot.telegram.texts(chat), ["echo one", "echo two", "echo three"]);
    }
}
