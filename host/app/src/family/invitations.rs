//! Invitations: codes that each make one stranger a guest user.

use anyhow::{Result, ensure};
use rusqlite::{Connection, OptionalExtension, params};
use toolkeep_channels::{ChatAddress, IncomingMessage, parse_address};
use toolkeep_core::sha256;
use toolkeep_core::time::HOUR_MS;
use toolkeep_people::plain_name;
use toolkeep_schedule::clock;

use super::guests::Announcement;
use crate::app::App;
use crate::pairing::{MAX_GUESSES, MAX_GUESSES_PER_STRANGER};
use crate::random::{code_in, random_code};
use crate::requester::Requester;
use crate::roles::{Role, owner_ids};

const LIFETIME_HOURS: i64 = 48;
const MAX_OPEN: u32 = 20;

struct Invitation {
    /// The owner who made it, unless they were at the terminal.
    inviter: Option<String>,
    /// What the guest user is to be called, if the owner has said so.
    name: String,
}

enum Guess {
    Right(Invitation),
    Wrong,
    /// It was one wrong code too many for some invitations.
    Last,
}

impl App {
    /// Makes an invitation for a guest user who is to be called `name`, and says how they use it.
    pub(crate) async fn invite(&self, requester: &Requester, name: &str, prefix: char) -> Result<String> {
        let config = self.config();
        let inviter = requester.chat_sender().map(|sender| &sender.identity);
        let mut adapters = self.channels().enabled(&config);
        adapters.retain(|adapter| {
            inviter.is_none_or(|inviter| inviter.channel == adapter.info().id)
                && !owner_ids(&**adapter, &config).is_empty()
        });
        ensure!(
            !adapters.is_empty(),
            "no chat with an owner is connected; run `toolkeep init telegram`, or name another service"
        );
        ensure!(
            self.count_invitations()? < MAX_OPEN,
            "{MAX_OPEN} invitations are open; {prefix}invite cancel withdraws them"
        );

        let code = random_code()?;
        let name = plain_name(name);
        let whom = if name.is_empty() { "one person" } else { &name };
        let mut lines = vec![format!(
            "Pass this on to {whom}. It makes a guest user of whoever uses it first, within {LIFETIME_HOURS} hours."
        )];
        for adapter in adapters {
            let channel = self.connect_channel(&*adapter)?;
            let bot_name = channel.name().await?;
            lines.push(format!("On {}, {}", adapter.info().title, channel.invitation(&bot_name, &code)));
        }

        let row =
            params![sha256(&code), inviter.map(ChatAddress::to_string), name, clock::now() + LIFETIME_HOURS * HOUR_MS];
        self.store().write_synced(|db| {
            db.execute("UPDATE strangers SET guesses = 0 WHERE guesses > 0", [])?;
            db.execute("INSERT INTO invitations (digest, inviter, name, expires_at) VALUES (?, ?, ?, ?)", row)
        })?;
        Ok(lines.join("\n\n"))
    }

    pub(crate) fn cancel_invitations(&self) -> Result<String> {
        let count = self.count_invitations()?;
        self.store().write_synced(|db| db.execute("DELETE FROM invitations", []))?;
        Ok(format!("Invitations withdrawn: {count}."))
    }

    pub(super) fn count_invitations(&self) -> Result<u32> {
        let query = "SELECT count(*) FROM invitations WHERE expires_at > ?";
        self.store().read(|db| db.query_one(query, [clock::now()], |row| row.get(0)))
    }

    /// Admits the stranger who sent `message` if it holds an open code. Returns what is to be said of that, if anything.
    /// `owner` is told unless the invitation names another.
    pub(super) fn redeem_invitation(
        &self,
        message: &IncomingMessage,
        owner: &ChatAddress,
    ) -> Result<Vec<Announcement>> {
        let Some(code) = code_in(&message.text) else { return Ok(Vec::new()) };
        if !message.is_private() || self.count_invitations()? == 0 {
            return Ok(Vec::new());
        }
        let stranger = message.sender_address();
        let invitation = match self.store().write_synced(|db| guess(db, &stranger.to_string(), &code))? {
            Guess::Right(invitation) if self.role_of_maker(invitation.inviter.as_deref()) == Some(Role::Owner) => {
                invitation
            }
            Guess::Right(_) | Guess::Wrong => return Ok(Vec::new()),
            Guess::Last => {
                let prefix = self.command_prefix(owner);
                let text =
                    format!("{MAX_GUESSES} wrong codes have ended an invitation. {prefix}invite makes a new one.");
                return Ok(vec![Announcement::new(owner, text)]);
            }
        };

        let inviter = invitation.inviter.as_deref().and_then(parse_address);
        let owner = inviter.as_ref().unwrap_or(owner);
        match self.add_guest(&stranger, &invitation.name) {
            Ok(guest) => Ok(vec![Announcement::welcome(self, &stranger), Announcement::joined(self, owner, &guest)]),
            Err(error) => {
                let remedy = format!("Once that is mended: {}guests add {stranger}", self.command_prefix(owner));
                let text =
                    self.redact(&format!("{stranger} used an invitation, but was not added: {error:#}. {remedy}"))?;
                Ok(vec![Announcement::new(owner, text)])
            }
        }
    }
}

/// Uses up the invitation with this `code`. A wrong code counts against the `stranger`, and against each invitation.
fn guess(db: &Connection, stranger: &str, code: &str) -> rusqlite::Result<Guess> {
    let has_guesses_left = "SELECT 1 FROM strangers WHERE identity = ? AND guesses < ?";
    if !db.prepare(has_guesses_left)?.exists(params![stranger, MAX_GUESSES_PER_STRANGER])? {
        return Ok(Guess::Wrong);
    }
    db.execute("DELETE FROM invitations WHERE expires_at <= ?", [clock::now()])?;
    let take = "DELETE FROM invitations WHERE digest = ? RETURNING inviter, name";
    let read = |row: &rusqlite::Row<'_>| Ok(Invitation { inviter: row.get(0)?, name: row.get(1)? });
    if let Some(invitation) = db.query_one(take, [sha256(code)], read).optional()? {
        return Ok(Guess::Right(invitation));
    }
    db.execute("UPDATE strangers SET guesses = guesses + 1 WHERE identity = ?", [stranger])?;
    db.execute("UPDATE invitations SET guesses = guesses + 1", [])?;
    let ended = db.execute("DELETE FROM invitations WHERE guesses >= ?", [MAX_GUESSES])?;
    Ok(if ended > 0 { Guess::Last } else { Guess::Wrong })
}
