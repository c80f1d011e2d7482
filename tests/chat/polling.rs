use serde_json::json;

use super::{Bot, echo};
use crate::support::server::tls;
use crate::support::telegram::{OWNER, TOKEN, Telegram, failure};
use crate::support::{Response, Text, eventually};

#[test]
fn an_update_that_arrives_twice_is_one_turn() {
    let mut bot = Bot::start(echo(), "");
    let update = bot.telegram.say(OWNER, "one");
    bot.telegram.expect(OWNER, "echo one");
    bot.await_intake();
    bot.daemon.take().unwrap().stop();
    bot.telegram.repeat(&update);
    bot.telegram.say(OWNER, "two");
    bot.restart();
    bot.telegram.expect(OWNER, "echo two");
    assert_eq!(bot.model.posts().len(), 2);
}

#[test]
fn numbers_that_start_again_lose_nothing() {
    let mut bot = Bot::start(echo(), "poll_timeout_secs = 1");
    for (number, text, restarts) in
        [(900_000, "high", false), (5, "after idling", false), (900_000, "again", false), (5, "after a restart", true)]
    {
        let polls = bot.telegram.calls("getUpdates").len();
        if restarts {
            bot.restart();
        }
        eventually("a later poll", || bot.telegram.calls("getUpdates").len() > polls);
        bot.telegram.state().next_update = number;
        bot.telegram.say(OWNER, text);
        bot.telegram.expect(OWNER, text);
        bot.await_intake();
    }
}

#[test]
fn failing_polls_back_off_with_a_diagnosis_that_holds_no_token() {
    let mut bot = Bot::prepare(echo(), "poll_timeout_secs = 1");
    let mut failures =
        vec![Response::new(200, "{").hanging(), failure(409, "Conflict: terminated by other getUpdates request")];
    bot.telegram.interfere(move |method, _| failures.pop_if(|_| method == "getUpdates"));
    bot.telegram.say(OWNER, "hi");
    bot.restart();
    bot.telegram.expect(OWNER, "echo hi");
    let log = bot.logs("no answer within 2 s. Trying again in 2 s");
    log.has("another program takes this bot's messages").lacks(TOKEN);

    bot.telegram.interfere(|_, _| Some(Response::new(502, format!("<h1>Bad gateway for /bot{TOKEN}</h1>"))));
    bot.logs("HTTP 502").lacks(TOKEN);
    bot.stored().lacks(TOKEN);
}

#[test]
fn what_the_library_cannot_parse_is_skipped_unless_it_has_text() {
    let bot = Bot::start(echo(), "");
    bot.telegram.push("unheard_of", json!({"id": 1}));
    bot.telegram.push("message", json!({"message_id": "broken"}));
    bot.telegram.send(
        OWNER,
        OWNER,
        json!({"text": "at noon", "entities": [{"type": "date_time", "offset": 3, "length": 4}]}),
    );
    bot.telegram.expect(OWNER, "echo at noon");
    bot.telegram.send(OWNER, OWNER, json!({"location": {"latitude": 48.5, "longitude": 2.25}}));
    bot.telegram.expect(OWNER, "echo Location: 48.5, 2.25");
    bot.telegram.send(OWNER, OWNER, json!({"story": {"id": 1, "chat": {"id": 5, "type": "private"}}}));
    bot.telegram.expect(OWNER, "cannot read that kind");
}

#[test]
fn a_chat_that_is_added_to_the_config_connects_without_a_restart_and_over_tls() {
    let ((tls, certificate), model) = (tls(), echo());
    let (telegram, home) = (Telegram::start(Some(tls)), model.home(""));
    let daemon = home.daemon();
    daemon.logs("running with no chat");
    home.write(".toolkeep/own.pem", certificate);
    home.config(&model.config(&telegram.config("owner_ids = [1]\n[network]\ntrusted_certs = [\"own.pem\"]")));
    telegram.say(OWNER, "hi");
    telegram.expect(OWNER, "echo hi");
}

#[test]
fn the_remedy_for_a_refused_token_works_while_the_daemon_runs() {
    let mut bot = Bot::prepare(echo(), "");
    bot.home.config(&bot.home.read(".toolkeep/config.toml").replace(TOKEN, "99:revoked"));
    bot.restart();
    bot.logs("run `toolkeep init telegram`");
    bot.home.feed("init telegram", format!("{TOKEN}\n")).ok();
    bot.telegram.say(OWNER, "hi");
    bot.telegram.expect(OWNER, "echo hi");
}
