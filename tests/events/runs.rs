//! Events wait while no model can be had, and the owner is told once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use super::{ANY_PORT, Hook};
use crate::chat::Bot;
use crate::support::model::{counted, error};
use crate::support::telegram::OWNER;
use crate::support::{Model, Text};

#[test]
fn a_refused_key_and_a_spent_budget_lose_no_event_and_stop_no_reminder() {
    let has_key = Arc::new(AtomicBool::new(false));
    let is_let_in = has_key.clone();
    let model = Model::new(move |_| {
        if is_let_in.load(Relaxed) { counted(&[json!({"content": "Reported"})], 2000) } else { error(401, "bad key") }
    });
    let mut bot = Bot::on_clock(model, &format!("{ANY_PORT}[state]\ndaily_token_budget = 1000"));
    let hook = Hook::add(&bot.home, "door");
    bot.home.schedule(json!({"name": "report", "on": "webhook:door", "prompt": "Report"}));
    bot.home.schedule(json!({"name": "bell", "on": "webhook:door", "message": "Ring"}));

    assert_eq!(hook.post(&bot.home, "1", "first knock"), 202);
    for runs in 1..=3 {
        bot.home.pass_seconds(60);
        bot.home.await_runs("report", runs);
    }
    bot.telegram.expect(OWNER, "I have paused");
    assert_eq!(hook.post(&bot.home, "2", "second knock"), 202);
    has_key.store(true, Relaxed);
    bot.home.act("scheduler", "resume", json!({"name": "report"})).ok();
    bot.home.pass_seconds(60);
    bot.telegram.expect(OWNER, "Reported");
    bot.turns()[3].has("first knock").has("second knock");

    bot.sent();
    bot.kill_with_listener();
    bot.restart();
    for (runs, knock) in [(5, "third knock"), (6, "fourth knock")] {
        assert_eq!(hook.post(&bot.home, knock, knock), 202);
        bot.home.pass_seconds(60);
        bot.home.await_runs("report", runs);
        bot.telegram.expect(OWNER, knock).text.has("Ring");
    }
    assert_eq!(bot.sent().concat().matches("daily_token_budget").count(), 1);
    assert_eq!((bot.model.posts().len(), bot.home.number("SELECT count(text) FROM events")), (4, 2));
}
