//! The queue and the sessions must stay in step, whatever happens to the database.

use super::{Bot, echo};
use crate::support::Text;
use crate::support::telegram::OWNER;

fn converse(bot: &Bot, round: &str) {
    for number in 1..=4 {
        bot.telegram.say(OWNER, &format!("{round} {number}"));
        bot.telegram.expect(OWNER, &format!("echo {round} {number}"));
    }
}

#[test]
fn a_new_path_holds_from_the_next_start_and_each_message_is_answered() {
    for follows_the_advice in [false, true] {
        let mut bot = Bot::start(echo(), "");
        bot.logs("listening");
        bot.home.config(&(bot.home.read(".toolkeep/config.toml") + "[state]\ndb_path = \"new.db\""));
        bot.telegram.expect(OWNER, "until it is restarted").text.has("toolkeep.db to").has("new.db");
        converse(&bot, "before");
        bot.daemon.take().unwrap().stop();
        if follows_the_advice {
            bot.home.shell("mv .toolkeep/toolkeep.db .toolkeep/new.db");
        }
        bot.restart();
        converse(&bot, "after");
        assert_eq!(bot.last_request().contains("before 4"), follows_the_advice);
    }
}

#[test]
fn a_session_that_counted_in_another_queue_takes_every_new_message() {
    for last_taken in [2, 1000] {
        let mut bot = Bot::prepare(echo(), "");
        bot.home.run("ask old --session telegram:1").ok();
        bot.home.database().execute("UPDATE sessions SET last_taken = ?", [last_taken]).unwrap();
        for text in ["/cost", "one", "two", "three"] {
            bot.telegram.say(OWNER, text);
        }
        bot.restart();
        bot.telegram.expect(OWNER, "echo three");
        assert_eq!(bot.telegram.texts(OWNER)[1..], ["echo one", "echo two", "echo three"]);
    }
}

#[test]
fn each_message_is_answered_after_a_restore() {
    let mut bot = Bot::start(echo(), "");
    converse(&bot, "saved");
    bot.home.run("backup saved.tgz").ok();
    converse(&bot, "lost");
    bot.daemon.take().unwrap().stop();
    bot.home.run("restore saved.tgz").ok();
    bot.restart();
    converse(&bot, "restored");
}

#[test]
fn the_owner_is_told_when_the_file_is_replaced_under_the_daemon() {
    let mut bot = Bot::start(echo(), "");
    converse(&bot, "before");
    bot.home.shell("mkdir away; mv .toolkeep/toolkeep.db* away");
    bot.telegram.expect(OWNER, "was moved or replaced");
    bot.restart();
    converse(&bot, "after");
}
