//! Times commands, and prints the figures.

use std::time::{Duration, Instant};

use crate::support::{Home, Run};

pub const RUNS: usize = 101;

/// Prints a figure beside the most that it should be.
pub fn report(what: &str, value: f64, most: Option<f64>) {
    let target = most.map_or_else(String::new, |most| {
        format!("{:>12}{}", (most * 100.0).round() / 100.0, if value > most { "  MISSED" } else { "" })
    });
    println!("{what:<58}{value:>12.2}{target}");
}

/// Runs one command, and returns the milliseconds from its start to its exit.
pub fn time(home: &Home, line: &str) -> f64 {
    let mut command = home.command(line);
    let started = Instant::now();
    Run::of(command.spawn().unwrap()).ok();
    millis(started.elapsed())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
