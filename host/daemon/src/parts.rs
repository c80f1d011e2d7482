//! Joins several messages that are one to their sender: an album, a long text that an app has cut, or a message and
//! its edit.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use toolkeep_app::CommandLine;
use toolkeep_channels::{Cut, IncomingMessage};
use toolkeep_store::{Store, now_ms};

use crate::queue::{self, QueuedMessage};

/// A message is whole once no more of it has come for this long.
const QUIET_MS: i64 = 1500;
/// The service's times for two parts of one text differ by at most this much.
const MAX_GAP_SECS: i64 = 3;
const HELD_FOR: Duration = Duration::from_secs(60);
const MAX_HELD: usize = 200;

/// The parts of messages in groups that are not meant for the bot, unless a later part mentions it. They are never
/// stored.
#[derive(Default)]
pub(crate) struct HeldParts(Mutex<VecDeque<HeldPart>>);

struct HeldPart {
    since: Instant,
    message: IncomingMessage,
}

impl HeldParts {
    /// Keeps `message` for a while, if more of it may come.
    pub(crate) fn hold(&self, message: IncomingMessage) {
        let mut held = self.0.lock();
        held.retain(|part| part.since.elapsed() < HELD_FOR && !is_superseded(&part.message, &message));
        if !may_have_more_parts(&message) {
            held.retain(|part| !is_same_source(&part.message, &message));
        } else if held.len() < MAX_HELD {
            held.push_back(HeldPart { since: Instant::now(), message });
        }
    }

    /// Whether `message` is the rest of a text that is held.
    pub(crate) fn is_continued_by(&self, message: &IncomingMessage) -> bool {
        self.0.lock().iter().any(|part| part.since.elapsed() < HELD_FOR && continues(&part.message, message))
    }

    /// Removes all that is held from the sender of `message`, and returns the earlier parts of `message` in order.
    pub(crate) fn take_parts_of(&self, message: &IncomingMessage) -> Vec<IncomingMessage> {
        let mut held = self.0.lock();
        let (senders, others): (VecDeque<_>, _) =
            held.drain(..).partition(|part| is_same_source(&part.message, message));
        *held = others;
        senders.into_iter().map(|part| part.message).filter(|earlier| !is_superseded(earlier, message)).collect()
    }
}

/// Whether the sender of `earlier` has gone on to something else with `next`.
fn is_superseded(earlier: &IncomingMessage, next: &IncomingMessage) -> bool {
    let is_same_text = earlier.cut.is_some() && next.is_continuation;
    is_same_source(earlier, next) && !is_same_text && !is_same_album(earlier, next)
}

fn is_same_source(one: &IncomingMessage, other: &IncomingMessage) -> bool {
    one.conversation == other.conversation && one.sender == other.sender
}

fn is_same_album(one: &IncomingMessage, other: &IncomingMessage) -> bool {
    one.album.is_some() && one.album == other.album && !one.is_edit && !other.is_edit
}

fn may_have_more_parts(message: &IncomingMessage) -> bool {
    !message.is_edit && (message.album.is_some() || message.cut.is_some())
}

/// Whether `next`, which has just arrived, is the rest of the text of `earlier`.
pub(crate) fn continues(earlier: &IncomingMessage, next: &IncomingMessage) -> bool {
    let is_lone_command = CommandLine::of(next).is_some_and(|line| line.is_known() && !line.has_arguments);
    let is_text = !next.text.is_empty() && !next.is_edit && !is_lone_command;
    let was_sent_together = (next.sent_at - earlier.sent_at).abs() <= MAX_GAP_SECS;
    let has_new_files = next.files.iter().any(|file| earlier.files.iter().all(|known| known.id != file.id));
    earlier.cut.is_some()
        && is_same_source(earlier, next)
        && earlier.is_forwarded == next.is_forwarded
        && is_text
        && was_sent_together
        && !has_new_files
}

/// How much longer another part may take to follow `last`.
pub(crate) fn time_to_wait(last: &QueuedMessage) -> Duration {
    if !may_have_more_parts(&last.message) {
        return Duration::ZERO;
    }
    let left = last.received_at + QUIET_MS - now_ms();
    Duration::from_millis(left.clamp(0, QUIET_MS) as u64)
}

/// Waits for the rest of `first`, and returns all of it. That is one message, unless it is an album.
pub(crate) async fn gather(store: &Store, chat: &str, first: QueuedMessage) -> Result<Vec<QueuedMessage>> {
    let mut all = Vec::new();
    let mut last = first;
    loop {
        let wait = time_to_wait(&last);
        if !wait.is_zero() {
            sleep(wait).await;
        }
        let number_before = last.number;
        for next in queue::waiting(store, chat, number_before)? {
            if is_same_album(&last.message, &next.message) {
                all.push(std::mem::replace(&mut last, next));
            } else if !absorb(&mut last, &next) {
                break;
            }
        }
        if last.number == number_before {
            all.push(last);
            return Ok(all);
        }
    }
}

/// Makes `next` part of `whole` if it is the rest of its text or an edit of it, and says whether it was.
pub(crate) fn absorb(whole: &mut QueuedMessage, next: &QueuedMessage) -> bool {
    let message = &mut whole.message;
    let part = &next.message;
    if !is_same_source(message, part) || whole.skill_setting.is_some() || next.skill_setting.is_some() {
        return false;
    }
    if part.is_edit && part.id.is_some() && part.id == message.id {
        *message = IncomingMessage { is_edit: message.is_edit, ..part.clone() };
    } else if part.is_continuation && message.cut.is_some() {
        if message.cut == Some(Cut::AtBreak) {
            message.text.push('\n');
        }
        message.text.push_str(&part.text);
        message.cut = part.cut;
        // The joined text has no id, so that an edit of one part cannot replace them all.
        message.id = None;
    } else {
        return false;
    }
    whole.number = next.number;
    whole.received_at = next.received_at;
    true
}
