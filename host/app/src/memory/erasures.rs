//! Erasing for good, from a front end that first shows the owner what would go.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use tokio::task::spawn_blocking;
use toolkeep_core::names::OWNER;
use toolkeep_core::text::one_line;
use toolkeep_erase::{Erased, Erasure, SessionDeletion, Wording};
use toolkeep_gate::Change;
use toolkeep_memory::Fact;

use crate::app::App;
use crate::requester::Requester;

const MAX_PREVIEWED: usize = 10;

/// What the owner wants erased.
pub enum Erasable {
    /// This fact, with all that says it.
    Fact(Fact),
    /// These words, wherever they stand.
    Text(String),
    /// A session.
    Session {
        /// Its name.
        name: String,
        /// Whether the tasks that were made in it go on.
        keeps_tasks: bool,
    },
}

impl App {
    /// What [`erase`](Self::erase) would take, a line for each kind of thing, with details indented. This blocks.
    pub fn preview_erasure(&self, what: &Erasable) -> Result<Vec<String>> {
        let setup = self.setup();
        match what {
            Erasable::Fact(fact) => preview(&Erasure::of_fact(&setup, OWNER, fact.clone())?),
            Erasable::Text(text) => preview(&Erasure::of_text(&setup, text)?),
            Erasable::Session { name, keeps_tasks } => {
                let deletion = self.deletion_of(name, *keeps_tasks)?;
                let jobs = deletion.job_titles().into_iter().map(|job| format!("  {}", one_line(&job, 200)));
                Ok([deletion.in_words()].into_iter().chain(jobs).collect())
            }
        }
    }

    /// Erases `what` through the gate, and says what went and what may remain.
    pub async fn erase(self: &Arc<Self>, requester: &Requester, what: Erasable) -> Result<String> {
        // The record outlasts the erasure, so it must not repeat what is erased.
        let (operation, record) = match &what {
            Erasable::Fact(_) => ("fact_forget", json!({})),
            Erasable::Text(_) => ("text_forget", json!({})),
            Erasable::Session { name, .. } => ("session_delete", json!({"session": name})),
        };
        let app = self.clone();
        let work = async { spawn_blocking(move || app.erase_at_once(what)).await? };
        let change = Change::WidensRights("that cannot be undone".into());
        Ok(self.change(requester, operation, record, change, work).await?.to_string())
    }

    /// Erases `what` for the owner at the terminal. This blocks.
    pub fn erase_at_once(&self, what: Erasable) -> Result<Erased> {
        self.flush_audit_log()?;
        let setup = self.setup();
        match what {
            // The fact gets a new number if it was changed while the owner read the preview.
            Erasable::Fact(fact) => Erasure::of_fact(&setup, OWNER, self.owners_fact(&fact.name())?)?.forget(),
            Erasable::Text(text) => Erasure::of_text(&setup, &text)?.forget(),
            Erasable::Session { name, keeps_tasks } => self.deletion_of(&name, keeps_tasks)?.carry_out(),
        }
    }

    fn deletion_of(&self, session: &str, keeps_tasks: bool) -> Result<SessionDeletion> {
        self.plan_deletion(self.find_session(session)?, keeps_tasks)
    }
}

fn preview(erasure: &Erasure<'_, Wording>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for fact in &erasure.facts {
        lines.push(format!("the fact {}", one_line(&fact.to_string(), 200)));
    }
    let said = erasure.said()?;
    lines.push(format!("the sentences that say it, in {} of your messages and the answers", said.len()));
    for message in said.iter().rev().take(MAX_PREVIEWED) {
        lines.push(format!("  {}: {}", message.speaker, one_line(&message.text, 100)));
    }
    lines.extend(erasure.deletions());
    lines.extend(erasure.jobs().iter().map(|job| format!("  {}", one_line(&job.title(), 200))));
    Ok(lines)
}
