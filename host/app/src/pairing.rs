//! Gives a new bot its owner. Whoever first sends a one-time code in a private chat becomes the owner.

use std::collections::HashMap;

use anyhow::Result;
use parking_lot::Mutex;
use rusqlite::{OptionalExtension, params};
use toolkeep_channels::{Adapter, Channel, ChannelId, ChatAddress, IncomingMessage};
use toolkeep_core::text::one_line;
use toolkeep_store::{Store, now_ms};

use crate::app::App;
use crate::random::{code_in, random_code};
use crate::roles::owner_ids;

const LIFETIME_MINUTES: i64 = 15;
/// All strangers together have this many guesses. It is more than one of them has, so that none can spoil a code alone.
pub(crate) const MAX_GUESSES: u32 = 50;
pub(crate) const MAX_GUESSES_PER_STRANGER: u32 = 5;
const MAX_STRANGERS_REMEMBERED: usize = 1000;

/// Handles the messages of strangers, which are ignored unless they hold the code.
#[derive(Default)]
pub struct Pairing {
    /// The wrong guesses of each stranger whom the log has named.
    guesses: Mutex<HashMap<ChatAddress, u32>>,
}

impl Pairing {
    /// Looks at a stranger's `message`, and says whether it has made them the owner.
    pub fn admit(&self, app: &App, message: &IncomingMessage) -> Result<bool> {
        let adapter = &*app.channels().get(&message.address.channel)?;
        let info = adapter.info();
        let stranger = message.sender_address();
        let id = &message.sender;
        let name = one_line(&message.sender_name, 60);

        let mut all_guesses = self.guesses.lock();
        let is_new = all_guesses.len() < MAX_STRANGERS_REMEMBERED && !all_guesses.contains_key(&stranger);
        if is_new {
            all_guesses.insert(stranger.clone(), 0);
        }
        let mut not_remembered = 0;
        let guesses = all_guesses.get_mut(&stranger).unwrap_or(&mut not_remembered);
        // The config may have got an owner since the code was made, and the code must not replace them.
        if !holds_code(app.store(), adapter, message, guesses)? || !owner_ids(adapter, &app.config()).is_empty() {
            if is_new {
                let section = adapter.section();
                tracing::info!("a stranger writes: {name}. To let them chat, add {id} to {section}.allowed_user_ids");
            }
            return Ok(false);
        }
        make_owner(app, adapter, id)?;
        tracing::info!("{name} ({id}) is now the owner on {}", info.title);
        Ok(true)
    }
}

/// Says how to become the owner of a bot. The code that is still open is used again, or else a new one is made.
pub(crate) fn invitation(
    store: &Store,
    adapter: &dyn Adapter,
    channel: &dyn Channel,
    bot_name: &str,
) -> Result<String> {
    let id = &adapter.info().id;
    let code = match open_code(store, id)? {
        Some(code) => code,
        None => random_code()?,
    };
    let expires_at = now_ms() + LIFETIME_MINUTES * 60_000;
    let insert = "REPLACE INTO pairing (service, code, expires_at, guesses) VALUES (?, ?, ?, 0)";
    store.write(|db| db.execute(insert, params![id.as_str(), code, expires_at]))?;
    Ok(format!("To become its owner, within {LIFETIME_MINUTES} minutes {}", channel.invitation(bot_name, &code)))
}

fn open_code(store: &Store, channel: &ChannelId) -> Result<Option<String>> {
    let query = "SELECT code FROM pairing WHERE service = ? AND expires_at > ? AND guesses < ?";
    store.read(|db| db.query_one(query, params![channel.as_str(), now_ms(), MAX_GUESSES], |row| row.get(0)).optional())
}

/// Whether `message` holds the open code. A wrong code counts against its sender's `guesses`, and against everyone's.
fn holds_code(store: &Store, adapter: &dyn Adapter, message: &IncomingMessage, guesses: &mut u32) -> Result<bool> {
    let info = adapter.info();
    if !message.is_private() || *guesses >= MAX_GUESSES_PER_STRANGER {
        return Ok(false);
    }
    let Some(code) = open_code(store, &info.id)? else { return Ok(false) };
    let Some(guess) = code_in(&message.text) else { return Ok(false) };
    if guess == code {
        return Ok(true);
    }
    *guesses += 1;
    store.write(|db| db.execute("UPDATE pairing SET guesses = guesses + 1 WHERE service = ?", [info.id.as_str()]))?;
    if open_code(store, &info.id)?.is_none() {
        let service = &info.title;
        tracing::warn!("{MAX_GUESSES} wrong codes have ended pairing on {service}; restart toolkeep for a new code");
    }
    Ok(false)
}

fn make_owner(app: &App, adapter: &dyn Adapter, person: &str) -> Result<()> {
    let id = &adapter.info().id;
    app.store().write(|db| db.execute("DELETE FROM pairing WHERE service = ?", [id.as_str()]))?;
    let list = format!("[{}]", adapter.user_id_as_toml(person));
    app.edit_section(adapter, &[("allowed_user_ids", list.clone()), ("owner_ids", list)])
}
