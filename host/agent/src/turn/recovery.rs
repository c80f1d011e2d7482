//! Gets a session going again when the provider refuses its request. An error that does not give its cause is traced by
//! experiment, so that nothing leaves the context on a guess or because a server was down.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use rusqlite::params;
use toolkeep_core::model::{Error, Offer};

use super::diagnosis::Cause;
use super::state::Turn;

use crate::context::Compaction;

/// The most times that one request is shortened. Each time leaves about half of the history: the window
/// shrinks to three quarters of the refused request, and a compaction aims at two thirds of that.
const MAX_OVERFLOWS: u32 = 8;
/// After this many searches for a cause, all earlier turns leave the context together.
const MAX_DIAGNOSES: u32 = 4;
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
    has_waited: bool,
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
            Error::Overflow { window, .. } => return self.note_overflow(size, window, error, recovery),
            Error::ReasoningRefused(_) => {
                self.drop_reasoning(recovery);
                return Ok(());
            }
            Error::Unavailable { window, reset_after, cause } => {
                let found = self.test_the_size(tools, window.is_some()).await?;
                return match (found, reset_after) {
                    (Cause::Size, Some(wait)) if !recovery.has_waited => {
                        self.wait_for_the_rate_limit(wait, recovery).await;
                        Ok(())
                    }
                    (Cause::Size, _) => self.note_overflow(size, window, Error::Failed(cause), recovery),
                    (found, _) => self.remove_cause(found, cause, size, recovery),
                };
            }
            Error::Rejected(why) => why,
            error => return Err(error.into()),
        };
        recovery.diagnoses += 1;
        let cause = if recovery.diagnoses > MAX_DIAGNOSES {
            self.test_the_turn_alone(tools).await?
        } else {
            self.diagnose(tools).await?
        };
        self.remove_cause(cause, why, size, recovery)
    }

    /// Takes `cause` out of the context, or gives up with the provider's error `why`.
    fn remove_cause(&mut self, cause: Cause, why: String, size: usize, recovery: &mut Recovery) -> Result<()> {
        let change = match cause {
            Cause::Passed if !recovery.was_repeated => {
                recovery.was_repeated = true;
                return Ok(());
            }
            Cause::Passed | Cause::NotTheHistory => return Err(Error::Failed(why).into()),
            Cause::Size => return self.note_overflow(size, None, Error::Failed(why), recovery),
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
                let summary = with_line(self.session.summary.clone(), LEFT_OUT);
                self.set_aside(places, self.with_facts(summary)?)?;
                "an earlier exchange"
            }
            Cause::EarlierTurns => {
                let end = self.session.turn_start();
                let digest = Compaction::to_fit(size).digest(&self.session, end);
                self.set_aside(0..end, self.with_facts(digest)?)?;
                "the earlier part of this conversation"
            }
        };
        self.notify(&format!("the provider refuses {change}, so that has left the context"));
        Ok(())
    }

    /// Stores the loss of the session's reasoning, now that the provider has answered without it.
    pub(super) fn keep_what_worked(&self, recovery: &Recovery) -> Result<()> {
        if !recovery.dropped_reasoning {
            return Ok(());
        }
        let update = "UPDATE messages SET extra = json_remove(extra, '$.echo') WHERE session = ? AND live";
        self.agent.setup.store.write(|db| db.execute(update, [self.session.id.name()]).map(drop))
    }

    /// Lowers the window below `size`, so that the next try compacts the history.
    fn note_overflow(&mut self, size: usize, window: Option<u64>, error: Error, recovery: &mut Recovery) -> Result<()> {
        if recovery.overflows == MAX_OVERFLOWS {
            return Err(error.into());
        }
        recovery.overflows += 1;
        recovery.too_large = Some((size, error));
        self.window.overflowed(self.agent, &self.model, size, window)
    }

    /// A rate limit that is nearly used up also passes only small requests, so it gets the time to reset.
    async fn wait_for_the_rate_limit(&mut self, wait: Duration, recovery: &mut Recovery) {
        recovery.has_waited = true;
        let notice = format!("the provider takes only small requests now; trying again in {} s", wait.as_secs());
        self.notify(&notice);
        tokio::time::sleep(wait).await;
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

    /// Adds the saved facts to `summary`, since a turn that leaves may be the one that told the model of them.
    fn with_facts(&self, summary: String) -> Result<String> {
        let facts = self.facts_for_summary(MAX_FACTS_BYTES)?.line().map(|line| self.redact(line)).transpose()?;
        Ok(with_line(summary, &facts.unwrap_or_default()))
    }

    /// Takes the messages at `places` out of the context. They stay in the database, where a search finds them.
    fn set_aside(&mut self, places: Range<usize>, summary: String) -> Result<()> {
        self.agent.setup.store.write(|db| {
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
}

/// `text` with `line` at its end, unless it holds that already.
fn with_line(text: String, line: &str) -> String {
    if text.contains(line) {
        return text;
    }
    format!("{text}\n{line}").trim_start().into()
}
