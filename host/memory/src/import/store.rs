//! Stores what an import has read, without what is there already.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use rusqlite::types::Value as SqlValue;
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::{Value, json};
use toolkeep_core::names::OWNER;
use toolkeep_core::text::one_line;
use toolkeep_core::{Message, Redactor};
use toolkeep_setup::Setup;

use super::{History, Imported};
use crate::facts::{self, Fact, MAX_PINNED};
use crate::sessions::{self, ERASED, IMPORTED, MAX_TITLE_CHARS, Said};

/// Every other writer waits for a commit, so each holds little.
const BATCH: usize = 1000;

pub(super) fn save(Setup { store, secrets, .. }: &Setup, history: History) -> Result<Imported> {
    let redactor = secrets.redactor()?;
    let total = history.messages.len() + history.facts.len();
    let mut imported = Imported::default();

    for (mut fact, mut earlier) in history.facts {
        for version in earlier.iter_mut().chain([&mut fact]) {
            version.value = redactor.redact(&version.value).into_owned();
        }
        imported.facts += usize::from(store.write(|db| add_fact(db, fact, earlier))?);
    }

    let titles: HashMap<String, String> = history.titles.into_iter().collect();
    for (name, mut messages) in by_session(history.messages, &redactor) {
        let session = stored_name(&name);
        let title = titles.get(&name).map(|title| one_line(&redactor.redact(title), MAX_TITLE_CHARS));
        messages.sort_by_key(|said| said.at);
        let new = store.read(|db| not_yet_stored(db, [&name, &session], messages))?;
        for batch in new.chunks(BATCH) {
            store.write(|db| add_messages(db, &session, title.as_deref(), batch))?;
        }
        imported.messages += new.len();
    }
    imported.known = total - imported.messages - imported.facts;
    store.sync()?;
    Ok(imported)
}

pub(super) fn drop_known(Setup { store, secrets, .. }: &Setup, history: &mut History) -> Result<()> {
    let taken: HashSet<String> = facts::all(store, OWNER)?.iter().map(Fact::name).collect();
    history.facts.retain(|(fact, _)| !taken.contains(&fact.name()));
    for (name, messages) in by_session(std::mem::take(&mut history.messages), &*secrets.redactor()?) {
        history.messages.extend(store.read(|db| not_yet_stored(db, [&name, &stored_name(&name)], messages))?);
    }
    Ok(())
}

/// Sorts `messages` by the names of their sessions, and takes the secrets out of them.
fn by_session(messages: Vec<Said>, redactor: &Redactor) -> BTreeMap<String, Vec<Said>> {
    let mut sessions: BTreeMap<String, Vec<Said>> = BTreeMap::new();
    for mut said in messages {
        said.text = redactor.redact(&said.text).into_owned();
        sessions.entry(said.session.clone()).or_default().push(said);
    }
    sessions
}

fn stored_name(session: &str) -> String {
    format!("{IMPORTED}{}", session.strip_prefix(IMPORTED).unwrap_or(session))
}

/// Returns whether the fact was new. Of two values for one name the newer holds, and the other becomes its history.
fn add_fact(db: &Connection, fact: Fact, mut earlier: Vec<Fact>) -> rusqlite::Result<bool> {
    let was_corrected = "SELECT 1 FROM fact_history AS old JOIN facts ON facts.id = fact
                         WHERE user = ? AND old.category = ? AND old.key = ? AND old.value = ? AND old.created_at >= ?";
    if db.prepare_cached(was_corrected)?.exists(params![OWNER, fact.category, fact.key, fact.value, fact.saved_at])? {
        return Ok(false);
    }
    match facts::get_in(db, OWNER, &fact.category, &fact.key)? {
        Some(present) if present.value == fact.value => return Ok(false),
        Some(present) if fact.labels.is_marked() && !present.labels.is_marked() => return Ok(false),
        Some(present) if present.saved_at >= fact.saved_at => {
            earlier.push(fact);
            facts::replace(db, OWNER, &present, &[], earlier)?
        }
        present => {
            let pinned: u32 =
                db.query_one("SELECT count(*) FROM facts WHERE user = ? AND is_pinned", [OWNER], |row| row.get(0))?;
            let is_pinned =
                (fact.is_pinned && (pinned as usize) < MAX_PINNED) || present.is_some_and(|present| present.is_pinned);
            facts::replace(db, OWNER, &Fact { is_pinned, ..fact }, &[], earlier)?
        }
    };
    Ok(true)
}

/// A message is known by its id, its speaker and its text, since two files may well use the same ids. One of which a
/// part has been forgotten since is known by its time. Our own export may come back to the session that it was made
/// from, so `sessions` has that name too.
fn not_yet_stored(db: &Connection, sessions: [&str; 2], messages: Vec<Said>) -> rusqlite::Result<Vec<Said>> {
    let mut known: HashMap<String, Vec<Said>> = HashMap::new();
    for session in sessions {
        let mut whose = db.prepare_cached("SELECT user FROM sessions WHERE id = ?")?;
        if whose.query_one([session], |row| row.get::<_, String>(0)).optional()?.as_deref() == Some(OWNER) {
            for said in sessions::transcript_in(db, session)? {
                known.entry(said.id.to_string()).or_default().push(said);
            }
        }
    }
    let mut new: Vec<Said> = Vec::new();
    let mut in_file = HashSet::new();
    for said in messages {
        let mut namesakes = known.get(&said.id.to_string()).into_iter().flatten();
        let is_stored = namesakes.any(|old| {
            old.speaker == said.speaker && (old.text == said.text || (old.at == said.at && old.text.contains(ERASED)))
        });
        if !is_stored && in_file.insert((said.id.to_string(), said.at, said.text.clone())) {
            new.push(said);
        }
    }
    Ok(new)
}

fn add_messages(db: &Connection, session: &str, title: Option<&str>, messages: &[Said]) -> rusqlite::Result<()> {
    let create = "INSERT OR IGNORE INTO sessions (id, user, created_at, title) VALUES (?, ?, ?, ?)";
    db.prepare_cached(create)?.execute(params![session, OWNER, messages[0].at, title])?;
    let mut insert = db.prepare_cached(
        "INSERT INTO messages (session, created_at, role, live, extra, text, speaker, imported_id)
         VALUES (?, ?, ?, 0, ?, ?, ?, ?)",
    )?;
    for Said { id, at, speaker, text, labels, .. } in messages {
        let role = if speaker.eq_ignore_ascii_case("assistant") { "assistant" } else { "user" };
        let extra = json!(Message { labels: labels.clone(), ..Message::default() }).to_string();
        let id = match id {
            Value::String(text) => SqlValue::Text(text.clone()),
            number => SqlValue::Integer(number.as_i64().unwrap_or_default()),
        };
        insert.execute(params![session, at, role, extra, text, speaker, id])?;
    }
    Ok(())
}
