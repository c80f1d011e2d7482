//! The daemon is killed while deliveries, files and feed entries arrive.

use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use regex::Regex;
use serde_json::json;

use super::{check_database, query};
use crate::chat::Bot;
use crate::events::{ANY_PORT, Hook};
use crate::support::model::say;
use crate::support::telegram::OWNER;
use crate::support::{Model, Response, Server, eventually, number_from};

#[test]
fn kills_lose_no_event_and_start_no_task_twice() {
    let kills = number_from("SOAK_KILLS", 8);
    let mut random = Rng::with_seed(number_from("SOAK_SEED", 1));
    let items = Arc::new(Mutex::new(String::new()));
    let served = items.clone();
    let site =
        Server::new(move |_| Response::new(200, format!("<rss><channel>{}</channel></rss>", served.lock().unwrap())));
    // A slow answer lets some of the kills come during a run.
    let model = Model::new(|_| {
        sleep(Duration::from_millis(200));
        say("NOTHING_TO_REPORT")
    });
    let mut bot = Bot::prepare(model, &format!("{ANY_PORT}[scheduler.poll_secs]\nfeeds = 1"));
    bot.home = bot.home.with_clock();
    let hook = Hook::add(&bot.home, "soak");
    bot.home.run("skill install feeds --yes").ok();
    bot.home.run(&format!("skill grant feeds --net {}", site.url)).ok();
    for on in ["webhook:soak", "folder:drop", &format!("feeds:{}", site.url)] {
        bot.home.schedule(json!({"on": on, "prompt": "Look"}));
    }

    let mut sent = Vec::new();
    for round in 0..kills {
        let [delivery, file, entry] = ["delivery", "file", "entry"].map(|kind| format!("{kind}_{round}_"));
        bot.home.write(format!(".toolkeep/workspace/drop/{file}"), "x");
        items.lock().unwrap().insert_str(0, &format!("<item><title>{entry}</title></item>"));
        // The last round's events are then due at the start, and no task seems to wake itself.
        bot.home.pass_seconds(30);
        bot.restart();
        assert_eq!(hook.post(&bot.home, &delivery, &delivery), 202);
        let earlier = format!("delivery_{}_", random.u64(..=round));
        assert_eq!(hook.post(&bot.home, &earlier, &earlier), 200);
        sent.extend([delivery, file, entry]);
        sleep(Duration::from_millis(random.u64(..1200)));
        bot.kill_with_listener();
    }

    bot.restart();
    let is_busy = "SELECT EXISTS (SELECT 1 FROM events WHERE text IS NOT NULL) OR EXISTS (SELECT 1 FROM outbox)
                   OR EXISTS (SELECT 1 FROM notices WHERE sent_in IS NULL)";
    eventually("every event to be dealt with", || {
        bot.home.pass_seconds(1);
        query::<u32>(&bot.home, "SELECT count(*) FROM events") as usize >= sent.len()
            && !query::<bool>(&bot.home, is_busy)
    });
    check_database(&bot.home);
    bot.telegram.forgive_haste();
    judge(&bot, &sent, kills);
}

/// Each event has started its task once, or the owner was told that a kill cut its run off.
fn judge(bot: &Bot, sent: &[String], kills: u64) {
    let turns = bot.turns();
    let reports = bot.telegram.texts(OWNER).join("\n");
    let starts = |event: &String| turns.iter().filter(|turn| turn.contains(event)).count();
    assert_eq!(sent.iter().find(|event| starts(event) > 1), None, "it started its task twice");

    // A report names the first events of a run, and counts the others.
    let others = Regex::new(r"There are (\d+) more").unwrap();
    let counted: usize = others.captures_iter(&reports).map(|found| found[1].parse::<usize>().unwrap()).sum();
    let unnamed: Vec<&String> = sent.iter().filter(|event| starts(event) == 0 && !reports.contains(*event)).collect();
    assert!(unnamed.len() <= counted, "these were lost: {unnamed:?}");

    let cut_off = sent.iter().filter(|event| reports.contains(*event)).count() + counted;
    println!("{kills} kills, {} events, {} turns, {cut_off} events in runs that were cut off", sent.len(), turns.len());
}
