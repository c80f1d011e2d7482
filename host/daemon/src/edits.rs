//! Works out what it means when a person edits a message.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use toolkeep_app::{Command, CommandLine};
use toolkeep_channels::IncomingMessage;
use toolkeep_core::sha256;
use toolkeep_store::{Store, now_ms};

/// For this long, an edit can turn a message that did not address the bot into a request.
const MAX_AGE_SECS: i64 = 3600;

pub(crate) enum Edit {
    /// The words are the same. Services also report a reaction or a link's preview as an edit.
    Unchanged,
    /// The message is its sender's last, or is not answered yet.
    Correction,
    /// The conversation has moved on since the message. Acting on the edit could repeat what was done long ago.
    Outdated,
    /// The bot was never asked to answer the message.
    Unknown,
}

/// A digest of the text and files of `message`, which shows whether an edit has changed them.
pub(crate) fn digest(message: &IncomingMessage) -> String {
    let sizes: Vec<u64> = message.files.iter().map(|file| file.bytes).collect();
    sha256(format!("{sizes:?}{}", message.text))
}

pub(crate) fn classify(store: &Store, edit: &IncomingMessage) -> Result<Edit> {
    // The other photos of an album do not count as later messages.
    let query = "SELECT digest, message IS NOT NULL OR NOT EXISTS (
                     SELECT 1 FROM incoming AS later
                     WHERE later.id > own.id AND later.chat = ?1 AND later.sender = ?2 AND later.digest IS NOT NULL
                         AND (own.album IS NULL OR later.album IS NOT own.album))
                 FROM incoming AS own WHERE chat = ?1 AND sender = ?2 AND message_id = ?3 ORDER BY id DESC LIMIT 1";
    let values = params![edit.conversation.to_string(), edit.sender, edit.id];
    let original: Option<(String, bool)> =
        store.read(|db| db.query_one(query, values, |row| row.try_into()).optional())?;
    let Some((original_digest, is_current)) = original else { return Ok(Edit::Unknown) };
    Ok(if original_digest == digest(edit) {
        Edit::Unchanged
    } else if is_current {
        Edit::Correction
    } else {
        Edit::Outdated
    })
}

/// Whether the edit of an [unknown](Edit::Unknown) message counts as a new one: it adds a forgotten mention, or fixes a
/// mistyped command. Any other such message in a private chat may have been a secret, which no model must see.
pub(crate) fn is_new_request(edit: &IncomingMessage) -> bool {
    let is_recent = now_ms() / 1000 - edit.sent_at <= MAX_AGE_SECS;
    match CommandLine::of(edit).map(|line| line.command) {
        // `/stop` has acted already, and a mere reaction to it must not stop a later turn.
        Some(Command::Stop) => false,
        Some(_) => is_recent,
        None => is_recent && !edit.is_private(),
    }
}
