//! A scripted Responses API. A request that OpenAI refuses, or that would be stored there, fails the test.

use std::collections::HashSet;

use serde_json::{Value, json};
use toolkeep_core::names::is_portable;

use super::model::{Model, has_choice_at_top, list};
use super::server::{Request, Response};

pub const KEY: &str = "sk-responses-marker";

/// Starts the fake, which also answers as a proxy for any host.
pub fn server(reply: impl Fn(&Value) -> Response + Send + Sync + 'static) -> Model {
    Model::strict(violation, move |request| match request.target.rsplit_once("/v1/").map(|(_, leaf)| leaf) {
        _ if request.header("authorization") != Some(&format!("Bearer {KEY}")) => error(401, "invalid_api_key", "No"),
        Some("responses") => reply(&request.json()),
        Some("models") => Response::json(200, json!({"object": "list", "data": [{"id": "scripted"}]})),
        _ => error(404, "unknown_url", "Unknown request URL"),
    })
}

pub fn config(model: &Model) -> String {
    super::model::config(&model.server.url, &format!("kind = \"openai_responses\"\napi_key = \"{KEY}\""))
}

pub fn error(status: u16, code: &str, message: &str) -> Response {
    Response::json(status, json!({"error": {"message": message, "type": "invalid_request_error", "code": code}}))
}

pub fn reasoning(encrypted: &str) -> Value {
    json!({"type": "reasoning", "id": format!("rs_{encrypted}"), "summary": [], "encrypted_content": encrypted})
}

pub fn message(text: &str, phase: &str) -> Value {
    let mut item = message_of(json!({"type": "output_text", "text": text, "annotations": []}));
    item["phase"] = phase.into();
    item
}

pub fn refusal(text: &str) -> Value {
    message_of(json!({"type": "refusal", "refusal": text}))
}

fn message_of(part: Value) -> Value {
    json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]})
}

pub fn function_call(id: &str, name: &str, arguments: Value) -> Value {
    json!({
        "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name,
        "arguments": arguments.to_string(), "status": "completed",
    })
}

pub fn say(text: &str) -> Response {
    completed(&[message(text, "final_answer")])
}

pub fn completed(items: &[Value]) -> Response {
    stream(items, json!({"status": "completed"}))
}

pub fn incomplete(items: &[Value], reason: &str) -> Response {
    stream(items, json!({"status": "incomplete", "incomplete_details": {"reason": reason}}))
}

pub fn failed(items: &[Value], code: &str, message: &str) -> Response {
    stream(items, json!({"status": "failed", "error": {"code": code, "message": message}}))
}

/// Sends each item in pieces, and reports 100 tokens in, 60 of them cached, and 12 out.
fn stream(items: &[Value], ending: Value) -> Response {
    let mut response = json!({
        "id": "resp_1", "object": "response", "created_at": 1, "model": "scripted", "status": "in_progress", "output": [],
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [], "error": null, "incomplete_details": null,
    });
    let mut events = vec![json!({"type": "response.created", "response": response})];
    for (index, item) in items.iter().enumerate() {
        events.extend(item_events(index, item));
    }
    response["output"] = items.into();
    response["usage"] = json!({
        "input_tokens": 100, "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 0},
        "output_tokens": 12, "output_tokens_details": {"reasoning_tokens": 7}, "total_tokens": 112,
    });
    response.as_object_mut().unwrap().extend(ending.as_object().unwrap().clone());
    events.push(json!({"type": format!("response.{}", ending["status"].as_str().unwrap()), "response": response}));
    let mut body = String::new();
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
        body += &format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    }
    Response::new(200, body).header("content-type", "text/event-stream")
}

fn item_events(index: usize, item: &Value) -> Vec<Value> {
    let mut opened = item.clone();
    let part = &item["content"][0];
    let (kind, whole) = match (item["type"].as_str().unwrap(), part.get("refusal")) {
        ("function_call", _) => ("function_call_arguments", opened["arguments"].take()),
        ("message", Some(refusal)) => ("refusal", refusal.clone()),
        ("message", None) => ("output_text", part["text"].clone()),
        _ => ("", "".into()),
    };
    match kind {
        "function_call_arguments" => opened["arguments"] = "".into(),
        // Only the finished item holds the whole of its encrypted content.
        "" => opened["encrypted_content"] = "unfinished".into(),
        _ => opened["content"] = json!([]),
    }
    let mut events = vec![json!({"type": "response.output_item.added", "output_index": index, "item": opened})];
    for piece in whole.as_str().unwrap().chars().collect::<Vec<_>>().chunks(4) {
        let mut event = json!({
            "type": format!("response.{kind}.delta"), "item_id": item["id"], "output_index": index,
            "delta": String::from_iter(piece),
        });
        if item["type"] == "message" {
            event["content_index"] = 0.into();
        }
        if kind == "output_text" {
            event["logprobs"] = json!([]);
        }
        events.push(event);
    }
    events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    events
}

fn violation(request: &Request) -> Option<&'static str> {
    let body = request.json();
    let known = ["model", "stream", "store", "instructions", "include", "tools", "tool_choice", "input"];
    let is_tool = |tool: &Value| {
        tool["type"] == "function"
            && tool["name"].as_str().is_some_and(is_portable)
            && tool["parameters"]["type"] == "object"
            && !has_choice_at_top(&tool["parameters"])
    };
    let tools = list(&body["tools"]);
    let rules = [
        (request.target.ends_with("/v1/responses"), "it is for another protocol"),
        (body["store"] == false, "the response would be stored"),
        (body.as_object()?.keys().all(|key| known.contains(&&**key)), "a field is unknown"),
        (tools.iter().all(is_tool), "a tool's name or schema is refused"),
        (tools.iter().all(|tool| tool["strict"] == false), "a tool would be made strict"),
    ];
    rules.iter().find(|(holds, _)| !holds).map(|(_, why)| *why).or_else(|| violation_in(list(&body["input"])))
}

fn violation_in(items: &[Value]) -> Option<&'static str> {
    let mut open = HashSet::new();
    for (place, item) in items.iter().enumerate() {
        let parts = list(&item["content"]).iter().chain(list(&item["output"]));
        let is_input = |part: &Value| part["type"] == "input_text" || part["image_url"].is_string();
        let is_the_models = |item: &Value| {
            item["role"] == "assistant" || item["type"] == "function_call" || item["type"] == "reasoning"
        };
        let fits = match item["type"].as_str().unwrap_or("message") {
            "message" if item["role"] == "assistant" => item["content"].is_string(),
            "message" => open.is_empty() && parts.clone().all(is_input),
            "function_call" => {
                item["call_id"].as_str().is_some_and(|id| id.len() <= 64) && open.insert(&item["call_id"])
            }
            "function_call_output" => open.remove(&item["call_id"]) && parts.clone().all(is_input),
            "reasoning" => {
                item["encrypted_content"].is_string()
                    && item["summary"].is_array()
                    && list(&item["content"]).is_empty()
                    && items.get(place + 1).is_some_and(is_the_models)
            }
            _ => false,
        };
        if !fits {
            return Some("an item is refused");
        }
    }
    (!open.is_empty()).then_some("a call has no output")
}
