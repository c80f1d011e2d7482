//! Stores the messages that wait for their answers, and the keys of those that are handled.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolkeep_agent::{SessionId, last_taken};
use toolkeep_app::{CommandLine, SkillSetting};
use toolkeep_channels::{ChatAddress, IncomingMessage};
use toolkeep_core::time::DAY_MS;
use toolkeep_store::{Store, now_ms};

use crate::edits;

/// No service delivers a message again after this long.
const REMEMBERED_MS: i64 = 7 * DAY_MS;
/// This is more than an album holds.
const LOOK_AHEAD: u32 = 20;

/// A message in the queue. The fields that are serialised are stored as JSON, and the others have columns.
#[derive(Serialize, Deserialize)]
pub(crate) struct QueuedMessage {
    #[serde(skip)]
    pub(crate) number: i64,
    #[serde(skip)]
    pub(crate) received_at: i64,
    /// How often work on it has begun and been cut off.
    #[serde(skip)]
    pub(crate) attempts: u32,
    #[serde(flatten)]
    pub(crate) message: IncomingMessage,
    /// Set if the message gave a setting that the owner was asked for. The message then has no text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) skill_setting: Option<SkillSetting>,
}

impl QueuedMessage {
    /// Whether it acts with no model. No record shows how far such work has come, so it is never repeated.
    pub(crate) fn is_command(&self) -> bool {
        self.skill_setting.is_some() || CommandLine::of(&self.message).is_some()
    }
}

fn key(message: &IncomingMessage) -> String {
    format!("{}:{}", message.address.channel, message.key)
}

/// Whether `message` has been delivered before.
pub(crate) fn is_known(store: &Store, message: &IncomingMessage) -> Result<bool> {
    store.read(|db| db.prepare_cached("SELECT 1 FROM incoming WHERE key = ?")?.exists([key(message)]))
}

/// Has `message` wait for its answer.
pub(crate) fn add(
    db: &Connection,
    message: &IncomingMessage,
    skill_setting: Option<SkillSetting>,
) -> rusqlite::Result<()> {
    let queued =
        QueuedMessage { number: 0, received_at: now_ms(), attempts: 0, message: message.clone(), skill_setting };
    let insert = "INSERT INTO incoming (key, received_at, chat, sender, message, message_id, album, digest)
                  VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    let row = params![
        key(message),
        queued.received_at,
        message.conversation.to_string(),
        message.sender,
        json!(queued).to_string(),
        message.id,
        message.album,
        edits::digest(message),
    ];
    db.prepare_cached(insert)?.execute(row).map(drop)
}

/// Remembers that `message` has come and needs nothing more. What it says is not stored.
pub(crate) fn mark_handled(db: &Connection, message: &IncomingMessage) -> rusqlite::Result<()> {
    let insert = "INSERT INTO incoming (key, received_at, chat, sender) VALUES (?, ?, ?, ?)";
    let row = params![key(message), now_ms(), message.conversation.to_string(), message.sender];
    db.prepare_cached(insert)?.execute(row).map(drop)
}

/// The latest message from `sender` that waits in `chat`.
pub(crate) fn latest(store: &Store, chat: &str, sender: &str) -> Result<Option<IncomingMessage>> {
    let query =
        "SELECT message FROM incoming WHERE chat = ? AND sender = ? AND message IS NOT NULL ORDER BY id DESC LIMIT 1";
    let json: Option<String> =
        store.read(|db| db.prepare_cached(query)?.query_one([chat, sender], |row| row.get(0)).optional())?;
    let Some(json) = json else { return Ok(None) };
    Ok(Some(serde_json::from_str(&json)?))
}

/// Whether `session` already holds the waiting message `number`, as it does after a kill during its turn.
///
/// A session knows that only by the number of the last message that it took. If that was counted in another database's
/// queue, new messages would pass for answered. So the number is believed only if its message waits in `chat` and
/// arrived before the session's latest message, and is forgotten otherwise.
pub(crate) fn is_in_session(store: &Store, chat: &str, number: i64, session: &SessionId) -> Result<bool> {
    if last_taken(store, session)? < number {
        return Ok(false);
    }
    let forget = "UPDATE sessions SET last_taken = 0 WHERE id = ?1 AND NOT EXISTS (
                      SELECT 1 FROM incoming
                      WHERE incoming.id = sessions.last_taken AND chat = ?2 AND message IS NOT NULL
                          AND received_at <= (SELECT max(created_at) FROM messages WHERE session = ?1))";
    let forgotten = store.write(|db| db.execute(forget, params![session.name(), chat]))?;
    Ok(forgotten == 0)
}

/// The first few messages that wait in `chat` with a number above `after`.
pub(crate) fn waiting(store: &Store, chat: &str, after: i64) -> Result<Vec<QueuedMessage>> {
    let query = "SELECT id, received_at, attempts, message FROM incoming
                 WHERE chat = ? AND id > ? AND message IS NOT NULL ORDER BY id LIMIT ?";
    let rows: Vec<(i64, i64, u32, String)> = store.read(|db| {
        db.prepare_cached(query)?.query_map(params![chat, after, LOOK_AHEAD], |row| row.try_into())?.collect()
    })?;
    let mut messages = Vec::new();
    for (number, received_at, attempts, json) in rows {
        messages.push(QueuedMessage { number, received_at, attempts, ..serde_json::from_str(&json)? });
    }
    Ok(messages)
}

pub(crate) fn waiting_chats(store: &Store) -> Result<Vec<String>> {
    let query = "SELECT DISTINCT chat FROM incoming WHERE message IS NOT NULL";
    store.read(|db| db.prepare(query)?.query_map([], |row| row.get(0))?.collect())
}

/// Counts the messages that wait in `chat`.
pub(crate) fn count_in(store: &Store, chat: &str) -> Result<u32> {
    let query = "SELECT count(*) FROM incoming WHERE chat = ? AND message IS NOT NULL";
    store.read(|db| db.prepare_cached(query)?.query_one([chat], |row| row.get(0)))
}

/// Counts the messages from `sender` that wait in any chat. Another service may have a person with the same id.
pub(crate) fn count_from(store: &Store, sender: &ChatAddress) -> Result<u32> {
    let query = "SELECT count(*) FILTER (WHERE sender = ? AND instr(chat, ? || ':') = 1) FROM incoming
                 WHERE message IS NOT NULL";
    let values = [sender.chat.as_str(), sender.channel.as_str()];
    store.read(|db| db.prepare_cached(query)?.query_one(values, |row| row.get(0)))
}

pub(crate) fn holds_album(store: &Store, chat: &str, album: &str) -> Result<bool> {
    let query = "SELECT 1 FROM incoming WHERE chat = ? AND message IS NOT NULL AND message ->> 'album' = ?";
    store.read(|db| db.prepare_cached(query)?.exists([chat, album]))
}

pub(crate) fn set_attempts(store: &Store, number: i64, attempts: u32) -> Result<()> {
    let update = "UPDATE incoming SET attempts = ? WHERE id = ?";
    store.write(|db| db.prepare_cached(update)?.execute(params![attempts, number]).map(drop))
}

/// Ends the wait of the messages in `chat` up to the number `last`, and counts them. With `only_from`, the messages of
/// other senders keep waiting.
pub(crate) fn finish(db: &Connection, chat: &str, last: i64, only_from: Option<&str>) -> rusqlite::Result<usize> {
    let update = "UPDATE incoming SET message = NULL
                  WHERE chat = ?1 AND id <= ?2 AND message IS NOT NULL AND (?3 IS NULL OR sender = ?3)";
    db.prepare_cached(update)?.execute(params![chat, last, only_from])
}

pub(crate) fn forget_old(store: &Store) -> Result<()> {
    let delete = "DELETE FROM incoming WHERE message IS NULL AND received_at < ?";
    store.write(|db| db.execute(delete, [now_ms() - REMEMBERED_MS]).map(drop))
}
