//! A scripted Gemini API. A request that Google documents as refused fails the test.

use serde_json::{Value, json};

use super::model::{CHECK_TOOL, Model, events, list, pass_check};
use super::server::{Request, Response};

pub const KEY: &str = "AIza-marker-key";
const KEYWORDS: [&str; 14] = [
    "type",
    "description",
    "nullable",
    "enum",
    "items",
    "properties",
    "required",
    "anyOf",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
];

pub fn server(reply: impl Fn(&Value) -> Response + Send + Sync + 'static) -> Model {
    let listed = |name: &str, method: &str| json!({"name": name, "supportedGenerationMethods": [method], "inputTokenLimit": 1_000_000});
    Model::strict(violation, move |request| match request.target.as_str() {
        _ if request.header("x-goog-api-key") != Some(KEY) => {
            error(400, "API key not valid.", json!({"reason": "API_KEY_INVALID"}))
        }
        "/v1beta/models/scripted:streamGenerateContent?alt=sse" => {
            pass_check(&request.json(), reply(&request.json()), || {
                stream(&[json!({"functionCall": {"name": CHECK_TOOL}, "thoughtSignature": "c2lnbmVk"})], "STOP")
            })
        }
        "/v1beta/models/scripted" => Response::json(200, listed("models/scripted", "generateContent")),
        "/v1beta/models" => Response::json(
            200,
            json!({"models": [listed("models/embedder", "embedContent"), listed("models/scripted", "generateContent")]}),
        ),
        _ => error(404, "Not found", json!({})),
    })
}

pub fn config(model: &Model) -> String {
    super::model::config(&model.server.url, &format!("kind = \"google_genai\"\napi_key = \"{KEY}\""))
}

pub fn error(code: u16, message: &str, detail: Value) -> Response {
    Response::json(code, json!({"error": {"code": code, "message": message, "details": [detail]}}))
}

pub fn say(text: &str) -> Response {
    stream(&[json!({"text": text})], "STOP")
}

/// A chunk for each part. It reports 100 tokens in, 60 of them cached, and 5 out after 7 of thought.
pub fn stream(parts: &[Value], finish_reason: &str) -> Response {
    let chunk = |part: &Value| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
    let usage = json!({"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 5, "thoughtsTokenCount": 7});
    let end = json!({"candidates": [{"finishReason": finish_reason}], "usageMetadata": usage});
    events(&parts.iter().map(chunk).chain([end]).collect::<Vec<_>>())
}

fn violation(request: &Request) -> Option<&'static str> {
    let body = request.json();
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c))
    };
    for declared in list(&body["tools"][0]["functionDeclarations"]) {
        if !is_name(declared["name"].as_str()?) || !declared.get("parameters").is_none_or(is_schema) {
            return Some("a function's name or schema is refused");
        }
    }
    let mut open: Vec<&Value> = Vec::new();
    for content in list(&body["contents"]) {
        let parts = list(&content["parts"]);
        let responses: Vec<&Value> = parts.iter().filter_map(|part| part.get("functionResponse")).collect();
        let answers = |(response, call): (&&Value, &&Value)| {
            ["name", "id"].iter().all(|key| response[key] == call[key]) && response["response"].is_object()
        };
        if responses.len() != open.len()
            || !responses.iter().zip(&open).all(answers)
            || !(open.is_empty() || parts.len() == open.len())
        {
            return Some("the turn after calls is not just one response to each");
        }
        if parts.is_empty()
            || parts.iter().any(|part| part["text"] == "")
            || !["user", "model"].contains(&content["role"].as_str()?)
        {
            return Some("a turn or a text is empty, or has an unknown role");
        }
        if parts
            .iter()
            .find(|part| part["functionCall"].is_object())
            .is_some_and(|first| first["thoughtSignature"].is_null())
        {
            return Some("the first call of a step has no thought signature");
        }
        open = parts.iter().filter_map(|part| part.get("functionCall")).collect();
    }
    (list(&body["contents"]).last()?["role"] != "user").then_some("the last turn is not the user's")
}

fn is_schema(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object().filter(|all| all.keys().all(|keyword| KEYWORDS.contains(&&**keyword)))
    else {
        return false;
    };
    let properties = schema["properties"].as_object();
    match schema["type"].as_str() {
        None => {
            keywords.len() == 1 && !list(&schema["anyOf"]).is_empty() && list(&schema["anyOf"]).iter().all(is_schema)
        }
        Some("array") => is_schema(&schema["items"]),
        Some("object") => properties.is_some_and(|all| {
            !all.is_empty()
                && all.values().all(is_schema)
                && list(&schema["required"]).iter().all(|name| all.contains_key(name.as_str().unwrap()))
        }),
        Some("string") => {
            list(&schema["enum"]).iter().all(|choice| choice.as_str().is_some_and(|text| !text.is_empty()))
        }
        Some(other) => ["integer", "number", "boolean"].contains(&other) && schema["enum"].is_null(),
    }
}
