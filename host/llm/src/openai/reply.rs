//! Builds a reply from streamed chunks, as servers really send them.

use reqwest::header::HeaderMap;
use serde_json::{Map, Value};
use toolkeep_core::model::{OnProgress, Progress, Reply, Request, Usage};
use toolkeep_core::text::one_line;
use toolkeep_core::{Echo, Message, Redactor, Role, ToolCall};

use crate::failure::{Failure, Kind};
use crate::markup::{Text, arguments_text};

const MAX_CALLS: usize = 128;

/// Fields that a provider wants back beside the calls that they came with.
const REASONING: [&str; 4] = ["reasoning_content", "reasoning", "reasoning_details", "extra_content"];
const SIGNATURES: [&str; 2] = ["extra_content", "thought_signature"];

pub(super) struct Assembler<'a> {
    url: &'a str,
    request: Request<'a>,
    redactor: &'a Redactor,
    progress: OnProgress<'a>,
    text: Text,
    calls: Vec<PartialCall>,
    reasoning: Map<String, Value>,
    usage: Option<Usage>,
    finish_reason: Option<String>,
    done: bool,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    call: ToolCall,
    signatures: Map<String, Value>,
}

impl<'a> Assembler<'a> {
    pub(super) fn new(url: &'a str, request: Request<'a>, redactor: &'a Redactor, progress: OnProgress<'a>) -> Self {
        let (text, calls, reasoning) = Default::default();
        Self { url, request, redactor, progress, text, calls, reasoning, usage: None, finish_reason: None, done: false }
    }

    /// Whether the server has said that nothing more will come.
    pub(super) fn is_done(&self) -> bool {
        self.done
    }

    /// Whether the answer is whole, though its usage may still follow.
    pub(super) fn is_finished(&self) -> bool {
        self.done || self.finish_reason.is_some()
    }

    pub(super) fn broke_off(&self, why: &str) -> Failure {
        let message = format!("the answer from {} broke off: {why}. Try again, or look at the server's log", self.url);
        Failure::new(Kind::Passing(None), message)
    }

    /// Takes the data of one server-sent event.
    pub(super) fn event(&mut self, data: &str) -> Result<(), Failure> {
        match data.trim() {
            "" => Ok(()),
            "[DONE]" => {
                self.done = true;
                Ok(())
            }
            data => match serde_json::from_str(data) {
                Ok(chunk) => self.chunk(&chunk, "delta"),
                Err(error) => Err(self.broke_off(&format!("an event is not JSON ({error})"))),
            },
        }
    }

    /// Takes the body of a server that does not stream.
    pub(super) fn whole(&mut self, body: &[u8]) -> Result<(), Failure> {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        if json["choices"].is_null() && json["error"].is_null() {
            let start = one_line(&self.redactor.redact(String::from_utf8_lossy(body)), 80);
            let message = format!("{} did not answer as a model server ({start}). Check provider.base_url", self.url);
            return Err(Failure::new(Kind::Lasting, message));
        }
        self.done = true;
        self.chunk(&json, "message")
    }

    fn chunk(&mut self, chunk: &Value, part: &str) -> Result<(), Failure> {
        let choice = &chunk["choices"][0];
        if let Some(error) = [&chunk["error"], &choice["error"]].into_iter().find(|error| !error.is_null()) {
            let status = error["code"].as_u64().filter(|code| (400..600).contains(code)).unwrap_or(500);
            let body = self.redactor.redact(error.to_string());
            return Err(Failure::from_response(self.url, status as u16, &HeaderMap::new(), &body, false));
        }
        self.usage = usage(&chunk["usage"]).or(self.usage);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }

        let delta = &choice[part];
        let parts = list(&delta["content"]).iter().map(|part| &part["text"]);
        for piece in parts.chain([&delta["content"], &delta["refusal"]]).filter_map(Value::as_str) {
            match self.text.push(piece) {
                "" => {}
                shown => (self.progress)(Progress::Text(shown)),
            }
        }
        for field in REASONING.into_iter().filter(|field| !delta[field].is_null()) {
            extend(self.reasoning.entry(field).or_insert(Value::Null), &delta[field]);
        }
        for fragment in list(&delta["tool_calls"]) {
            self.fragment(fragment);
            if self.calls.len() > MAX_CALLS {
                let message = format!("it asked for more than {MAX_CALLS} calls at once. Ask for less at a time");
                return Err(Failure::new(Kind::Lasting, message));
            }
        }
        Ok(())
    }

    fn fragment(&mut self, fragment: &Value) {
        let (index, id) = (fragment["index"].as_u64(), fragment["id"].as_str().unwrap_or_default());
        let name = fragment["function"]["name"].as_str().unwrap_or_default();
        let arguments = arguments_text(&fragment["function"]["arguments"]);

        // Indexes and ids are each missing or repeated on some server, so neither settles it alone.
        let same_place = self.calls.iter().rposition(|known| {
            (index.is_none() || known.index == index) && (id.is_empty() || [id, ""].contains(&&*known.call.id))
        });
        let place = same_place.filter(|&place| !self.calls[place].ends_before(name, &arguments));
        let place = place.unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });

        let PartialCall { call, signatures, .. } = &mut self.calls[place];
        if call.id.is_empty() {
            call.id = id.to_owned();
        }
        if call.name != name {
            call.name.push_str(name);
        }
        call.arguments.push_str(&arguments);
        for field in SIGNATURES.into_iter().filter(|field| !fragment[field].is_null()) {
            signatures.insert(field.to_owned(), fragment[field].clone());
        }
    }

    pub(super) fn finish(self, provider: &str) -> Result<Reply, Failure> {
        if !self.is_finished() || self.finish_reason.as_deref() == Some("error") {
            return Err(self.broke_off("the stream ended early"));
        }
        let (mut calls, signatures): (Vec<_>, Vec<_>) =
            self.calls.into_iter().map(|partial| (partial.call, partial.signatures)).unzip();
        let (text, written_calls) = self.text.finish(self.request.tools, |text| (self.progress)(Progress::Text(text)));
        if calls.is_empty() {
            calls = written_calls;
        }
        let has_thoughts = !self.reasoning.is_empty() || signatures.iter().any(|fields| !fields.is_empty());
        let has_echo = has_thoughts && !calls.is_empty();
        let echo = has_echo.then(|| Echo { provider: provider.to_owned(), message: self.reasoning, calls: signatures });
        Ok(Reply {
            model: self.request.model.to_owned(),
            message: Message { calls, echo, ..Message::new(Role::Assistant, text) },
            usage: self.usage,
            cut_off: self.finish_reason.as_deref() == Some("length"),
        })
    }
}

impl PartialCall {
    /// Whether a fragment with this name and these arguments must belong to another call.
    fn ends_before(&self, name: &str, arguments: &str) -> bool {
        let own = &self.call;
        let is_whole =
            || own.arguments.trim_end().ends_with('}') && serde_json::from_str::<Value>(&own.arguments).is_ok();
        !name.is_empty() && !own.name.is_empty() && (name != own.name || (!arguments.trim().is_empty() && is_whole()))
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Adds a streamed piece of reasoning to what came before.
fn extend(whole: &mut Value, piece: &Value) {
    match (whole, piece) {
        (Value::String(whole), Value::String(piece)) => whole.push_str(piece),
        (Value::Array(blocks), Value::Array(pieces)) => pieces.iter().for_each(|piece| extend_block(blocks, piece)),
        (whole, piece) => *whole = piece.clone(),
    }
}

/// OpenRouter streams one block of `reasoning_details` as many, and signs only the whole.
fn extend_block(blocks: &mut Vec<Value>, piece: &Value) {
    let continues =
        |last: &&mut Value| last["type"] == piece["type"] && last["index"] == piece["index"] && piece["data"].is_null();
    let (Some(Value::Object(last)), Some(fields)) = (blocks.last_mut().filter(continues), piece.as_object()) else {
        return blocks.push(piece.clone());
    };
    for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
        let slot = last.entry(key).or_insert(Value::Null);
        match key.as_str() {
            "text" | "summary" => extend(slot, value),
            _ => *slot = value.clone(),
        }
    }
}

fn usage(usage: &Value) -> Option<Usage> {
    // A count that no request could reach would overflow the sums.
    let count = |count: &Value| count.as_u64().map(|count| count.min(u32::MAX.into()));
    Some(Usage {
        input_tokens: count(&usage["prompt_tokens"]).filter(|&count| count > 0)?,
        cached_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]).unwrap_or(0),
        output_tokens: count(&usage["completion_tokens"]).unwrap_or(0),
        cost: usage["cost"].as_f64().unwrap_or(0.0),
    })
}
