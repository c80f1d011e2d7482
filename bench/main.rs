//! `make bench`. `docs/benchmarks.md` gives the method and the current figures.
#![allow(clippy::unwrap_used)]

#[allow(dead_code, unused_imports)]
#[path = "../tests/support/mod.rs"]
mod support;

mod calls;
mod commands;
mod daemon;
mod field;
mod model;
mod pages;
mod scale;
mod schedule;
mod scripts;
mod search;
mod served;
mod skills;
mod subject;

use std::time::{Duration, Instant};

use crate::support::{Home, Run};

const RUNS: usize = 101;

fn main() {
    let only = std::env::var("ONLY").unwrap_or_default();
    println!("{:<58}{:>12}{:>12}", "", "measured", "target");
    let all: [(&str, fn()); 14] = [
        ("turn", field::headline),
        ("scale", scale::large_database),
        ("daemon", daemon::many_chats),
        ("call", calls::echo),
        ("commands", commands::classifying),
        ("pages", pages::articles),
        ("schedule", schedule::many_jobs),
        ("mcp", search::thousand_tools),
        ("mcp", search::right_tool),
        ("mcp", served::call_against_ping),
        ("model", model::first_calls),
        ("scripts", scripts::create_and_call),
        ("skills", skills::many_plugins),
        ("skills", skills::many_instruction_skills),
    ];
    all.into_iter().filter(|(name, _)| name.contains(&only)).for_each(|(_, measure)| measure());
}

/// Prints a figure beside the most that it should be.
fn report(what: &str, value: f64, most: Option<f64>) {
    let target = most.map_or_else(String::new, |most| {
        format!("{:>12}{}", (most * 100.0).round() / 100.0, if value > most { "  MISSED" } else { "" })
    });
    println!("{what:<58}{value:>12.2}{target}");
}

/// Of one command, from start to exit, in milliseconds.
fn time(home: &Home, line: &str) -> f64 {
    let (mut command, started) = (home.command(line), Instant::now());
    Run::of(command.spawn().unwrap()).ok();
    millis(started.elapsed())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
