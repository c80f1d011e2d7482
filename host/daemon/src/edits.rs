//! What it means when a person edits a message.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use toolkeep_channels::Incoming;
use toolkeep_core::sha256;
use toolkeep_store::{Store, now_ms};

/// Tells the model what an edited message is.
pub(crate) const NOTE: &str = "The user edited a message, and this is its new text. It corrects what they wrote before: \
                               act on the difference, and do not repeat what is done and still right";
/// A message that did not address the bot can be made to for this long.
const MAX_AGE_SECS: i64 = 3600;

pub(crate) enum Edit {
    /// Its words are the same. Services also report a reaction or a link's preview as an edit.
    Unchanged,
    /// Of its sender's last message, or of one that is not answered yet.
    Correction,
    /// Of a message after which the conversation has moved on. To act on it could repeat what was done long ago.
    Outdated,
    /// Of a message that the bot was never asked to answer.
    Unknown,
}

/// What shows whether an edit has changed `message`.
pub(crate) fn digest(message: &Incoming) -> String {
    let sizes: Vec<u64> = message.files.iter().map(|file| file.bytes).collect();
    sha256(format!("{sizes:?}{}", message.text))
}

pub(crate) fn classify(store: &Store, edit: &Incoming) -> Result<Edit> {
    // The other photos of an album are no later messages.
    let query = "SELECT digest, message IS NOT NULL OR NOT EXISTS (
                     SELECT 1 FROM incoming AS later
                     WHERE later.id > own.id AND later.chat = ?1 AND later.sender = ?2 AND later.digest IS NOT NULL
                         AND (own.album IS NULL OR later.album IS NOT own.album))
                 FROM incoming AS own WHERE chat = ?1 AND sender = ?2 AND message_id = ?3 ORDER BY id DESC LIMIT 1";
    let values = params![edit.conversation.to_string(), edit.sender, edit.id];
    let original: Option<(String, bool)> =
        store.read(|db| db.query_one(query, values, |row| row.try_into()).optional())?;
    Ok(match original {
        None => Edit::Unknown,
        Some((known, _)) if known == digest(edit) => Edit::Unchanged,
        Some((_, is_current)) if is_current => Edit::Correction,
        Some(_) => Edit::Outdated,
    })
}

/// Whether the edit of an [unknown](Edit::Unknown) message counts as a new one: it adds a forgotten mention, or mends a
/// mistyped command. Any other such message in a private chat may have been a secret, which no model must see.
pub(crate) fn is_new_request(edit: &Incoming) -> bool {
    let is_recent = now_ms() / 1000 - edit.sent_at <= MAX_AGE_SECS;
    match edit.command() {
        // It has acted already, and a mere reaction to it must not stop a later turn.
        Some(command) if command.name() == "stop" => false,
        Some(_) => is_recent,
        None => is_recent && !edit.is_private(),
    }
}
