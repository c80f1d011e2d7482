//! All that toolkeep sends. Letters are stored until they are delivered; a draft, which shows a turn as it
//! goes, is not. One [`courier`] for each chat takes both there, so that no chat holds up another.

mod courier;
mod draft;
mod letter;
mod pace;
mod undelivered;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};
use tokio::sync::Notify;
use toolkeep_channels::{Place, Service};
use toolkeep_store::Store;

use self::courier::Courier;
use self::draft::Draft;
pub(crate) use self::letter::Letter;
use self::pace::Window;
use self::undelivered::Pause;
use crate::Daemon;

#[derive(Default)]
pub(crate) struct Outbox {
    /// By chat, for each that has a courier.
    lines: Mutex<HashMap<Place, Line>>,
    /// What all of a service's chats have been sent.
    sent: Mutex<HashMap<Service, Window>>,
    /// By chat, when the owner may next be told of what it refuses.
    pauses: Mutex<HashMap<String, Pause>>,
}

#[derive(Default)]
struct Line {
    wake: Arc<Notify>,
    /// Something was posted since the courier last looked.
    has_news: bool,
    drafts: HashMap<Place, Draft>,
}

impl Daemon {
    /// Stores `letters` in one commit with `also`, and has them delivered.
    pub(crate) fn post(
        self: &Arc<Self>,
        letters: Vec<Letter>,
        also: impl FnOnce(&Connection) -> rusqlite::Result<()>,
    ) -> Result<()> {
        self.store.write(|db| {
            let mut insert = db.prepare_cached("INSERT INTO outbox (chat, letter, content) VALUES (?, ?, ?)")?;
            for letter in &letters {
                let (chat, json) = (letter.place.without_thread().to_string(), serde_json::json!(letter).to_string());
                insert.execute(params![chat, json, &*letter.content])?;
            }
            also(db)
        })?;
        letters.iter().for_each(|letter| self.wake_courier(&letter.place));
        Ok(())
    }

    pub(crate) fn resume_deliveries(self: &Arc<Self>) -> Result<()> {
        let query = "SELECT letter ->> 'place' FROM outbox GROUP BY chat";
        let places: Vec<String> =
            self.store.read(|db| db.prepare(query)?.query_map([], |row| row.get(0))?.collect())?;
        for place in places {
            self.wake_courier(&serde_json::from_str(&place)?);
        }
        Ok(())
    }

    pub(crate) fn wake_courier(self: &Arc<Self>, place: &Place) {
        self.on_line(place, |_| true);
    }

    /// Readdresses the letters for a chat that has moved. Those about one of its messages are dropped, since that id
    /// names another message in the new chat.
    fn forward_letters(self: &Arc<Self>, old: &Place, new: &Place) -> Result<()> {
        let old = old.to_string();
        self.store.write(|db| {
            let drop_stale = "DELETE FROM outbox
                              WHERE chat = ? AND coalesce(letter -> '$.body.edit', letter -> '$.body.removal') IS NOT NULL";
            db.execute(drop_stale, [&old])?;
            db.execute("DELETE FROM drafts WHERE place = ?", [&old])?;
            let readdress = "UPDATE outbox SET chat = ?, letter = json_set(letter, '$.place.chat', ?) WHERE chat = ?";
            db.execute(readdress, [&new.to_string(), &new.chat, &old])
        })?;
        self.wake_courier(new);
        Ok(())
    }

    /// Makes a `change` to the line of a chat, which says whether its courier must look.
    fn on_line(self: &Arc<Self>, place: &Place, change: impl FnOnce(&mut Line) -> bool) {
        let mut lines = self.outbox.lines.lock();
        let line = lines.entry(place.without_thread()).or_insert_with_key(|chat| {
            let line = Line::default();
            tokio::spawn(Courier::new(self.clone(), chat.clone()).run(line.wake.clone()));
            line
        });
        if change(line) {
            line.has_news = true;
            line.wake.notify_one();
        }
    }
}

pub(crate) fn count(store: &Store) -> Result<u32> {
    store.read(|db| db.prepare_cached("SELECT count(*) FROM outbox")?.query_one([], |row| row.get(0)))
}

/// The oldest letter for `chat`, and its number.
fn first(store: &Store, chat: &Place) -> Result<Option<(i64, Letter)>> {
    let query = "SELECT id, letter, content FROM outbox WHERE chat = ? ORDER BY id LIMIT 1";
    let row: Option<(i64, String, Vec<u8>)> =
        store.read(|db| db.prepare_cached(query)?.query_one([chat.to_string()], |row| row.try_into()).optional())?;
    row.map(|(id, json, content)| Ok((id, Letter { content: content.into(), ..serde_json::from_str(&json)? })))
        .transpose()
}
