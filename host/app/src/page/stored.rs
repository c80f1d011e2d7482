//! The table `page_items`: what the page shows of a session beside its messages.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolkeep_agent::SessionId;
use toolkeep_schedule::clock;

use super::item::{Content, FileSender, Item, PageFile, Tone};
use crate::audience::PageTurn;

const SELECT: &str = "SELECT id, follows, place, at, kind, text, path, bytes FROM page_items";

/// What a row is.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    /// A message that waits for its turn.
    Waiting,
    /// A message whose turn has begun.
    Begun,
    /// A message that the session now holds itself. Only its key is left here.
    Taken,
    /// A message that the session does not hold, since it was a command or got no turn.
    Said,
    /// A file that has not been sent with a message yet.
    Upload,
    UsersFile,
    AssistantsFile,
    Info,
    Reply,
    Sent,
    Denied,
    Error,
}

/// One row.
pub(super) struct StoredItem {
    id: i64,
    pub(super) follows: i64,
    pub(super) place: i64,
    at: i64,
    kind: Kind,
    text: String,
    /// Its path within the inbox and its size, if it is a file.
    pub(super) file: Option<(PathBuf, i64)>,
}

/// A row that is about to be stored.
pub(super) struct NewItem<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) file: Option<(&'a Path, usize)>,
}

impl Kind {
    fn word(self) -> String {
        json!(self).as_str().unwrap_or_default().to_owned()
    }

    fn named(word: &str) -> Self {
        Self::deserialize(StrDeserializer::<ValueError>::new(word)).unwrap_or(Self::Info)
    }
}

impl StoredItem {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (id, follows, place, at, kind, text, path, bytes): (_, _, _, _, String, _, Option<String>, Option<i64>) =
            row.try_into()?;
        Ok(Self { id, follows, place, at, kind: Kind::named(&kind), text, file: path.map(PathBuf::from).zip(bytes) })
    }

    pub(super) fn page_file(&self) -> Option<PageFile> {
        self.file.as_ref().map(|(path, bytes)| PageFile::new(self.id, path, *bytes))
    }

    /// How the page shows it, if at all.
    pub(super) fn into_item(self) -> Option<Item> {
        let file = self.page_file();
        let text = self.text;
        let content = match self.kind {
            Kind::Waiting | Kind::Begun | Kind::Taken | Kind::Upload => return None,
            Kind::Said if text.is_empty() => return None,
            Kind::Said => Content::user(text),
            Kind::UsersFile => Content::File { file: file?, from: FileSender::User, caption: text },
            Kind::AssistantsFile => Content::File { file: file?, from: FileSender::Assistant, caption: text },
            Kind::Info => Content::Notice { tone: Tone::Info, text },
            Kind::Reply => Content::Notice { tone: Tone::Reply, text },
            Kind::Sent => Content::Notice { tone: Tone::Sent, text },
            Kind::Denied => Content::Notice { tone: Tone::Denied, text },
            Kind::Error => Content::Notice { tone: Tone::Error, text },
        };
        Some(Item { key: format!("item.{}", self.id), at: self.at, content })
    }
}

impl NewItem<'_> {
    /// Stores it after the session's last message.
    pub(super) fn add(&self, db: &Connection, session: &SessionId, turn: Option<&str>) -> rusqlite::Result<StoredItem> {
        let follows = last_message(db, session)?;
        let id = db
            .prepare_cached(
                "INSERT INTO page_items (session, turn, key, follows, place, at, kind, text, path, bytes)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?
            .insert(params![
                session.name(),
                turn,
                if self.kind == Kind::Waiting { turn } else { None },
                follows,
                next_place(db, session, follows)?,
                clock::now(),
                self.kind.word(),
                self.text,
                self.file.map(|(path, _)| path.to_string_lossy()),
                self.file.map(|(_, bytes)| bytes as i64),
            ])?;
        db.prepare_cached(&format!("{SELECT} WHERE id = ?"))?.query_one([id], StoredItem::from_row)
    }
}

pub(super) fn last_message(db: &Connection, session: &SessionId) -> rusqlite::Result<i64> {
    let query = "SELECT coalesce(max(id), 0) FROM messages WHERE session = ?";
    db.prepare_cached(query)?.query_one([session.name()], |row| row.get(0))
}

fn next_place(db: &Connection, session: &SessionId, follows: i64) -> rusqlite::Result<i64> {
    let query = "SELECT coalesce(max(place), 0) + 1 FROM page_items WHERE session = ? AND follows = ?";
    db.prepare_cached(query)?.query_one(params![session.name(), follows], |row| row.get(0))
}

/// The session to which a message with this `id` has come before, if one has.
pub(super) fn session_of_message(db: &Connection, id: &str) -> rusqlite::Result<Option<String>> {
    db.prepare_cached("SELECT session FROM page_items WHERE key = ?")?.query_one([id], |row| row.get(0)).optional()
}

/// The file with this number.
pub(super) fn file(db: &Connection, id: i64) -> rusqlite::Result<Option<StoredItem>> {
    db.query_one(&format!("{SELECT} WHERE id = ? AND path IS NOT NULL"), [id], StoredItem::from_row).optional()
}

/// Makes the upload with this number a file of `turn`.
pub(super) fn attach(db: &Connection, id: i64, turn: &PageTurn) -> rusqlite::Result<()> {
    db.execute("UPDATE page_items SET kind = 'users_file', turn = ? WHERE id = ?", params![turn.id, id]).map(drop)
}

/// The file with this number, if it was uploaded to `session` and has not been sent yet.
pub(super) fn upload(db: &Connection, id: i64, session: &SessionId) -> rusqlite::Result<Option<StoredItem>> {
    let query = format!("{SELECT} WHERE id = ? AND kind = 'upload' AND session = ?");
    db.query_one(&query, params![id, session.name()], StoredItem::from_row).optional()
}

/// Notes which browser or token has sent the message of `turn`, since it keeps that one's rights after a restart.
pub(super) fn note_sender(db: &Connection, turn: &PageTurn, key: i64) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE page_items SET sender = ? WHERE key = ?")?.execute(params![key, turn.id]).map(drop)
}

/// Counts one more start of `turn`.
pub(super) fn count_start(db: &Connection, turn: &PageTurn) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE page_items SET starts = starts + 1 WHERE key = ?")?.execute([&turn.id]).map(drop)
}

/// The files that came with the message of `turn`.
pub(super) fn files_of(db: &Connection, turn: &PageTurn) -> rusqlite::Result<Vec<StoredItem>> {
    let query = format!("{SELECT} WHERE session = ? AND turn = ? AND kind = 'users_file' ORDER BY id");
    db.prepare_cached(&query)?.query_map(params![turn.session.name(), turn.id], StoredItem::from_row)?.collect()
}

/// Puts the message of `turn` and its files at the session's end. Returns the number of its last message.
pub(super) fn begin(db: &Connection, turn: &PageTurn) -> rusqlite::Result<i64> {
    let follows = last_message(db, &turn.session)?;
    let mut own = db.prepare_cached("SELECT id FROM page_items WHERE session = ? AND turn = ? ORDER BY id")?;
    let ids: Vec<i64> =
        own.query_map(params![turn.session.name(), turn.id], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let update =
        "UPDATE page_items SET follows = ?, place = ?, kind = iif(kind = 'waiting', 'begun', kind) WHERE id = ?";
    for id in ids {
        db.prepare_cached(update)?.execute([follows, next_place(db, &turn.session, follows)?, id])?;
    }
    Ok(follows)
}

/// Ends the message of `turn`. Its text stays here only if the session has not taken it. A chat or a terminal may
/// have written there meanwhile, so the text is compared.
pub(super) fn settle(db: &Connection, turn: &PageTurn) -> rusqlite::Result<()> {
    let take = "UPDATE page_items SET kind = 'taken', text = '' WHERE key = ? AND kind = 'begun' AND EXISTS (
                    SELECT 1 FROM messages WHERE session = page_items.session AND id > follows AND role = 'user'
                        AND page_items.text IN (messages.text, '')
                )";
    db.prepare_cached(take)?.execute([&turn.id])?;
    let keep = "UPDATE page_items SET kind = 'said' WHERE key = ? AND kind IN ('waiting', 'begun')";
    db.prepare_cached(keep)?.execute([&turn.id]).map(drop)
}

/// The session that the latest message was sent to.
pub(super) fn latest_session(db: &Connection) -> rusqlite::Result<Option<String>> {
    let query = "SELECT session FROM page_items WHERE kind = 'taken' ORDER BY id DESC LIMIT 1";
    db.query_one(query, [], |row| row.get(0)).optional()
}

/// The latest `limit` rows of `session` from before the place `before`, the latest first, without those of `turns`.
pub(super) fn before(
    db: &Connection,
    session: &SessionId,
    before: (i64, i64),
    turns: &[String],
    limit: usize,
) -> rusqlite::Result<Vec<StoredItem>> {
    let query = format!(
        "{SELECT} WHERE session = ? AND (follows, place) < (?, ?) AND kind NOT IN ('waiting', 'begun', 'taken', 'upload')
             AND coalesce(turn, '') NOT IN (SELECT value FROM json_each(?))
         ORDER BY follows DESC, place DESC LIMIT ?"
    );
    let values = params![session.name(), before.0, before.1, json!(turns).to_string(), limit as i64];
    db.prepare_cached(&query)?.query_map(values, StoredItem::from_row)?.collect()
}
