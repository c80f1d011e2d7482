//! The one message that shows a turn as it goes, and becomes its answer.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use tokio::time::Instant;
use toolkeep_channels::Place;
use toolkeep_channels::markup::Text;
use toolkeep_store::Store;

use crate::Daemon;

/// An answer that is this quick needs no draft.
const FIRST_AFTER: Duration = Duration::from_millis(600);
/// Past this, a draft stops growing and waits for its answer.
const MAX_BYTES: usize = 100 << 10;

pub(crate) struct Draft {
    /// The model's Markdown.
    pub(crate) text: String,
    /// What is running since that text.
    pub(crate) activity: String,
    /// The chat does not show it as it is.
    pub(super) is_stale: bool,
    pub(super) due: Instant,
    /// `None` while the turn is likely to be waiting for a person.
    pub(super) typing_due: Option<Instant>,
}

impl Draft {
    pub(crate) fn add(&mut self, text: &str) {
        if !std::mem::take(&mut self.activity).is_empty() {
            self.text.clear();
        }
        if self.text.len() < MAX_BYTES {
            self.text.push_str(text);
        }
    }

    /// Of a long text, its end.
    pub(super) fn shown(&self) -> Option<Text> {
        Text::markdown(&self.text).then_aside(&self.activity).parts().last()
    }
}

impl Daemon {
    pub(crate) fn begin_draft(self: &Arc<Self>, place: &Place) {
        let (now, (text, activity)) = (Instant::now(), Default::default());
        let draft = Draft { text, activity, is_stale: true, due: now + FIRST_AFTER, typing_due: Some(now) };
        self.on_line(place, |line| line.drafts.insert(place.clone(), draft).is_none());
    }

    pub(crate) fn draft(self: &Arc<Self>, place: &Place, change: impl FnOnce(&mut Draft)) {
        self.on_line(place, |line| {
            line.drafts.get_mut(place).is_some_and(|draft| {
                change(draft);
                draft.typing_due.get_or_insert_with(Instant::now);
                !std::mem::replace(&mut draft.is_stale, true)
            })
        });
    }

    pub(crate) fn drafted(self: &Arc<Self>, place: &Place) -> String {
        let mut text = String::new();
        self.draft(place, |draft| text.clone_from(&draft.text));
        text
    }

    pub(crate) fn end_draft(self: &Arc<Self>, place: &Place) {
        self.on_line(place, |line| line.drafts.remove(place).is_none());
    }
}

/// The id of the message that shows the draft in `place`. It is stored, so that a resumed turn goes on with it.
pub(super) fn message(store: &Store, place: &Place) -> Result<Option<String>> {
    let query = "SELECT message FROM drafts WHERE place = ?";
    store.read(|db| db.prepare_cached(query)?.query_one([place.to_string()], |row| row.get(0)).optional())
}

pub(super) fn set_message(db: &Connection, place: &Place, message: Option<&str>) -> rusqlite::Result<()> {
    match message {
        Some(id) => {
            db.prepare_cached("REPLACE INTO drafts (place, message) VALUES (?, ?)")?.execute([&*place.to_string(), id])
        }
        None => db.prepare_cached("DELETE FROM drafts WHERE place = ?")?.execute([place.to_string()]),
    }
    .map(drop)
}
