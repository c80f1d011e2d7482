//! Writes a request's body. The same request always gives the same bytes.

use serde_json::{Map, Value, json};
use toolkeep_core::model::{Offer, Request};
use toolkeep_core::{Image, Message, Role};

use super::names::wire_name;
use crate::schema::{Function, subset};

/// The signature that Google documents for a call that no Gemini model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn body(request: Request<'_>, signer: &str) -> Value {
    let mut contents = Vec::new();
    let mut add = |role: &str, parts: Vec<Value>| {
        if !parts.is_empty() {
            contents.push(json!({"role": role, "parts": parts}));
        }
    };
    let mut calls = Vec::new();
    for run in request.messages.chunk_by(|a, b| a.role == b.role) {
        let images = run.iter().flat_map(|message| &message.images).map(image);
        match run[0].role {
            Role::User => add("user", images.chain(run.iter().filter_map(|message| text(&message.text))).collect()),
            Role::Assistant => {
                let parts: Vec<Value> = run.iter().flat_map(|message| model_parts(message, signer)).collect();
                calls = parts.iter().filter_map(|part| part.get("functionCall").cloned()).collect();
                add("model", parts);
            }
            // Results are stored in the order of their calls, and their turn may hold nothing else.
            Role::Tool => {
                add("user", run.iter().zip(&calls).map(|(result, call)| response(call, &result.text)).collect());
                add("user", images.collect());
            }
        }
    }
    let mut body = json!({});
    if !request.system.is_empty() {
        body["systemInstruction"] = json!({"parts": [{"text": request.system}]});
    }
    if !request.tools.is_empty() {
        body["tools"] = json!([{"functionDeclarations": request.tools.iter().map(declaration).collect::<Value>()}]);
        if !request.may_call {
            body["toolConfig"] = json!({"functionCallingConfig": {"mode": "NONE"}});
        }
    }
    body["contents"] = contents.into();
    body
}

fn declaration(offer: &Offer) -> Value {
    let Function { description, parameters } = Function::of(offer);
    let parameters = subset::rewrite(&parameters);
    let mut declaration = json!({"name": wire_name(&offer.name), "description": description});
    if parameters["properties"].is_object() {
        declaration["parameters"] = parameters;
    }
    declaration
}

fn model_parts(message: &Message, signer: &str) -> Vec<Value> {
    let echo = message.echo.clone().filter(|echo| echo.provider == signer).unwrap_or_default();
    let mut parts = Vec::new();
    if let Some(Value::Object(mut part)) = text(&message.text) {
        part.extend(echo.message);
        parts.push(part.into());
    }
    for (index, call) in message.calls.iter().enumerate() {
        let args: Map<String, Value> = serde_json::from_str(&call.arguments).unwrap_or_default();
        let mut part = json!({"functionCall": {"name": wire_name(&call.name), "args": args}});
        let kept = |field: &str| echo.calls.get(index)?.get(field).cloned();
        if let Some(id) = kept("id") {
            part["functionCall"]["id"] = id;
        }
        if let Some(signature) = kept("thoughtSignature") {
            part["thoughtSignature"] = signature;
        } else if index == 0 {
            // Of calls that were made together, only the first is signed.
            part["thoughtSignature"] = UNSIGNED.into();
        }
        parts.push(part);
    }
    parts
}

fn response(call: &Value, output: &str) -> Value {
    let mut response = json!({"name": call["name"], "response": {"output": output}});
    if let Some(id) = call.get("id") {
        response["id"] = id.clone();
    }
    json!({"functionResponse": response})
}

fn text(text: &str) -> Option<Value> {
    (!text.is_empty()).then(|| json!({"text": text}))
}

fn image(image: &Image) -> Value {
    json!({"inlineData": {"mimeType": image.media_type, "data": image.base64}})
}
