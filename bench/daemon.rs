//! `toolkeep run`, against the fake of Telegram.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::processes::{RUNS, memory};
use crate::support::model::{call, content, last, say};
use crate::support::server::Request;
use crate::support::telegram::{OWNER, Telegram};
use crate::support::{Home, Model, awaited, eventually};
use crate::{median, millis, report};

/// Between turns, so that no rate limit is measured.
const PAUSE: Duration = Duration::from_millis(100);

/// Repeats a message, after a call of a plugin if that is "tool".
fn model() -> Model {
    Model::new(|request| match content(last(request)).lines().last().unwrap() {
        "tool" => call("calculate", json!({"expression": "17*23"})),
        text => say(text),
    })
}

fn home(model: &Model, telegram: &Telegram) -> Home {
    model.home(&telegram.config("owner_ids = [1]"))
}

/// When the first call of `method` after `start` arrived.
fn arrival(telegram: &Telegram, method: &str, start: Instant) -> Instant {
    let is_it = |request: &&Request| request.arrived > start && request.target.ends_with(method);
    sleep(PAUSE);
    awaited(method, || Some(telegram.server.requests().iter().find(is_it)?.arrived))
}

pub fn start_and_turns() {
    let (model, telegram) = (model(), Telegram::new());
    let home = home(&model, &telegram);
    let ready = |_| {
        let (started, _daemon) = (Instant::now(), home.daemon());
        millis(arrival(&telegram, "getUpdates", started) - started)
    };
    report("The daemon, from its start to its first poll, ms", median((0..RUNS).map(ready).collect()), Some(20.0));

    let daemon = home.daemon();
    let idle = || (sleep(20 * PAUSE), memory(daemon.child.id(), "VmRSS")).1;
    report("  its idle memory, MB", idle(), Some(20.0));
    let turns = |text: &str| {
        let turn = |number: usize| {
            // A short history, so that the fake model's own share stays small.
            if number.is_multiple_of(10) {
                let started = Instant::now();
                telegram.say(OWNER, "/new");
                arrival(&telegram, "sendMessage", started);
            }
            let started = Instant::now();
            telegram.say(OWNER, text);
            millis(arrival(&telegram, "sendMessage", started) - started)
        };
        median((0..RUNS).map(turn).collect())
    };
    report("From an update to its reply, with both fakes' time, ms", turns("hi"), Some(5.0));
    report("  idle memory after those turns, MB", idle(), Some(20.0));
    report("The same with one plugin call, ms", turns("tool"), None);
    report("  idle memory after those turns, MB", idle(), None);
}

pub fn many_chats() {
    const TEXTS: [&str; 3] = ["one", "two", "three"];
    let (model, telegram, chats) = (model(), Telegram::new(), -300..-100);
    let home = home(&model, &telegram);
    let (daemon, started) = (home.daemon(), Instant::now());
    for text in TEXTS {
        chats.clone().for_each(|chat| drop(telegram.send(chat, OWNER, json!({"text": format!("@test_bot {text}")}))));
    }
    eventually("all turns", || model.server.requests().len() >= chats.clone().count() * TEXTS.len());
    report("200 chats with 3 messages each: all turns done, s", started.elapsed().as_secs_f64(), None);
    chats.clone().for_each(|chat| drop(telegram.expect(chat, "three")));
    report("  all delivered within Telegram's rate, s", started.elapsed().as_secs_f64(), None);
    let wrong = chats.filter(|chat| telegram.texts(*chat) != TEXTS).count();
    report("  chats with an answer lost or out of order", wrong as f64, Some(0.0));
    report("  peak memory, MB", memory(daemon.child.id(), "VmHWM"), None);
}
