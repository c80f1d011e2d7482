use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::is_alive;
use crate::support::model::{call, say};
use crate::support::{Home, Model, Text, eventually};

const UNASKED: &str = "[approvals]\nauto_approve = true\n[terminal]\ninitial_timeout_secs = 1";
/// Leaves one process in its group, one in a session of its own, and one that will not end when asked.
const FAMILY: &str = "sleep 600 & echo $! > a; setsid sleep 600 & echo $! > b; \
    (trap '' TERM; exec sleep 600) & echo $! > c; echo $$ > leader; wait";

fn unasked() -> Home {
    let home = Home::new();
    home.config(UNASKED);
    home
}

fn family(home: &Home) -> [u32; 4] {
    ["a", "b", "c", "leader"].map(|name| home.pid_in(name))
}

#[test]
fn a_slow_command_goes_on_in_the_background_until_it_is_killed() {
    let home = unasked();
    let mut chat = home.terminal("chat");
    let command = format!("echo first; until [ -e go ]; do sleep 0.05; done; echo second; {FAMILY}");
    chat.answer("> ", &format!("/call terminal {}", json!({"command": command})));
    chat.expect("Still running in the background with pid ");
    let pid: u32 = chat.expect(":").trim_end_matches(':').parse().unwrap();
    chat.expect("first");
    home.write(".toolkeep/workspace/go", "");
    let all = family(&home);
    assert_eq!(all[3], pid);

    chat.answer("> ", &format!("/call terminal {}", json!({"action": "check", "pid": pid})));
    chat.expect("second").has("Still running").lacks("first");
    assert_eq!(all.map(is_alive), [true; 4]);
    chat.answer("> ", &format!("/call terminal {}", json!({"action": "kill", "pid": pid})));
    chat.expect("Ended by signal");
    assert_eq!(all.map(is_alive), [false; 4]);
}

#[test]
fn check_and_kill_take_only_what_toolkeep_started() {
    let home = unasked();
    let mut other = home.program("sleep").arg("600").spawn().unwrap();
    for action in ["check", "kill"] {
        home.call("terminal", json!({"action": action, "pid": other.id()})).fails().has("Running: none");
    }
    assert!(other.try_wait().unwrap().is_none());
    other.kill().and_then(|()| other.wait()).unwrap();
}

#[test]
fn nothing_outlives_toolkeep() {
    let home = unasked();
    home.sh(FAMILY).stderr.has("ended 1 of the commands in the background");
    assert_eq!(family(&home).map(is_alive), [false; 4]);

    home.sh("setsid sleep 600 >/dev/null 2>&1 & echo $! > daemon").ok();
    assert!(!is_alive(home.pid_in("daemon")));
    assert_eq!(home.files("run").len(), 0);
}

#[test]
fn a_signal_ends_its_commands_and_after_a_kill_the_next_start_does() {
    for signal in [Signal::TERM, Signal::HUP, Signal::KILL] {
        let home = Home::new();
        let args = json!({"command": FAMILY}).to_string();
        let mut toolkeep = home.command("tool call terminal --yes").arg(args).spawn().unwrap();
        let all = family(&home);
        home.run("tool list").ok();
        assert_eq!(all.map(is_alive), [true; 4], "a second toolkeep ended the commands of the first");

        kill_process(Pid::from_child(&toolkeep), signal).unwrap();
        toolkeep.wait().unwrap();
        if signal == Signal::KILL {
            assert_eq!(all.map(is_alive), [true; 4]);
            home.run("tool list").stderr.has("ended 4 processes");
        }
        assert_eq!(all.map(is_alive), [false; 4]);
    }
}

#[test]
fn stopping_a_turn_ends_its_command() {
    let model = Model::script([call("terminal", json!({"command": FAMILY}))]);
    let home = model.home("[approvals]\nauto_approve = true");
    let mut chat = home.terminal("chat");
    chat.answer("> ", "hi");
    let all = family(&home);
    chat.press("\x03");
    chat.expect("Stopped.");
    eventually("its processes to end", || !all.into_iter().any(is_alive));
    chat.answer("> ", "/quit");
    assert_eq!(chat.exit_code(), Some(0));
}

#[test]
fn input_is_empty_and_any_output_keeps_its_head_and_tail() {
    let home = Home::new();
    let run = |command: &str| home.approved("terminal", json!({"command": command})).ok();
    assert_eq!(run("cat; read line; echo \"[$line]\""), "Exit status: 0\n[]");
    assert_eq!(run(r"printf 'a\377b'"), "Exit status: 0\na\u{fffd}b");
    let long = run("seq 1000000; seq 5 >&2");
    long.has("\n1\n2\n").has("bytes left out").has("\n1000000\nstderr:\n1\n2\n3\n4\n5");
    assert!(long.len() < 4200);
}

#[test]
fn a_command_that_prints_without_end_is_stopped_in_bounded_memory() {
    let home = Home::new();
    home.config("[terminal]\ninitial_timeout_secs = 600");
    let run = home.run_under("ulimit -d 500000", r#"tool call terminal '{"command":"yes"}' --yes"#);
    run.ok().has("printed more than 1024 MiB").has("y\ny\n");
}

#[test]
fn a_command_never_sees_a_secret_and_none_is_stored_or_sent() {
    const KEY: &str = "sk-marker-0123456789";
    const TOKEN: &str = "marker-stored-token";
    let command = "env; cat ~/copy.txt";
    let model = Model::script([call("terminal", json!({"command": command})), say("finished")]);
    let home = model.home("api_key = \"${MY_KEY}\"\n[approvals]\nauto_approve = true");
    let home = home.with_env("MY_KEY", KEY).with_env("ALIAS", TOKEN).with_env("EDITOR", "ed");
    home.feed("secret set token", TOKEN).ok();
    home.write("copy.txt", format!("{KEY} {TOKEN}"));
    let run = home.run("ask hi");
    model.results()[0].has("EDITOR=ed").lacks("MY_KEY").lacks("ALIAS").has("[REDACTED] [REDACTED]");

    let stored = String::from_utf8_lossy(&std::fs::read(home.state.join("toolkeep.db")).unwrap()).into_owned();
    [&stored, &run.stderr, &model.posts()[1].body].iter().for_each(|text| _ = text.lacks(KEY).lacks(TOKEN));
}
