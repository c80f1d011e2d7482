//! The real executable, from start to exit.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::json;

use crate::support::guests::Tiny;
use crate::support::model::{call, content, list, say};
use crate::support::{Home, Model, Run};
use crate::{median, millis, report};

pub const RUNS: usize = 101;

/// Answers the message "N" after N calls of `calculate`.
fn counting_model(on_answer: impl Fn() + Send + Sync + 'static) -> Model {
    Model::new(move |request| {
        let messages = list(&request["messages"]);
        let (wanted, made) =
            (content(&messages[1]).lines().last().unwrap().parse().unwrap_or(0), messages.len() / 2 - 1);
        assert!(made == 0 || content(messages.last().unwrap()) == (17 * made).to_string());
        let reply = if made < wanted {
            call("calculate", json!({"expression": format!("17*{}", made + 1)}))
        } else {
            say("ok")
        };
        on_answer();
        reply
    })
}

fn time(home: &Home, line: &str) -> f64 {
    let (mut command, started) = (home.command(line), Instant::now());
    Run::of(command.spawn().unwrap()).ok();
    millis(started.elapsed())
}

/// A line of `/proc/PID/status`, in MB.
pub fn memory(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    kib.unwrap_or(f64::NAN) * 1024.0 / 1e6
}

pub fn turns() {
    let answered = Arc::new(Mutex::new(Vec::new()));
    let log = answered.clone();
    let model = counting_model(move || log.lock().push(Instant::now()));
    let home = model.home("");
    time(&home, "ask hi");
    report("Request for \"hi\", bytes", model.posts()[0].body.len() as f64, Some(12_000.0));
    report(
        "One-shot ask with one plugin call, ms",
        median((0..RUNS).map(|_| time(&home, "ask 1")).collect()),
        Some(15.0),
    );
    report("  its peak memory, MB", peak_memory(), Some(20.0));

    let first = model.posts().len();
    (0..RUNS / 4).for_each(|_| _ = time(&home, "ask 8"));
    let (posts, answered) = (model.posts(), answered.lock());
    let gaps = |rounds: std::ops::Range<usize>| {
        let places = (first..posts.len()).step_by(9).flat_map(|turn| rounds.clone().map(move |round| turn + round));
        median(places.map(|place| millis(posts[place + 1].arrived - answered[place])).collect())
    };
    report("From a model's answer to the next request, ms", gaps(0..8), Some(1.0));
    report("  the first, which starts the sandbox, ms", gaps(0..1), None);
}

/// Read while the last request waits for its answer.
fn peak_memory() -> f64 {
    let (pid, peak) = (Arc::new(AtomicU32::new(0)), Arc::new(Mutex::new(0.0)));
    let (running, seen) = (pid.clone(), peak.clone());
    let model = counting_model(move || *seen.lock() = memory(running.load(Relaxed), "VmHWM"));
    let home = model.home("");
    let measure = |_| {
        let child = home.command("ask 1").spawn().unwrap();
        pid.store(child.id(), Relaxed);
        Run::of(child).ok();
        *peak.lock()
    };
    median((0..11).map(measure).collect())
}

pub fn many_plugins() {
    let model = counting_model(|| ());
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
    report("Idle memory that 100 plugins add, MB", idle_memory(&homes[1]) - idle_memory(&homes[0]), Some(5.0));
}

pub fn many_instruction_skills() {
    let model = counting_model(|| ());
    let homes = [model.home(""), model.home("")];
    let (description, body) =
        ("Use when the task is of one particular kind. ".repeat(6), "One step of the procedure.\n".repeat(300));
    for n in 0..600 {
        let text = format!("---\nname: skill-{n}\ndescription: {description}\ntriggers: topic {n}\n---\n{body}");
        homes[1].write(format!(".toolkeep/skills/skill-{n}/SKILL.md"), text);
    }
    let (none, many) = compare(&homes, "ask hi");
    report("`ask` with 600 instruction skills, times that with none", many / none, Some(2.0));
}

/// In turns, so that a change in the machine's load falls on both alike.
fn compare(homes: &[Home; 2], line: &str) -> (f64, f64) {
    let (first, second) = (0..RUNS).map(|_| (time(&homes[0], line), time(&homes[1], line))).unzip();
    (median(first), median(second))
}

/// Of a chat that has had one turn.
fn idle_memory(home: &Home) -> f64 {
    let mut chat = home.command("chat").stdin(Stdio::piped()).spawn().unwrap();
    writeln!(chat.stdin.as_mut().unwrap(), "hi").unwrap();
    BufReader::new(chat.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let resident = memory(chat.id(), "VmRSS");
    Run::of(chat).ok();
    resident
}
