//! Finds what memory holds on one subject, and erases it.

use std::collections::HashSet;

use anyhow::Result;
use rusqlite::{Connection, params};
use serde_json::json;
use toolkeep_core::{Mark, Message, ToolCall};
use toolkeep_store::Store;

use crate::{Fact, PastMessage, select};

/// What stands in the place of erased text.
pub const ERASED: &str = "[purged]";
/// The source of the mark on what is not from the owner's own chats.
const OTHERS: &str = "other people's chats";

/// Whether a text speaks of the subject. With it comes the tool, if it is a call's arguments.
pub type Test<'a> = &'a dyn Fn(Option<&str>, &str) -> bool;

/// What speaks of a subject, for any user.
#[derive(Default)]
pub struct Traces {
    /// Saved facts.
    pub facts: Vec<Fact>,
    /// What people and the model said.
    pub said: Vec<PastMessage>,
    /// Each message that must change, as it will be.
    cleaned: Vec<(i64, Message)>,
}

impl Traces {
    /// Reads all of memory.
    pub fn find(store: &Store, test: Test<'_>) -> Result<Self> {
        let facts = "SELECT id, category, key, value, coalesce(mark, iif(user = 'owner', NULL, ?)) AS mark FROM facts";
        let mut traces = Self { facts: select(store, facts, [OTHERS])?, ..Self::default() };
        traces.facts.retain(|fact| test(None, &format!("{} {} {}", fact.category, fact.key, fact.value)));
        store.read_snapshot(|db| {
            let mut query = db.prepare(
                "SELECT messages.id, messages.created_at, role, extra, text, user != 'owner'
                 FROM messages JOIN sessions ON sessions.id = session ORDER BY messages.id",
            )?;
            let (mut rows, mut calls) = (query.query([])?, HashSet::new());
            while let Some(row) = rows.next()? {
                let (id, at, role, extra, text, is_others): (i64, i64, String, String, String, bool) =
                    row.try_into()?;
                let old = Message { text, ..serde_json::from_str(&extra).unwrap_or_default() };
                let new = cleaned(old.clone(), test, &mut calls);
                if new.text != old.text && role != "tool" {
                    let mark = old.mark.clone().or(is_others.then(|| Mark::new(OTHERS)));
                    traces.said.push(PastMessage { at, role, text: old.text.clone(), mark });
                }
                traces.cleaned.extend((new != old).then_some((id, new)));
            }
            Ok(traces)
        })
    }

    /// Removes them, also from the search indexes and from summaries.
    pub fn erase(&self, db: &Connection, test: Test<'_>) -> rusqlite::Result<()> {
        self.facts.iter().try_for_each(|fact| db.execute("DELETE FROM facts WHERE id = ?", [fact.id]).map(drop))?;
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
            db.execute("UPDATE sessions SET summary = ? WHERE id = ?", [without_lines(&summary, test), id])?;
        }
        Ok(())
    }
}

/// `calls` holds those about the subject whose results are still to come.
fn cleaned(mut message: Message, test: Test<'_>, calls: &mut HashSet<String>) -> Message {
    let is_result = message.call_id.as_ref().is_some_and(|id| calls.remove(id));
    if is_result || test(None, &message.text) {
        (message.text, message.echo) = (ERASED.into(), None);
    }
    for ToolCall { id, arguments, .. } in
        message.calls.iter_mut().filter(|call| test(Some(&call.name), &call.arguments))
    {
        calls.insert(id.clone());
        *arguments = "{}".into();
    }
    message.echo.take_if(|echo| test(None, &json!(echo).to_string()));
    (message.note, message.quote) = (without_lines(&message.note, test), without_lines(&message.quote, test));
    message
}

fn without_lines(text: &str, test: Test<'_>) -> String {
    text.split('\n').filter(|line| !test(None, line)).collect::<Vec<_>>().join("\n")
}
