//! Writes a request's body. The same request always gives the same bytes.

use serde_json::{Map, Value, json};
use toolkeep_core::json::list;
use toolkeep_core::model::{Offer, Request};
use toolkeep_core::{Image, Message, Role, names};

use crate::quirks::Quirks;
use crate::schema::Function;

pub(super) fn body(request: Request<'_>, provider: &str, quirks: &Quirks) -> Value {
    let runs = request.messages.chunk_by(|a, b| (a.role == Role::Assistant) == (b.role == Role::Assistant));
    let mut messages: Vec<Value> = runs.map(|run| wire_message(run, provider)).collect();
    let mut system = json!({"type": "text", "text": request.system});
    if quirks.takes("cache_control") {
        mark_for_cache(&mut system);
        // The last marker writes the cache. The one before it finds what the previous request wrote, however many
        // blocks have come since.
        for message in messages.iter_mut().rev().filter(|message| message["role"] == "user").take(2) {
            if let Some(last) = message["content"].as_array_mut().and_then(|blocks| blocks.last_mut()) {
                mark_for_cache(last);
            }
        }
    }
    let mut body = json!({"model": request.model, "max_tokens": quirks.output_tokens(), "stream": true});
    if quirks.thinking_is_bound && request.messages.iter().any(|message| message.echo.is_some()) {
        // This asks the API to drop the thinking blocks that a change to the history has made invalid.
        body["thinking"] = json!({"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}});
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
        if !request.may_call && quirks.takes("tool_choice") {
            body["tool_choice"] = json!({"type": "none"});
        }
    }
    body["system"] = json!([system]);
    body["messages"] = messages.into();
    body
}

fn mark_for_cache(block: &mut Value) {
    block["cache_control"] = json!({"type": "ephemeral"});
}

fn tool(offer: &Offer) -> Value {
    let Function { description, mut parameters } = Function::of(offer);
    parameters["properties"] = renamed(&parameters["properties"], wire_key);
    for name in parameters.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
        *name = wire_key(name.as_str().unwrap_or_default()).into();
    }
    json!({"name": offer.name, "description": description, "input_schema": parameters})
}

/// Replaces a parameter's name such as `$filter`, for which the API would refuse the whole request.
fn wire_key(name: &str) -> String {
    if names::is_portable(&name.replace('.', "_")) { name.into() } else { names::portable(name) }
}

/// Undoes [`wire_key`] in the `arguments` of a call of `tool`. Arguments that are no JSON object stay as they are.
pub(super) fn restore_argument_names(arguments: String, tool: &str, tools: &[Offer]) -> String {
    let Ok(given @ Value::Object(_)) = serde_json::from_str(&arguments) else { return arguments };
    let offer = tools.iter().find(|offer| offer.name == tool);
    let schema = offer.map(|offer| Function::of(offer).parameters).unwrap_or_default();
    let original_name = |key: &str| {
        let mut names = schema["properties"].as_object().into_iter().flat_map(Map::keys);
        names.find(|name| wire_key(name) == key).map_or(key, |name| name).into()
    };
    renamed(&given, original_name).to_string()
}

fn renamed(object: &Value, rename: impl Fn(&str) -> String) -> Value {
    object.as_object().into_iter().flatten().map(|(key, value)| (rename(key), value.clone())).collect()
}

fn wire_message(run: &[Message], provider: &str) -> Value {
    let mut content: Vec<Value> = run.iter().flat_map(|message| blocks(message, provider)).collect();
    if content.is_empty() {
        content.extend(text("…"));
    }
    let role = if run[0].role == Role::Assistant { "assistant" } else { "user" };
    json!({"role": role, "content": content})
}

fn blocks(message: &Message, provider: &str) -> Vec<Value> {
    let images = message.images.iter().map(image);
    if let Some(id) = &message.call_id {
        let content: Vec<Value> = text(&message.text).into_iter().chain(images).collect();
        return vec![json!({"type": "tool_result", "tool_use_id": names::portable(id), "content": content})];
    }
    let echo = message.echo.as_ref().filter(|echo| echo.provider == provider);
    let thinking = |fields: Option<&Map<String, Value>>| {
        fields.and_then(|fields| fields.get("thinking")).map_or(&[][..], list).to_vec()
    };
    let mut blocks = thinking(echo.map(|echo| &echo.message));
    blocks.extend(images.chain(text(&message.text)));
    for (index, call) in message.calls.iter().enumerate() {
        let input = renamed(&serde_json::from_str(&call.arguments).unwrap_or_default(), wire_key);
        blocks.extend(thinking(echo.and_then(|echo| echo.calls.get(index))));
        blocks.push(json!({"type": "tool_use", "id": names::portable(&call.id), "name": call.name, "input": input}));
    }
    blocks
}

/// Makes a text block, unless `text` is blank, which the API refuses.
fn text(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn image(image: &Image) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
}
