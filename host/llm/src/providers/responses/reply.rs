//! Builds a reply from a response's events. Text is shown as it comes, and all else is read from the finished items.

use std::ops::ControlFlow;

use serde_json::{Value, json};
use toolkeep_core::json::list;
use toolkeep_core::model::{CutOff, OnProgress, Reply, Request, Usage};
use toolkeep_core::{Echo, ToolCall};

use crate::failure::Failure;
use crate::json::take_as_field;
use crate::markup::Text;
use crate::quirks::Quirks;
use crate::reply::{Assemble, arguments_text, check_call_count, conclude, cut_off_by, tokens};

pub(super) struct Assembler<'a> {
    progress: OnProgress<'a>,
    text: Text<'a>,
    /// The place in the output of the last message whose text was streamed.
    streamed_item: Option<u64>,
    finished_items: Vec<Value>,
    /// The response as its last event gives it.
    response: Option<Value>,
}

impl Assemble for Assembler<'_> {
    fn event(&mut self, event: &Value) -> Result<ControlFlow<()>, Failure> {
        match event["type"].as_str().unwrap_or_default() {
            "response.output_text.delta" | "response.refusal.delta" => {
                let item = event["output_index"].as_u64().unwrap_or_default();
                if self.streamed_item.replace(item).is_some_and(|last| last != item) {
                    self.text.push("\n\n");
                }
                self.text.push(event["delta"].as_str().unwrap_or_default());
            }
            "response.output_item.done" => self.finished_items.push(event["item"].clone()),
            "response.completed" | "response.incomplete" => {
                self.response = Some(event["response"].clone());
                return Ok(ControlFlow::Break(()));
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn whole(&mut self, body: &Value) -> Result<bool, Failure> {
        if body["status"] != "failed" {
            self.response = Some(body.clone());
        }
        Ok(body["output"].is_array())
    }

    fn is_finished(&self) -> bool {
        self.response.is_some()
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn new(quirks: &Quirks, progress: OnProgress<'a>) -> Self {
        let text = Text::new(quirks, progress);
        Self { progress, text, streamed_item: None, finished_items: Vec::new(), response: None }
    }

    pub(super) fn finish(mut self, request: Request<'_>, signer: &str, quirks: &mut Quirks) -> Result<Reply, Failure> {
        let response = self.response.unwrap_or_default();
        // Some servers give the items only in their own events, and some only at the end.
        let output = list(&response["output"]);
        let items = if output.len() > self.finished_items.len() { output } else { &self.finished_items };
        if self.streamed_item.is_none() {
            self.text.push(&text_of(items));
        }
        let (calls, echo) = calls_and_echo(items, signer);
        check_call_count(calls.len())?;

        let reason = response["incomplete_details"]["reason"].as_str().unwrap_or("incomplete");
        let cut_off = (response["status"] == "incomplete").then(|| cut_off_by(reason).unwrap_or(CutOff::Unfinished));
        let mut message = self.text.finish(calls, cut_off, request.tools, quirks);
        message.echo = Some(echo).filter(Echo::holds_any);
        let reply = Reply { model: request.model.into(), message, usage: usage(&response["usage"]), cut_off };
        conclude(reply, reason, self.progress)
    }
}

fn text_of(items: &[Value]) -> String {
    let message_text = |item: &Value| {
        let parts = list(&item["content"]).iter();
        parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect::<String>()
    };
    items.iter().filter(|item| item["type"] == "message").map(message_text).collect::<Vec<_>>().join("\n\n")
}

/// Reasoning is kept with the item that follows it, since the API refuses it without that.
fn calls_and_echo(items: &[Value], signer: &str) -> (Vec<ToolCall>, Echo) {
    let mut calls = Vec::new();
    let mut echo = Echo { provider: signer.into(), ..Echo::default() };
    let mut reasoning = Vec::new();
    for item in items {
        let field = |name: &str| item[name].as_str().unwrap_or_default();
        match field("type") {
            // Without its encrypted content, an item only points to something that was not stored.
            "reasoning" if !field("encrypted_content").is_empty() => reasoning.push(json!({
                "type": "reasoning",
                "id": item["id"],
                "summary": list(&item["summary"]),
                "encrypted_content": item["encrypted_content"],
            })),
            "message" => {
                if calls.is_empty() && !echo.message.contains_key("reasoning") {
                    echo.message.extend(take_as_field("reasoning", &mut reasoning));
                }
                if !field("phase").is_empty() {
                    echo.message.insert("phase".into(), item["phase"].clone());
                }
            }
            "function_call" => {
                let mut arguments = arguments_text(&item["arguments"]);
                // A call that was cut off before its first argument must not pass for one that has none.
                if arguments.is_empty() && matches!(field("status"), "incomplete" | "in_progress") {
                    arguments.push('{');
                }
                calls.push(ToolCall { id: field("call_id").into(), name: field("name").into(), arguments });
                echo.calls.push(take_as_field("reasoning", &mut reasoning));
            }
            _ => {}
        }
    }
    (calls, echo)
}

fn usage(usage: &Value) -> Option<Usage> {
    Some(Usage {
        input_tokens: Some(tokens(&usage["input_tokens"])).filter(|&count| count > 0)?,
        cached_tokens: tokens(&usage["input_tokens_details"]["cached_tokens"]),
        output_tokens: tokens(&usage["output_tokens"]),
        cost: usage["cost"].as_f64().unwrap_or(0.0),
    })
}
