//! `web_fetch` on the pages of scrapinghub/article-extraction-benchmark, served on loopback.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use serde_json::{Value, json};

use crate::figures::{median, millis, report};
use crate::support::{Home, Response, Server};

/// How often each run of four words occurs.
fn shingles(text: &str) -> HashMap<Vec<&str>, usize> {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let mut counts = HashMap::new();
    for run in words.windows(words.len().clamp(1, 4)) {
        *counts.entry(run.to_vec()).or_default() += 1;
    }
    counts
}

fn without_link_targets(markdown: &str) -> String {
    let mut parts = markdown.split("](");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| text + " " + part.split_once(')').map_or(part, |(_, rest)| rest))
}

pub fn articles() {
    let Some(folder) = std::env::var_os("ARTICLES").map(PathBuf::from) else {
        return println!("Reading pages: skipped, since ARTICLES names no folder");
    };
    let truth: HashMap<String, Value> =
        serde_json::from_slice(&std::fs::read(folder.join("ground-truth.json")).unwrap()).unwrap();
    let site = Server::new(move |request| {
        let page = std::fs::read(folder.join(&request.target[1..])).unwrap();
        Response::new(200, page).header("content-type", "text/html; charset=utf-8")
    });
    let home = Home::new();
    let mut precision = 0.0;
    let mut recall = 0.0;
    let mut processes = Vec::new();
    home.config("[network]\nallow_private = \"127.0.0.1\"");
    for (name, page) in &truth {
        let started = Instant::now();
        let run = home.call("web_fetch", json!({"url": format!("{}/{name}.html", site.url), "max_chars": 1_000_000}));
        processes.push(millis(started.elapsed()));
        let text = without_link_targets(&run.stdout);
        let found = shingles(&text);
        let wanted = shingles(page["articleBody"].as_str().unwrap());
        let shared: usize = found.iter().map(|(run, &count)| count.min(wanted.get(run).copied().unwrap_or(0))).sum();
        let share = |all: &HashMap<_, usize>| shared as f64 / all.values().sum::<usize>().max(1) as f64;
        precision += share(&found) / truth.len() as f64;
        recall += share(&wanted) / truth.len() as f64;
    }
    let f1 = 2.0 * precision * recall / (precision + recall);
    let verdict = if f1 < 0.95 { "  MISSED" } else { "" };
    println!("{:<58}{f1:>12.3}{:>12}{verdict}", format!("Reading {} articles: F1", truth.len()), 0.95);
    let records = home.run("audit --json -n 1000").json();
    let calls = records.as_array().unwrap().iter().map(|record| record["micros"].as_f64().unwrap() / 1000.0);
    report("  a call, by its audit record, ms", median(calls.collect()), Some(20.0));
    report("  `tool call`, from start to exit, ms", median(processes), None);
}
