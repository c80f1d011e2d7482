//! Chooses the saved facts that the model is told. A session begins with the pinned and the newest ones, hears of each
//! that is saved later, and gets an older one with the message that it bears on.

use anyhow::Result;
use toolkeep_core::Labels;
use toolkeep_memory::{Fact, facts};

use super::state::Turn;

const MAX_BYTES: usize = 16_000;

/// The saved facts that the model is to be told.
pub(super) struct FactsNote {
    /// The most important first.
    facts: Vec<Fact>,
    /// The number of the newest fact that the session then knows.
    pub(super) newest: i64,
}

impl FactsNote {
    /// Adds as many of `more` as fit in `max_bytes`.
    fn add(&mut self, more: Vec<Fact>, max_bytes: usize) {
        let mut room = max_bytes.min(MAX_BYTES);
        for fact in more {
            if let Some(left) = room.checked_sub(fact.to_string().len())
                && !self.has(&fact)
            {
                room = left;
                self.facts.push(fact);
            }
        }
    }

    fn has(&self, fact: &Fact) -> bool {
        self.facts.iter().any(|told| told.id == fact.id)
    }

    /// `None` if there are no facts.
    pub(super) fn line(&self) -> Option<String> {
        let lines: Vec<String> = self.facts.iter().rev().map(Fact::to_string).collect();
        (!lines.is_empty()).then(|| format!("Remembered: {}", lines.join("; ")))
    }

    /// What the facts carry along from the turns that saved them.
    pub(super) fn labels(&self) -> Labels {
        let mut labels = Labels::default();
        self.facts.iter().for_each(|fact| labels.join(&fact.labels));
        labels
    }
}

impl Turn<'_> {
    /// The pinned and the recent facts, for a summary that replaces the messages which told of them.
    pub(super) fn facts_for_summary(&self, max_bytes: usize) -> Result<FactsNote> {
        let setup = &self.agent.setup;
        let recent = facts::recent(&setup.store, self.caller.principal.user(), setup.config.state.max_facts)?;
        self.facts_after(0, &recent, max_bytes)
    }

    /// The facts that come with `message`: those that are new to the session, and the older ones that bear on it.
    pub(super) async fn facts_for(&self, message: &str) -> Result<FactsNote> {
        let setup = &self.agent.setup;
        let user = self.caller.principal.user();
        let max_bytes = self.window.bytes() / 8;
        let limit = setup.config.state.max_facts;
        let mut recent = facts::recent(&setup.store, user, limit.saturating_add(1))?;
        let has_older = recent.len() > limit as usize;
        recent.truncate(limit as usize);
        let mut note = self.facts_after(self.session.facts_told, &recent, max_bytes)?;

        let notes = self.session.messages.iter().map(|stored| stored.message.note.as_str());
        let context: String =
            notes.filter(|note| note.contains(" = ")).chain([self.session.summary.as_str()]).collect();
        let is_untold = |fact: &Fact| !note.has(fact) && !context.contains(&fact.to_string());
        // Most people's facts are all in the context, and then no index or model is needed.
        if has_older || recent.iter().any(is_untold) {
            let older = self.agent.memory.facts_bearing_on(user, message, is_untold).await?;
            note.add(older, max_bytes);
        }
        Ok(note)
    }

    /// Those of the pinned and the `recent` facts that are newer than the one numbered `told`.
    fn facts_after(&self, told: i64, recent: &[Fact], max_bytes: usize) -> Result<FactsNote> {
        let mut untold = facts::pinned(&self.agent.setup.store, self.caller.principal.user())?;
        untold.extend_from_slice(recent);
        untold.retain(|fact| fact.id > told && !fact.labels.is_marked());

        let mut note = FactsNote { facts: Vec::new(), newest: untold.iter().map(|fact| fact.id).fold(told, i64::max) };
        note.add(untold, max_bytes);
        Ok(note)
    }
}
