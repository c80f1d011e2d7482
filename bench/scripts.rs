//! Script plugins, through the gate.

use std::time::Instant;

use serde_json::{Value, json};
use toolkeep_core::Status;
use toolkeep_gate::Caller;

use crate::calls;
use crate::figures::{RUNS, median, millis, report};
use crate::support::Home;

fn source(factor: usize) -> String {
    format!(
        "export const name = 'scale';\nexport const description = 'Scales a number.';\n\
         export const parameters = {{ type: 'object', properties: {{ n: {{ type: 'number' }} }} }};\n\
         export const call = ({{ n }}) => ({{ scaled: n * {factor} }});\n"
    )
}

pub fn create_and_call() {
    let home = Home::new();
    let started = Instant::now();
    home.script("1").ok();
    report("The first script, which unpacks the engine, s", started.elapsed().as_secs_f64(), Some(2.0));

    let create = |factor| {
        let started = Instant::now();
        home.call("manage_skills", json!({"action": "create", "content": source(factor)})).ok();
        millis(started.elapsed())
    };
    report("`create`, as a `tool call` from start to exit, ms", median((0..RUNS).map(create).collect()), Some(100.0));

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _inside = runtime.enter();
    let (gate, owner) = (calls::gate(&home).0, Caller::new(toolkeep_gate::Principal::owner()));
    let time = |tool: &str, args: Value| {
        let args = args.to_string();
        let once = |_| {
            let started = Instant::now();
            assert_eq!(runtime.block_on(gate.call(tool, &args, &owner)).status, Status::Ok);
            millis(started.elapsed())
        };
        median((0..RUNS * 10).map(once).collect())
    };
    report("A small script's call, through the gate, ms", time("scale", json!({"n": 21})), Some(1.0));
}
