use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Home, Text};

fn on(op: &str, home: &Home, path: &str) -> Value {
    json!({"op": op, "target": home.user.join(path), "text": "new"})
}

fn with_notes(permissions: &str) -> Home {
    let home = Home::new();
    home.write("notes/a.txt", "a note");
    home.write("private.txt", "not for plugins");
    home.install_probe(&format!("[permissions]\n{permissions}"));
    home
}

#[test]
fn nothing_is_granted_by_default() {
    let home = with_notes("").with_env("VISIBLE", "yes");
    assert_eq!(home.probe(json!({"op": "folders"})).json(), json!([]));
    assert_eq!(home.probe(json!({"op": "env"})).json(), json!({}));
    home.probe(on("read", &home, "notes/a.txt")).fails();
}

#[test]
fn a_read_grant_reads_at_the_hosts_path_and_does_not_write() {
    let home = with_notes("read = [\"~/notes\"]");
    assert_eq!(home.probe(on("read", &home, "notes/a.txt")).ok(), "a note");
    assert_eq!(home.audit()[0]["folders"], json!([format!("{}/notes (read)", home.user.display())]));
    home.probe(on("remove", &home, "notes/a.txt")).fails().has("--write");
    let refusal = home.probe(on("write", &home, "notes/a.txt")).fails();
    assert_eq!(home.read("notes/a.txt"), "a note");

    home.follow_remedy(&refusal);
    home.probe(on("write", &home, "notes/a.txt")).ok();
    assert_eq!(home.read("notes/a.txt"), "new");
}

#[test]
fn no_path_or_link_leaves_a_granted_folder() {
    let home = with_notes("write = [\"~/notes\"]");
    let outside = home.user.join("private.txt");
    symlink(&outside, home.user.join("notes/absolute")).unwrap();
    symlink("../private.txt", home.user.join("notes/relative")).unwrap();
    symlink("a.txt", home.user.join("notes/inside")).unwrap();
    for path in ["../private.txt", outside.to_str().unwrap(), "absolute", "relative"] {
        home.probe(json!({"op": "open", "target": path})).fails().has("tried to leave");
    }
    home.probe(on("write", &home, "notes/relative")).fails();
    home.probe(json!({"op": "symlink", "target": "planted", "text": "../private.txt"})).fails();
    assert!(home.read("private.txt") == "not for plugins" && !home.user.join("notes/planted").is_symlink());
    assert_eq!(home.probe(on("read", &home, "notes/inside")).ok(), "a note");
}

#[test]
fn a_fifo_is_refused_rather_than_waited_on() {
    let home = with_notes("read = [\"~/notes\"]");
    assert!(home.program("mkfifo").arg("notes/pipe").status().unwrap().success());
    home.probe(on("read", &home, "notes/pipe")).fails().has("not a regular file");
}

#[test]
fn every_way_of_writing_counts_against_the_quota() {
    let home = with_notes("write = [\"~/notes\"]\n[limits]\nwrite_mb = 1");
    let whole = json!({"op": "write", "target": home.user.join("notes/big"), "text": "x", "count": 1_500_000});
    let raw = [("grow", 1 << 30), ("pwrite", 1 << 30), ("append", 2 << 20), ("litter", 1000)];
    for args in raw.map(|(op, count)| json!({"op": op, "target": op, "count": count})) {
        home.probe(args).fails().has("write_mb = 1");
    }
    let refusal = home.probe(whole.clone()).fails();
    assert!(home.files("../notes").iter().all(|file| file.metadata().unwrap().len() <= 1 << 20));
    home.follow_remedy(&refusal);
    home.probe(whole).ok();
}

#[test]
fn of_toolkeeps_home_only_the_workspace_and_the_inbox_can_be_granted() {
    let home = Home::new();
    symlink(&home.state, home.user.join("innocent")).unwrap();
    for folder in [
        "~/.toolkeep",
        "~",
        "/",
        "~/.toolkeep/cache",
        "~/.toolkeep/skills",
        "~/innocent",
        "$WORKSPACE/..",
        "/proc/self",
    ] {
        home.try_install_probe(&format!("[permissions]\nread = [\"{folder}\"]")).fails().has("folder");
    }
    home.try_install_probe("[permissions]\nwrite = [\"$INBOX\"]").fails().has("for reading");
    home.run("skill grant files --read ~/.toolkeep").fails().has("toolkeep's home");

    home.install_probe("[permissions]\nwrite = [\"$WORKSPACE\"]\nread = [\"$INBOX\"]");
    let env = home.probe(json!({"op": "env"})).json();
    assert_eq!(
        (&env["WORKSPACE"], &env["INBOX"]),
        (&json!(home.state.join("workspace")), &json!(home.state.join("files/inbox")))
    );
}

#[test]
fn a_granted_folder_that_becomes_a_link_to_the_home_is_refused_at_the_call() {
    let home = with_notes("read = [\"~/later\"]");
    home.probe(json!({"op": "folders"})).stderr.has("does not exist");
    symlink(&home.state, home.user.join("later")).unwrap();
    home.probe(json!({"op": "open", "target": "toolkeep.db"})).fails().has("cannot be granted");
    home.run("skill revoke probe --read ~/later").ok();
    home.probe(json!({"op": "folders"})).ok();
}

#[test]
fn a_setting_can_name_a_folder() {
    let home = with_notes("read = [\"{settings.vault}\"]\n[settings]\nvault = \"~/notes\"");
    let vault = home.probe(json!({"op": "setting", "target": "vault"})).ok();
    assert_eq!(home.probe(json!({"op": "read", "target": format!("{vault}/a.txt")})).ok(), "a note");
    home.run("skill set probe vault '~' --yes").fails().has("cannot be granted");
}

#[test]
fn a_tool_that_is_declared_read_only_is_held_to_it() {
    let home = Home::new();
    home.install_probe("read_only_tools = [\"probe\"]\n[permissions]\nwrite = [\"$WORKSPACE\"]");
    home.probe(json!({"op": "write", "target": "MARK"})).fails();
    assert!(!home.state.join("workspace/MARK").exists());
}

#[test]
fn only_granted_variables_are_seen() {
    let home = with_notes("env = [\"VISIBLE\", \"UNSET\"]").with_env("VISIBLE", "yes").with_env("HIDDEN", "no");
    assert_eq!(home.probe(json!({"op": "env"})).json(), json!({"VISIBLE": "yes"}));
}

#[test]
fn consent_shows_where_a_link_leads() {
    let home = Home::new();
    symlink(home.write(".ssh/key", "").parent().unwrap(), home.user.join("cache")).unwrap();
    home.try_install_probe("[permissions]\nread = [\"~/cache\"]").stderr.has("/.ssh may hold your keys");
}

#[test]
fn a_hard_link_stays_within_one_folder() {
    let home = with_notes("write = [\"~/notes\", \"$WORKSPACE\"]");
    let link_into =
        |folder: usize| home.probe(json!({"op": "link", "target": "a.txt", "text": "b.txt", "count": folder}));
    link_into(0).ok();
    link_into(1).fails();
    assert!(home.user.join("notes/b.txt").exists() && !home.workspace().join("b.txt").exists());
}

#[test]
fn changing_a_files_time_is_a_change() {
    let touch = json!({"op": "touch", "target": "a.txt"});
    let home = with_notes("write = [\"~/notes\"]");
    home.config("[terminal]\nallowed_prefixes = [\"mkdir\"]");
    let run_there = || home.call("terminal", json!({"command": "mkdir -p made", "working_dir": "~/notes"}));
    run_there().ok();
    home.probe(touch).ok();
    run_there().fails().has("[rule: planted-folder]");
}

#[test]
fn no_grant_leads_through_proc_or_writes_a_skill_of_the_owners() {
    let home = Home::new();
    home.write("dev/mine/SKILL.md", "Steps.");
    home.write("docs/a.txt", "");
    home.shell("mkdir .toolkeep/skills; ln -s ~/dev/mine .toolkeep/skills/");
    home.try_install_probe("permissions.read = \"/proc/self/cwd/docs\"").fails().has("system's folder");
    home.try_install_probe("permissions.write = \"~/dev\"").fails().has("your own skill");
    home.install_probe("permissions.read = \"~/dev\"");
}

/// A probe that may write `~/current`, which was a link to `~/2025` when that was granted, and leads to `~/2026` now.
fn with_a_link_that_has_moved() -> Home {
    let home = Home::new();
    home.write("2025/a.txt", "granted");
    home.write("2026/a.txt", "never seen");
    home.shell("ln -s 2025 current");
    home.install_probe("[permissions]\nwrite = [\"~/current\"]");
    home.run("skill grant files --write ~/current").ok().has("/2025");
    home.shell("ln -sfn 2026 current");
    home
}

#[test]
fn a_grant_stays_with_the_folder_that_the_owner_saw() {
    let home = with_a_link_that_has_moved();
    assert_eq!(home.probe(on("read", &home, "current/a.txt")).ok(), "granted");
    home.probe(on("write", &home, "current/b.txt")).ok();
    home.call("read_file", json!({"path": "~/current/A.txt"})).ok().has("granted");
    home.call("read_file", json!({"path": "~/2026/a.txt"})).fails().has("outside the granted folders");
    home.call("write_file", json!({"path": "~/current/c.txt", "content": "new"})).ok();
    assert_eq!(home.shell("echo 2025/* 2026/*"), "2025/a.txt 2025/b.txt 2025/c.txt 2026/a.txt");

    home.call("send_file", json!({"file_path": "~/2025/a.txt"})).ok();
    home.call("send_file", json!({"file_path": "~/current/a.txt"})).fails().has("Denied");
    if cfg!(target_os = "linux") {
        let command = json!({"command": "cat ~/2025/a.txt ~/current/a.txt", "confined": true});
        home.call("terminal", command).ok().has("granted").lacks("never seen");
    }
}

#[test]
fn only_granting_that_folder_again_moves_the_grant() {
    let home = with_a_link_that_has_moved();
    home.write("probe/skill.toml", "version = \"2.0.0\"\n[permissions]\nwrite = [\"~/current\"]");
    home.write("other/a.txt", "");
    for change in [
        "update probe",
        "grant probe --net example.com",
        "grant probe --read ~/other",
        "revoke probe --net example.com",
        "rollback probe",
        "install --yes ./probe",
        "grant files --write ~/current --yes",
    ] {
        home.run(&format!("skill {change}")).ok();
        assert_eq!(home.probe(on("read", &home, "current/a.txt")).ok(), "granted", "after {change}");
    }
    home.run("skill show probe").ok().has("everything in").has("/2025").has("current now leads to");

    home.run("skill grant probe --write ~/current").fails().has("/2026").has("nobody answered");
    home.run("skill grant probe").fails().has("+ can read, write and delete").has("/2026").has("nobody answered");
    assert_eq!(home.probe(on("read", &home, "current/a.txt")).ok(), "granted");
    home.run("skill grant probe --write ~/current --yes").ok().has("/2026");
    assert_eq!(home.probe(on("read", &home, "current/a.txt")).ok(), "never seen");
}

#[test]
fn a_granted_folder_that_is_gone_or_has_become_a_link_opens_nothing() {
    let home = with_a_link_that_has_moved();
    for (change, problem) in [("mv 2025 away", "does not exist"), ("ln -s 2026 2025", "has been replaced by a link")] {
        home.shell(change);
        let notices = [
            home.probe(on("read", &home, "current/a.txt")).fails(),
            home.call("read_file", json!({"path": "~/current/a.txt"})).fails(),
            home.run("doctor").stdout,
        ];
        for notice in notices {
            notice.has(problem).has("/2026. To grant that folder instead: toolkeep skill grant").lacks("never seen");
        }
        home.call("send_file", json!({"file_path": "~/2025/a.txt"})).fails();
    }
    let notice = home.probe(on("read", &home, "current/a.txt")).fails();
    let remedy = notice.lines().find(|line| line.contains("To grant that folder")).unwrap();
    home.follow_remedy(&format!("{remedy} --yes"));
    assert_eq!(home.probe(on("read", &home, "current/a.txt")).ok(), "never seen");
}

#[test]
fn a_grant_of_an_earlier_release_is_pinned_when_it_is_first_used() {
    let home = with_a_link_that_has_moved();
    home.database().execute("DELETE FROM folder_pins", []).unwrap();
    assert_eq!(home.probe(on("read", &home, "current/a.txt")).ok(), "never seen");
    home.shell("ln -sfn 2025 current");
    assert_eq!(home.probe(on("read", &home, "current/a.txt")).ok(), "never seen");
}

#[test]
fn a_first_use_follows_no_link_that_the_agent_could_have_made() {
    let home = Home::new();
    home.write("private/a.txt", "never seen");
    home.shell("mkdir -p project/out");
    home.install_probe("[permissions]\nread = [\"~/project/out\"]");
    home.database().execute("DELETE FROM folder_pins", []).unwrap();
    home.run("skill grant files --write ~/project --yes").ok();
    home.call("write_file", json!({"path": "~/project/a.txt", "content": ""})).ok();
    home.shell("rmdir project/out; ln -s ../private project/out");

    let notice = home.probe(on("read", &home, "project/out/a.txt")).fails();
    notice.has("has been replaced by a link").lacks("never seen");
    let remedy = notice.lines().find(|line| line.contains("To grant that folder")).unwrap();
    home.follow_remedy(&format!("{remedy} --yes"));
    assert_eq!(home.probe(on("read", &home, "project/out/a.txt")).ok(), "never seen");
}

#[test]
fn a_lock_file_carries_no_pin_to_another_home_and_a_restore_keeps_the_latest() {
    let home = with_a_link_that_has_moved();
    home.read(".toolkeep/skills.lock").lacks("2025/").lacks("/2025");
    home.run("--home second skill sync .toolkeep/skills.lock --yes").stderr.has("/2026").lacks("/2025");

    home.run("backup b").ok();
    home.run("skill grant probe --write ~/current --yes").ok();
    home.run("restore b").ok();
    assert_eq!(home.probe(on("read", &home, "current/a.txt")).ok(), "never seen");
    home.call("read_file", json!({"path": "~/current/a.txt"})).ok().has("granted");
}

#[test]
fn a_folder_in_the_config_is_pinned_from_its_first_use_until_it_is_taken_out() {
    let home = Home::new();
    home.write("2025/a.txt", "first");
    home.write("2026/a.txt", "second");
    home.shell("ln -s 2025 current");
    let config = "[files]\noutbox_dirs = [\"~/current\"]";
    let read = || home.call("read_file", json!({"path": "~/current/a.txt"}));
    home.config(config);
    read().ok().has("first");
    home.shell("ln -sfn 2026 current");
    read().ok().has("first");

    home.shell("rm -r 2025");
    read().fails().lacks("second");
    home.run("doctor").stdout.has("which is in files.outbox_dirs, does not exist").has("/2026 instead");
    home.config("");
    read().fails();
    home.config(config);
    read().ok().has("second");
}
