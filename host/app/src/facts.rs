//! Lets the owner keep a fact that was set aside because it follows untrusted content.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use toolkeep_core::text::{one_line, visible};
use toolkeep_core::{Labels, OfferedFact};
use toolkeep_memory::{Fact, facts};

use crate::app::App;
use crate::audience::Audience;
use crate::broker::NewPrompt;
use crate::events::Event;
use crate::prompt::{Choice, Resolution};

const OFFER_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_SHOWN_CHARS: usize = 4500;

impl App {
    /// Vouches for the fact with this number, and returns it.
    pub fn keep_fact(&self, id: i64) -> Result<Fact> {
        let (user, fact) = self.offered_fact(id)?;
        let fact = Fact { labels: Labels::default(), ..fact };
        facts::save(self.store(), &user, &fact, &[])?;
        Ok(fact)
    }

    /// Shows the owner `fact`, with a button to keep it and one to forget it.
    pub(crate) async fn offer_fact(self: Arc<Self>, audience: Audience, fact: OfferedFact) {
        let headline = format!("Shall I remember this? It follows content from {}.", fact.labels);
        let offer = NewPrompt {
            headline: visible(&headline).into(),
            detail: self.shown(&fact),
            choices: vec![(Choice::Keep, "Keep"), (Choice::Discard, "Forget")],
            labels: fact.labels.clone(),
            timeout: OFFER_TIMEOUT,
            ..NewPrompt::default()
        };
        let done = match self.broker.ask(&audience, offer).await {
            Resolution::Answered(Choice::Keep) => self.keep_fact(fact.id).map(drop),
            Resolution::Answered(_) => self
                .offered_fact(fact.id)
                .and_then(|(_, fact)| self.store().write(|db| facts::remove_in(db, &fact).map(drop))),
            _ => Ok(()),
        };
        if let Err(error) = done {
            self.events.emit(&audience, Event::Message(&format!("Nothing was done: {error:#}.")));
        }
    }

    /// The same offer for the terminal, which has no buttons.
    pub(crate) fn how_to_keep(&self, fact: &OfferedFact) -> String {
        let source = visible(&fact.labels.to_string()).into_owned();
        format!(
            "Set aside, since it follows content from {source}: {}. To keep it: /keep {}",
            self.shown(fact),
            fact.id
        )
    }

    fn shown(&self, fact: &OfferedFact) -> String {
        one_line(&self.redact(&fact.text).unwrap_or_default(), MAX_SHOWN_CHARS)
    }

    fn offered_fact(&self, id: i64) -> Result<(String, Fact)> {
        facts::with_id(self.store(), id)?.context("that fact has been changed, kept or forgotten since")
    }
}
