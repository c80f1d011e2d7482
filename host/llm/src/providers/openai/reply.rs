//! Builds a reply from streamed chunks, as servers really send them.

use std::ops::ControlFlow;

use serde_json::{Map, Value};
use toolkeep_core::json::list;
use toolkeep_core::model::{OnProgress, Reply, Request, Usage};
use toolkeep_core::{Echo, ToolCall};

use crate::failure::Failure;
use crate::markup::Text;
use crate::quirks::Quirks;
use crate::reply::{Assemble, arguments_text, check_call_count, conclude, cut_off_by, tokens};

/// Fields that a provider wants back with the message or the call that they came with.
const REASONING: [&str; 4] = ["reasoning_content", "reasoning", "reasoning_details", "extra_content"];
const SIGNATURES: [&str; 2] = ["extra_content", "thought_signature"];

pub(super) struct Assembler<'a> {
    progress: OnProgress<'a>,
    text: Text<'a>,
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

impl Assemble for Assembler<'_> {
    fn event(&mut self, event: &Value) -> Result<ControlFlow<()>, Failure> {
        self.done = event == "[DONE]";
        if self.done {
            return Ok(ControlFlow::Break(()));
        }
        self.add_chunk(event, "delta")?;
        Ok(ControlFlow::Continue(()))
    }

    fn whole(&mut self, body: &Value) -> Result<bool, Failure> {
        self.done = true;
        self.add_chunk(body, "message")?;
        Ok(!body["choices"].is_null())
    }

    fn is_finished(&self) -> bool {
        self.finish_reason.as_ref().map_or(self.done, |reason| !reason.ends_with("error"))
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn new(quirks: &Quirks, progress: OnProgress<'a>) -> Self {
        Self {
            progress,
            text: Text::new(quirks, progress),
            calls: Vec::new(),
            reasoning: Map::new(),
            usage: None,
            finish_reason: None,
            done: false,
        }
    }

    fn add_chunk(&mut self, chunk: &Value, part: &str) -> Result<(), Failure> {
        let choice = &chunk["choices"][0];
        self.usage = usage(&chunk["usage"]).or(self.usage);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }

        let delta = &choice[part];
        if REASONING.iter().any(|field| delta[field].as_str().is_some_and(|reasoning| !reasoning.is_empty())) {
            self.text.note_reasoning();
        }
        let parts = list(&delta["content"]).iter().map(|part| &part["text"]);
        for piece in parts.chain([&delta["content"], &delta["refusal"]]).filter_map(Value::as_str) {
            self.text.push(piece);
        }
        for field in REASONING.into_iter().filter(|field| !delta[field].is_null()) {
            extend(self.reasoning.entry(field).or_insert(Value::Null), &delta[field]);
        }
        for fragment in list(&delta["tool_calls"]) {
            self.add_call_fragment(fragment);
            check_call_count(self.calls.len())?;
        }
        Ok(())
    }

    fn add_call_fragment(&mut self, fragment: &Value) {
        let index = fragment["index"].as_u64();
        let id = fragment["id"].as_str().unwrap_or_default();
        let name = fragment["function"]["name"].as_str().unwrap_or_default();
        let arguments = arguments_text(&fragment["function"]["arguments"]);

        // Indexes and ids are each missing or repeated on some server, so neither settles it alone.
        let same_place = self.calls.iter().rposition(|known| {
            (index.is_none() || known.index == index) && (id.is_empty() || [id, ""].contains(&&*known.call.id))
        });
        let is_identified = index.is_some() || !id.is_empty();
        let place = match same_place {
            Some(place) if !self.calls[place].ends_before(name, &arguments, is_identified) => place,
            _ => {
                self.calls.push(PartialCall { index, ..PartialCall::default() });
                self.calls.len() - 1
            }
        };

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

    pub(super) fn finish(self, request: Request<'_>, provider: &str, quirks: &mut Quirks) -> Result<Reply, Failure> {
        let reason = self.finish_reason.unwrap_or_default();
        let cut_off = cut_off_by(&reason);
        let (calls, signatures) = self.calls.into_iter().map(|partial| (partial.call, partial.signatures)).unzip();
        let mut message = self.text.finish(calls, cut_off, request.tools, quirks);
        let echo = Echo { provider: provider.to_owned(), message: self.reasoning, calls: signatures };
        message.echo = Some(echo).filter(Echo::holds_any);
        conclude(Reply { model: request.model.to_owned(), message, usage: self.usage, cut_off }, &reason, self.progress)
    }
}

impl PartialCall {
    /// Whether a fragment with this name and these arguments must belong to another call.
    fn ends_before(&self, name: &str, arguments: &str, is_identified: bool) -> bool {
        let call = &self.call;
        // Some servers open a call with `{}`, and send its real arguments afterwards.
        if is_identified && name == call.name && call.arguments.trim() == "{}" && arguments.trim() != "{}" {
            return false;
        }
        if name.is_empty() || call.name.is_empty() {
            return false;
        }
        let is_whole =
            || call.arguments.trim_end().ends_with('}') && serde_json::from_str::<Value>(&call.arguments).is_ok();
        name != call.name || (!arguments.trim().is_empty() && is_whole())
    }
}

/// Adds a streamed piece of reasoning to what came before.
fn extend(whole: &mut Value, piece: &Value) {
    match (whole, piece) {
        (Value::String(whole), Value::String(piece)) => whole.push_str(piece),
        (Value::Array(blocks), Value::Array(pieces)) => {
            for piece in pieces {
                extend_block(blocks, piece);
            }
        }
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
    Some(Usage {
        input_tokens: Some(tokens(&usage["prompt_tokens"])).filter(|&count| count > 0)?,
        cached_tokens: tokens(&usage["prompt_tokens_details"]["cached_tokens"]),
        output_tokens: tokens(&usage["completion_tokens"]),
        cost: usage["cost"].as_f64().unwrap_or(0.0),
    })
}
