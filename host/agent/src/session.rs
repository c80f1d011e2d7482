//! A conversation as it is stored.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, params};
use toolkeep_core::{Caller, Mark, Message, Role, ToolCall};
use toolkeep_store::{Store, now_ms};

use crate::context::CLIP_CHARS;
use crate::group::as_the_group_saw;

const MAX_ID_CHARS: usize = 128;

/// The name of a session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionId(Arc<str>);

impl SessionId {
    /// A name that no session has yet.
    pub fn fresh() -> Self {
        Self(std::iter::repeat_with(|| fastrand::digit(36)).take(12).collect::<String>().into())
    }

    /// The name as text.
    pub fn name(&self) -> &Arc<str> {
        &self.0
    }
}

impl FromStr for SessionId {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let fits = (1..=MAX_ID_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control);
        ensure!(fits, "a session's name is 1 to {MAX_ID_CHARS} printable characters");
        Ok(Self(name.into()))
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The model that was chosen for this session alone.
pub fn session_model(store: &Store, id: &SessionId) -> Result<Option<String>> {
    let model =
        store.read(|db| db.query_one("SELECT model FROM sessions WHERE id = ?", [&id.0], |row| row.get(0)).optional());
    Ok(model?.flatten())
}

/// The number of the last message from a [`Queue`](crate::Queue) that this session holds.
pub fn last_taken(store: &Store, id: &SessionId) -> Result<i64> {
    let query = "SELECT coalesce(max(last_taken), 0) FROM sessions WHERE id = ?";
    store.read(|db| db.prepare_cached(query)?.query_one([&id.0], |row| row.get(0)))
}

/// The latest of what the model has said in this session's context.
pub fn latest_answers(store: &Store, id: &SessionId) -> Result<Vec<String>> {
    let query = "SELECT text FROM messages WHERE session = ? AND live AND role = 'assistant' ORDER BY id DESC LIMIT 50";
    store.read(|db| db.prepare(query)?.query_map([&id.0], |row| row.get(0))?.collect())
}

/// Chooses a model for this session alone, or with `None` returns it to the config's.
pub fn set_session_model(store: &Store, id: &SessionId, user: &str, model: Option<&str>) -> Result<()> {
    store.write(|db| {
        create(db, id, user)?;
        db.execute("UPDATE sessions SET model = ? WHERE id = ?", params![model, id.0]).map(drop)
    })
}

/// Removes the session named `id` and those of its sub-agents, with all that they hold.
pub fn forget_session(db: &Connection, id: &str) -> rusqlite::Result<()> {
    const OWN: &str = "(SELECT id FROM sessions WHERE id = ?1 OR parent = ?1)";
    let messages = format!("messages WHERE session IN {OWN}");
    let places = [
        format!("messages_index WHERE rowid IN (SELECT id FROM {messages})"),
        messages,
        format!("browser_pages WHERE session IN {OWN}"),
        "known_urls WHERE session = ?1".into(),
        "sessions WHERE id = ?1 OR parent = ?1".into(),
    ];
    places.iter().try_for_each(|place| db.prepare_cached(&format!("DELETE FROM {place}"))?.execute([id]).map(drop))
}

/// Makes the session of a sub-agent, which uses the model that its person chose.
pub(crate) fn create_child(store: &Store, id: &SessionId, caller: &Caller) -> Result<()> {
    store.write(|db| {
        create(db, id, &caller.user)?;
        let update =
            "UPDATE sessions SET parent = ?1, model = (SELECT model FROM sessions WHERE id = ?1) WHERE id = ?2";
        db.execute(update, params![caller.conversation(), id.0]).map(drop)
    })
}

fn create(db: &Connection, id: &SessionId, user: &str) -> rusqlite::Result<()> {
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO sessions (id, user, created_at) VALUES (?, ?, ?)")?;
    insert.execute(params![id.0, user, now_ms()]).map(drop)
}

/// A message and its place in the database.
pub(crate) struct Stored {
    pub(crate) id: i64,
    pub(crate) message: Message,
    /// How many characters of a result the model sees. Any limit also means that its images are withheld.
    pub(crate) shown: Option<usize>,
}

impl Stored {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let unreadable = |error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, Box::new(error));
        let rest: Message = serde_json::from_str(row.get_ref("extra")?.as_str()?).map_err(unreadable)?;
        let role = match row.get_ref("role")?.as_str()? {
            "assistant" => Role::Assistant,
            "tool" => Role::Tool,
            _ => Role::User,
        };
        let shown = row.get::<_, Option<u32>>("shown")?.map(|chars| chars as usize);
        Ok(Self { id: row.get("id")?, message: Message { role, text: row.get("text")?, ..rest }, shown })
    }

    /// The most characters of a result that the model sees.
    pub(crate) fn limit(&self) -> usize {
        self.shown.unwrap_or(if self.message.is_sized { self.message.text.len() } else { CLIP_CHARS })
    }

    /// The result numbered `id`, if it belongs to `session`.
    pub(crate) fn result(store: &Store, session: &str, id: i64) -> Result<Option<Self>> {
        let query = "SELECT * FROM messages WHERE id = ? AND session = ? AND role = 'tool'";
        store.read(|db| db.query_one(query, params![id, session], Self::from_row).optional())
    }
}

/// The part of a session that is in the model's context. Only the holder of its lock loads it.
pub(crate) struct Session {
    store: Store,
    pub(crate) id: SessionId,
    user: Arc<str>,
    /// Whether it is a group's, in which guest users take turns too.
    pub(crate) is_groups: bool,
    pub(crate) model: Option<String>,
    /// The untrusted content that it has read.
    pub(crate) mark: Option<Mark>,
    /// Stands for the messages that have left the context.
    pub(crate) summary: String,
    /// The last fact that the context mentions.
    pub(crate) facts_told: i64,
    pub(crate) messages: Vec<Stored>,
    /// The first message that a fold kept, and the one that began its turn.
    unstored_fold: Option<(i64, i64)>,
}

impl Session {
    pub(crate) fn load(store: &Store, id: &SessionId, caller: &Caller) -> Result<Self> {
        store.read(|db| {
            let mut head = db.prepare_cached("SELECT model, summary, facts_told, mark FROM sessions WHERE id = ?")?;
            let head = head.query_one([&id.0], |row| row.try_into()).optional()?;
            let (model, summary, facts_told, mark): (_, _, _, Option<String>) = head.unwrap_or_default();
            let mut live = db.prepare_cached("SELECT * FROM messages WHERE session = ? AND live ORDER BY id")?;
            let messages = live.query_map([&id.0], Stored::from_row)?.collect::<Result<_, _>>()?;
            Ok(Self {
                store: store.clone(),
                id: id.clone(),
                user: caller.user.clone(),
                is_groups: caller.is_in_group(),
                model,
                mark: mark.map(Mark::new),
                summary,
                facts_told,
                messages,
                unstored_fold: None,
            })
        })
    }

    /// Where the turn that is under way, or the last one, begins.
    pub(crate) fn turn_start(&self) -> usize {
        self.messages.iter().rposition(|stored| stored.message.opens_turn()).unwrap_or(0)
    }

    /// Leaves of the earlier turns only what the group saw. What is stored stays whole, for the owner's turns.
    pub(crate) fn withhold_earlier_calls(&mut self) {
        let turn_start = self.turn_start();
        for stored in &mut self.messages[..turn_start] {
            stored.message = as_the_group_saw(&stored.message);
        }
    }

    /// Stores the messages that begin a turn, which tell of the facts up to `facts_told`. `number` is the last
    /// one's in its queue.
    pub(crate) fn begin_turn(&mut self, messages: Vec<Message>, facts_told: i64, number: i64) -> Result<()> {
        let (id, user) = (self.id.clone(), self.user.clone());
        self.append_with(messages, |db| {
            create(db, &id, &user)?;
            db.prepare_cached(
                "UPDATE sessions SET facts_told = ?, last_taken = max(last_taken, ?), started = '[]' WHERE id = ?",
            )?
            .execute(params![facts_told, number, id.0])
            .map(drop)
        })?;
        self.facts_told = facts_told;
        Ok(())
    }

    pub(crate) fn append(&mut self, messages: Vec<Message>) -> Result<()> {
        self.append_with(messages, |_| Ok(()))
    }

    /// Stores `messages` in one transaction with `first`.
    pub(crate) fn append_with(
        &mut self,
        messages: Vec<Message>,
        first: impl FnOnce(&Connection) -> rusqlite::Result<()>,
    ) -> Result<()> {
        let extras = messages.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        let mut mark = self.mark.clone();
        messages.iter().for_each(|message| Mark::raise(&mut mark, &message.any_mark()));
        let ids: Vec<i64> = self.store.write(|db| {
            first(db)?;
            if let Some(mark) = mark.as_ref().filter(|_| mark != self.mark) {
                db.execute("UPDATE sessions SET mark = ? WHERE id = ?", params![mark.to_string(), self.id.0])?;
            }
            if let Some((first_kept, opener)) = self.unstored_fold.take() {
                let leave = "UPDATE messages SET live = 0 WHERE session = ? AND live AND id < ? AND id != ?";
                db.execute(leave, params![self.id.0, first_kept, opener])?;
                db.execute("UPDATE sessions SET summary = ? WHERE id = ?", params![self.summary, self.id.0])?;
            }
            let mut insert = db.prepare_cached(
                "INSERT INTO messages (session, created_at, role, extra, text) VALUES (?, ?, ?, ?, ?)",
            )?;
            let rows = messages.iter().zip(&extras).map(|(message, extra)| {
                insert.insert(params![self.id.0, now_ms(), message.role.as_str(), extra, message.text])
            });
            rows.collect()
        })?;
        self.mark = mark;
        self.messages.extend(ids.into_iter().zip(messages).map(|(id, message)| Stored { id, message, shown: None }));
        Ok(())
    }

    /// Lowers, for good, how much the model sees of the messages at these places.
    pub(crate) fn limit(&mut self, limits: &[(usize, usize)]) -> Result<()> {
        self.store.write(|db| {
            let mut update = db.prepare_cached("UPDATE messages SET shown = ? WHERE id = ?")?;
            limits
                .iter()
                .try_for_each(|&(place, chars)| update.execute([chars as i64, self.messages[place].id]).map(drop))
        })?;
        for &(place, chars) in limits {
            self.messages[place].shown = Some(chars);
        }
        Ok(())
    }

    /// Puts `summary` in place of the messages before `end`, except the one that began this turn. It
    /// is stored with the next message, so that a provider which is down costs no history.
    pub(crate) fn fold(&mut self, end: usize, summary: String) {
        let (first_kept, opener) = (self.messages[end].id, self.messages[self.turn_start()].id);
        self.messages.retain(|stored| stored.id >= first_kept || stored.id == opener);
        (self.summary, self.unstored_fold) = (summary, Some((first_kept, opener)));
    }

    /// The model's last word, if it ended a turn.
    pub(crate) fn answer(&self) -> Option<&str> {
        let last = &self.messages.last()?.message;
        (last.role == Role::Assistant && last.calls.is_empty()).then_some(&last.text)
    }

    /// The calls of the last reply that have no result.
    pub(crate) fn open_calls(&self) -> Vec<ToolCall> {
        let said = || self.messages.iter().map(|stored| &stored.message).rev();
        let results: Vec<&Message> = said().take_while(|message| message.role == Role::Tool).collect();
        let calls = said().nth(results.len()).into_iter().flat_map(|message| &message.calls);
        calls.filter(|call| !results.iter().any(|result| result.call_id.as_ref() == Some(&call.id))).cloned().collect()
    }

    /// What a kill or an error left unsaid: a result for each open call, then a last word from the
    /// model, since some servers refuse a person's message after anything else.
    pub(crate) fn loose_ends(&self) -> Vec<Message> {
        if self.messages.is_empty() || self.answer().is_some() {
            return Vec::new();
        }
        let last_word = Message::new(Role::Assistant, "[This turn ended before I answered.]");
        self.open_calls().iter().map(interrupted).chain([last_word]).collect()
    }
}

pub(crate) fn interrupted(call: &ToolCall) -> Message {
    Message::result(call, "This call was interrupted and may or may not have taken effect. It was not run again.")
}
