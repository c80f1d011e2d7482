//! Gets a session going again when the provider refuses its request. An error that does not give its cause is traced by
//! experiment, so that nothing leaves the context on a guess or because a server was down.

use std::ops::Range;

use anyhow::Result;
use rusqlite::params;
use toolkeep_core::model::{Error, Offer, Request};
use toolkeep_core::{Message, Role};

use super::Turn;
use super::request::total_size;
use crate::Event;
use crate::context::view;

/// Each halves the history.
const MAX_OVERFLOWS: u32 = 8;
const MAX_DIAGNOSES: u32 = 6;
/// A turn that is smaller than this was not refused for its size.
const LARGE_TURN_BYTES: usize = 4000;
const MAX_FACTS_BYTES: usize = 4000;
const LEFT_OUT: &str = "An earlier exchange was left out, since the provider refused it.";

/// What has been tried for one request.
#[derive(Default)]
pub(super) struct Recovery {
    overflows: u32,
    /// The size of the last request that was too large, and the error to give if no smaller one can be made.
    too_large: Option<(usize, Error)>,
    diagnoses: u32,
    was_repeated: bool,
    dropped_reasoning: bool,
}

impl Recovery {
    pub(super) fn has_overflowed(&self) -> bool {
        self.too_large.is_some()
    }

    pub(super) fn check_that_it_shrank(&mut self, size: usize) -> Result<(), Error> {
        match self.too_large.take() {
            Some((refused, error)) if size >= refused => Err(error),
            _ => Ok(()),
        }
    }
}

/// Why the provider refuses a conversation.
enum Cause {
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
}

impl Turn<'_> {
    /// Changes the context so that a request of `size` bytes that met `error` can be made again, or gives up.
    pub(super) async fn recover(
        &mut self,
        error: Error,
        size: usize,
        tools: &[Offer],
        recovery: &mut Recovery,
    ) -> Result<()> {
        let why = match error {
            Error::Overflow { window, .. } => return self.shorten(size, window, error, recovery),
            Error::ReasoningRefused(_) => {
                self.drop_reasoning(recovery);
                return Ok(());
            }
            Error::Rejected(why) => why,
            error => return Err(error.into()),
        };
        recovery.diagnoses += 1;
        let cause =
            if recovery.diagnoses > MAX_DIAGNOSES { Cause::NotTheHistory } else { self.diagnose(tools).await? };
        let change = match cause {
            Cause::Passed if !recovery.was_repeated => {
                recovery.was_repeated = true;
                return Ok(());
            }
            Cause::Passed | Cause::NotTheHistory => return Err(Error::Failed(why).into()),
            Cause::Size => return self.shorten(size, None, Error::Failed(why), recovery),
            Cause::Reasoning => {
                self.drop_reasoning(recovery);
                return Ok(());
            }
            Cause::Summary => {
                self.set_aside(0..0, LEFT_OUT.into())?;
                "the summary of older messages"
            }
            Cause::Pictures(places) => {
                self.withhold_pictures(places)?;
                "a picture"
            }
            Cause::Turn(places) => {
                self.set_aside(places, self.summary_without_a_turn()?)?;
                "an earlier exchange"
            }
        };
        (self.observe)(Event::Notice(&format!("the provider refuses {change}, so that has left the context")));
        Ok(())
    }

    /// Stores the loss of the session's reasoning, now that the provider has answered without it.
    pub(super) fn keep_what_worked(&self, recovery: &Recovery) -> Result<()> {
        if !recovery.dropped_reasoning {
            return Ok(());
        }
        let update = "UPDATE messages SET extra = json_remove(extra, '$.echo') WHERE session = ? AND live";
        self.agent.store.write(|db| db.execute(update, [self.session.id.name()]).map(drop))
    }

    fn shorten(&mut self, size: usize, window: Option<u64>, error: Error, recovery: &mut Recovery) -> Result<()> {
        if recovery.overflows == MAX_OVERFLOWS {
            return Err(error.into());
        }
        recovery.overflows += 1;
        recovery.too_large = Some((size, error));
        self.window.overflowed(self.agent, &self.model, size, window)
    }

    fn drop_reasoning(&mut self, recovery: &mut Recovery) {
        recovery.dropped_reasoning = true;
        for stored in &mut self.session.messages {
            stored.message.echo = None;
        }
    }

    fn withhold_pictures(&mut self, places: Range<usize>) -> Result<()> {
        let messages = &self.session.messages;
        let with_pictures = places.filter(|&place| !messages[place].message.images.is_empty());
        let limits: Vec<_> = with_pictures.map(|place| (place, messages[place].limit())).collect();
        self.session.limit(&limits)
    }

    /// The turn that leaves may be the one that told the model of the facts.
    fn summary_without_a_turn(&self) -> Result<String> {
        let (facts, _) = self.facts_after(0, MAX_FACTS_BYTES)?;
        let mut summary = self.session.summary.clone();
        for line in [LEFT_OUT, facts.as_deref().unwrap_or_default()] {
            if !summary.contains(line) {
                summary = format!("{summary}\n{line}");
            }
        }
        Ok(summary.trim_start().into())
    }

    /// Takes the messages at `places` out of the context. They stay in the database, where a search finds them.
    fn set_aside(&mut self, places: Range<usize>, summary: String) -> Result<()> {
        self.agent.store.write(|db| {
            for stored in &self.session.messages[places.clone()] {
                db.execute("UPDATE messages SET live = 0 WHERE id = ?", [stored.id])?;
            }
            db.execute("UPDATE sessions SET summary = ? WHERE id = ?", params![summary, self.session.id.name()])
                .map(drop)
        })?;
        self.session.messages.drain(places);
        self.session.summary = summary;
        Ok(())
    }

    async fn diagnose(&mut self, tools: &[Offer]) -> Result<Cause> {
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

        let turn = self.first_refused_turn(&messages, tools).await?;
        if messages[turn.clone()].iter().any(|message| !message.images.is_empty()) {
            let mut plain = messages[..turn.end].to_vec();
            plain[turn.clone()].iter_mut().for_each(|message| message.images.clear());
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
        let has_large_results = total_size(&messages[turn.start + 1..]) > LARGE_TURN_BYTES;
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

    /// Whether the provider answers a trivial question that follows `history`. The answer is counted and thrown away.
    async fn accepts(&mut self, history: &[Message], tools: &[Offer]) -> Result<bool> {
        self.check_budget()?;
        let mut messages = history.to_vec();
        if messages.last().is_some_and(|last| last.role != Role::Assistant) {
            messages.push(Message::new(Role::Assistant, "…"));
        }
        messages.push(Message::new(Role::User, "This is a test of the connection. Say only OK."));
        let request = Request { model: &self.model, system: &self.system, messages: &messages, tools, may_call: true };
        match self.agent.provider()?.complete(request, &|_| ()).await {
            Ok(reply) => self.account(reply, total_size(&messages), false).map(|()| true),
            Err(Error::Rejected(_) | Error::ReasoningRefused(_) | Error::Overflow { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}
