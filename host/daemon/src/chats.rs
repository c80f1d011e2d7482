//! Which session each chat is in.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use toolkeep_agent::SessionId;
use toolkeep_store::Store;

#[derive(Clone, PartialEq)]
pub(crate) struct Chat {
    pub(crate) session: SessionId,
    /// Whether a guest user has written in that session.
    pub(crate) has_guests: bool,
}

impl Chat {
    /// `None` where the bot has never talked.
    pub(crate) fn load(store: &Store, id: &str) -> Result<Option<Self>> {
        let query = "SELECT session, has_guests FROM chats WHERE id = ?";
        let row: Option<(String, bool)> =
            store.read(|db| db.prepare_cached(query)?.query_one([id], |row| row.try_into()).optional())?;
        row.map(|(session, has_guests)| Ok(Self { session: session.parse()?, has_guests })).transpose()
    }

    /// A chat's first session is named after it.
    pub(crate) fn load_or_begin(store: &Store, id: &str) -> Result<Self> {
        match Self::load(store, id)? {
            Some(chat) => Ok(chat),
            None => Self { session: id.parse()?, has_guests: false }.save(store, id),
        }
    }

    pub(crate) fn save(self, store: &Store, id: &str) -> Result<Self> {
        let replace = "REPLACE INTO chats (id, session, has_guests) VALUES (?, ?, ?)";
        store.write(|db| db.execute(replace, params![id, self.session.name(), self.has_guests]))?;
        Ok(self)
    }
}
