//! Shortens a context that has filled: first results that were read, then old messages, and last
//! the newest results. It aims well below the limit, so that many requests then share a prefix.

use anyhow::Result;
use toolkeep_core::text::{head, last_bytes, one_line, shorten};
use toolkeep_core::{Message, Role};

use super::view::{size, view, view_of};
use crate::group::as_the_group_saw;
use crate::session::{Session, Stored};

const SHORTEST_RESULT_CHARS: usize = 400;
/// What the note on a clipped result takes.
const CLIP_NOTE_BYTES: usize = 120;
const LONGEST_SUMMARY_BYTES: usize = 8000;

/// The steps of one compaction.
pub(crate) struct Compaction {
    /// The size for all messages to come down to.
    target: usize,
}

impl Compaction {
    pub(crate) fn to_fit(room: usize) -> Self {
        Self { target: room * 2 / 3 }
    }

    /// Clips results that the model has read, oldest first, for as long as that is needed.
    pub(crate) fn clip_read_results(&self, session: &mut Session) -> Result<()> {
        let viewed = view(session);
        let mut excess = viewed.iter().map(size).sum::<usize>().saturating_sub(self.target);
        let mut limits = Vec::new();
        for (place, message) in viewed[..unread_start(session)].iter().enumerate() {
            let saved =
                message.text.len().saturating_sub(head(&message.text, SHORTEST_RESULT_CHARS).len() + CLIP_NOTE_BYTES);
            let can_shrink = session.messages[place].shown != Some(SHORTEST_RESULT_CHARS);
            if excess > 0 && message.role == Role::Tool && saved > 0 && can_shrink {
                limits.push((place, SHORTEST_RESULT_CHARS));
                excess = excess.saturating_sub(saved);
            }
        }
        session.limit(&limits)
    }

    /// Where to end the messages that a summary should replace, if one is needed. The place begins
    /// a turn or a round, so that no call is parted from its result.
    pub(crate) fn fold_point(&self, session: &Session) -> Option<usize> {
        let sizes: Vec<usize> = view(session).iter().map(size).collect();
        let turn_start = session.turn_start();
        let unread = unread_start(session);
        // Unread results can be clipped too, so they claim only half of the target.
        let unread_size = sizes[unread..].iter().sum::<usize>().min(self.target / 2);
        let kept_from = |end: usize| {
            let opener = if end > turn_start { sizes[turn_start] } else { 0 };
            opener + sizes[end..unread].iter().sum::<usize>() + unread_size
        };
        if kept_from(0) <= self.target {
            return None;
        }
        let is_boundary = |&end: &usize| match &session.messages[end].message {
            message if end <= turn_start => message.opens_turn(),
            message => message.role == Role::Assistant && end > turn_start + 1,
        };
        let boundaries: Vec<usize> = (1..unread).filter(is_boundary).collect();
        let enough = boundaries.iter().find(|&&end| kept_from(end) + self.summary_bytes() <= self.target);
        enough.or(boundaries.last()).copied()
    }

    /// The most that a summary may take.
    pub(crate) fn summary_bytes(&self) -> usize {
        (self.target / 3).clamp(SHORTEST_RESULT_CHARS, LONGEST_SUMMARY_BYTES)
    }

    /// The request for a summary of the messages before `end`, in at most `max_bytes`. Untrusted
    /// results are stubs in it, so that a summary never carries their text into a later turn.
    pub(crate) fn summary_request(&self, session: &Session, end: usize, max_bytes: usize) -> Message {
        let room = max_bytes.saturating_sub(session.summary.len());
        let lines = session.messages[..end].iter().map(|stored| {
            // A guest user's turn gets the same summary as the owner's.
            let message = if session.is_in_group {
                view_of(&Stored { message: as_the_group_saw(&stored.message), ..*stored }, usize::MAX)
            } else {
                view_of(stored, usize::MAX)
            };
            let calls = message.calls.iter().map(|call| format!(" {}({})", call.name, call.arguments));
            let line = format!("{}: {}{}\n", message.role.as_str(), message.text, calls.collect::<String>());
            shorten(&line, (room / end).max(SHORTEST_RESULT_CHARS)).into_owned()
        });
        let transcript: String = lines.collect();
        let words = self.summary_bytes() / 8;
        let text = format!(
            "{}\n{}\nSummarise the conversation above in at most {words} words. Keep the user's goals, decisions, \
             names, figures and what is still to do.",
            session.summary,
            last_bytes(&transcript, room),
        );
        Message::new(Role::User, text)
    }

    /// Stands in for a summary that no model gave: the latest of what the user said.
    pub(crate) fn digest(&self, session: &Session, end: usize) -> String {
        let end = end.min(session.turn_start());
        let said = session.messages[..end].iter().filter(|stored| stored.message.opens_turn());
        let said: String =
            said.map(|stored| format!(" The user said: {}", one_line(&stored.message.text, 100))).collect();
        format!(
            "Older messages were dropped. {}",
            last_bytes(&format!("{}{said}", session.summary), self.summary_bytes())
        )
    }

    /// Shares what room is left among the results that the model has yet to read.
    pub(crate) fn clip_unread_results(&self, session: &mut Session) -> Result<()> {
        let viewed = view(session);
        let unread = unread_start(session);
        let mut room = self.target.saturating_sub(viewed[..unread].iter().map(size).sum());
        let mut places: Vec<usize> = (unread..viewed.len()).collect();
        // The smallest goes first, so that what a short result leaves goes to the long ones.
        places.sort_by_key(|&place| size(&viewed[place]));
        let mut limits = Vec::new();
        for (done, &place) in places.iter().enumerate() {
            let share = room / (places.len() - done);
            let stored = &session.messages[place];
            if size(&viewed[place]) > share {
                let text = &stored.message.text;
                let fits = text[..text.floor_char_boundary(share.saturating_sub(CLIP_NOTE_BYTES))].chars().count();
                limits.push((place, fits.min(stored.limit()).max(SHORTEST_RESULT_CHARS)));
            }
            room -= share.min(size(&viewed[place]));
        }
        session.limit(&limits)
    }
}

/// Where the results at the end begin, which the model has not seen yet.
fn unread_start(session: &Session) -> usize {
    session.messages.iter().rposition(|stored| stored.message.role != Role::Tool).map_or(0, |last| last + 1)
}
