//! Builds a reply from streamed parts.

use std::ops::ControlFlow;

use serde_json::Value;
use toolkeep_core::model::{CutOff, Offer, OnProgress, Progress, Reply, Request, Usage};
use toolkeep_core::text::one_line;
use toolkeep_core::{Echo, Message, Role, ToolCall};

use super::own_name;
use crate::failure::{Failure, Kind};
use crate::reply::{Assemble, arguments_text, check_call_count, conclude, cut_off_by, list, tokens};
use crate::schema::subset;

pub(super) struct Assembler<'a> {
    progress: OnProgress<'a>,
    tools: &'a [Offer],
    reply: Reply,
    echo: Echo,
    finish_reason: Option<String>,
    is_prompt_blocked: bool,
    continuation_token: Option<String>,
    /// What the latest request used. The reply holds what those before it did.
    usage: Option<Usage>,
}

impl Assemble for Assembler<'_> {
    fn event(&mut self, event: &Value) -> Result<ControlFlow<()>, Failure> {
        let candidate = &event["candidates"][0];
        list(&candidate["content"]["parts"]).iter().for_each(|part| self.part(part));
        let reason =
            [&candidate["finishReason"], &event["promptFeedback"]["blockReason"]].into_iter().find_map(Value::as_str);
        self.finish_reason = reason.map(Into::into).or(self.finish_reason.take());
        self.is_prompt_blocked |= event["promptFeedback"]["blockReason"].is_string();
        if let Some(token) = candidate["continuationToken"].as_str() {
            self.continuation_token = Some(token.into());
        }
        self.usage = usage(&event["usageMetadata"]).or(self.usage);
        check_call_count(self.reply.message.calls.len()).map(ControlFlow::Continue)
    }

    fn whole(&mut self, body: &Value) -> Result<bool, Failure> {
        let chunks = body.as_array().map_or(std::slice::from_ref(body), Vec::as_slice);
        chunks.iter().try_for_each(|chunk| self.event(chunk).map(drop)).map(|()| self.is_finished())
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

    fn part(&mut self, part: &Value) {
        let field = |from: &Value, name: &str| Some((name.to_owned(), from.get(name)?.clone()));
        let (message, signature) = (&mut self.reply.message, field(part, "thoughtSignature"));
        if let Some(call) = part.get("functionCall") {
            let (id, name) = (call["id"].as_str().unwrap_or_default(), call["name"].as_str().unwrap_or_default());
            let (name, mut args) = (own_name(name), call["args"].clone());
            subset::restore_arguments(&mut args, name, self.tools);
            message.calls.push(ToolCall { id: id.into(), name: name.into(), arguments: arguments_text(&args) });
            return self.echo.calls.push(signature.into_iter().chain(field(call, "id")).collect());
        }
        self.echo.message.extend(signature);
        if let Some(text) = part["text"].as_str().filter(|text| !text.is_empty() && part["thought"] != true) {
            message.text.push_str(text);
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
                return Err(Failure::new(Kind::Passing(None), message));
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
