//! The messages that wait for their answers, and the keys of those that have had them.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use toolkeep_agent::{SessionId, last_taken};
use toolkeep_channels::Incoming;
use toolkeep_store::{Store, now_ms};

use crate::edits;

/// No service delivers a message again after this long.
const REMEMBERED_MS: i64 = 7 * 24 * 3_600_000;
/// More than an album holds.
const LOOK_AHEAD: u32 = 20;

/// A message in the queue.
pub(crate) struct Waiting {
    pub(crate) number: i64,
    pub(crate) received_at: i64,
    /// How often work on it has begun and been cut off.
    pub(crate) attempts: u32,
    pub(crate) message: Incoming,
}

fn key(message: &Incoming) -> String {
    format!("{}:{}", message.place.service.key(), message.key)
}

pub(crate) fn is_seen(store: &Store, message: &Incoming) -> Result<bool> {
    store.read(|db| db.prepare_cached("SELECT 1 FROM incoming WHERE key = ?")?.exists([key(message)]))
}

/// Remembers `message`, and with `waits` also what it says.
pub(crate) fn add(db: &Connection, message: &Incoming, waits: bool) -> rusqlite::Result<()> {
    let insert = "INSERT INTO incoming (key, received_at, chat, sender, message, message_id, album, digest)
                  VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    let kept = waits.then_some(message);
    let row = params![
        key(message),
        now_ms(),
        message.conversation.to_string(),
        message.sender,
        kept.map(|message| serde_json::json!(message).to_string()),
        kept.map(|message| &message.id),
        kept.map(|message| &message.album),
        kept.map(edits::digest),
    ];
    db.prepare_cached(insert)?.execute(row).map(drop)
}

/// The latest of those that wait in `chat` from `sender`.
pub(crate) fn latest(store: &Store, chat: &str, sender: &str) -> Result<Option<Incoming>> {
    let query =
        "SELECT message FROM incoming WHERE chat = ? AND sender = ? AND message IS NOT NULL ORDER BY id DESC LIMIT 1";
    let json: Option<String> =
        store.read(|db| db.prepare_cached(query)?.query_one([chat, sender], |row| row.get(0)).optional())?;
    Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
}

/// Whether `session` already holds the waiting message `number`, as it does after a kill during its turn.
///
/// A session knows that only by the number of the last message that it took. If that was counted in another database's
/// queue, new messages would pass for answered. So it is believed only if the message of that number waits in `chat`
/// and arrived before the session's latest message, and is forgotten otherwise.
pub(crate) fn is_in_session(store: &Store, chat: &str, number: i64, session: &SessionId) -> Result<bool> {
    if last_taken(store, session)? < number {
        return Ok(false);
    }
    let forget = "UPDATE sessions SET last_taken = 0 WHERE id = ?1 AND NOT EXISTS (
                      SELECT 1 FROM incoming
                      WHERE incoming.id = sessions.last_taken AND chat = ?2 AND message IS NOT NULL
                          AND received_at <= (SELECT max(created_at) FROM messages WHERE session = ?1))";
    Ok(store.write(|db| db.execute(forget, params![session.name(), chat]))? == 0)
}

/// The first of those that wait in `chat` after the one numbered `after`.
pub(crate) fn waiting(store: &Store, chat: &str, after: i64) -> Result<Vec<Waiting>> {
    let query = "SELECT id, received_at, attempts, message FROM incoming
                 WHERE chat = ? AND id > ? AND message IS NOT NULL ORDER BY id LIMIT ?";
    let rows: Vec<(i64, i64, u32, String)> = store.read(|db| {
        db.prepare_cached(query)?.query_map(params![chat, after, LOOK_AHEAD], |row| row.try_into())?.collect()
    })?;
    let parse = |(number, received_at, attempts, json): (_, _, _, String)| {
        Ok(Waiting { number, received_at, attempts, message: serde_json::from_str(&json)? })
    };
    rows.into_iter().map(parse).collect()
}

pub(crate) fn waiting_chats(store: &Store) -> Result<Vec<String>> {
    let query = "SELECT DISTINCT chat FROM incoming WHERE message IS NOT NULL";
    store.read(|db| db.prepare(query)?.query_map([], |row| row.get(0))?.collect())
}

/// How many wait in `chat`, and how many from `sender` in any chat.
pub(crate) fn count(store: &Store, chat: &str, sender: &str) -> Result<(u32, u32)> {
    let query = "SELECT count(*) FILTER (WHERE chat = ?), count(*) FILTER (WHERE sender = ?) FROM incoming
                 WHERE message IS NOT NULL";
    store.read(|db| db.prepare_cached(query)?.query_one([chat, sender], |row| row.try_into()))
}

pub(crate) fn holds_album(store: &Store, chat: &str, album: &str) -> Result<bool> {
    let query = "SELECT 1 FROM incoming WHERE chat = ? AND message IS NOT NULL AND message ->> 'album' = ?";
    store.read(|db| db.prepare_cached(query)?.exists([chat, album]))
}

pub(crate) fn set_attempts(store: &Store, number: i64, attempts: u32) -> Result<()> {
    let update = "UPDATE incoming SET attempts = ? WHERE id = ?";
    store.write(|db| db.prepare_cached(update)?.execute(params![attempts, number]).map(drop))
}

/// Ends the wait of those in `chat` up to `last`, or only of `sender`'s, and counts them.
pub(crate) fn finish(db: &Connection, chat: &str, last: i64, sender: Option<&str>) -> rusqlite::Result<usize> {
    let update = "UPDATE incoming SET message = NULL
                  WHERE chat = ?1 AND id <= ?2 AND message IS NOT NULL AND (?3 IS NULL OR sender = ?3)";
    db.prepare_cached(update)?.execute(params![chat, last, sender])
}

pub(crate) fn forget_old(store: &Store) -> Result<()> {
    let delete = "DELETE FROM incoming WHERE message IS NULL AND received_at < ?";
    store.write(|db| db.execute(delete, [now_ms() - REMEMBERED_MS]).map(drop))
}
