//! What leaves the inbox, and when. The daemon sweeps when it starts, and before it saves a file.

use std::path::PathBuf;

use serde_json::json;

use super::{Bot, echo};
use crate::support::telegram::{GUEST, OWNER};
use crate::support::{Home, Text};

/// Sends a file of so many KiB, and waits until it is saved.
fn send(bot: &Bot, from: i64, name: &str, kib: usize) {
    bot.telegram.send(from, from, json!({"document": bot.telegram.file(name, "x".repeat(kib << 10)), "caption": name}));
    bot.telegram.expect(from, &format!("echo {name}"));
}

fn names(bot: &Bot) -> Vec<String> {
    let name = |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().to_owned();
    let mut names: Vec<String> = bot.home.files("files/inbox").iter().map(name).collect();
    names.sort();
    names
}

#[test]
fn a_files_age_counts_from_its_arrival_and_a_folder_of_the_owners_keeps_their_own() {
    for (inbox, own_file_stays) in [(".toolkeep/files/inbox", false), ("Downloads", true)] {
        let bot = Bot::on_clock(echo(), &format!("[files]\ninbox_dir = \"~/{inbox}\"\nretention_hours = 2"));
        let outside = bot.home.write("elsewhere/old", "x");
        for path in ["moved/telegram-1/a/old", "moved/folder/own"] {
            bot.home.write(path, "x");
        }
        bot.home.shell(&format!(
            "touch -t 200101010000 elsewhere/old moved/*/a/old moved/*/own; ln -s ~/elsewhere moved/telegram-1/link
             mkdir -p {inbox}; mv moved/* {inbox}"
        ));
        let [old, own] = ["telegram-1/a/old", "folder/own"].map(|path| bot.home.user.join(inbox).join(path));
        send(&bot, OWNER, "first", 1);
        bot.home.set_clock("2026-05-07T13:30:00Z");
        let new = bot.home.write(format!("{inbox}/telegram-1/b/new"), "x");
        send(&bot, OWNER, "second", 1);
        assert_eq!([old.exists(), own.exists()], [true, true]);

        bot.home.set_clock("2026-05-07T14:30:00Z");
        send(&bot, OWNER, "third", 1);
        assert_eq!([old.exists(), new.exists(), outside.exists(), own.exists()], [false, true, true, own_file_stays]);
    }
}

#[test]
fn by_default_a_file_stays_until_room_is_needed() {
    let bot = Bot::on_clock(echo(), "[files]\nmax_inbox_mb = 1");
    bot.home.write(".toolkeep/files/inbox/by-hand", vec![0; 2 << 20]);
    send(&bot, OWNER, "owners", 100);
    bot.home.set_clock("2027-05-07T12:00:00Z");
    send(&bot, GUEST, "a", 400);
    bot.telegram.say(GUEST, "/new");
    send(&bot, GUEST, "b", 400);
    assert_eq!(names(&bot), ["a", "b", "by-hand", "owners"]);
    send(&bot, GUEST, "c", 400);
    assert_eq!(names(&bot), ["b", "by-hand", "c", "owners"]);
}

#[test]
fn the_default_can_be_written_out() {
    let home = Home::new();
    home.config("[files]\nretention_hours = -1");
    home.run("audit").ok();
    home.config("[files]\nretention_hours = -2");
    home.run("audit").fails().has("from -1 to");
}

#[test]
fn zero_hours_keeps_every_file() {
    let bot = Bot::on_clock(echo(), "[files]\nretention_hours = 0\nmax_inbox_mb = 1");
    send(&bot, OWNER, "a", 800);
    bot.home.set_clock("2027-05-07T12:00:00Z");
    send(&bot, OWNER, "b", 800);
    assert_eq!(names(&bot), ["a", "b"]);
}
