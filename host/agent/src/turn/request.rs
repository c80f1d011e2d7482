//! One request to the model: made to fit, counted against the budget, and its reply stored.

use std::sync::atomic::Ordering;

use anyhow::Result;
use parking_lot::Mutex;
use toolkeep_core::model::{CutOff, Offer, Progress, Reply, Request, Usage};
use toolkeep_core::{Message, Role, ToolCall};

use super::recovery::Recovery;
use super::state::Turn;
use crate::context::{Compaction, size, total_size, view};
use crate::event::Event;
use crate::{calls, usage};

/// This much is left for messages even where the tools alone seem to fill the window.
const LEAST_ROOM: usize = 1500;
/// This estimates tokens for a provider that counts none. Real text seldom takes fewer.
const BYTES_PER_TOKEN: usize = 4;
/// No server's window is smaller, so a lower count is not a truncation.
const SMALLEST_WINDOW: u64 = 1000;

/// What came of a request. Its message has been stored.
pub(super) enum Said {
    Text(String),
    CutOff(String, CutOff),
    Calls(Vec<ToolCall>),
    Nothing,
    Cancelled,
}

impl Turn<'_> {
    pub(super) async fn ask(&mut self, offers: &[Offer], may_call: bool) -> Result<Said> {
        self.session.follow_erasures(&self.caller.principal)?;
        let cancel = self.caller.cancel.clone();
        let streamed = Mutex::new(String::new());
        let Some(done) = cancel.run_until_cancelled(self.complete(offers, may_call, &streamed)).await else {
            // The user has read this much, and may refer to it.
            let text = streamed.into_inner();
            if !text.is_empty() {
                let cut = Message {
                    note: "Stopped here by the user.".into(),
                    labels: self.caller.labels.clone(),
                    ..Message::new(Role::Assistant, text)
                };
                self.session.append(vec![cut])?;
            }
            return Ok(Said::Cancelled);
        };
        let (mut reply, sent) = done?;
        self.learn_from_token_count(&reply, sent);
        if !may_call && !reply.message.calls.is_empty() {
            reply.message.calls.clear();
            reply.message.echo = None;
        }
        calls::mend_names(&mut reply.message.calls, offers, self.gate).await?;
        let calls = calls::tidy(&mut reply.message, &self.session.messages);
        let text = reply.message.text.clone();
        let said = if !calls.is_empty() {
            Said::Calls(calls)
        } else if text.trim().is_empty() {
            Said::Nothing
        } else if let Some(reason) = reply.cut_off {
            Said::CutOff(text, reason)
        } else {
            Said::Text(text)
        };
        match (&said, reply.cut_off) {
            (Said::CutOff(_, reason), _) => reply.message.add_note(reason.remark()),
            (_, Some(reason)) => self.notify(reason.remark()),
            (_, None) => {}
        }
        let keep = !matches!(said, Said::Nothing);
        self.account(reply, sent, keep)?;
        Ok(said)
    }

    /// The reply, and the size of the request that got it.
    async fn complete(&mut self, tools: &[Offer], may_call: bool, streamed: &Mutex<String>) -> Result<(Reply, usize)> {
        let agent = self.agent;
        let observe = self.observe;
        let progress = |progress: Progress<'_>| match progress {
            Progress::Text(text) => {
                streamed.lock().push_str(text);
                observe(Event::Text(text));
            }
            Progress::Restart(why) => {
                streamed.lock().clear();
                observe(Event::Restart(why));
            }
            Progress::Notice(why) => observe(Event::Notice(why)),
        };
        let fixed = self.system.len() + tools.iter().map(|offer| offer.schema.get().len()).sum::<usize>();
        let mut recovery = Recovery::default();
        loop {
            self.check_budget()?;
            let messages = self.fitted(fixed, recovery.has_overflowed()).await?;
            let sent = fixed + total_size(&messages);
            recovery.check_that_it_shrank(sent)?;
            tracing::debug!("asking {} with {} messages and {sent} bytes", self.model, messages.len());
            let request = Request { model: &self.model, system: &self.system, messages: &messages, tools, may_call };
            match agent.provider()?.complete(request, &progress).await {
                Ok(reply) => {
                    self.keep_what_worked(&recovery)?;
                    return Ok((reply, sent));
                }
                Err(error) => self.recover(error, sent, tools, &mut recovery).await?,
            }
            if !std::mem::take(&mut *streamed.lock()).is_empty() {
                observe(Event::Restart("the answer starts over"));
            }
        }
    }

    pub(super) fn check_budget(&self) -> Result<()> {
        usage::check_budget(&self.agent.setup.store, &self.zone, self.agent.setup.config.state.daily_token_budget)
    }

    /// The messages to send beside `fixed` bytes of prompt and tools, compacted if they must be.
    async fn fitted(&mut self, fixed: usize, overflowed: bool) -> Result<Vec<Message>> {
        let messages = view(&self.session);
        let size = total_size(&messages);
        self.window.settle(self.agent, &self.model, fixed + size).await?;
        let room = self.window.bytes().saturating_sub(fixed).max(LEAST_ROOM);
        if size <= room && !overflowed {
            return Ok(messages);
        }
        let compaction = Compaction::to_fit(room.min(size));
        compaction.clip_read_results(&mut self.session)?;
        if let Some(end) = compaction.fold_point(&self.session) {
            self.notify("the context is full, so older messages are being summarised");
            let summary = self.summarise(&compaction, end).await?;
            self.session.fold(end, summary);
            self.keep_lasting_facts().await;
        }
        compaction.clip_unread_results(&mut self.session)?;
        Ok(view(&self.session))
    }

    async fn summarise(&mut self, compaction: &Compaction, end: usize) -> Result<String> {
        let messages = [compaction.summary_request(&self.session, end, self.window.bytes() * 3 / 4)];
        let model = self.agent.fast_model(&self.model);
        let system = "You write summaries of conversations.";
        let request = Request { model, system, messages: &messages, tools: &[], may_call: false };
        let mut summary = String::new();
        if let Ok(reply) = self.agent.provider()?.complete(request, &|_| ()).await {
            let text = reply.message.text.trim();
            summary = text[..text.floor_char_boundary(compaction.summary_bytes())].to_owned();
            self.account(reply, total_size(&messages), false)?;
            self.check_budget()?;
        }
        if summary.is_empty() {
            summary = compaction.digest(&self.session, end);
        }
        // The messages that told the model of the saved facts are leaving the context.
        let facts = self.facts_for_summary(compaction.summary_bytes())?;
        if let Some(line) = facts.line() {
            summary = format!("{summary}\n{}", self.redact(line)?);
            self.caller.labels.join(&facts.labels());
        }
        Ok(summary)
    }

    /// Saves what the owner has said of themselves, before their words leave the context.
    async fn keep_lasting_facts(&self) {
        if self.caller.principal.job().is_none()
            && let Some(kept) = self.agent.review_within(&self.session.id, self.window.bytes() / 2).await
        {
            self.notify(&kept);
        }
    }

    /// Adjusts the window to the provider's count, and tells the owner if that shows a truncated request.
    fn learn_from_token_count(&mut self, reply: &Reply, sent: usize) {
        let Some(counted) = reply.usage.map(|usage| usage.input_tokens) else { return };
        self.window.counted(sent, counted);
        // Many servers take earlier reasoning and then leave it out of the prompt.
        let echoes = self.session.messages.iter().filter_map(|stored| stored.message.echo.clone());
        let reasoning: usize = echoes.map(|echo| size(&Message { echo: Some(echo), ..Message::default() })).sum();
        let likely = (sent.saturating_sub(reasoning) / BYTES_PER_TOKEN) as u64;
        let is_truncated = counted >= SMALLEST_WINDOW && counted * 3 / 2 < likely;
        if is_truncated && !self.agent.warned_of_truncation.swap(true, Ordering::Relaxed) {
            (self.observe)(Event::Notice(&format!(
                "the server seems to truncate requests: about {likely} tokens were sent, and it read {counted}. Raise \
                 its context (Ollama: OLLAMA_CONTEXT_LENGTH or num_ctx; llama.cpp: --ctx-size), or set \
                 agent.context_tokens to its size"
            )));
        }
    }

    /// Records what `reply` used and, with `keep`, stores its message in the same commit.
    pub(super) fn account(&mut self, reply: Reply, sent: usize, keep: bool) -> Result<()> {
        let used = reply.usage.unwrap_or_else(|| Usage {
            input_tokens: (sent / BYTES_PER_TOKEN) as u64,
            output_tokens: (size(&reply.message) / BYTES_PER_TOKEN) as u64,
            ..Usage::default()
        });
        self.usage += usage::priced(used, self.agent.setup.config.price_of(&reply.model));
        // What a sub-agent uses counts for the person's own session.
        let session = self.caller.principal.conversation().map_or("", |session| session);
        let mut messages = Vec::new();
        if keep {
            // With its labels, a search of memory or a restart knows what it followed, even once that is summarised.
            messages.push(Message { labels: self.caller.labels.clone(), ..reply.message });
        }
        self.session.append_with(messages, |db| usage::record(db, &self.zone, session, &reply.model, used))
    }
}
