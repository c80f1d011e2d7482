//! A home after years of use: 100,000 messages in one session, 10,000 facts and a million audit records.

use serde_json::json;

use crate::figures::{RUNS, median, report, time};
use crate::support::model::{call, last, say};
use crate::support::{Home, Model};

/// All but the last 200 messages have left the context, as they would have by being summarised.
fn fill(home: &Home, messages: u32, facts: u32, records: u32) {
    let rows =
        |count: u32| format!("WITH RECURSIVE n (i) AS (SELECT {count} UNION ALL SELECT i - 1 FROM n WHERE i > 1)");
    let messages = rows(messages);
    let facts = rows(facts);
    let records = rows(records);
    let now = toolkeep_store::now_ms();
    home.run("audit").ok();
    let inserts = format!(
        "INSERT INTO sessions (id, user, created_at, summary, facts_told) VALUES ('long', 'owner', {now}, 'Earlier', 0);
         {messages} INSERT INTO messages (session, created_at, role, live, extra, text)
             SELECT 'long', {now}, iif(i % 2, 'assistant', 'user'), i <= 200, '{{}}', printf('%d %.100c', i, 'x') FROM n;
         {facts} INSERT INTO facts (user, category, key, value, created_at) SELECT 'owner', 'general', 'key ' || i, 'value ' || i, {now} FROM n;
         {records} INSERT INTO audit (started_at, micros, tool, origin, user, session, status, arguments)
             SELECT {now}, 100, 'calculate', 'model', 'owner', 'long', 'ok', '{{\"expression\":\"17*23\"}}' FROM n"
    );
    home.database().execute_batch(&inserts).unwrap();
}

pub fn large_database() {
    let model = Model::new(|request| {
        if last(request)["role"] == "tool" { say("ok") } else { call("calculate", json!({"expression": "17*23"})) }
    });
    let homes = [(); 2].map(|()| model.home("[agent]\ncontext_tokens = 1000000"));
    fill(&homes[0], 200, 100, 1);
    fill(&homes[1], 100_000, 10_000, 1_000_000);
    let turn = |home| time(home, "ask 'What is 17*23?' --session long");
    let (small, large): (Vec<f64>, Vec<f64>) = (0..RUNS / 2).map(|_| (turn(&homes[0]), turn(&homes[1]))).unzip();
    let posts = model.posts();
    assert!(posts[0].body.len().abs_diff(posts[2].body.len()) < 100, "the requests differ in size");
    let small = median(small);
    report("A turn with 200 messages and 100 facts in its request, ms", small, None);
    report("  with ten times the usual data stored, times that", median(large) / small, Some(1.5));

    let search = |_| time(&homes[1], r#"tool call remember_fact '{"action":"search","query":"value 77"}'"#);
    report("  the first search of its memory, which indexes it, ms", search(0), None);
    report("  later searches, ms", median((0..11).map(search).collect()), None);
    report("  `backup`, s", time(&homes[1], "backup all.tgz") / 1000.0, None);
}
