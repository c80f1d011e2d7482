//! A scripted Messages API. A request that Anthropic documents as refused fails the test.

use std::collections::HashSet;

use serde_json::{Value, json};
use toolkeep_core::names::is_portable;

use super::model::{CHECK_TOOL, Model, events, has_choice_at_top, list, pass_check};
use super::server::{Request, Response};

pub const KEY: &str = "sk-ant-marker-key";

pub fn server(reply: impl Fn(&Value) -> Response + Send + Sync + 'static) -> Model {
    Model::strict(violation, move |request| match request.target.as_str() {
        _ if request.header("x-api-key") != Some(KEY) => error(401, "authentication_error", "invalid x-api-key"),
        "/v1/messages" => pass_check(&request.json(), reply(&request.json()), || {
            stream(&[tool_use("toolu_1", CHECK_TOOL, json!({}))], "tool_use")
        }),
        "/v1/models" => Response::json(200, json!({"data": [{"id": "scripted"}], "has_more": false})),
        "/v1/models/scripted" => Response::json(200, json!({"id": "scripted", "max_input_tokens": 200_000})),
        _ => error(404, "not_found_error", "Not found"),
    })
}

pub fn config(model: &Model) -> String {
    super::model::config(&model.server.url, &format!("kind = \"anthropic\"\napi_key = \"{KEY}\""))
}

pub fn error(status: u16, kind: &str, message: &str) -> Response {
    Response::json(status, json!({"type": "error", "error": {"type": kind, "message": message}}))
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn thinking(signature: &str) -> Value {
    json!({"type": "thinking", "thinking": "Let me see.", "signature": signature})
}

pub fn tool_use(id: &str, name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": input})
}

pub fn say(words: &str) -> Response {
    stream(&[text(words)], "end_turn")
}

/// Sends each block's fields in pieces, and reports 10 new tokens, 100 written to the cache and 1000 read from it.
pub fn stream(blocks: &[Value], stop_reason: &str) -> Response {
    events(&stream_events(blocks, stop_reason))
}

pub fn stream_events(blocks: &[Value], stop_reason: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 10, "cache_creation_input_tokens": 100, "cache_read_input_tokens": 1000, "output_tokens": 1});
    let mut all = vec![
        json!({"type": "message_start", "message": {"content": [], "stop_reason": null, "usage": usage}}),
        json!({"type": "ping"}),
    ];
    for (index, block) in blocks.iter().enumerate() {
        let mut start = block.clone();
        let mut deltas = Vec::new();
        for (field, kind, name) in [
            ("text", "text", "text"),
            ("thinking", "thinking", "thinking"),
            ("signature", "signature", "signature"),
            ("input", "input_json", "partial_json"),
        ] {
            let Some(whole) = block.get(field) else { continue };
            start[field] = if field == "input" { json!({}) } else { json!("") };
            let chars: Vec<char> = whole.as_str().map_or_else(|| whole.to_string(), Into::into).chars().collect();
            deltas.extend(
                chars.chunks(4).map(|piece| json!({"type": format!("{kind}_delta"), name: String::from_iter(piece)})),
            );
        }
        all.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        all.extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        all.push(json!({"type": "content_block_stop", "index": index}));
    }
    all.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"input_tokens": null, "output_tokens": 5}}));
    all.push(json!({"type": "message_stop"}));
    all
}

fn violation(request: &Request) -> Option<&'static str> {
    let body = request.json();
    let is_word = |word: &Value| word.as_str().is_some_and(is_portable);
    let is_tool = |tool: &Value| {
        let schema = &tool["input_schema"];
        let mut keys = schema["properties"].as_object().into_iter().flatten();
        is_word(&tool["name"])
            && schema["type"] == "object"
            && !has_choice_at_top(schema)
            && keys.all(|(key, _)| is_portable(&key.replace('.', "_")))
    };
    let known = ["model", "max_tokens", "stream", "system", "messages", "tools", "tool_choice", "thinking"];
    let has_beta = request.header("anthropic-beta").is_some_and(|beta| beta.contains("thinking-binding-controls"));
    let rules = [
        (request.header("anthropic-version").is_some(), "no version is named"),
        (body["max_tokens"].is_u64(), "max_tokens is missing"),
        (body.as_object()?.keys().all(|key| known.contains(&&**key)), "a field is unknown"),
        (request.body.matches("\"cache_control\"").count() <= 4, "there are more than four cache markers"),
        (list(&body["tools"]).iter().all(is_tool), "a tool's name or schema is refused"),
        (body["tool_choice"].is_null() || body["tools"].is_array(), "tool_choice needs tools"),
        (body["thinking"]["block_binding"].is_null() || has_beta, "block_binding needs its beta"),
    ];
    rules.iter().find(|(holds, _)| !holds).map(|(_, why)| *why).or_else(|| violation_in(list(&body["messages"])))
}

fn violation_in(messages: &[Value]) -> Option<&'static str> {
    let mut open = Vec::<&Value>::new();
    let mut ids = HashSet::new();
    for (message, role) in messages.iter().zip(["user", "assistant"].iter().cycle()) {
        let blocks = list(&message["content"]);
        let results = blocks.iter().take_while(|block| block["type"] == "tool_result");
        if message["role"] != *role
            || blocks.is_empty()
            || !results.map(|result| &result["tool_use_id"]).eq(open.drain(..))
        {
            return Some(
                "the roles do not alternate, a message is empty, or results do not come first after their calls",
            );
        }
        for block in blocks.iter().chain(blocks.iter().flat_map(|block| list(&block["content"]))) {
            let fits = match block["type"].as_str()? {
                "text" => !block["text"].as_str()?.trim().is_empty(),
                "image" => {
                    *role == "user"
                        && ["png", "jpeg", "gif", "webp"]
                            .iter()
                            .any(|kind| block["source"]["media_type"] == format!("image/{kind}"))
                }
                "thinking" => {
                    block["cache_control"].is_null()
                        && block["signature"].as_str().is_some_and(|signature| !signature.is_empty())
                }
                "tool_use" => {
                    open.push(&block["id"]);
                    block["id"].as_str().is_some_and(is_portable)
                        && ids.insert(&block["id"])
                        && block["input"].is_object()
                }
                other => ["tool_result", "redacted_thinking"].contains(&other),
            };
            if !fits {
                return Some("a block is refused");
            }
        }
    }
    messages.len().is_multiple_of(2).then_some("the last message is not the user's")
}
