//! The journal of one home.

use std::path::PathBuf;

use anyhow::Result;
use rusqlite::params;
use toolkeep_config::files::Lock;
use toolkeep_config::{Config, Home};

use toolkeep_store::{Store, now_ms};

use crate::contents::Contents;

/// Records changes to files, and undoes them. Its methods block.
#[derive(Clone)]
pub struct Journal {
    pub(crate) store: Store,
    pub(crate) contents: Contents,
    pub(crate) max_bytes: u64,
    home: Home,
}

impl Journal {
    /// Touches nothing yet.
    pub fn new(home: &Home, config: &Config, store: &Store) -> Self {
        Self {
            store: store.clone(),
            contents: Contents::new(home.undo()),
            max_bytes: u64::from(config.files.max_undo_mb) << 20,
            home: home.clone(),
        }
    }

    /// Gives a number to a turn that is about to change files.
    pub fn begin_turn(&self, session: Option<&str>) -> Result<i64> {
        self.add_turn(session, false)
    }

    pub(crate) fn add_turn(&self, session: Option<&str>, is_undo: bool) -> Result<i64> {
        let insert = "INSERT INTO journal_turns (session, started_at, is_undo) VALUES (?, ?, ?)";
        let row = params![session, now_ms(), is_undo];
        self.store.write(|db| db.prepare_cached(insert)?.insert(row))
    }

    /// Only one thread of one process works on the journal at a time.
    pub(crate) fn lock(&self) -> Result<Lock> {
        Lock::wait(&self.home.lock("journal"))
    }

    pub(crate) fn watch_lock(&self, id: i64) -> PathBuf {
        self.home.lock(&format!("watch-{id}"))
    }
}
