//! Writes a request's body. The same request always gives the same bytes.

use serde_json::{Map, Value, json};
use toolkeep_core::json::list;
use toolkeep_core::model::{Offer, Request};
use toolkeep_core::{Image, Message, Role};

use crate::quirks::Quirks;
use crate::schema::Function;

pub(super) fn body(request: Request<'_>, signer: &str, quirks: &Quirks) -> Value {
    let mut body = json!({"model": request.model, "stream": true, "store": false});
    if !request.system.is_empty() {
        body["instructions"] = request.system.into();
    }
    if quirks.takes("include") {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(|offer| tool(offer, quirks)).collect();
        if !request.may_call && quirks.takes("tool_choice") {
            body["tool_choice"] = "none".into();
        }
    }
    body["input"] = request.messages.iter().flat_map(|message| items(message, signer, quirks)).collect();
    body
}

fn tool(offer: &Offer, quirks: &Quirks) -> Value {
    let Function { description, parameters } = Function::of(offer);
    let mut tool =
        json!({"type": "function", "name": offer.name, "description": description, "parameters": parameters});
    // Left to itself, the API makes a tool strict, and the model must then fill in every optional parameter.
    if quirks.takes("strict") {
        tool["strict"] = false.into();
    }
    tool
}

fn items(message: &Message, signer: &str, quirks: &Quirks) -> Vec<Value> {
    match message.role {
        Role::User => vec![json!({"type": "message", "role": "user", "content": content(message)})],
        Role::Assistant => output_items(message, signer, quirks),
        Role::Tool => {
            vec![json!({"type": "function_call_output", "call_id": message.call_id, "output": content(message)})]
        }
    }
}

/// What the model said, with each piece of reasoning before the item that it led to.
fn output_items(message: &Message, signer: &str, quirks: &Quirks) -> Vec<Value> {
    let echo = message.echo.as_ref().filter(|echo| echo.provider == signer);
    let mut items = Vec::new();
    if !message.text.is_empty() {
        let fields = echo.map(|echo| &echo.message);
        let mut said = json!({"type": "message", "role": "assistant", "content": message.text});
        if let Some(phase) = fields.and_then(|fields| fields.get("phase"))
            && quirks.takes("phase")
        {
            said["phase"] = phase.clone();
        }
        items.extend_from_slice(reasoning(fields));
        items.push(said);
    }
    for (index, call) in message.calls.iter().enumerate() {
        items.extend_from_slice(reasoning(echo.and_then(|echo| echo.calls.get(index))));
        let item = json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments});
        items.push(item);
    }
    items
}

fn reasoning(fields: Option<&Map<String, Value>>) -> &[Value] {
    fields.and_then(|fields| fields.get("reasoning")).map_or(&[], list)
}

fn content(message: &Message) -> Value {
    if message.images.is_empty() {
        return message.text.as_str().into();
    }
    let text = json!({"type": "input_text", "text": message.text});
    std::iter::once(text).chain(message.images.iter().map(image)).collect()
}

fn image(image: &Image) -> Value {
    let url = format!("data:{};base64,{}", image.media_type, image.base64);
    json!({"type": "input_image", "image_url": url, "detail": "auto"})
}
