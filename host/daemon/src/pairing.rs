//! One-time codes. Whoever first sends one in a private chat becomes an owner.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use toolkeep_channels::{Channel, Incoming, Service, Services};
use toolkeep_config::edit::{Edit, literal};
use toolkeep_store::{Store, now_ms};

use crate::random_code;

const LIFETIME_MINUTES: i64 = 15;
/// Of all strangers together, so that no single one can spoil a code.
const MAX_GUESSES: u32 = 50;
const MAX_GUESSES_OF_ONE: u32 = 5;

/// Tells how to become the owner of the bot `name`, with the code that is still open or else a new one.
pub fn invite(store: &Store, service: Service, channel: &dyn Channel, name: &str) -> Result<String> {
    let expires_at = now_ms() + LIFETIME_MINUTES * 60_000;
    let code = open_code(store, service)?.map_or_else(random_code, Ok)?;
    let insert = "REPLACE INTO pairing (service, code, expires_at, guesses) VALUES (?, ?, ?, 0)";
    store.write(|db| db.execute(insert, params![service.key(), code, expires_at]))?;
    Ok(format!("To become its owner, within {LIFETIME_MINUTES} minutes {}", channel.invitation(name, &code)))
}

fn open_code(store: &Store, service: Service) -> Result<Option<String>> {
    let query = "SELECT code FROM pairing WHERE service = ? AND expires_at > ? AND guesses < ?";
    store.read(|db| db.query_one(query, params![service.key(), now_ms(), MAX_GUESSES], |row| row.get(0)).optional())
}

/// Whether `message` holds the code, and has made its sender an owner. `guesses` are that sender's.
pub(crate) fn redeem(services: &Services, store: &Store, message: &Incoming, guesses: &mut u32) -> Result<bool> {
    let service = message.place.service;
    let Some(code) = open_code(store, service)?.filter(|_| message.is_private() && *guesses < MAX_GUESSES_OF_ONE)
    else {
        return Ok(false);
    };
    let guess = message.text.trim_start_matches("/start").trim();
    if guess.len() != code.len() || !guess.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Ok(false);
    }
    if !guess.eq_ignore_ascii_case(&code) {
        *guesses += 1;
        store.write(|db| db.execute("UPDATE pairing SET guesses = guesses + 1 WHERE service = ?", [service.key()]))?;
        if open_code(store, service)?.is_none() {
            tracing::warn!(
                "{MAX_GUESSES} wrong codes have ended pairing on {service}; restart toolkeep for a new code"
            );
        }
        return Ok(false);
    }
    // There is a code only while nobody is listed, so this replaces nobody.
    if !service.allowed(&services.config).is_empty() {
        return Ok(false);
    }
    let id = if service == Service::Telegram { message.sender.clone() } else { literal(&message.sender) };
    let [allowed, owners] = ["allowed_user_ids", "owner_ids"].map(|key| format!("{}.{key}", service.key()));
    store.write(|db| db.execute("DELETE FROM pairing WHERE service = ?", [service.key()]))?;
    Edit::Set(&[(&allowed, &format!("[{id}]")), (&owners, &format!("[{id}]"))]).apply(&services.home)?;
    Ok(true)
}
