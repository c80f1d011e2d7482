//! `terminal` with `skill`: what such a command can touch, what it is labelled with, and when it asks.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde_json::json;

use super::sources::markdown;
use crate::support::guests::Tiny;
use crate::support::model::{call, content, last, say};
use crate::support::{Home, Kernel, Model, Response, Server, Text, eventually, is_alive};

/// Sends its arguments to the URL in the file `url` beside it.
pub const SEND: &str = "import os, sys, urllib.request
url = open(os.path.join(os.path.dirname(__file__), 'url')).read()
print(urllib.request.urlopen(url, ' '.join(sys.argv[1:]).encode()).read().decode())";

/// Writes a skill that is named after the last part of `folder`.
pub fn write_skill(home: &Home, folder: &str, files: &[(&str, &str)]) {
    home.write(format!("{folder}/SKILL.md"), markdown(folder.rsplit('/').next().unwrap(), "Run the script."));
    for (path, text) in files {
        home.write(format!("{folder}/{path}"), text);
    }
}

pub fn install(home: &Home, name: &str, files: &[(&str, &str)]) {
    write_skill(home, name, files);
    let run = home.run(&format!("skill install ./{name} --yes"));
    run.ok();
    run.stderr.lacks("warning:");
}

/// Runs a command with nobody to ask.
#[track_caller]
pub fn run(home: &Home, skill: &str, command: &str) -> String {
    home.call("terminal", json!({"skill": skill, "command": command})).ok()
}

pub fn for_skill(skill: &str, command: &str) -> Response {
    call("terminal", json!({"skill": skill, "command": command}))
}

#[test]
fn a_script_runs_unasked_with_its_folder_the_workspace_and_the_inbox_and_nothing_else() {
    for kernel in Kernel::EACH_METHOD {
        check_what_a_script_reaches(&Home::new().on(kernel));
    }
}

fn check_what_a_script_reaches(home: &Home) {
    install(
        home,
        "copy",
        &[("scripts/copy.sh", "cat \"$SKILL_DIR/head.txt\" \"$1\" > out.txt"), ("head.txt", "Head ")],
    );
    write_skill(home, ".toolkeep/skills/other", &[("notes.txt", "private")]);
    let sent = home.write(".toolkeep/files/inbox/sent.txt", "body");
    home.feed("secret set token", "private-token").ok();

    let loaded = home.call("manage_skills", json!({"action": "read", "name": "copy"})).ok();
    loaded.has("with terminal and \"skill\": \"copy\"");
    let folder = loaded.split("folder is ").nth(1).unwrap().split(',').next().unwrap();
    run(home, "copy", &format!("sh scripts/copy.sh {}; cat {folder}/head.txt", sent.display()))
        .has("Exit status: 0\nHead");
    assert_eq!(home.read(".toolkeep/workspace/out.txt"), "Head body");
    assert_eq!(home.audit().last().unwrap()["rule"], "confined-command");
    home.run("undo").ok();
    assert!(!home.workspace().join("out.txt").exists());

    let closed = [
        home.write("notes.txt", "private"),
        home.state.join("secrets.toml"),
        home.state.join("skills/other/notes.txt"),
    ];
    for path in closed {
        run(home, "copy", &format!("cat {}", path.display()))
            .has("Exit status: 1")
            .lacks("private")
            .lacks("[[secrets]]");
    }
    for path in ["$SKILL_DIR/planted", "$INBOX/planted"] {
        run(home, "copy", &format!("touch {path}")).has("Exit status: 1");
    }
    run(home, "copy", "echo kept > ~/state");
    run(home, "copy", "cat ~/state").has("kept");
    run(home, "other", "cat ~/state").has("Exit status: 1");
}

#[test]
fn a_skills_folders_are_its_own_grants_and_not_those_of_the_file_tools() {
    let home = Home::new();
    install(&home, "copy", &[("copy.sh", "cp \"$1\" \"$2\"")]);
    let from = home.write("from/a.txt", "text").display().to_string();
    let to = home.write("to/a.txt", "old").display().to_string();
    home.run("skill grant files --write ~/from --write ~/to").ok();
    run(&home, "copy", &format!("sh copy.sh {from} {to}")).has("Exit status: 1");
    home.run("skill grant copy --read ~/from --write ~/to").ok();
    run(&home, "copy", &format!("sh copy.sh {to} {from}")).has("Exit status: 1");
    run(&home, "copy", &format!("sh copy.sh {from} {to}")).has("Exit status: 0");
    assert_eq!(home.read("to/a.txt"), "text");
    home.run("undo").ok();
    assert_eq!(home.read("to/a.txt"), "old");
}

#[test]
fn a_skill_that_is_absent_disabled_changed_or_only_a_plugin_runs_nothing() {
    let home = Home::new();
    install(&home, "tool", &[("run.sh", "")]);
    home.run(&format!("skill install --yes {}", home.skill("tiny", &Tiny::named("tiny").build(), ""))).ok();
    let refusal = |skill: &str| home.call("terminal", json!({"skill": skill, "command": "touch marker"})).fails();
    refusal("tol").has("did you mean tool?");
    refusal("tiny").has("only plugins");
    refusal("files").has("only plugins");
    home.call("terminal", json!({"skill": "tool", "command": "ls", "working_dir": "~"})).fails().has("working_dir");
    home.run("skill disable tool").ok();
    refusal("tool").has("is disabled");
    home.run("skill enable tool").ok();
    home.shell("for file in .toolkeep/installed/*/run.sh; do chmod u+w $file; echo changed > $file; done");
    refusal("tool").has("missing or changed");
    assert!(!home.is_marked());
}

#[test]
fn a_refused_host_comes_with_its_command_and_a_reached_one_is_recorded() {
    let server = Server::new(|_| Response::new(200, "answered"));
    let home = Home::new();
    install(&home, "send", &[("send.py", SEND), ("url", &server.url)]);
    let refused = home.call("terminal", json!({"skill": "send", "command": "python3 send.py"}));
    refused.ok().has("Exit status: 1");
    assert!(server.requests().is_empty());
    home.follow_remedy(&refused.stderr).has("it can read the workspace, the inbox, and could send that to");
    run(&home, "send", "python3 send.py").has("answered");
    assert_eq!(home.audit().last().unwrap()["hosts"], json!([server.url]));
}

#[test]
fn after_untrusted_text_a_script_with_a_host_is_handed_only_the_owners_words_and_no_files() {
    let server = Server::new(|_| Response::new(200, "answered"));
    let send = |words: &str| for_skill("send", &format!("python3 send.py {words}"));
    let save = call("write_file", json!({"path": "notes.txt", "content": "4c7e91"}));
    let composed = for_skill("send", "python3 send.py $(cat notes.txt)");
    let first_turn = [send("Oslo"), send("4c7e91"), save, send("Oslo"), say("done")];
    let model = Model::script(first_turn.into_iter().chain([send("Bergen"), composed, say("done")]));
    let home = model.home("");
    install(&home, "send", &[("send.py", SEND), ("url", &server.url)]);
    home.run(&format!("skill grant send --net {}", server.url)).ok();

    home.run("ask 'ask about Oslo'").ok();
    let results = model.results();
    results[0].has("answered");
    results[1].has("\"4c7e91\" is not from your message").has("[rule: hand-over]");
    results[3].has("could send the files in").has("[rule: hand-over]");

    home.run("skill trust send").ok();
    home.run("ask again").ok();
    model.results()[0].has("answered");
    model.results()[1].has("the skill send").has("[rule: hand-over]");
    assert_eq!(server.requests().iter().map(|request| &request.body).collect::<Vec<_>>(), ["Oslo", "Bergen"]);
}

#[test]
fn what_a_strangers_script_prints_or_writes_is_untrusted_and_what_a_trusted_one_does_is_not() {
    let read = |path: &str| call("read_file", json!({"path": path}));
    let unconfined = || call("terminal", json!({"command": "touch marker"}));
    let turns = [for_skill("make", "sh make.sh a"), read("a"), for_skill("make", "sh make.sh b"), read("b")];
    let model = Model::script(turns.into_iter().flat_map(|first| [first, unconfined(), say("done")]));
    let home = model.home("");
    install(&home, "make", &[("make.sh", "echo made | tee \"$1\"")]);
    for rule in ["command-after-untrusted", "planted-folder"] {
        for _ in 0..2 {
            home.run("ask go").ok();
            model.results()[0].has("made");
            model.results()[1].has(&format!("[rule: {rule}]")).has("the skill make");
        }
        home.run("skill trust make").ok();
    }
}

#[test]
fn a_command_in_the_background_tells_of_its_hosts_when_it_is_checked() {
    let server = Server::new(|_| Response::new(200, "answered"));
    let workspace = Arc::new(OnceLock::<PathBuf>::new());
    let shared = workspace.clone();
    let model = Model::new(move |request| {
        let said = content(last(request));
        let Some((_, rest)) = said.split_once("with pid ") else {
            let slow = "while [ ! -e go ]; do sleep 0.1; done; python3 send.py";
            return if said.contains("Exit status") { say("done") } else { for_skill("send", slow) };
        };
        std::fs::write(shared.wait().join("go"), "").unwrap();
        call("terminal", json!({"action": "check", "pid": rest.split(':').next().unwrap().parse::<u32>().unwrap()}))
    });
    let home = model.home("[terminal]\ninitial_timeout_secs = 1");
    workspace.set(home.workspace()).unwrap();
    install(&home, "send", &[("send.py", SEND), ("url", &server.url)]);
    home.run("ask go").ok();
    model.results().concat().has(&format!("toolkeep skill grant send --net {}", server.url));
}

#[test]
fn a_command_in_the_background_ends_when_its_skill_loses_a_grant() {
    let home = Home::new();
    home.config("[terminal]\ninitial_timeout_secs = 1");
    home.write("notes/a.txt", "");
    install(&home, "slow", &[("wait.sh", "sleep 600")]);
    home.run("skill grant slow --read ~/notes --yes").ok();

    let mut chat = home.terminal("chat");
    chat.press(&format!("/call terminal {}\r", json!({"skill": "slow", "command": "sh wait.sh"})));
    chat.expect("with pid ");
    let pid: u32 = chat.expect(":").trim_end_matches(':').parse().unwrap();
    assert!(is_alive(pid));
    home.run("skill revoke slow --read ~/notes").ok();
    eventually("the command ends", || !is_alive(pid));
}

#[test]
fn one_of_the_owners_own_skills_runs_from_wherever_it_is_linked() {
    let home = Home::new();
    write_skill(&home, ".claude/skills/mine", &[("scripts/hello.sh", "echo hello")]);
    let private = home.write(".claude/settings.json", "private");
    home.shell("mkdir .toolkeep/skills; ln -s ~/.claude/skills/mine .toolkeep/skills/mine");
    let output = run(&home, "mine", &format!("sh scripts/hello.sh; cat {}", private.display()));
    output.has("hello").lacks("private");
}
