//! A daemon makes `SOAK_CALLS` calls of many kinds, and holds no more afterwards than it did early on.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde_json::{Value, json};

use super::processes::descendants;
use crate::chat::Bot;
use crate::support::model::{calls, content, last, list, say};
use crate::support::telegram::OWNER;
use crate::support::{Home, Model, Response, Server, eventually, memory, number_from};

const IN_A_TURN: u64 = 100;
/// Room for SQLite's page cache to fill, and for the allocator's slack.
const SLACK_MIB: f64 = 6.0;

fn a_call(number: u64, site: &str) -> (&'static str, Value) {
    match number % 20 {
        0 => ("terminal", json!({"command": format!("echo {number}")})),
        1 => ("web_fetch", json!({"url": format!("{site}/{number}")})),
        2 => ("remember_fact", json!({"category": "soak", "key": "last", "value": number.to_string()})),
        3 | 4 => ("run_script", json!({"code": format!("[{number}].map(String)")})),
        5..10 => ("list_files", json!({"path": "./".repeat(number as usize % 100 + 1)})),
        _ => ("calculate", json!({"expression": format!("{number}*2")})),
    }
}

/// Its memory in MiB, descriptors, and child processes.
fn held(pid: u32) -> (f64, usize, usize) {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    (memory(pid, "RssAnon"), descriptors, descendants(pid).len())
}

#[test]
fn memory_descriptors_and_children_stay_flat() {
    let (site, made) = (Server::new(|_| Response::new(200, "a page")), AtomicU64::new(0));
    let url = site.url.clone();
    let model = Model::new(move |request| {
        if last(request)["role"] != "tool" {
            return calls(&Vec::from_iter((0..IN_A_TURN).map(|_| a_call(made.fetch_add(1, Relaxed), &url))));
        }
        say(&list(&request["messages"])
            .iter()
            .map(content)
            .find(|text| text.starts_with("Error"))
            .unwrap_or("done".into()))
    });
    let bot = Bot::prepare(model, "[approvals]\nauto_approve = true\n[network]\nallow_private = [\"127.0.0.1\"]");
    let config = bot.home.read(".toolkeep/config.toml");
    let mut bot = Bot { home: Home::for_scripts(), ..bot };
    bot.home.config(&config);
    bot.restart();

    let (pid, turns) = (bot.daemon.as_ref().unwrap().child.id(), number_from("SOAK_CALLS", 1000) / IN_A_TURN);
    let turn = |number: u64| {
        ["/new", "work"].iter().for_each(|text| drop(bot.telegram.say(OWNER, text)));
        let answered = || bot.telegram.texts(OWNER).iter().filter(|text| *text == "done").count();
        eventually("the turn's answer", || answered() == number as usize);
    };
    (1..=turns / 5).for_each(turn);
    let early = held(pid);
    (turns / 5 + 1..=turns).for_each(turn);
    let late = held(pid);
    println!(
        "MiB, descriptors and children after a fifth of {} calls: {early:.1?}; after all: {late:.1?}",
        turns * IN_A_TURN
    );
    // A few connections come and go.
    assert!(late.0 <= early.0 + SLACK_MIB && late.1 <= early.1 + 6 && late.2 == 0, "{early:?}, then {late:?}");
}
