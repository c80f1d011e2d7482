//! Writes a request's body. The same request always gives the same bytes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use toolkeep_core::model::{Offer, Request};
use toolkeep_core::{Image, Message, Role, function_schema, sha256};

use crate::quirks::Quirks;
use crate::schema::Function as Declared;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Cow<'a, RawValue>>,
    messages: Vec<WireMessage<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'static str>,
}

#[derive(Default, Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<WireCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<Cow<'a, str>>,
    #[serde(flatten)]
    echo: BTreeMap<&'a str, Cow<'a, Value>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(&'a str),
    Parts(Vec<Value>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct WireCall<'a> {
    id: Cow<'a, str>,
    function: Function<'a>,
    #[serde(flatten)]
    echo: BTreeMap<&'a str, Cow<'a, Value>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

pub(super) fn body(request: Request<'_>, provider: &str, quirks: &Quirks) -> Vec<u8> {
    let system = WireMessage { role: "system", content: Some(Content::Text(request.system)), ..Default::default() };
    let runs = request.messages.chunk_by(|a, b| a.role == Role::Tool && b.role == Role::Tool);
    let messages =
        runs.flat_map(|run| run.iter().map(|message| wire_message(message, provider, quirks)).chain(pictures(run)));
    let body = Body {
        model: request.model,
        stream: true,
        stream_options: quirks.takes("stream_options").then(|| json!({"include_usage": true})),
        reasoning_effort: quirks.reasoning_off.then_some("none"),
        tools: request.tools.iter().map(tool).collect(),
        messages: std::iter::once(system).chain(messages).collect(),
        tool_choice: (!request.may_call && !request.tools.is_empty() && quirks.takes("tool_choice")).then_some("none"),
    };
    serde_json::to_vec(&body).expect("every key in the body is a string")
}

/// Most schemas have no `allOf` or its like, and go as they are without being parsed.
fn tool(offer: &Offer) -> Cow<'_, RawValue> {
    let rewritten = offer.schema.get().contains("Of\"").then(|| Declared::of(offer)).and_then(|declared| {
        to_raw_value(&function_schema(&offer.name, &declared.description, declared.parameters)).ok()
    });
    rewritten.map_or(Cow::Borrowed(&*offer.schema), Cow::Owned)
}

fn wire_message<'a>(message: &'a Message, provider: &str, quirks: &Quirks) -> WireMessage<'a> {
    let echo = message.echo.as_ref().filter(|echo| echo.provider == provider);
    let id = |id: &'a str| if quirks.short_ids { short_id(id) } else { id.into() };
    let calls = message.calls.iter().enumerate().map(|(index, call)| WireCall {
        id: id(&call.id),
        function: Function { name: &call.name, arguments: &call.arguments },
        echo: taken_fields(echo.and_then(|echo| echo.calls.get(index)), quirks),
    });
    let mut fields = taken_fields(echo.map(|echo| &echo.message), quirks);
    if message.role == Role::Assistant && quirks.reasoning_required && quirks.takes("reasoning_content") {
        // A space, since an empty text may count as none.
        fields.entry("reasoning_content").or_insert_with(|| Cow::Owned(" ".into()));
    }
    WireMessage {
        role: message.role.as_str(),
        content: (!message.text.is_empty() || message.calls.is_empty()).then(|| content(message)),
        tool_calls: calls.collect(),
        tool_call_id: message.call_id.as_deref().map(id),
        echo: fields,
    }
}

fn taken_fields<'a>(fields: Option<&'a Map<String, Value>>, quirks: &Quirks) -> BTreeMap<&'a str, Cow<'a, Value>> {
    let taken = fields.into_iter().flatten().filter(|(name, _)| quirks.takes(name));
    taken.map(|(name, value)| (name.as_str(), Cow::Borrowed(value))).collect()
}

fn content(message: &Message) -> Content<'_> {
    if message.images.is_empty() || message.role == Role::Tool {
        return Content::Text(&message.text);
    }
    parts(&message.text, message.images.iter())
}

/// Only a user's message may hold pictures, and some servers take that only after one of the model's.
fn pictures(results: &[Message]) -> Vec<WireMessage<'static>> {
    let mut images =
        results.iter().filter(|result| result.role == Role::Tool).flat_map(|result| &result.images).peekable();
    if images.peek().is_none() {
        return Vec::new();
    }
    let said = [("assistant", Content::Text("…")), ("user", parts("[The pictures in those results.]", images))];
    said.map(|(role, content)| WireMessage { role, content: Some(content), ..Default::default() }).into()
}

fn parts<'a>(text: &str, images: impl Iterator<Item = &'a Image>) -> Content<'static> {
    let images = images.map(|image| {
        let url = format!("data:{};base64,{}", image.media_type, image.base64);
        json!({"type": "image_url", "image_url": {"url": url}})
    });
    Content::Parts(std::iter::once(json!({"type": "text", "text": text})).chain(images).collect())
}

fn short_id(id: &str) -> Cow<'_, str> {
    if id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return id.into();
    }
    sha256(id)[..9].to_owned().into()
}
