//! What many skills add to a run of the real executable.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::figures::{RUNS, median, report, time};
use crate::support::guests::Tiny;
use crate::support::model::say;
use crate::support::{Home, Model, Run, memory};

pub fn many_plugins() {
    let model = Model::new(|_| say("ok"));
    let homes = [model.home(""), model.home("")];
    let schema = json!({"properties": {"query": {"type": "string", "description": "What to look for"}, "limit": {"type": "integer"}}});
    for n in 0..100 {
        let wasm = Tiny { schema: &schema.to_string(), ..Tiny::named(&format!("tool{n}")) }.build();
        let source =
            homes[1].skill(&format!("skill{n}"), &wasm, "[permissions]\nnet = [\"example.com\"]\nstore = true");
        homes[1].run(&format!("skill install {source} --yes")).ok();
    }
    for (what, line) in [
        ("`tool call`", "tool call remember_fact '{\"action\": \"list\"}'"),
        ("`ask`, which offers them all", "ask hi"),
    ] {
        let (none, many) = compare(&homes, line);
        report(&format!("{what} with no plugin installed, ms"), none, None);
        report("  with 100, times that", many / none, Some(1.2));
    }
    report("Idle memory that 100 plugins add, MiB", idle_memory(&homes[1]) - idle_memory(&homes[0]), Some(5.0));
}

pub fn many_instruction_skills() {
    let model = Model::new(|_| say("ok"));
    let homes = [model.home(""), model.home("")];
    let description = "Use when the task is of one particular kind. ".repeat(6);
    let body = "One step of the procedure.\n".repeat(300);
    for n in 0..600 {
        let text = format!("---\nname: skill-{n}\ndescription: {description}\ntriggers: topic {n}\n---\n{body}");
        homes[1].write(format!(".toolkeep/skills/skill-{n}/SKILL.md"), text);
    }
    let (none, many) = compare(&homes, "ask hi");
    report("`ask` with 600 instruction skills, times that with none", many / none, Some(2.0));
}

/// Times `line` in both homes by turns, so that a change in the machine's load falls on both alike.
fn compare(homes: &[Home; 2], line: &str) -> (f64, f64) {
    let (first, second) = (0..RUNS).map(|_| (time(&homes[0], line), time(&homes[1], line))).unzip();
    (median(first), median(second))
}

/// The resident memory of a chat that has had one turn.
fn idle_memory(home: &Home) -> f64 {
    let mut chat = home.command("chat").stdin(Stdio::piped()).spawn().unwrap();
    writeln!(chat.stdin.as_mut().unwrap(), "hi").unwrap();
    BufReader::new(chat.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let resident = memory(chat.id(), "VmRSS");
    Run::of(chat).ok();
    resident
}
