//! Calls that a client of `toolkeep mcp serve` makes over stdio.

use std::time::Instant;

use serde_json::{Value, json};

use crate::figures::{median, millis, report};
use crate::support::mcp::Client;
use crate::support::{Home, guests};

const ROUNDS: usize = 2001;

pub fn call_against_ping() {
    let home = Home::new();
    home.write("echo.wasm", guests::built("echo"));
    home.run("skill install echo.wasm --yes").ok();
    // The current protocol has no `ping`.
    let mut client = Client::start(&home, "", "2025-11-25", json!({}));
    let mut time = |method: &str, params: Value| {
        let started = Instant::now();
        let answer = client.ask(method, params);
        let micros = millis(started.elapsed()) * 1000.0;
        assert!(answer["result"].is_object() && answer["result"]["isError"] != true, "{answer}");
        micros
    };
    let echo = json!({"name": "echo", "arguments": {"query": "hello"}});
    let (pings, calls) = (0..ROUNDS).map(|_| (time("ping", json!({})), time("tools/call", echo.clone()))).unzip();
    let ping = median(pings);
    report("MCP `ping` over stdio, µs", ping, None);
    report("  `tools/call` of a small plugin, times that", median(calls) / ping, Some(2.0));
}
