//! Builds a reply from streamed parts.

use std::ops::ControlFlow;

use serde_json::Value;
use toolkeep_core::json::list;
use toolkeep_core::model::{CutOff, Offer, OnProgress, Progress, Reply, Request, Usage};
use toolkeep_core::text::one_line;
use toolkeep_core::{Echo, Message, Role, ToolCall};

use super::names::tool_name;
use crate::failure::{Failure, Kind};
use crate::json::one_or_many;
use crate::reply::{Assemble, arguments_text, check_call_count, conclude, cut_off_by, tokens};
use crate::schema::subset;

pub(super) struct Assembler<'a> {
    progress: OnProgress<'a>,
    tools: &'a [Offer],
    reply: Reply,
    echo: Echo,
    finish_reason: Option<String>,
    is_prompt_blocked: bool,
    continuation_token: Option<String>,
    /// The usage of the latest request. `reply` holds the sum for the requests before it.
    usage: Option<Usage>,
}

impl Assemble for Assembler<'_> {
    fn event(&mut self, event: &Value) -> Result<ControlFlow<()>, Failure> {
        let candidate = &event["candidates"][0];
        for part in list(&candidate["content"]["parts"]) {
            self.add_part(part);
        }
        let block_reason = event["promptFeedback"]["blockReason"].as_str();
        if let Some(reason) = candidate["finishReason"].as_str().or(block_reason) {
            self.finish_reason = Some(reason.into());
        }
        self.is_prompt_blocked |= block_reason.is_some();
        if let Some(token) = candidate["continuationToken"].as_str() {
            self.continuation_token = Some(token.into());
        }
        self.usage = usage(&event["usageMetadata"]).or(self.usage);
        check_call_count(self.reply.message.calls.len()).map(ControlFlow::Continue)
    }

    fn whole(&mut self, body: &Value) -> Result<bool, Failure> {
        for chunk in one_or_many(body) {
            let _ = self.event(chunk)?;
        }
        Ok(self.is_finished())
    }

    fn is_finished(&self) -> bool {
        self.finish_reason.is_some()
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn new(request: Request<'a>, provider: &str, progress: OnProgress<'a>) -> Self {
        let reply =
            Reply { model: request.model.into(), message: Message::new(Role::Assistant, ""), ..Reply::default() };
        Self {
            progress,
            tools: request.tools,
            reply,
            echo: Echo { provider: provider.into(), ..Echo::default() },
            finish_reason: None,
            is_prompt_blocked: false,
            continuation_token: None,
            usage: None,
        }
    }

    fn add_part(&mut self, part: &Value) {
        let field = |from: &Value, name: &str| Some((name.to_owned(), from.get(name)?.clone()));
        let signature = field(part, "thoughtSignature");
        if let Some(call) = part.get("functionCall") {
            let id = call["id"].as_str().unwrap_or_default();
            let name = tool_name(call["name"].as_str().unwrap_or_default());
            let mut args = call["args"].clone();
            subset::restore_arguments(&mut args, name, self.tools);
            let arguments = arguments_text(&args);
            self.reply.message.calls.push(ToolCall { id: id.into(), name: name.into(), arguments });
            self.echo.calls.push(signature.into_iter().chain(field(call, "id")).collect());
            return;
        }
        self.echo.message.extend(signature);
        let text = part["text"].as_str().unwrap_or_default();
        if !text.is_empty() && part["thought"] != true {
            self.reply.message.text.push_str(text);
            (self.progress)(Progress::Text(text));
        }
    }

    /// The token with which the same request goes on, if the answer has only paused. The reply then takes more events.
    pub(super) fn take_continuation(&mut self) -> Option<String> {
        if self.finish_reason.as_deref() != Some("CONTINUATION") {
            return None;
        }
        let token = self.continuation_token.take()?;
        self.finish_reason = None;
        self.add_up_usage();
        Some(token)
    }

    fn add_up_usage(&mut self) {
        if let Some(usage) = self.usage.take() {
            *self.reply.usage.get_or_insert_default() += usage;
        }
    }

    pub(super) fn finish(mut self) -> Result<Reply, Failure> {
        self.add_up_usage();
        let reason = self.finish_reason.unwrap_or_default();
        self.reply.cut_off = match &*reason {
            "STOP" => None,
            "CONTINUATION" => Some(CutOff::OutputLimit),
            _ if reason.starts_with("MALFORMED") || reason == "UNEXPECTED_TOOL_CALL" => {
                let message = format!("it wrote an answer that is not valid ({}). Ask again", one_line(&reason, 60));
                return Err(Failure::new(Kind::Transient(None), message));
            }
            _ if self.is_prompt_blocked => Some(CutOff::ContentFilter),
            _ => cut_off_by(&reason).or(Some(CutOff::Unfinished)),
        };
        self.reply.message.echo = Some(self.echo).filter(Echo::holds_any);
        conclude(self.reply, &reason, self.progress)
    }
}

fn usage(usage: &Value) -> Option<Usage> {
    Some(Usage {
        input_tokens: Some(tokens(&usage["promptTokenCount"])).filter(|&count| count > 0)?,
        cached_tokens: tokens(&usage["cachedContentTokenCount"]),
        output_tokens: tokens(&usage["candidatesTokenCount"]) + tokens(&usage["thoughtsTokenCount"]),
        cost: 0.0,
    })
}
