//! The answer in what an agent printed: JSON, JSON Lines or plain text.

use serde_json::Value;

/// Where agents put their last word.
const RESULTS: [&str; 4] = ["/result", "/response", "/answer", "/output"];
/// Where they put any message.
const MESSAGES: [&str; 6] = ["/item/text", "/message/content", "/data/content", "/content", "/text", "/message"];
/// Where they name the tool that they are using.
const TOOLS: [&str; 3] = ["/item/command", "/message/content/0/name", "/tool_name"];

/// What an agent said last.
#[derive(Debug, PartialEq)]
pub enum Answer {
    /// Its answer.
    Text(String),
    /// Why it has none.
    Error(String),
}

/// The answer in `stdout`, which is all of it where no known field is found.
pub fn answer(stdout: &str) -> Answer {
    // Some print a notice before their JSON.
    let document = || serde_json::from_str(&stdout[stdout.find("\n{\n")?..]).ok();
    let events: Vec<Value> = match serde_json::from_str(stdout).ok().or_else(document) {
        Some(Value::Array(events)) => events,
        Some(event) => vec![event],
        None => {
            let events: Vec<Value> = stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
            // Prose that quotes a line of JSON is still prose.
            let is_prose = events.len() * 2 <= stdout.lines().filter(|line| !line.trim().is_empty()).count()
                && events.iter().all(|event| event["type"].is_null());
            if is_prose { Vec::new() } else { events }
        }
    };
    let last = |find: &dyn Fn(&Value) -> Option<Answer>| events.iter().rev().find_map(find);
    last(&|event| error(event).or_else(|| first_text(event, &RESULTS).map(Answer::Text)))
        .or_else(|| last(&|event| message(event).map(Answer::Text)))
        .unwrap_or_else(|| Answer::Text(stdout.trim().into()))
}

/// What one line of its output shows it to be doing.
pub fn activity(line: &str) -> Option<String> {
    match serde_json::from_str::<Value>(line) {
        Ok(event) => first_text(&event, &TOOLS).or_else(|| message(&event)),
        Err(_) => Some(line.into()),
    }
}

fn error(event: &Value) -> Option<Answer> {
    let own = (event["is_error"] == true).then(|| first_text(event, &["/result", "/errors", "/subtype"])).flatten();
    own.or_else(|| first_text(event, &["/error/message", "/error"])).map(Answer::Error)
}

fn message(event: &Value) -> Option<String> {
    let kinds = ["/type", "/role", "/item/type"].map(|place| event.pointer(place).and_then(Value::as_str));
    let is_aside =
        kinds.iter().flatten().any(|kind| ["user", "system", "reasoning", "error", "tool_result"].contains(kind));
    first_text(event, &MESSAGES).filter(|_| !is_aside)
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
