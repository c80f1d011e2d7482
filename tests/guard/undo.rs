//! Putting back what a turn has changed.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{ASKS, confined, grant, write};
use crate::chat::Bot;
use crate::support::model::{call, say};
use crate::support::telegram::{GUEST, OWNER};
use crate::support::{Home, Model, Text, eventually};

fn write_file(home: &Home, path: &str, content: &str) {
    home.call("write_file", json!({"path": path, "content": content})).ok();
}

#[test]
fn a_turn_is_put_back_whole_and_so_is_the_undo() {
    let edit = call("edit_file", json!({"path": "~/app/readme.txt", "old_text": "first", "new_text": "second"}));
    let tidy = confined(
        "rm -r photos link; mv run.sh moved.sh; mkdir -p new/deep; echo x > new/deep/x; echo more >> notes.txt",
    );
    let model = Model::script([write("notes.txt", "replaced\n"), edit, tidy, say("done")]);
    let home = model.home("");
    grant(&home, "write", "app");
    let setup = "mkdir -p .toolkeep/workspace/photos/empty && cd .toolkeep/workspace && echo mine > notes.txt && \
                 printf '\\377\\000' > photos/$(printf 'b\\351b\\351.jpg') && echo true > run.sh && chmod 750 run.sh && ln -s notes.txt link";
    home.shell(setup);
    let state =
        || home.shell("find .toolkeep/workspace app -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort | od -c");
    let before = state();
    home.run("ask tidy").ok();
    let after = state();
    assert_ne!(before, after);

    home.run("undo --list").ok().has("  1  ").has("changed notes.txt").has("deleted link");
    home.run("undo").ok().has("Undid turn 1").has("removed moved.sh").has("`toolkeep undo 2` reverses this");
    assert_eq!(state(), before);
    assert_eq!(home.workspace().join("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    home.run("undo").fails().has("all are undone");
    home.run("undo 2").ok();
    assert_eq!(state(), after);
}

#[test]
fn undo_goes_back_turn_by_turn_and_leaves_what_the_owner_has_changed_since() {
    let home = Home::new();
    for content in ["one", "two", "three"] {
        write_file(&home, "a.txt", content);
    }
    home.run("undo").ok();
    assert_eq!(home.read(".toolkeep/workspace/a.txt"), "two");
    home.write(".toolkeep/workspace/a.txt", "the owner's");
    let refused = home.run("undo");
    refused.fails();
    refused.stdout.has("Left a.txt as it is: it has changed since").has("toolkeep undo 2 force");
    assert_eq!(home.read(".toolkeep/workspace/a.txt"), "the owner's");
    let forced = home.run("undo 2 --force").ok();
    assert_eq!(home.read(".toolkeep/workspace/a.txt"), "one");
    home.run(forced.split('`').nth(1).unwrap().trim_start_matches("toolkeep ")).ok();
    assert_eq!(home.read(".toolkeep/workspace/a.txt"), "the owner's");
    home.run("undo 99").fails().has("turn 99 has no change left to undo");
    home.run("undo yesterday").fails().has("takes one turn's number");
}

#[test]
fn a_link_that_was_planted_since_leads_no_undo_out_of_the_workspace() {
    let home = Home::new();
    home.write(".toolkeep/workspace/keys/config", "old");
    home.write("outside/keep", "");
    let run = |command: &str| home.call("terminal", json!({"command": command, "confined": true})).ok();
    run("rm keys/config");
    run("rmdir keys && ln -s ~/outside keys");
    home.run("undo 1 --force").fails();
    home.shell("test ! -e outside/config");
}

#[test]
fn a_change_too_large_to_keep_asks_and_a_small_one_beside_it_does_not() {
    let home = Home::new();
    home.config("[files]\nmax_undo_mb = 1");
    home.write(".toolkeep/workspace/large.txt", "x".repeat(2 << 20));
    write_file(&home, "small.txt", "x");
    let replace = json!({"path": "large.txt", "content": "gone"});
    home.call("write_file", replace.clone()).fails().has(ASKS).has("is larger than 1 MB").has("files.max_undo_mb");
    home.call("terminal", json!({"command": "rm large.txt", "confined": true}))
        .fails()
        .has("[rule: too-large-to-undo]");
    assert_eq!(home.read(".toolkeep/workspace/large.txt").len(), 2 << 20);
    home.feed("tool call write_file - --yes", replace.to_string()).ok();
}

#[test]
fn what_can_be_built_again_does_not_count_against_the_limit() {
    let home = Home::new();
    home.config("[files]\nmax_undo_mb = 1");
    home.write(".toolkeep/workspace/node_modules/large.js", "x".repeat(2 << 20));
    home.call("terminal", json!({"command": "touch made", "confined": true})).ok();
}

#[test]
fn the_oldest_turns_make_room_and_none_is_kept_past_thirty_days() {
    let home = Home::new();
    home.config("[files]\nmax_undo_mb = 1");
    for digit in 0..6 {
        write_file(&home, "a.txt", &digit.to_string().repeat(600 << 10));
    }
    let kept = || home.files("undo").len();
    assert!((1..=3).contains(&kept()), "{}", kept());
    home.run("undo").ok();
    home.read(".toolkeep/workspace/a.txt").has("444");

    let age = "UPDATE journal_turns SET started_at = started_at - 31 * 86400000; UPDATE journal_files SET seen_at = 0";
    home.database().execute_batch(age).unwrap();
    home.shell("touch -d '2 days ago' .toolkeep/cache/pruned");
    let model = Model::script([say("hi")]);
    home.config(&model.config(""));
    home.run("ask hi").ok();
    home.run("undo --list").ok().has("No file has been changed in the last 30 days");
    assert_eq!(kept(), 0);
}

#[test]
fn a_change_that_a_kill_cut_off_can_still_be_undone() {
    let mut bot = Bot::start(Model::script([confined("rm notes.txt; sleep 600"), say("cut off")]), "");
    let notes = bot.home.write(".toolkeep/workspace/notes.txt", "mine");
    bot.telegram.say(OWNER, "tidy");
    eventually("the deletion", || !notes.exists());
    bot.daemon = None;
    // What the owner writes once toolkeep is back is no part of that turn.
    bot.restart();
    bot.telegram.expect(OWNER, "cut off");
    let watches = || bot.home.database().query_one("SELECT count(*) FROM journal_watches", [], |row| row.get(0));
    eventually("the watch to be settled", || watches() == Ok(0));
    let later = bot.home.write(".toolkeep/workspace/later.txt", "mine too");
    bot.home.run("undo").ok().has("put back notes.txt");
    assert_eq!(bot.home.read(".toolkeep/workspace/notes.txt"), "mine");
    assert!(later.exists());
}

#[test]
fn in_a_chat_an_owner_undoes_that_chats_last_turn() {
    let bot = Bot::start(Model::script([write("mine.txt", "x"), say("written")]), "");
    bot.telegram.say(OWNER, "write");
    bot.telegram.expect(OWNER, "written");
    write_file(&bot.home, "elsewhere.txt", "x");
    bot.telegram.say(GUEST, "/undo");
    bot.telegram.expect(GUEST, "only an owner may use /undo");
    bot.telegram.say(OWNER, "/undo");
    bot.telegram.expect(OWNER, "removed mine.txt");
    assert_eq!(["mine.txt", "elsewhere.txt"].map(|name| bot.home.workspace().join(name).exists()), [false, true]);
}
