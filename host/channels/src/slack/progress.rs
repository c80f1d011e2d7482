//! Remembers how far Slack's messages have been received, so that those of an outage can be read afterwards.

use serde::{Deserialize, Serialize};
use toolkeep_store::now_ms;

use crate::incoming::{Addressee, IncomingMessage};

/// Slack may deliver messages out of order, so catching up starts this long before the newest one.
const OVERLAP_SECS: i64 = 60;
const MAX_SEEN: usize = 500;
/// This many channels are remembered, and as many threads.
const MAX_PLACES: usize = 50;

/// What is stored as Slack's cursor.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Progress {
    bot_id: String,
    /// All that was sent before this time has been received. It is in seconds since 1970.
    pub(super) since: i64,
    /// The later messages that have been received, if they may be meant for the bot.
    seen: Vec<Seen>,
    /// The channels in which the bot was addressed, the latest first.
    pub(super) channels: Vec<String>,
    /// The threads in which the bot was addressed, the latest first.
    pub(super) threads: Vec<Thread>,
    /// What the owner has been told stands in the way of catching up.
    pub(super) reported: Vec<String>,
    /// Whether missed messages are still to be read, so that `since` must stay where it is.
    #[serde(skip)]
    pub(super) is_behind: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Seen {
    key: String,
    sent_at: i64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Thread {
    pub(super) channel: String,
    /// The timestamp of its first message.
    pub(super) parent: String,
}

impl Progress {
    /// Reads the stored `cursor`. A bot that has none starts now, so that it does not answer the past.
    pub(super) fn load(cursor: Option<&str>, bot_id: &str) -> Self {
        match cursor.and_then(|cursor| serde_json::from_str::<Self>(cursor).ok()) {
            Some(stored) if stored.bot_id == bot_id => Self { is_behind: true, ..stored },
            _ => Self { bot_id: bot_id.into(), since: now_secs(), ..Self::default() },
        }
    }

    pub(super) fn has_received(&self, message: &IncomingMessage) -> bool {
        message.sent_at < self.since || self.seen.iter().any(|seen| seen.key == message.key)
    }

    /// Records that `message` has been stored. Slack calls its chat `channel`.
    pub(super) fn record(&mut self, message: &IncomingMessage, channel: &str) {
        if message.addressee != Addressee::Others {
            self.seen.push(Seen { key: message.key.clone(), sent_at: message.sent_at });
            self.seen.drain(..self.seen.len().saturating_sub(MAX_SEEN));
        }
        if message.addressee == Addressee::Bot {
            put_first(&mut self.channels, channel.into());
        }
        if let Some(parent) = &message.address.thread {
            let thread = Thread { channel: channel.into(), parent: parent.clone() };
            if message.addressee == Addressee::Bot || self.threads.contains(&thread) {
                put_first(&mut self.threads, thread);
            }
        }
        self.advance_to(message.sent_at);
    }

    /// Records that all has been received that was sent up to about `time`.
    pub(super) fn advance_to(&mut self, time: i64) {
        if self.is_behind {
            return;
        }
        let since = self.since.max(time - OVERLAP_SECS);
        self.since = since;
        self.seen.retain(|seen| seen.sent_at >= since);
    }
}

fn put_first<T: PartialEq>(places: &mut Vec<T>, place: T) {
    places.retain(|other| *other != place);
    places.insert(0, place);
    places.truncate(MAX_PLACES);
}

pub(super) fn now_secs() -> i64 {
    now_ms() / 1000
}
