//! Writes memory as the lines of JSON that [`import`](crate::import) reads.

use std::io::Write;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use toolkeep_core::names::OWNER;
use toolkeep_store::Store;

use crate::facts::{self, Fact};
use crate::sessions::{self, Filter, Said, SessionInfo};

/// Writes the owner's facts and sessions, the oldest first.
pub fn export_all(store: &Store, out: &mut dyn Write) -> Result<()> {
    for fact in facts::all(store, OWNER)?.iter().rev() {
        let mut line = fact_line(fact)?;
        line["pinned"] = fact.is_pinned.into();
        line["history"] = facts::history(store, fact)?.iter().map(fact_line).collect::<Result<_>>()?;
        writeln!(out, "{line}")?;
    }
    for session in sessions::list(store, Filter { user: Some(OWNER), ..Filter::default() }, u32::MAX)?.iter().rev() {
        export_session(store, session, out)?;
    }
    Ok(())
}

/// Writes a line for each message of `session`. The first also has the title.
pub fn export_session(store: &Store, session: &SessionInfo, out: &mut dyn Write) -> Result<()> {
    for (place, said) in sessions::transcript(store, &session.id)?.into_iter().enumerate() {
        let Said { id, at, speaker, text, labels, .. } = said;
        let mut line = json!({"id": id, "session": session.id, "time": time(at)?, "speaker": speaker, "text": text});
        // An import takes an answer with no `labels` at all for one of unknown origin.
        line["labels"] = json!(labels);
        if place == 0 {
            line["title"] = session.title.clone().into();
        }
        writeln!(out, "{line}")?;
    }
    Ok(())
}

fn fact_line(Fact { category, key, value, saved_at, labels, .. }: &Fact) -> Result<Value> {
    Ok(json!({"category": category, "key": key, "value": value, "time": time(*saved_at)?, "labels": labels}))
}

fn time(at: i64) -> Result<String> {
    Ok(Timestamp::from_millisecond(at)?.to_string())
}
