//! Tells the owner of what cannot be delivered.
//!
//! A refused message is recorded until a report of it has reached an owner. A report that is itself refused is not
//! recorded, so it causes no other, and the reports about one chat come at growing intervals.

use std::sync::Arc;

use anyhow::Result;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Fault, Place};
use toolkeep_core::text::one_line;
use toolkeep_schedule::clock;

use super::letter::{Body, Letter};
use crate::Daemon;

const SHORTEST_PAUSE_MS: i64 = 60_000;
const LONGEST_PAUSE_MS: i64 = 24 * 3_600_000;
const PAUSE_GROWTH: i64 = 4;
const EXCERPT_CHARS: usize = 500;
const EXCERPTS_SHOWN: u32 = 5;
const MAX_RECORDS_OF_A_CHAT: u32 = 1000;

/// The records that a letter tells of: those of `chat` up to the one numbered `last`.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Report {
    chat: String,
    last: i64,
}

/// The time after a report in which no other is made about the same chat.
#[derive(Clone, Copy)]
pub(super) struct Pause {
    until: i64,
    length: i64,
}

/// Records that `letter` was refused, if it had something to say.
pub(super) fn record(db: &Connection, letter: &Letter, reason: &str) -> rusqlite::Result<()> {
    let excerpt = match &letter.body {
        _ if letter.report.is_some() => return Ok(()),
        Body::Text { text, .. } => one_line(&text.unstyled(), EXCERPT_CHARS),
        Body::File { name, .. } => format!("The file {}", one_line(name, EXCERPT_CHARS)),
        Body::Edit { .. } | Body::Removal { .. } | Body::Nothing => return Ok(()),
    };
    let chat = letter.place.without_thread().to_string();
    let insert = "INSERT INTO undelivered (chat, failed_at, reason, excerpt) VALUES (?, ?, ?, ?)";
    db.execute(insert, params![chat, clock::now(), reason, excerpt])?;
    let trim = "DELETE FROM undelivered WHERE id IN (SELECT id FROM undelivered WHERE chat = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
    db.execute(trim, params![chat, MAX_RECORDS_OF_A_CHAT]).map(drop)
}

/// Drops the records that `letter` has told an owner of, if any.
pub(super) fn forget_reported(db: &Connection, letter: &Letter) -> rusqlite::Result<()> {
    let Some(Report { chat, last }) = &letter.report else { return Ok(()) };
    db.execute("DELETE FROM undelivered WHERE chat = ? AND id <= ?", params![chat, last]).map(drop)
}

impl Daemon {
    /// Posts the reports that are due.
    pub(crate) fn report_undelivered(self: &Arc<Self>) -> Result<()> {
        let query = "SELECT chat, count(*), min(failed_at), max(id) FROM undelivered GROUP BY chat";
        let chats: Vec<(String, u32, i64, i64)> =
            self.store.read(|db| db.prepare_cached(query)?.query_map([], |row| row.try_into())?.collect())?;
        for (chat, count, first_failed_at, last) in chats {
            let now = clock::now();
            let pause = self.outbox.pauses.lock().get(&chat).copied();
            if pause.is_some_and(|pause| now < pause.until) {
                continue;
            }
            let mut places = Vec::new();
            for place in self.owners_places() {
                // A chat that has just refused a message would refuse the report too.
                let is_too_soon = place.to_string() == chat && now - first_failed_at < SHORTEST_PAUSE_MS;
                if !is_too_soon && !self.has_report_waiting(&place, &chat)? {
                    places.push(place);
                }
            }
            if places.is_empty() {
                continue;
            }

            let report = Report { chat: chat.clone(), last };
            let text = self.describe(&report, count)?;
            let letters = places.iter().flat_map(|place| Letter::all_of(place, text.clone()));
            self.post(letters.map(|letter| Letter { report: Some(report.clone()), ..letter }).collect(), |_| Ok(()))?;
            let recent = pause.filter(|pause| now - pause.until < LONGEST_PAUSE_MS);
            let length = recent.map_or(SHORTEST_PAUSE_MS, |pause| (pause.length * PAUSE_GROWTH).min(LONGEST_PAUSE_MS));
            self.outbox.pauses.lock().insert(chat, Pause { until: now + length, length });
        }
        Ok(())
    }

    /// Ends the pause for a private chat whose person has just written, and so has probably unblocked the bot.
    pub(crate) fn hasten_report(&self, place: &Place) {
        self.outbox.pauses.lock().remove(&place.without_thread().to_string());
    }

    /// Tells the owners that the messages for `chat` are held up, and says whether any could be told. A chat whose own
    /// messages wait is left out, so that an outage of the whole service piles up no reports.
    pub(super) fn report_outage(self: &Arc<Self>, chat: &Place, fault: &Fault) -> Result<bool> {
        let mut is_told = false;
        for place in self.owners_places() {
            if place != *chat && super::first(&self.store, &place)?.is_none() {
                self.tell(&place, &format!("The messages for {chat} are waiting, and I keep trying: {fault}."))?;
                is_told = true;
            }
        }
        Ok(is_told)
    }

    fn has_report_waiting(&self, place: &Place, about: &str) -> Result<bool> {
        let query = "SELECT 1 FROM outbox WHERE chat = ? AND letter ->> '$.report.chat' = ?";
        self.store.read(|db| db.prepare_cached(query)?.exists([&place.to_string(), about]))
    }

    fn describe(&self, Report { chat, last }: &Report, count: u32) -> Result<Text> {
        let query = "SELECT reason, excerpt FROM undelivered WHERE chat = ? AND id <= ? ORDER BY id DESC LIMIT ?";
        let latest: Vec<(String, String)> = self.store.read(|db| {
            db.prepare(query)?.query_map(params![chat, last, EXCERPTS_SHOWN], |row| row.try_into())?.collect()
        })?;
        let reason = latest.first().map_or("", |(reason, _)| reason);
        let messages = if count == 1 { "a message".into() } else { format!("{count} messages") };
        let mut text = Text::plain(&format!("I could not deliver {messages} to {chat}. {reason}."));
        if count > EXCERPTS_SHOWN {
            text = text.then_plain(&format!("The last {EXCERPTS_SHOWN}:"));
        }
        Ok(latest.iter().rev().fold(text, |text, (_, excerpt)| text.then_block(excerpt)))
    }
}
