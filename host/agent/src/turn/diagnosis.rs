//! Finds out why a provider refuses a conversation, by asking it a trivial question after parts of the history.

use std::ops::Range;

use anyhow::Result;
use toolkeep_core::model::{Error, Offer, Reply, Request};
use toolkeep_core::{Message, Role};

use super::state::Turn;
use crate::context::{total_size, view};

/// A turn or a history that is smaller than this was not refused for its size.
const LARGE_BYTES: usize = 4000;

/// Why the provider refuses a conversation.
pub(super) enum Cause {
    /// It refuses everything, or the very message that it is asked to answer.
    NotTheHistory,
    /// It takes the conversation now.
    Passed,
    Size,
    Reasoning,
    Summary,
    /// The pictures of the messages at these places.
    Pictures(Range<usize>),
    /// The earlier turn at these places.
    Turn(Range<usize>),
    /// Something that most earlier turns have, so that removing them one by one would not end.
    EarlierTurns,
}

impl Turn<'_> {
    /// Tests whether a provider that claims to be unavailable only refuses so much history. It must take the newest
    /// message alone and then refuse the whole. Unless it `named_a_limit`, it must do so twice, to rule out chance.
    pub(super) async fn test_the_size(&mut self, tools: &[Offer], named_a_limit: bool) -> Result<Cause> {
        let messages = view(&self.session);
        let start = self.session.turn_start();
        let newest = messages.get(start..=start).unwrap_or_default();
        if total_size(&messages) - total_size(newest) <= LARGE_BYTES {
            return Ok(Cause::NotTheHistory);
        }
        let rounds = if named_a_limit { 1 } else { 2 };
        for _ in 0..rounds {
            if self.probe(newest, tools).await?.is_err() {
                return Ok(Cause::NotTheHistory);
            }
            if self.probe(&messages, tools).await?.is_ok() {
                return Ok(Cause::Passed);
            }
        }
        Ok(Cause::Size)
    }

    /// Tests whether the provider takes the turn under way without those before it.
    pub(super) async fn test_the_turn_alone(&mut self, tools: &[Offer]) -> Result<Cause> {
        let messages = view(&self.session);
        let start = self.session.turn_start();
        if start > 0 && self.accepts(&messages[start..], tools).await? {
            return Ok(Cause::EarlierTurns);
        }
        Ok(Cause::NotTheHistory)
    }

    /// Finds the smallest part of the conversation without which the provider takes it.
    pub(super) async fn diagnose(&mut self, tools: &[Offer]) -> Result<Cause> {
        let messages = view(&self.session);
        let has_summary = !self.session.summary.is_empty();
        let is_one_plain_message = matches!(&messages[..], [only] if only.images.is_empty() && !has_summary);
        if is_one_plain_message || !self.accepts(&[], tools).await? {
            return Ok(Cause::NotTheHistory);
        }
        if self.accepts(&messages, tools).await? {
            return Ok(Cause::Passed);
        }
        if messages.iter().any(|message| message.echo.is_some()) {
            let plain: Vec<_> = messages.iter().map(|message| Message { echo: None, ..message.clone() }).collect();
            if self.accepts(&plain, tools).await? {
                return Ok(Cause::Reasoning);
            }
        }

        if !self.accepts(&[Message::new(Role::User, "Hello.")], tools).await? {
            // The provider takes no message of the model's back, so only a first message can be answered.
            let has_earlier_turns = self.session.turn_start() > 0;
            return Ok(if has_earlier_turns { Cause::EarlierTurns } else { Cause::NotTheHistory });
        }

        let turn = self.first_refused_turn(&messages, tools).await?;
        if messages[turn.clone()].iter().any(|message| !message.images.is_empty()) {
            let mut plain = messages[..turn.end].to_vec();
            for message in &mut plain[turn.clone()] {
                message.images.clear();
            }
            if self.accepts(&plain, tools).await? {
                return Ok(Cause::Pictures(turn));
            }
        }
        if turn.start > 0 && self.accepts(&messages[turn.clone()], tools).await? {
            return Ok(Cause::Size);
        }
        if turn.start == 0 && has_summary {
            let summary = [Message::new(Role::User, &self.session.summary)];
            if !self.accepts(&summary, tools).await? {
                return Ok(Cause::Summary);
            }
        }
        if turn.end < messages.len() {
            return Ok(Cause::Turn(turn));
        }
        // The turn under way cannot leave, but its results can be clipped.
        let has_large_results = total_size(&messages[turn.start + 1..]) > LARGE_BYTES;
        Ok(if has_large_results { Cause::Size } else { Cause::NotTheHistory })
    }

    /// The places of the turn with which the provider begins to refuse `messages`.
    async fn first_refused_turn(&mut self, messages: &[Message], tools: &[Offer]) -> Result<Range<usize>> {
        let starts = (1..messages.len()).filter(|&place| self.session.messages[place].message.opens_turn());
        let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([messages.len()]).collect();
        let turns = bounds.len() - 1;
        // These count turns from the start.
        let mut accepted = 0;
        let mut refused = turns;
        while refused - accepted > 1 {
            // The two newest turns are tried first, since the provider has taken the others before.
            let count = if refused + 1 >= turns { refused - 1 } else { accepted.midpoint(refused) };
            if self.accepts(&messages[..bounds[count]], tools).await? {
                accepted = count;
            } else {
                refused = count;
            }
        }
        Ok(bounds[accepted]..bounds[refused])
    }

    /// Whether the provider takes `history`. An outage is no verdict on that, and so is an error.
    async fn accepts(&mut self, history: &[Message], tools: &[Offer]) -> Result<bool> {
        let mut outcome = self.probe(history, tools).await?;
        if matches!(outcome, Err(Error::Failed(_) | Error::Unauthorized(_))) {
            // Waits and fallbacks may get past that.
            let messages = with_a_question(history);
            let reply = self.agent.provider()?.complete(self.test_request(&messages, tools), &|_| ()).await;
            outcome = self.count_and_discard(reply, &messages)?;
        }
        match outcome {
            Ok(()) => Ok(true),
            Err(Error::Rejected(_) | Error::ReasoningRefused(_) | Error::Overflow { .. }) => Ok(false),
            Err(Error::Unavailable { cause, .. }) => Err(Error::Failed(cause).into()),
            Err(error) => Err(error.into()),
        }
    }

    /// Asks a trivial question after `history`. The inner result is the provider's, and the outer one is our own.
    async fn probe(&mut self, history: &[Message], tools: &[Offer]) -> Result<Result<(), Error>> {
        self.check_budget()?;
        let messages = with_a_question(history);
        let reply = self.agent.provider()?.probe(self.test_request(&messages, tools)).await;
        self.count_and_discard(reply, &messages)
    }

    fn test_request<'a>(&'a self, messages: &'a [Message], tools: &'a [Offer]) -> Request<'a> {
        Request { model: &self.model, system: &self.system, messages, tools, may_call: true }
    }

    fn count_and_discard(&mut self, reply: Result<Reply, Error>, sent: &[Message]) -> Result<Result<(), Error>> {
        match reply {
            Ok(reply) => self.account(reply, total_size(sent), false).map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }
}

fn with_a_question(history: &[Message]) -> Vec<Message> {
    let mut messages = history.to_vec();
    if messages.last().is_some_and(|last| last.role != Role::Assistant) {
        messages.push(Message::new(Role::Assistant, "…"));
    }
    messages.push(Message::new(Role::User, "This is a test of the connection. Say only OK."));
    messages
}
