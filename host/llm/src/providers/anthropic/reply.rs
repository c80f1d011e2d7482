//! Builds a reply from streamed blocks.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use serde_json::{Map, Value};
use toolkeep_core::json::list;
use toolkeep_core::model::{OnProgress, Progress, Reply, Request, Usage};
use toolkeep_core::{Echo, Message, Role, ToolCall};

use super::request::restore_argument_names;
use crate::failure::Failure;
use crate::json::take_as_field;
use crate::reply::{Assemble, check_call_count, conclude, cut_off_by, tokens};

pub(super) struct Assembler<'a> {
    progress: OnProgress<'a>,
    /// The content blocks so far, by their index.
    blocks: BTreeMap<u64, Map<String, Value>>,
    /// Token counts are running totals, so a later one replaces an earlier one.
    usage: Map<String, Value>,
    stop_reason: Option<String>,
}

impl Assemble for Assembler<'_> {
    fn event(&mut self, event: &Value) -> Result<ControlFlow<()>, Failure> {
        let index = event["index"].as_u64().unwrap_or(0);
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.note_ending(&event["message"], &event["message"]["usage"]),
            "content_block_start" => self.open(index, &event["content_block"]),
            "content_block_delta" => self.extend(index, &event["delta"]),
            "message_delta" => self.note_ending(&event["delta"], &event["usage"]),
            "message_stop" => return Ok(ControlFlow::Break(())),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn whole(&mut self, body: &Value) -> Result<bool, Failure> {
        for (index, block) in (0..).zip(list(&body["content"])) {
            self.open(index, block);
        }
        self.note_ending(body, &body["usage"]);
        Ok(body["content"].is_array())
    }

    fn is_finished(&self) -> bool {
        self.stop_reason.is_some()
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn new(progress: OnProgress<'a>) -> Self {
        Self { progress, blocks: BTreeMap::new(), usage: Map::new(), stop_reason: None }
    }

    fn open(&mut self, index: u64, block: &Value) {
        self.show(block);
        self.blocks.insert(index, block.as_object().cloned().unwrap_or_default());
    }

    fn extend(&mut self, index: u64, delta: &Value) {
        self.show(delta);
        let block = self.blocks.entry(index).or_default();
        for field in ["text", "thinking", "signature", "partial_json"] {
            if let Some(piece) = delta[field].as_str() {
                match block.entry(field).or_insert(Value::Null) {
                    Value::String(whole) => whole.push_str(piece),
                    other => *other = piece.into(),
                }
            }
        }
    }

    fn show(&self, part: &Value) {
        if let Some(text) = part["text"].as_str()
            && !text.is_empty()
        {
            (self.progress)(Progress::Text(text));
        }
    }

    fn note_ending(&mut self, message: &Value, usage: &Value) {
        if let Some(reason) = message["stop_reason"].as_str() {
            self.stop_reason = Some(reason.into());
        }
        let counts = usage.as_object().into_iter().flatten().filter(|(_, count)| tokens(count) > 0);
        self.usage.extend(counts.map(|(name, count)| (name.clone(), count.clone())));
    }

    pub(super) fn finish(self, request: Request<'_>, provider: &str) -> Result<Reply, Failure> {
        let reason = self.stop_reason.unwrap_or_default();
        let cut_off = cut_off_by(&reason);
        let mut message = Message::new(Role::Assistant, "");
        let mut echo = Echo { provider: provider.into(), ..Echo::default() };
        // Each run of thinking is kept with the block that follows it, so that all of it is sent back in order.
        let mut thinking = Vec::new();
        for block in self.blocks.into_values().map(Value::from) {
            let field = |name: &str| block[name].as_str().unwrap_or_default();
            match field("type") {
                "thinking" if field("signature").is_empty() => {}
                "thinking" | "redacted_thinking" => thinking.push(block),
                "tool_use" => {
                    let arguments = match field("partial_json") {
                        // A call that was cut off before its first argument must not pass for one that has none.
                        "" if cut_off.is_some() => "{".into(),
                        "" => block["input"].to_string(),
                        streamed => streamed.into(),
                    };
                    let arguments = restore_argument_names(arguments, field("name"), request.tools);
                    message.calls.push(ToolCall { id: field("id").into(), name: field("name").into(), arguments });
                    echo.calls.push(take_as_field("thinking", &mut thinking));
                }
                _ => {
                    if message.text.is_empty() && message.calls.is_empty() {
                        echo.message.extend(take_as_field("thinking", &mut thinking));
                    }
                    message.text += field("text");
                }
            }
        }
        check_call_count(message.calls.len())?;
        message.echo = Some(echo).filter(Echo::holds_any);
        let count = |name: &str| self.usage.get(name).map_or(0, tokens);
        let cached_tokens = count("cache_read_input_tokens");
        let input_tokens = count("input_tokens") + count("cache_creation_input_tokens") + cached_tokens;
        let usage = Usage { input_tokens, cached_tokens, output_tokens: count("output_tokens"), cost: 0.0 };
        let reply = Reply { model: request.model.into(), message, usage: (input_tokens > 0).then_some(usage), cut_off };
        conclude(reply, &reason, self.progress)
    }
}
