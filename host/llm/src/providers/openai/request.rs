//! Writes a request's body. The same request always gives the same bytes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use toolkeep_core::model::{Offer, Request};
use toolkeep_core::{Image, Message, Role, ToolCall, function_schema, sha256};

use crate::quirks::Quirks;
use crate::schema::Function;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(flatten)]
    echo: BTreeMap<&'a str, Cow<'a, Value>>,
}

impl<'a> WireMessage<'a> {
    fn new(role: &'static str, content: Content<'a>) -> Self {
        Self { role, content: Some(content), ..Self::default() }
    }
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
    function: WireFunction<'a>,
    #[serde(flatten)]
    echo: BTreeMap<&'a str, Cow<'a, Value>>,
}

#[derive(Serialize)]
struct WireFunction<'a> {
    name: &'a str,
    arguments: &'a str,
}

pub(super) fn body(request: Request<'_>, provider: &str, quirks: &Quirks) -> Vec<u8> {
    let forbids_calls = !request.may_call && !request.tools.is_empty() && quirks.takes("tool_choice");
    let body = Body {
        model: request.model,
        stream: true,
        stream_options: quirks.takes("stream_options").then(|| json!({"include_usage": true})),
        reasoning_effort: quirks.reasoning_off.then_some("none"),
        tools: request.tools.iter().map(tool).collect(),
        messages: wire_messages(request, provider, quirks),
        tool_choice: forbids_calls.then_some("none"),
    };
    serde_json::to_vec(&body).expect("every key in the body is a string")
}

fn wire_messages<'a>(request: Request<'a>, provider: &str, quirks: &Quirks) -> Vec<WireMessage<'a>> {
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(WireMessage::new("system", Content::Text(request.system)));
    }
    let mut latest_calls: &[ToolCall] = &[];
    for run in request.messages.chunk_by(|a, b| a.role == Role::Tool && b.role == Role::Tool) {
        for message in run {
            let mut wire = wire_message(message, provider, quirks);
            if message.role == Role::Assistant {
                latest_calls = &message.calls;
            }
            if quirks.result_name_required {
                let call = latest_calls.iter().find(|call| Some(&call.id) == message.call_id.as_ref());
                wire.name = call.map(|call| call.name.as_str());
            }
            messages.push(wire);
        }
        messages.extend(pictures(run, quirks));
    }
    messages
}

/// Most schemas have no `allOf` or its like, and go as they are without being parsed.
fn tool(offer: &Offer) -> Cow<'_, RawValue> {
    if !offer.schema.get().contains("Of\"") {
        return Cow::Borrowed(&*offer.schema);
    }
    let function = Function::of(offer);
    let schema = function_schema(&offer.name, &function.description, function.parameters);
    Cow::Owned(to_raw_value(&schema).expect("a JSON value can always be written"))
}

fn wire_message<'a>(message: &'a Message, provider: &str, quirks: &Quirks) -> WireMessage<'a> {
    let echo = message.echo.as_ref().filter(|echo| echo.provider == provider);
    let id = |id: &'a str| if quirks.short_ids { short_id(id) } else { id.into() };
    let calls = message.calls.iter().enumerate().map(|(index, call)| WireCall {
        id: id(&call.id),
        function: WireFunction { name: &call.name, arguments: &call.arguments },
        echo: accepted_fields(echo.and_then(|echo| echo.calls.get(index)), quirks),
    });
    let mut fields = accepted_fields(echo.map(|echo| &echo.message), quirks);
    if message.role == Role::Assistant {
        fill_reasoning(&mut fields, quirks);
    }
    let has_content = !message.text.is_empty() || message.calls.is_empty() || quirks.content_required;
    WireMessage {
        role: message.role.as_str(),
        content: has_content.then(|| content(message)),
        name: None,
        tool_calls: calls.collect(),
        tool_call_id: message.call_id.as_deref().map(id),
        echo: fields,
    }
}

fn fill_reasoning(fields: &mut BTreeMap<&str, Cow<'_, Value>>, quirks: &Quirks) {
    if quirks.reasoning_required && quirks.takes("reasoning_content") {
        // The filler is a space, since an empty text may count as none.
        fields.entry("reasoning_content").or_insert_with(|| Cow::Owned(" ".into()));
    }
}

fn accepted_fields<'a>(fields: Option<&'a Map<String, Value>>, quirks: &Quirks) -> BTreeMap<&'a str, Cow<'a, Value>> {
    let taken = fields.into_iter().flatten().filter(|(name, _)| quirks.takes(name));
    taken.map(|(name, value)| (name.as_str(), Cow::Borrowed(value))).collect()
}

fn content(message: &Message) -> Content<'_> {
    if message.images.is_empty() || message.role == Role::Tool {
        return Content::Text(&message.text);
    }
    parts(&message.text, message.images.iter())
}

/// Sends the pictures in `results` in a user's message, since only that may hold them. A filler from the model comes
/// first, because some servers refuse a user's message right after a result.
fn pictures(results: &[Message], quirks: &Quirks) -> Vec<WireMessage<'static>> {
    let mut images =
        results.iter().filter(|result| result.role == Role::Tool).flat_map(|result| &result.images).peekable();
    if images.peek().is_none() {
        return Vec::new();
    }
    let mut filler = WireMessage::new("assistant", Content::Text("…"));
    fill_reasoning(&mut filler.echo, quirks);
    vec![filler, WireMessage::new("user", parts("[The pictures in those results.]", images))]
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
