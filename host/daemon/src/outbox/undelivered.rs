//! Tells the owner of what cannot be delivered.
//!
//! A refused message is recorded until a report of it has reached an owner. A report that is itself refused is not
//! recorded, so it causes no other, and the reports about one chat come at growing intervals.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use rusqlite::{Connection, params};
use toolkeep_app::App;
use toolkeep_channels::markup::Text;
use toolkeep_channels::{ChannelError, ChatAddress, parse_address};
use toolkeep_core::Redactor;
use toolkeep_core::text::one_line;
use toolkeep_core::time::DAY_MS;
use toolkeep_schedule::clock;

use super::message::{Body, OutgoingMessage, ReportedRecords};
use super::pending::Outbox;

const SHORTEST_PAUSE_MS: i64 = 60_000;
const LONGEST_PAUSE_MS: i64 = DAY_MS;
const PAUSE_GROWTH: i64 = 4;
const EXCERPT_CHARS: usize = 500;
const EXCERPTS_SHOWN: u32 = 5;
const MAX_RECORDS_PER_CHAT: u32 = 1000;

pub(crate) struct UndeliveredReports {
    app: Arc<App>,
    outbox: Arc<Outbox>,
    /// The latest pause of each chat that has refused messages.
    pauses: Mutex<HashMap<String, Pause>>,
}

/// The time after a report in which no other is made about the same chat.
#[derive(Clone, Copy)]
struct Pause {
    until: i64,
    length: i64,
}

/// The messages that one chat has refused, and that no owner has heard of.
struct Refusals {
    records: ReportedRecords,
    count: u32,
    first_failed_at: i64,
}

/// Records that `message` was refused, if it had something to say.
pub(super) fn record(db: &Connection, message: &OutgoingMessage, reason: &str) -> rusqlite::Result<()> {
    if message.report.is_some() {
        return Ok(());
    }
    let excerpt = match &message.body {
        // A sign-in link is for its own chat alone. Even a redactor that knows no secret hides its code.
        Body::Text { text, .. } => one_line(&Redactor::default().redact(text.unstyled()), EXCERPT_CHARS),
        Body::File { name, .. } => format!("The file {}", one_line(name, EXCERPT_CHARS)),
        Body::Edit { .. } | Body::Deletion { .. } | Body::Nothing => return Ok(()),
    };
    let chat = message.address.without_thread().to_string();
    let insert = "INSERT INTO undelivered (chat, failed_at, reason, excerpt) VALUES (?, ?, ?, ?)";
    db.execute(insert, params![chat, clock::now(), reason, excerpt])?;
    let trim = "DELETE FROM undelivered
                WHERE id IN (SELECT id FROM undelivered WHERE chat = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
    db.execute(trim, params![chat, MAX_RECORDS_PER_CHAT]).map(drop)
}

/// Drops the records that `message` has told an owner of, if it is a report.
pub(super) fn forget_reported(db: &Connection, message: &OutgoingMessage) -> rusqlite::Result<()> {
    let Some(ReportedRecords { chat, last }) = &message.report else { return Ok(()) };
    db.execute("DELETE FROM undelivered WHERE chat = ? AND id <= ?", params![chat, last]).map(drop)
}

impl UndeliveredReports {
    pub(crate) fn new(app: &Arc<App>, outbox: &Arc<Outbox>) -> Self {
        Self { app: app.clone(), outbox: outbox.clone(), pauses: Mutex::default() }
    }

    /// Posts the reports that are due.
    pub(crate) fn post_due(&self) -> Result<()> {
        let query = "SELECT chat, max(id), count(*), min(failed_at) FROM undelivered GROUP BY chat";
        let read = |row: &rusqlite::Row<'_>| {
            let records = ReportedRecords { chat: row.get(0)?, last: row.get(1)? };
            Ok(Refusals { records, count: row.get(2)?, first_failed_at: row.get(3)? })
        };
        let all: Vec<Refusals> =
            self.app.store().read(|db| db.prepare_cached(query)?.query_map([], read)?.collect())?;
        for refusals in all {
            self.post_if_due(refusals)?;
        }
        Ok(())
    }

    /// Ends the pause for a private chat whose person has just written, and so has probably unblocked the bot.
    pub(crate) fn end_pause(&self, chat: &ChatAddress) {
        self.pauses.lock().remove(&chat.without_thread().to_string());
    }

    /// Tells the owners that the messages for `chat` are held up, and says whether any could be told. An owner whose
    /// own messages wait is left out, so that an outage of the whole service piles up no reports.
    pub(super) fn post_outage(&self, chat: &ChatAddress, error: &ChannelError) -> Result<bool> {
        let text = format!("The messages for {chat} are waiting, and I keep trying: {error}.");
        let mut has_told_any = false;
        for owner in self.owners_to_tell_of(&chat.to_string()) {
            if owner != *chat && self.outbox.oldest(&owner)?.is_none() {
                self.outbox.post_text(&owner, &text)?;
                has_told_any = true;
            }
        }
        Ok(has_told_any)
    }

    fn post_if_due(&self, refusals: Refusals) -> Result<()> {
        let chat = &refusals.records.chat;
        let now = clock::now();
        let pause = self.pauses.lock().get(chat).copied();
        if pause.is_some_and(|pause| now < pause.until) {
            return Ok(());
        }
        let mut recipients = Vec::new();
        for owner in self.owners_to_tell_of(chat) {
            // A chat that has just refused a message would refuse the report too.
            let is_too_soon = owner.to_string() == *chat && now - refusals.first_failed_at < SHORTEST_PAUSE_MS;
            if !is_too_soon && !self.has_report_waiting(&owner, chat)? {
                recipients.push(owner);
            }
        }
        if recipients.is_empty() {
            return Ok(());
        }

        let text = self.describe(&refusals)?;
        let mut messages: Vec<_> =
            recipients.iter().flat_map(|owner| OutgoingMessage::text(owner, text.clone())).collect();
        for message in &mut messages {
            message.report = Some(refusals.records.clone());
        }
        self.outbox.post(messages)?;

        let length = match pause {
            Some(last) if now - last.until < LONGEST_PAUSE_MS => (last.length * PAUSE_GROWTH).min(LONGEST_PAUSE_MS),
            _ => SHORTEST_PAUSE_MS,
        };
        self.pauses.lock().insert(chat.clone(), Pause { until: now + length, length });
        Ok(())
    }

    /// A report quotes what `chat` was sent, so a plugin that is not trusted gets none about another service.
    fn owners_to_tell_of(&self, chat: &str) -> Vec<ChatAddress> {
        let mut owners = self.app.owner_chats();
        let on_its_service = parse_address(chat).and_then(|chat| self.app.owner_chat_on(&chat.channel));
        if let Some(owner) = on_its_service.filter(|owner| !owners.contains(owner)) {
            owners.push(owner);
        }
        owners
    }

    fn has_report_waiting(&self, owner: &ChatAddress, about: &str) -> Result<bool> {
        let query = "SELECT 1 FROM outbox WHERE chat = ? AND letter ->> '$.report.chat' = ?";
        self.app.store().read(|db| db.prepare_cached(query)?.exists([&owner.to_string(), about]))
    }

    fn describe(&self, refusals: &Refusals) -> Result<Text> {
        let ReportedRecords { chat, last } = &refusals.records;
        let query = "SELECT reason, excerpt FROM undelivered WHERE chat = ? AND id <= ? ORDER BY id DESC LIMIT ?";
        let newest_first: Vec<(String, String)> = self.app.store().read(|db| {
            db.prepare(query)?.query_map(params![chat, last, EXCERPTS_SHOWN], |row| row.try_into())?.collect()
        })?;
        let reason = newest_first.first().map_or("", |(reason, _)| reason);
        let messages = if refusals.count == 1 { "a message".into() } else { format!("{} messages", refusals.count) };
        let mut text = Text::plain(&format!("I could not deliver {messages} to {chat}. {reason}."));
        if refusals.count > EXCERPTS_SHOWN {
            text = text.then_plain(&format!("The last {EXCERPTS_SHOWN}:"));
        }
        for (_, excerpt) in newest_first.iter().rev() {
            text = text.then_block(excerpt);
        }
        Ok(text)
    }
}
