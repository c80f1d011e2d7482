//! Several messages that are one to their sender: an album, a long text that an app has cut, or a message and its edit.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use toolkeep_channels::{Cut, Incoming};
use toolkeep_store::{Store, now_ms};

use crate::queue::{self, Waiting};

/// A message is whole once no more of it has come for this long.
const QUIET_MS: i64 = 1500;
/// The most that the service's times of two parts of one text differ by.
const MAX_GAP_SECS: i64 = 3;
const HELD_FOR: Duration = Duration::from_secs(60);
const MAX_HELD: usize = 200;

/// Parts of messages in groups that are not meant for the bot, unless a later part mentions it. They are never stored.
#[derive(Default)]
pub(crate) struct HeldParts(Mutex<VecDeque<(Instant, Incoming)>>);

impl HeldParts {
    /// Keeps `message` for a while, if more of it may come.
    pub(crate) fn hold(&self, message: Incoming) {
        let mut held = self.0.lock();
        held.retain(|(since, earlier)| since.elapsed() < HELD_FOR && !is_superseded(earlier, &message));
        if !may_go_on(&message) {
            held.retain(|(_, earlier)| !is_same_source(earlier, &message));
        } else if held.len() < MAX_HELD {
            held.push_back((Instant::now(), message));
        }
    }

    /// Whether `message` is the rest of a text that is held.
    pub(crate) fn is_continued_by(&self, message: &Incoming) -> bool {
        self.0.lock().iter().any(|(since, earlier)| since.elapsed() < HELD_FOR && continues(earlier, message))
    }

    /// The earlier parts of `message`, in order.
    pub(crate) fn take_parts_of(&self, message: &Incoming) -> Vec<Incoming> {
        let mut held = self.0.lock();
        let (own, others): (VecDeque<_>, _) = held.drain(..).partition(|(_, earlier)| is_same_source(earlier, message));
        *held = others;
        own.into_iter().map(|(_, earlier)| earlier).filter(|earlier| !is_superseded(earlier, message)).collect()
    }
}

/// Whether the sender of `earlier` has gone on to something else with `next`.
fn is_superseded(earlier: &Incoming, next: &Incoming) -> bool {
    let is_same_text = earlier.cut.is_some() && next.is_continuation;
    is_same_source(earlier, next) && !is_same_text && !is_same_album(earlier, next)
}

fn is_same_source(one: &Incoming, other: &Incoming) -> bool {
    one.conversation == other.conversation && one.sender == other.sender
}

fn is_same_album(one: &Incoming, other: &Incoming) -> bool {
    one.album.is_some() && one.album == other.album && !one.is_edit && !other.is_edit
}

fn may_go_on(message: &Incoming) -> bool {
    !message.is_edit && (message.album.is_some() || message.cut.is_some())
}

/// Whether `next`, which has just arrived, is the rest of the text of `earlier`.
pub(crate) fn continues(earlier: &Incoming, next: &Incoming) -> bool {
    let is_lone_command = next.command().is_some_and(|command| command.is_known() && command.rest().is_empty());
    let is_text = !next.text.is_empty() && !next.is_edit && !is_lone_command;
    let was_sent_with_it = (next.sent_at - earlier.sent_at).abs() <= MAX_GAP_SECS;
    let has_own_files = next.files.iter().any(|file| earlier.files.iter().all(|known| known.id != file.id));
    earlier.cut.is_some()
        && is_same_source(earlier, next)
        && earlier.is_forwarded == next.is_forwarded
        && is_text
        && was_sent_with_it
        && !has_own_files
}

/// How much longer more of `last` may take to come.
pub(crate) fn time_to_wait(last: &Waiting) -> Duration {
    let left = if may_go_on(&last.message) { last.received_at + QUIET_MS - now_ms() } else { 0 };
    Duration::from_millis(left.clamp(0, QUIET_MS) as u64)
}

/// Waits for the rest of `first`, and returns all of it. That is one message, unless it is an album.
pub(crate) async fn gather(store: &Store, chat: &str, first: Waiting) -> Result<Vec<Waiting>> {
    let mut all = Vec::new();
    let mut last = first;
    loop {
        let wait = time_to_wait(&last);
        if !wait.is_zero() {
            sleep(wait).await;
        }
        let known = last.number;
        for next in queue::waiting(store, chat, known)? {
            if is_same_album(&last.message, &next.message) {
                all.push(std::mem::replace(&mut last, next));
            } else if !absorb(&mut last, &next) {
                break;
            }
        }
        if last.number == known {
            all.push(last);
            return Ok(all);
        }
    }
}

/// Makes `next` part of `whole` and says so, if it is the rest of its text or an edit of it.
pub(crate) fn absorb(whole: &mut Waiting, next: &Waiting) -> bool {
    let (message, part) = (&mut whole.message, &next.message);
    if !is_same_source(message, part) {
        return false;
    }
    match message.cut {
        _ if part.is_edit && part.id.is_some() && part.id == message.id => {
            *message = Incoming { is_edit: message.is_edit, ..part.clone() };
        }
        Some(cut) if part.is_continuation => {
            message.text.extend([if cut == Cut::AtBreak { "\n" } else { "" }, &part.text]);
            message.cut = part.cut;
            // An edit of one part must not replace them all.
            message.id = None;
        }
        _ => return false,
    }
    whole.number = next.number;
    whole.received_at = next.received_at;
    true
}
