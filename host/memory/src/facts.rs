//! Facts: one value for each category and key of a person, with the values that it had before.

use std::fmt;

use anyhow::{Result, ensure};
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use toolkeep_core::Labels;
use toolkeep_store::{Store, now_ms};

/// The category of a fact that names none.
pub const DEFAULT_CATEGORY: &str = "general";
/// The most characters of a value.
pub const MAX_VALUE_CHARS: usize = 4000;
/// The most characters of a category or a key.
pub const MAX_NAME_CHARS: usize = 100;
pub(crate) const MAX_PINNED: usize = 50;
const MAX_HISTORY: usize = 20;

/// One value for a category and key.
#[derive(Clone, Debug, Default)]
pub struct Fact {
    /// The row's id, which grows with every save.
    pub id: i64,
    /// The kind of fact, such as `preference`.
    pub category: String,
    /// The subject within the category, such as `editor`.
    pub key: String,
    /// What is remembered.
    pub value: String,
    /// The untrusted content that was read before it was saved, until the owner confirms it.
    pub labels: Labels,
    /// Whether every session is told of it, however old it is.
    pub is_pinned: bool,
    /// Since when it has had this value.
    pub saved_at: i64,
}

impl Fact {
    /// A fact that is not saved yet. It fails if a part is empty or too long.
    pub fn new(category: &str, key: &str, value: &str) -> Result<Self> {
        let category = if category.trim().is_empty() { DEFAULT_CATEGORY } else { category.trim() };
        let [key, value] = [key, value].map(str::trim);
        let is_name =
            |name: &str| (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control);
        ensure!(
            is_name(category) && is_name(key),
            "a category or key is one line of at most {MAX_NAME_CHARS} characters"
        );
        ensure!(!value.is_empty(), "a fact needs a value");
        ensure!(value.chars().count() <= MAX_VALUE_CHARS, "a value holds at most {MAX_VALUE_CHARS} characters");
        Ok(Self {
            category: category.into(),
            key: key.into(),
            value: value.into(),
            saved_at: now_ms(),
            ..Self::default()
        })
    }

    /// Its category and its key.
    pub fn name(&self) -> String {
        format!("{}/{}", self.category, self.key)
    }

    /// The fact as it is searched.
    pub(crate) fn in_words(&self) -> String {
        let category = if self.category == DEFAULT_CATEGORY { "" } else { &self.category };
        let name = format!("{category} {}", self.key).replace('_', " ");
        format!("{}: {}", name.trim(), self.value)
    }

    pub(crate) fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            category: row.get("category")?,
            key: row.get("key")?,
            value: row.get("value")?,
            labels: Labels::from_column(row.get("mark")?),
            is_pinned: row.get("is_pinned")?,
            saved_at: row.get("created_at")?,
        })
    }
}

/// Writes the fact on one line.
impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} = {}", self.category, self.key, self.value.replace('\n', "\\n"))
    }
}

/// Saves `fact` in place of any with its category and key, and of those that it `corrects`. Returns its new number.
pub fn save(store: &Store, user: &str, fact: &Fact, corrects: &[Fact]) -> Result<i64> {
    if fact.is_pinned {
        let others =
            pinned(store, user)?.iter().filter(|other| other.id != fact.id && other.name() != fact.name()).count();
        ensure!(others < MAX_PINNED, "{MAX_PINNED} facts are pinned already; unpin one first");
    }
    store.write(|db| replace(db, user, fact, corrects, Vec::new()))
}

/// As [`save`], for a fact that brings a `history` along.
pub(crate) fn replace(
    db: &Connection,
    user: &str,
    fact: &Fact,
    corrects: &[Fact],
    mut history: Vec<Fact>,
) -> rusqlite::Result<i64> {
    let namesake = get_in(db, user, &fact.category, &fact.key)?;
    for old in corrects.iter().chain(&namesake) {
        history.extend(history_in(db, old)?);
        let was_there = remove_in(db, old)?;
        // What the owner never confirmed was never known.
        if was_there && old.value != fact.value && !old.labels.is_marked() {
            history.push(old.clone());
        }
    }
    let insert =
        "INSERT INTO facts (user, category, key, value, mark, created_at, is_pinned) VALUES (?, ?, ?, ?, ?, ?, ?)";
    let Fact { category, key, value, labels, saved_at, is_pinned, .. } = fact;
    let id = db.prepare_cached(insert)?.insert(params![
        user,
        category,
        key,
        value,
        labels.to_column(),
        saved_at,
        is_pinned
    ])?;

    history.sort_by_key(|old| old.saved_at);
    for old in &history[history.len().saturating_sub(MAX_HISTORY)..] {
        let row = params![id, old.category, old.key, old.value, old.labels.to_column(), old.saved_at];
        db.prepare_cached("INSERT INTO fact_history VALUES (?, ?, ?, ?, ?, ?)")?.execute(row)?;
    }
    Ok(id)
}

/// Removes `fact` with its history, and returns whether it was there. Other records of it stay.
pub fn remove_in(db: &Connection, fact: &Fact) -> rusqlite::Result<bool> {
    Ok(db.prepare_cached("DELETE FROM facts WHERE id = ?")?.execute([fact.id])? > 0)
}

pub(crate) fn get_in(db: &Connection, user: &str, category: &str, key: &str) -> rusqlite::Result<Option<Fact>> {
    let mut query = db.prepare_cached("SELECT * FROM facts WHERE user = ? AND category = ? AND key = ?")?;
    query.query_one([user, category, key], Fact::from_row).optional()
}

/// The facts that have the name of `fact` in any spelling, as `home/city` has that of `general/Home_City`.
pub fn namesakes(store: &Store, user: &str, fact: &Fact) -> Result<Vec<Fact>> {
    let spelling = |fact: &Fact| {
        let name = format!("{} {}", fact.category, fact.key).to_lowercase();
        let mut words: Vec<String> = name
            .split([' ', '_', '-', '.', '/'])
            .filter(|word| !["", DEFAULT_CATEGORY].contains(word))
            .map(Into::into)
            .collect();
        words.dedup();
        words
    };
    let wanted = spelling(fact);
    let is_same = |other: &Fact| {
        other.name().eq_ignore_ascii_case(&fact.name()) || (!wanted.is_empty() && spelling(other) == wanted)
    };
    Ok(all(store, user)?.into_iter().filter(is_same).collect())
}

/// The one fact that `key` names, alone or as `category/key`. The `category` may be left out where the key says enough.
pub fn named(store: &Store, user: &str, category: Option<&str>, key: &str) -> Result<Option<Fact>> {
    let query = "SELECT * FROM facts WHERE user = ?1 AND (?2 IS NULL OR category = ?2)
                     AND (key = ?3 OR category || '/' || key = ?3 COLLATE NOCASE)";
    let key = key.trim();
    let mut facts = Vec::new();
    // People type "door code" for door_code, and a category as a word of its own.
    for spelling in [key.into(), key.replace(' ', "_"), key.replacen(' ', "/", 1)] {
        if facts.is_empty() {
            facts = select(store, query, params![user, category, spelling])?;
        }
    }
    let names: Vec<String> = facts.iter().take(5).map(Fact::name).collect();
    ensure!(facts.len() < 2, "several categories have that key; give the category too: {}", names.join(", "));
    Ok(facts.pop())
}

/// All facts of `user`, the pinned ones first and then the newest.
pub fn all(store: &Store, user: &str) -> Result<Vec<Fact>> {
    select(store, "SELECT * FROM facts WHERE user = ? ORDER BY is_pinned DESC, id DESC", [user])
}

/// Which facts [`page`] gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    /// Every one.
    All,
    /// Those that are pinned.
    Pinned,
    /// Those that follow untrusted content.
    Unconfirmed,
}

/// The newest `limit` facts of `user` that `selection` names, from below the number `before`.
pub fn page(store: &Store, user: &str, selection: Selection, before: Option<i64>, limit: usize) -> Result<Vec<Fact>> {
    let query = "SELECT * FROM facts WHERE id < ? AND +user = ? ORDER BY id DESC";
    let is_selected = |fact: &Fact| match selection {
        Selection::All => true,
        Selection::Pinned => fact.is_pinned,
        Selection::Unconfirmed => fact.labels.is_marked(),
    };
    store.read(|db| {
        let mut statement = db.prepare_cached(query)?;
        let facts = statement.query_map(params![before.unwrap_or(i64::MAX), user], Fact::from_row)?;
        facts.filter(|fact| fact.as_ref().map_or(true, is_selected)).take(limit).collect()
    })
}

/// Everybody's facts, each with whose it is.
pub fn of_everyone(store: &Store) -> Result<Vec<(String, Fact)>> {
    store.read(|db| db.prepare("SELECT * FROM facts")?.query_map([], with_user)?.collect())
}

/// The fact with this number and whose it is, unless it has been changed or forgotten since.
pub fn with_id(store: &Store, id: i64) -> Result<Option<(String, Fact)>> {
    store.read(|db| with_id_in(db, id))
}

pub(crate) fn with_id_in(db: &Connection, id: i64) -> rusqlite::Result<Option<(String, Fact)>> {
    db.prepare_cached("SELECT * FROM facts WHERE id = ?")?.query_one([id], with_user).optional()
}

/// What `fact` said before, the oldest first.
pub fn history(store: &Store, fact: &Fact) -> Result<Vec<Fact>> {
    store.read(|db| history_in(db, fact))
}

pub(crate) fn history_in(db: &Connection, fact: &Fact) -> rusqlite::Result<Vec<Fact>> {
    let query = "SELECT fact AS id, 0 AS is_pinned, * FROM fact_history WHERE fact = ? ORDER BY rowid";
    db.prepare_cached(query)?.query_map([fact.id], Fact::from_row)?.collect()
}

/// The pinned facts of `user`, the newest first.
pub fn pinned(store: &Store, user: &str) -> Result<Vec<Fact>> {
    select(store, "SELECT * FROM facts INDEXED BY pinned_facts WHERE user = ? AND is_pinned ORDER BY id DESC", [user])
}

/// The newest `limit` facts that are not marked.
pub fn recent(store: &Store, user: &str, limit: u32) -> Result<Vec<Fact>> {
    // The `+` keeps SQLite on the newest rows, rather than sorting all of this user's.
    let query = "SELECT * FROM facts WHERE +user = ? ORDER BY id DESC";
    store.read(|db| {
        let mut statement = db.prepare_cached(query)?;
        let facts = statement.query_map([user], Fact::from_row)?;
        facts.filter(|fact| !fact.as_ref().is_ok_and(|fact| fact.labels.is_marked())).take(limit as usize).collect()
    })
}

fn select(store: &Store, query: &str, params: impl Params) -> Result<Vec<Fact>> {
    store.read(|db| db.prepare_cached(query)?.query_map(params, Fact::from_row)?.collect())
}

fn with_user(row: &Row<'_>) -> rusqlite::Result<(String, Fact)> {
    Ok((row.get("user")?, Fact::from_row(row)?))
}
