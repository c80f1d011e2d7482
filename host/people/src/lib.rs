//! The owner's contact book, and the reminders that come of it.

mod dates;
mod names;
mod reminders;

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};
use rusqlite::{Connection, OptionalExtension, params};
use toolkeep_config::People;
use toolkeep_store::Store;

pub use crate::dates::Day;
pub use crate::names::{Mentions, called, fold};
pub use crate::reminders::{reminders, upcoming};

const MAX_PEOPLE: u32 = 20_000;
const MAX_FACTS: usize = 500;

/// One entry of the book.
#[derive(Clone, Default)]
pub struct Person {
    /// 0 until they are saved.
    pub id: i64,
    /// Their full name.
    pub name: String,
    /// What they are to the owner.
    pub relationship: String,
    /// Anything else.
    pub notes: String,
    /// How to write to them.
    pub style: String,
    /// Their aliases, dates, preferences and so on.
    pub facts: Vec<Fact>,
    /// Who they are in chats.
    pub links: Vec<String>,
}

/// One value for a person, a category and a key.
#[derive(Clone, Default)]
pub struct Fact {
    /// 0 until it is saved.
    pub id: i64,
    /// Such as `preference`.
    pub category: String,
    /// Such as `coffee`.
    pub key: String,
    /// What is known.
    pub value: String,
    /// Whether the owner has vouched for it.
    pub is_confirmed: bool,
}

impl fmt::Display for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = if self.relationship.is_empty() { "" } else { ", " };
        write!(f, "{} (id {}{comma}{})", self.name, self.id, self.relationship)
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let doubt = if self.is_confirmed { "" } else { ", unconfirmed" };
        write!(f, "{}/{} = {} (fact_id {}{doubt})", self.category, self.key, self.value, self.id)
    }
}

/// Whether the book is on.
pub fn is_enabled(db: &Connection, settings: &People) -> rusqlite::Result<bool> {
    let switch = db.prepare_cached("SELECT enabled FROM people_switch")?.query_one([], |row| row.get(0)).optional()?;
    Ok(switch.unwrap_or(settings.enabled))
}

/// Everyone, in the order of their ids.
pub fn everyone(db: &Connection) -> rusqlite::Result<Vec<Person>> {
    let mut people = BTreeMap::new();
    for row in
        db.prepare("SELECT id, name, relationship, notes, style FROM people")?.query_map([], |row| row.try_into())?
    {
        let (id, name, relationship, notes, style) = row?;
        people.insert(id, Person { id, name, relationship, notes, style, ..Person::default() });
    }
    let mut facts = db.prepare("SELECT person, id, category, key, value, confirmed FROM people_facts ORDER BY id")?;
    for row in facts.query_map([], |row| row.try_into())? {
        let (person, id, category, key, value, is_confirmed) = row?;
        people.entry(person).and_modify(|person| person.facts.push(Fact { id, category, key, value, is_confirmed }));
    }
    for row in db.prepare("SELECT person, identity FROM people_links")?.query_map([], |row| row.try_into())? {
        let (person, identity) = row?;
        people.entry(person).and_modify(|person| person.links.push(identity));
    }
    Ok(people.into_values().collect())
}

/// What the model is told of whoever writes as `identity`. They can have it repeated, so it holds no notes or facts.
pub fn greet(store: &Store, settings: &People, identity: &str, now: i64) -> Result<Option<String>> {
    let query = "SELECT id, name, style FROM people JOIN people_links ON id = person WHERE identity = ?";
    let found: Option<(i64, String, String)> =
        store.read(|db| db.prepare_cached(query)?.query_one([identity], |row| row.try_into()).optional())?;
    let Some((id, name, style)) = found else { return Ok(None) };
    let style = if style.is_empty() { style } else { format!(". The style for them: {}", style.replace('\n', " ")) };
    store.write(|db| Ok(hear_of(db, id, now).and(is_enabled(db, settings))?.then(|| format!("This is {name}{style}"))))
}

/// Erases the entry `id`.
pub fn remove(db: &Connection, id: i64) -> rusqlite::Result<()> {
    db.execute("DELETE FROM people WHERE id = ?", [id]).map(drop)
}

fn hear_of(db: &Connection, id: i64, now: i64) -> rusqlite::Result<()> {
    db.execute("UPDATE people SET heard_at = ? WHERE id = ?", [now, id]).map(drop)
}

/// Changes the book. A change to a person counts as news of them.
pub struct Book<'a> {
    /// Where it is.
    pub store: &'a Store,
    /// The time of the changes.
    pub now: i64,
}

impl Book<'_> {
    /// Switches it on or off. What it holds stays.
    pub fn switch(&self, is_on: bool) -> Result<()> {
        self.store.write(|db| db.execute("REPLACE INTO people_switch VALUES (1, ?)", [is_on]).map(drop))
    }

    /// Adds or updates `person`, apart from facts and links, and returns their id.
    pub fn save(&self, Person { id, name, relationship, notes, style, .. }: &Person) -> Result<i64> {
        let count: u32 = self.store.read(|db| db.query_one("SELECT count(*) FROM people", [], |row| row.get(0)))?;
        ensure!(*id != 0 || count < MAX_PEOPLE, "the book holds at most {MAX_PEOPLE} people");
        let save = "INSERT INTO people (id, name, relationship, notes, style, heard_at) VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6)
                    ON CONFLICT DO UPDATE SET name = ?2, relationship = ?3, notes = ?4, style = ?5, heard_at = ?6 RETURNING id";
        self.store
            .write(|db| db.query_one(save, params![id, name, relationship, notes, style, self.now], |row| row.get(0)))
    }

    /// Saves `fact` in place of any with its category and key, and returns its id.
    pub fn save_fact(&self, person: &Person, Fact { category, key, value, is_confirmed, .. }: &Fact) -> Result<i64> {
        ensure!(person.facts.len() < MAX_FACTS, "a person has at most {MAX_FACTS} facts; remove one");
        let save = "INSERT INTO people_facts (person, category, key, value, confirmed) VALUES (?1, ?2, ?3, ?4, ?5)
                    ON CONFLICT DO UPDATE SET value = ?4, confirmed = ?5 OR confirmed AND value = ?4 RETURNING id";
        self.store.write(|db| {
            hear_of(db, person.id, self.now)?;
            db.query_one(save, params![person.id, category, key, value, is_confirmed], |row| row.get(0))
        })
    }

    /// Records that the owner vouches for the fact `id`.
    pub fn confirm(&self, id: i64) -> Result<()> {
        self.store.write(|db| db.execute("UPDATE people_facts SET confirmed = 1 WHERE id = ?", [id]).map(drop))
    }

    /// Removes the fact `id`.
    pub fn remove_fact(&self, id: i64) -> Result<()> {
        self.store.write(|db| db.execute("DELETE FROM people_facts WHERE id = ?", [id]).map(drop))
    }

    /// Ties `identity` to `person`, and to nobody else.
    pub fn link(&self, person: &Person, identity: &str) -> Result<()> {
        self.store
            .write(|db| db.execute("REPLACE INTO people_links VALUES (?, ?)", params![identity, person.id]).map(drop))
    }
}
