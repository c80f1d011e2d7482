//! `toolkeep run` with many chats at once.

use std::time::Instant;

use serde_json::json;

use crate::figures::report;
use crate::support::model::{content, last, say};
use crate::support::telegram::{OWNER, Telegram};
use crate::support::{Model, eventually, memory};

pub fn many_chats() {
    const TEXTS: [&str; 3] = ["one", "two", "three"];
    let model = Model::new(|request| say(content(last(request)).lines().last().unwrap()));
    let telegram = Telegram::new();
    let chats = -300..-100;
    let home = model.home(&telegram.config("owner_ids = [1]"));
    let daemon = home.daemon();
    let started = Instant::now();
    for text in TEXTS {
        for chat in chats.clone() {
            telegram.send(chat, OWNER, json!({"text": format!("@test_bot {text}")}));
        }
    }
    eventually("all turns", || model.server.requests().len() >= chats.clone().count() * TEXTS.len());
    report("200 chats with 3 messages each: all turns done, s", started.elapsed().as_secs_f64(), None);
    for chat in chats.clone() {
        telegram.expect(chat, "three");
    }
    report("  all delivered within Telegram's rate, s", started.elapsed().as_secs_f64(), None);
    let wrong = chats.filter(|chat| telegram.texts(*chat) != TEXTS).count();
    report("  chats with an answer lost or out of order", wrong as f64, Some(0.0));
    report("  peak memory, MiB", memory(daemon.child.id(), "VmHWM"), None);
}
