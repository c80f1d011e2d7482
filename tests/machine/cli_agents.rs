//! The agents here are stand-ins on a private PATH.

use serde_json::{Value, json};

use super::{MARK, is_alive};
use crate::support::model::{call, say};
use crate::support::{Home, Model, Run, Text};

const ENABLED: &str = "[cli_agents]\nenabled = true";
const SHOW_ARGUMENTS: &str = "for word; do printf '<%s>' \"$word\"; done; printf '[%s]' \"$(cat)\"";

fn with_agent(name: &str, script: &str, more: &str) -> Home {
    let home = Home::new().with_stand_in(name, script);
    home.config(&format!("{ENABLED}\n{more}"));
    home
}

fn delegate(home: &Home, tool: &str, prompt: &str) -> Run {
    home.approved("cli_agent", json!({"tool": tool, "prompt": prompt}))
}

#[test]
fn it_is_off_by_default_and_names_the_agents_that_it_finds() {
    let home = Home::new().with_stand_in("codex", "true");
    home.run("tool list").ok().lacks("cli_agent");
    home.config(ENABLED);
    home.run("tool list --json").ok().has("Installed: codex.");
    delegate(&home, "claude", "hi").fails().has("claude was not found. Installed: codex.");
}

#[test]
fn it_asks_first_and_shows_the_whole_prompt() {
    let home = with_agent("claude", &format!("{MARK}; echo done"), "");
    let mut call = home.terminal(r#"tool call cli_agent '{"tool":"claude","prompt":"fix it\nand test it"}'"#);
    call.answer("[y/N]", "n").has("acts with your rights").has("claude --print").has("│ and test it");
    assert_eq!((call.exit_code(), home.is_marked()), (Some(1), false));
}

#[test]
fn a_prompt_is_never_an_option_and_meets_no_shell() {
    let prompt = format!("--help $({MARK})");
    for (name, ending) in [
        ("claude", format!("[{prompt}]")),
        ("gemini", format!("<--prompt={prompt}>[]")),
        ("codex", format!("<-->< {prompt}>[]")),
        ("copilot", format!("<--prompt={prompt}>[]")),
        ("aider", format!("<--message={prompt}>[]")),
        ("own", format!("<--json>< {prompt}>[]")),
    ] {
        let home = with_agent(name, SHOW_ARGUMENTS, "[cli_agents.tools.own]\nargs = [\"--json\"]");
        let shown = delegate(&home, name, &prompt).ok();
        assert!(shown.ends_with(&ending) && !home.is_marked(), "{shown}");
    }
}

#[test]
fn the_answer_is_found_in_json_json_lines_or_text() {
    let lines = |events: &[Value]| events.iter().map(|event| format!("{event}\n")).collect::<String>();
    let claude = [
        json!({"type": "system", "subtype": "init"}),
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Looking"}]}}),
        json!({"type": "result", "subtype": "success", "is_error": false, "result": "Fixed"}),
    ];
    let codex = [
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": "Fixed"}}),
        json!({"type": "item.completed", "item": {"type": "reasoning", "text": "Thinking"}}),
        json!({"type": "turn.completed", "usage": {"input_tokens": 1}}),
    ];
    let gemini = format!("Loaded cached credentials.\n{:#}", json!({"response": "Fixed", "stats": {}}));
    let home = with_agent("claude", "cat ~/output", "max_output_chars = 100");
    let answer = |output: &str| (home.write("output", output), delegate(&home, "claude", "hi")).1;
    for output in [lines(&claude), lines(&codex), gemini, "Fixed\n".into()] {
        assert_eq!(answer(&output).ok(), "Fixed");
    }
    answer("Use this:\n{\"text\": \"x\"}\n").ok().has("Use this");
    assert!(answer(&"long ".repeat(100)).ok().len() < 200);
    answer(&lines(&[json!({"type": "result", "is_error": true, "result": "Not logged in"})])).fails().has("logged in");
}

#[test]
fn a_failure_gives_its_status_and_last_words() {
    let home = with_agent("aider", "echo 'no API key' >&2; exit 3", "");
    delegate(&home, "aider", "hi").fails().has("Exit status: 3").has("no API key");
}

#[test]
fn it_shows_progress_and_its_timeout_ends_the_whole_tree() {
    let script = "setsid sleep 600 & echo $! > child; echo $$ > agent; echo reading the files; wait";
    let home = with_agent("gemini", script, "[cli_agents.tools.gemini]\ntimeout_secs = 5");
    delegate(&home, "gemini", "hi").fails().has("gemini: reading the files").has("after 5 s (cli_agents.timeout_secs)");
    assert_eq!(["child", "agent"].map(|name| is_alive(home.pid_in(name))), [false; 2]);
}

#[test]
fn it_gets_only_its_own_secrets_and_its_answer_marks_the_turn() {
    let model = Model::script([
        call("cli_agent", json!({"tool": "claude", "prompt": "hi"})),
        call("terminal", json!({"command": MARK})),
        say("finished"),
    ]);
    let own = "[cli_agents.tools.claude.env]\nITS_KEY = \"secret:its_key\"";
    let config = format!("api_key = \"${{MY_KEY}}\"\n[terminal]\nallowed_prefixes = [\"touch\"]\n{ENABLED}\n{own}");
    let home = model.home(&config).with_env("MY_KEY", "sk-0123456789");
    let home = home.with_stand_in("claude", "echo \"lengths ${#MY_KEY} ${#ITS_KEY}\"");
    home.feed("secret set its_key", "12345").ok();
    let mut ask = home.terminal("ask hi");
    ask.answer("[y/N]", "y");
    ask.answer("[y/N]", "n").has("the agent claude");
    assert_eq!(ask.exit_code(), Some(0));
    model.results()[0].has("lengths 0 5");
}

#[test]
fn gemini_is_never_made_to_trust_a_folder_that_a_plugin_can_write() {
    let script = "[ \"$GEMINI_CLI_TRUST_WORKSPACE\" = true ] || { echo 'use --skip-trust' >&2; exit 55; }; echo done";
    let home = with_agent("gemini", script, "");
    home.shell("mkdir -p project granted/below");
    home.run("skill grant files --write ~/granted").ok();
    let run_in =
        |home: &Home, dir| home.approved("cli_agent", json!({"tool": "gemini", "prompt": "hi", "working_dir": dir}));
    run_in(&home, "~/project").fails().has("run `gemini` there once").lacks("--skip-trust");

    let home = home.with_env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    assert_eq!(run_in(&home, "~/project").ok(), "done");
    for dir in [".", "~/granted/below"] {
        run_in(&home, dir).fails().has("plugins can write").lacks("Trust folder");
    }
}
