//! The API behind the web page: who gets in, the chat, approvals, the first run and OpenAI's protocol.

mod access;
mod approvals;
mod chat;
mod first_run;
mod openai;
mod restarts;
mod sign_in;

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::support::model::list;
use crate::support::{Api, awaited};

/// Sends `text` to `session` under an id of its own, and returns the session to go on in.
#[track_caller]
fn send(api: &Api, session: &str, text: &str) -> String {
    static SENT: AtomicU32 = AtomicU32::new(0);
    let id = format!("message-{}", SENT.fetch_add(1, Ordering::Relaxed));
    let sent = api.post(&format!("/api/sessions/{session}/messages"), json!({"id": id, "text": text})).ok();
    sent["session"].as_str().unwrap().into()
}

/// Waits until no turn is live, and returns the items of `session`.
#[track_caller]
fn settled(api: &Api, session: &str) -> Vec<Value> {
    live_events(api).find(|event| event["running"] == json!([])).unwrap();
    list(&api.get(&format!("/api/sessions/{session}/items")).ok()["items"]).to_vec()
}

/// Sends `text`, and returns the last item once it is answered.
#[track_caller]
fn ask(api: &Api, session: &str, text: &str) -> Value {
    send(api, session, text);
    settled(api, session).pop().unwrap()
}

fn live_events(api: &Api) -> impl Iterator<Item = Value> + use<> {
    api.events("GET", "/api/events", b"").map(|data| serde_json::from_str(&data).unwrap())
}

/// Each item as its kind and its text, its tool or its file's name.
fn outline(items: &[Value]) -> Vec<String> {
    let line = |item: &Value| {
        let what = [&item["text"], &item["tool"], &item["file"]["name"]].into_iter().find_map(Value::as_str);
        format!("{}: {}", item["kind"].as_str().unwrap(), what.unwrap())
    };
    items.iter().map(line).collect()
}

/// Waits for a question, and returns the oldest.
#[track_caller]
fn question(api: &Api) -> Value {
    awaited("a question", || list(&api.get("/api/approvals").ok()["items"]).first().cloned())
}

fn path_of(question: &Value) -> String {
    format!("/api/approvals/{}", question["id"].as_str().unwrap())
}
