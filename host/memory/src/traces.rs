//! Finds what memory holds on one subject, and erases it.

use std::collections::HashSet;

use anyhow::Result;
use rusqlite::{Connection, params};
use serde_json::json;
use toolkeep_core::{Labels, Message, Origin};
use toolkeep_store::Store;

use crate::facts::{Fact, select};
use crate::search::PastMessage;

/// What stands in the place of erased text.
pub const ERASED: &str = "[purged]";

/// Decides whether a text is about the subject. For a call's arguments, the first parameter is the tool's name.
pub type IsAbout<'a> = &'a dyn Fn(Option<&str>, &str) -> bool;

/// Everything in memory that is about one subject, for any user.
#[derive(Default)]
pub struct Traces {
    /// Saved facts.
    pub facts: Vec<Fact>,
    /// What people and the model said.
    pub said: Vec<PastMessage>,
    /// The id of each message that must change, with the message as it will be.
    cleaned: Vec<(i64, Message)>,
}

impl Traces {
    /// Searches all of memory for what `is_about` accepts.
    pub fn find(store: &Store, is_about: IsAbout<'_>) -> Result<Self> {
        let facts = "SELECT id, category, key, value, coalesce(mark, iif(user = 'owner', NULL, ?)) AS mark FROM facts";
        let of_other_chats = Labels::from(Origin::OtherChats).to_column();
        let mut traces = Self { facts: select(store, facts, [of_other_chats])?, ..Self::default() };
        traces.facts.retain(|fact| is_about(None, &format!("{} {} {}", fact.category, fact.key, fact.value)));
        store.read_snapshot(|db| {
            let mut query = db.prepare(
                "SELECT messages.id, messages.created_at, role, extra, text, user != 'owner'
                 FROM messages JOIN sessions ON sessions.id = session ORDER BY messages.id",
            )?;
            let mut rows = query.query([])?;
            let mut calls = HashSet::new();
            while let Some(row) = rows.next()? {
                let (id, at, role, extra, text, is_others): (i64, i64, String, String, String, bool) =
                    row.try_into()?;
                let old = Message { text, ..serde_json::from_str(&extra).unwrap_or_default() };
                let new = cleaned(old.clone(), is_about, &mut calls);
                if new.text != old.text && role != "tool" {
                    let mut labels = old.labels.clone();
                    if is_others {
                        labels.add(Origin::OtherChats);
                    }
                    traces.said.push(PastMessage { at, role, text: old.text.clone(), labels });
                }
                if new != old {
                    traces.cleaned.push((id, new));
                }
            }
            Ok(traces)
        })
    }

    /// Removes the traces, also from the search indexes and from summaries.
    pub fn erase(&self, db: &Connection, is_about: IsAbout<'_>) -> rusqlite::Result<()> {
        for fact in &self.facts {
            db.execute("DELETE FROM facts WHERE id = ?", [fact.id])?;
        }
        for (id, message) in &self.cleaned {
            db.execute(
                "UPDATE messages SET text = ?, extra = ? WHERE id = ?",
                params![message.text, json!(message).to_string(), id],
            )?;
        }
        // The next search fills the index of messages again.
        db.execute_batch(
            "INSERT INTO messages_index (messages_index) VALUES ('delete-all');
             INSERT INTO facts_index (facts_index) VALUES ('rebuild')",
        )?;
        let mut summaries = db.prepare("SELECT id, summary FROM sessions WHERE summary != ''")?;
        let summaries: Vec<(String, String)> =
            summaries.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        for (id, summary) in summaries {
            db.execute("UPDATE sessions SET summary = ? WHERE id = ?", [without_lines(&summary, is_about), id])?;
        }
        Ok(())
    }
}

/// Erases the subject from `message`. `calls` holds the ids of the erased calls whose results are still to come.
fn cleaned(mut message: Message, is_about: IsAbout<'_>, calls: &mut HashSet<String>) -> Message {
    let is_result = message.call_id.as_ref().is_some_and(|id| calls.remove(id));
    if is_result || is_about(None, &message.text) {
        message.text = ERASED.into();
        message.echo = None;
    }
    for call in &mut message.calls {
        if is_about(Some(&call.name), &call.arguments) {
            calls.insert(call.id.clone());
            call.arguments = "{}".into();
        }
    }
    message.echo.take_if(|echo| is_about(None, &json!(echo).to_string()));
    message.note = without_lines(&message.note, is_about);
    message.quote = without_lines(&message.quote, is_about);
    message
}

fn without_lines(text: &str, is_about: IsAbout<'_>) -> String {
    text.split('\n').filter(|line| !is_about(None, line)).collect::<Vec<_>>().join("\n")
}
