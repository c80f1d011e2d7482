//! Tells the owner of each stranger once, with a button that admits them. What a stranger writes is kept nowhere.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use toolkeep_channels::{Button, ChatAddress, IncomingMessage};
use toolkeep_core::time::DAY_MS;
use toolkeep_people::NamedChat;
use toolkeep_schedule::clock;

use super::guests::Announcement;
use super::names::sender_of;
use crate::app::App;
use crate::roles::first_owner;

const MAX_ANNOUNCED_A_DAY: u32 = 10;
const MAX_KEPT_UNANNOUNCED: u32 = 1000;
const MAX_LISTED: usize = 20;
const LISTED_FOR_MS: i64 = 30 * DAY_MS;
/// The button's id is this and the stranger's address, so that it needs nothing that a restart would lose.
const BUTTON_PREFIX: &str = "admit:";
const MAX_BUTTON_BYTES: usize = 64;

pub(super) struct Stranger {
    pub(super) name: String,
    /// On Telegram a bot cannot write to a person who has not written to it.
    wrote_in_private: bool,
    is_announced: bool,
}

impl Stranger {
    pub(super) fn load(db: &Connection, person: &ChatAddress) -> rusqlite::Result<Option<Self>> {
        let query = "SELECT name, wrote_in_private, announced_at IS NOT NULL FROM strangers WHERE identity = ?";
        let read = |row: &rusqlite::Row<'_>| {
            let (name, wrote_in_private, is_announced) = row.try_into()?;
            Ok(Self { name, wrote_in_private, is_announced })
        };
        db.prepare_cached(query)?.query_one([person.to_string()], read).optional()
    }

    /// The owner knows of a person whom they have removed, and is not told when that person writes again.
    pub(super) fn add_former_guest(db: &Connection, guest: &NamedChat) -> rusqlite::Result<()> {
        let replace =
            "REPLACE INTO strangers (identity, name, wrote_at, wrote_in_private, announced_at) VALUES (?, ?, 0, 0, 0)";
        db.execute(replace, [&guest.address, &guest.name]).map(drop)
    }
}

impl App {
    /// Handles the `message` of a stranger, and returns what is to be said of it. It reaches no model and no tool.
    pub fn receive_stranger(&self, message: &IncomingMessage) -> Result<Vec<Announcement>> {
        let adapter = self.channels().get(&message.address.channel)?;
        let Some(owner) = first_owner(&*adapter, &self.config()) else { return Ok(Vec::new()) };
        let owner = self.approval_chat(&owner).unwrap_or(owner);
        self.store().write(|db| record(db, message))?;
        let about_invitation = self.redeem_invitation(message, &owner)?;
        if !about_invitation.is_empty() {
            return Ok(about_invitation);
        }
        let Some(place) = self.store().write(|db| claim_announcement(db, &message.sender_address()))? else {
            return Ok(Vec::new());
        };

        let stranger = sender_of(message);
        let prefix = self.command_prefix(&owner);
        let id = format!("{BUTTON_PREFIX}{}", stranger.address);
        let is_trusted = self.channels().is_trusted(&owner.channel);
        let has_button =
            is_trusted && self.channels().message_form(&owner.channel).has_buttons && id.len() <= MAX_BUTTON_BYTES;
        let how = if has_button {
            "You can also admit them later"
        } else if is_trusted {
            "To admit them"
        } else {
            "To admit them, type in `toolkeep chat`"
        };
        let where_written = if message.is_private() { "" } else { " in a group" };
        let mut text = format!(
            "A stranger has written to me{where_written}, and got no answer: {stranger}. Anyone can choose any name. \
             {how}: {prefix}guests add {}",
            stranger.address
        );
        if place == MAX_ANNOUNCED_A_DAY {
            text += &format!(
                "\n\nI tell you of at most {MAX_ANNOUNCED_A_DAY} strangers a day. {prefix}guests lists the latest."
            );
        }
        let button = has_button.then(|| Button { id, label: "Make them a guest".into() });
        Ok(vec![Announcement { chat: owner, text, button }])
    }

    /// The stranger whom the button `id` admits, if it is such a button.
    pub fn stranger_of_button(&self, id: &str) -> Option<ChatAddress> {
        self.typed_address(id.strip_prefix(BUTTON_PREFIX)?)
    }

    /// Makes a guest user of `stranger` at the word of `owner`, and returns what is to be said of that.
    pub fn admit_stranger(&self, stranger: &ChatAddress, owner: &ChatAddress) -> Result<Vec<Announcement>> {
        let guest = match self.add_guest(stranger, "") {
            Ok(guest) => guest,
            Err(error) => {
                return Ok(vec![Announcement::new(owner, self.redact(&format!("Nothing was done: {error:#}."))?)]);
            }
        };
        let mut announcements = vec![Announcement::joined(self, owner, &guest)];
        if self.store().read(|db| Stranger::load(db, stranger))?.is_some_and(|known| known.wrote_in_private) {
            announcements.push(Announcement::welcome(self, stranger));
        }
        Ok(announcements)
    }

    /// The latest people who have written, and still may not chat.
    pub(super) fn latest_strangers(&self) -> Result<Vec<NamedChat>> {
        let query = "SELECT identity, name FROM strangers WHERE wrote_at > ? ORDER BY wrote_at DESC";
        let all: Vec<(String, String)> = self
            .store()
            .read(|db| db.prepare(query)?.query_map([clock::now() - LISTED_FOR_MS], |row| row.try_into())?.collect())?;
        let strangers = all.iter().filter(|(identity, _)| self.role_of_maker(Some(identity)).is_none());
        Ok(strangers.take(MAX_LISTED).map(|(identity, name)| NamedChat::new(identity, name)).collect())
    }
}

/// Notes that the sender of `message` has written. Once the owner has seen their name, it stays as it was shown.
fn record(db: &Connection, message: &IncomingMessage) -> rusqlite::Result<()> {
    let sender = sender_of(message);
    let upsert = "INSERT INTO strangers (identity, name, wrote_at, wrote_in_private) VALUES (?1, ?2, ?3, ?4)
                  ON CONFLICT DO UPDATE SET name = iif(announced_at IS NULL, ?2, name), wrote_at = ?3,
                                            wrote_in_private = wrote_in_private OR ?4";
    db.prepare_cached(upsert)?.execute(params![sender.address, sender.name, clock::now(), message.is_private()])?;
    let trim = "DELETE FROM strangers WHERE identity IN
                (SELECT identity FROM strangers WHERE announced_at IS NULL ORDER BY wrote_at DESC LIMIT -1 OFFSET ?)";
    db.prepare_cached(trim)?.execute([MAX_KEPT_UNANNOUNCED]).map(drop)
}

/// Records that the owner is told of `stranger` now, unless they have been or the day's limit is reached. Returns the
/// stranger's place among those of the last 24 hours.
fn claim_announcement(db: &Connection, stranger: &ChatAddress) -> rusqlite::Result<Option<u32>> {
    if Stranger::load(db, stranger)?.is_none_or(|known| known.is_announced) {
        return Ok(None);
    }
    let now = clock::now();
    let count = "SELECT count(*) FROM strangers WHERE announced_at > ?";
    let earlier: u32 = db.prepare_cached(count)?.query_one([now - DAY_MS], |row| row.get(0))?;
    if earlier >= MAX_ANNOUNCED_A_DAY {
        return Ok(None);
    }
    db.execute("UPDATE strangers SET announced_at = ? WHERE identity = ?", params![now, stranger.to_string()])?;
    Ok(Some(earlier + 1))
}
