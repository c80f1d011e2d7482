//! Times the judging of the hundred everyday commands. None is run.

use std::time::Instant;

use toolkeep_config::Config;
use toolkeep_exec::{Places, risk};

use crate::figures::{median, millis, report};
use crate::support::Home;
use crate::support::everyday::{commands, fill_workspace};

pub fn classifying() {
    let home = Home::cold();
    fill_workspace(&home);
    let places = Places::new(&toolkeep_config::Home::open(Some(&home.state)).unwrap(), &Config::default());
    let time = |line: &str| {
        let started = Instant::now();
        risk::assess(line, &places.workspace, &places, &[]).unwrap();
        millis(started.elapsed()) * 1000.0
    };
    report("Classifying the first command, which reads the rules, µs", time("ls"), None);
    let times: Vec<f64> = commands().map(|(_, line)| median((0..101).map(|_| time(line)).collect())).collect();
    report("Classifying an everyday command, µs", median(times.clone()), Some(100.0));
    report("  the slowest of the hundred, µs", times.into_iter().fold(0.0, f64::max), None);
}
