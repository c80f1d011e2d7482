//! The answer in what an agent printed: JSON, JSON Lines or plain text.

use serde_json::Value;

/// The JSON pointers at which agents put their final answer.
const RESULTS: [&str; 4] = ["/result", "/response", "/answer", "/output"];
/// The JSON pointers at which agents put any message.
const MESSAGES: [&str; 6] = ["/item/text", "/message/content", "/data/content", "/content", "/text", "/message"];
/// The JSON pointers at which agents name the tool that they are using.
const TOOLS: [&str; 3] = ["/item/command", "/message/content/0/name", "/tool_name"];

/// What an agent said last.
#[derive(Debug, PartialEq)]
pub enum Answer {
    /// The agent's answer.
    Text(String),
    /// Why the agent gave no answer.
    Error(String),
}

/// The answer in `stdout`, which is all of it where no known field is found.
pub fn answer(stdout: &str) -> Answer {
    let events = events(stdout);
    for event in events.iter().rev() {
        if let Some(error) = error(event) {
            return Answer::Error(error);
        }
        if let Some(result) = first_text(event, &RESULTS) {
            return Answer::Text(result);
        }
    }
    let last_message = events.iter().rev().find_map(message);
    Answer::Text(last_message.unwrap_or_else(|| stdout.trim().into()))
}

/// The JSON values in `stdout`, which are none if it is prose.
fn events(stdout: &str) -> Vec<Value> {
    // Some agents print a notice before their JSON.
    let after_notice = || serde_json::from_str(&stdout[stdout.find("\n{\n")?..]).ok();
    match serde_json::from_str(stdout).ok().or_else(after_notice) {
        Some(Value::Array(events)) => return events,
        Some(event) => return vec![event],
        None => {}
    }

    let events: Vec<Value> = stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let line_count = stdout.lines().filter(|line| !line.trim().is_empty()).count();
    // Prose that quotes a line of JSON is still prose.
    let is_prose = events.len() * 2 <= line_count && events.iter().all(|event| event["type"].is_null());
    if is_prose { Vec::new() } else { events }
}

/// What one line of an agent's output shows it to be doing.
pub fn activity(line: &str) -> Option<String> {
    match serde_json::from_str::<Value>(line) {
        Ok(event) => first_text(&event, &TOOLS).or_else(|| message(&event)),
        Err(_) => Some(line.into()),
    }
}

fn error(event: &Value) -> Option<String> {
    if event["is_error"] == true
        && let Some(text) = first_text(event, &["/result", "/errors", "/subtype"])
    {
        return Some(text);
    }
    first_text(event, &["/error/message", "/error"])
}

fn message(event: &Value) -> Option<String> {
    let kinds = ["/type", "/role", "/item/type"].map(|place| event.pointer(place).and_then(Value::as_str));
    let other_kinds = ["user", "system", "reasoning", "error", "tool_result"];
    if kinds.iter().flatten().any(|kind| other_kinds.contains(kind)) {
        return None;
    }
    first_text(event, &MESSAGES)
}

fn first_text(event: &Value, places: &[&str]) -> Option<String> {
    let text = |value: &Value| match value {
        Value::Array(parts) => {
            let texts = parts.iter().filter_map(|part| part.as_str().or(part["text"].as_str()));
            texts.collect::<Vec<_>>().join("\n")
        }
        other => other.as_str().unwrap_or_default().into(),
    };
    places.iter().filter_map(|place| event.pointer(place)).map(text).find(|text| !text.trim().is_empty())
}
