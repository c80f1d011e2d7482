//! Remembers where each granted path led when the owner granted it, so that a link cannot move the grant.
//!
//! This is kept in the database, because the lock file is copied between machines, where links lead elsewhere.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::Mutex;
use rusqlite::{OptionalExtension, Row, params};
use toolkeep_config::files::{planted_link, real_path};
use toolkeep_gate::written;
use toolkeep_setup::Setup;
use toolkeep_store::Store;

use super::folder::Folder;

/// The pins of one skill, or of one list in the config. Each path is looked up once, so the folder that a summary
/// shows is also the one that is saved.
pub(crate) struct Pins {
    holder: String,
    seen: Mutex<BTreeMap<PathBuf, Pin>>,
}

struct Pin {
    real: PathBuf,
    state: State,
}

#[derive(PartialEq)]
enum State {
    /// The database has it.
    Stored,
    /// The database had no pin for the path.
    New,
    /// The owner is granting the path again, so it replaces what the database has.
    Renewed,
}

impl Pins {
    pub(crate) fn of(holder: &str) -> Self {
        Self { holder: holder.to_owned(), seen: Mutex::default() }
    }

    /// The real folder that `path` is pinned to, or else the one that it leads to now.
    pub(crate) fn real_of(&self, setup: &Setup, path: &Path) -> Result<PathBuf> {
        if is_toolkeeps(setup, path) {
            return Ok(real_path(path));
        }
        if let Some(pin) = self.seen.lock().get(path) {
            return Ok(pin.real.clone());
        }
        let query = "SELECT real FROM folder_pins WHERE holder = ? AND path = ?";
        let key = params![self.holder, bytes(path)];
        let stored = setup.store.read(|db| db.prepare_cached(query)?.query_one(key, first_path).optional())?;
        let pin = match stored {
            Some(real) => Pin { real, state: State::Stored },
            None => Pin { real: first_found(setup, path)?, state: State::New },
        };
        Ok(self.seen.lock().entry(path.to_owned()).or_insert(pin).real.clone())
    }

    /// Moves the pin of `path` to where that leads now. Nothing changes until it is saved.
    pub(crate) fn renew(&self, setup: &Setup, path: &Path) {
        if !is_toolkeeps(setup, path) {
            self.seen.lock().insert(path.to_owned(), Pin { real: real_path(path), state: State::Renewed });
        }
    }

    /// Stores the pins of `folders`, which the owner has agreed to.
    pub(crate) fn save<'a>(&self, setup: &Setup, folders: impl IntoIterator<Item = &'a Folder>) -> Result<()> {
        let upsert = "INSERT INTO folder_pins VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET real = ?3 WHERE ?4";
        let seen = self.seen.lock();
        for folder in folders {
            let Some(pin) = seen.get(&folder.path).filter(|pin| pin.state != State::Stored) else { continue };
            let row = params![self.holder, bytes(&folder.path), bytes(&pin.real), pin.state == State::Renewed];
            setup.store.write_synced(|db| db.execute(upsert, row))?;
        }
        Ok(())
    }

    /// Pins those of `folders` that exist and have no pin yet, as the grants of an earlier release do not.
    pub(crate) fn save_at_first_use(&self, setup: &Setup, folders: &[Folder]) {
        if let Err(error) = self.save(setup, folders.iter().filter(|folder| folder.real.is_dir() && folder.is_usable()))
        {
            tracing::warn!("cannot remember where the folders of {} lead: {error:#}", self.holder);
        }
    }

    /// Deletes the pins of all paths but `kept`.
    pub(crate) fn keep_only(&self, setup: &Setup, kept: &[PathBuf]) -> Result<()> {
        let query = "SELECT path FROM folder_pins WHERE holder = ?";
        let pinned: Vec<PathBuf> =
            setup.store.read(|db| db.prepare_cached(query)?.query_map([&self.holder], first_path)?.collect())?;
        for path in pinned.iter().filter(|path| !kept.contains(path)) {
            let delete = "DELETE FROM folder_pins WHERE holder = ? AND path = ?";
            setup.store.write(|db| db.execute(delete, params![self.holder, bytes(path)]))?;
        }
        Ok(())
    }
}

/// Puts the pins of `present` into a `restored` database, since they are the owner's latest word on this machine.
pub fn carry_over_pins(present: &Store, restored: &Store) -> Result<()> {
    let query = "SELECT holder, path, real FROM folder_pins";
    let pins: Vec<(String, Vec<u8>, Vec<u8>)> =
        present.read(|db| db.prepare(query)?.query_map([], |row| row.try_into())?.collect())?;
    restored.write(|db| {
        for pin in pins {
            db.execute("INSERT OR REPLACE INTO folder_pins VALUES (?, ?, ?)", pin)?;
        }
        Ok(())
    })
}

/// The folder for a path that has no pin yet. A link that the agent could have made is not followed, so that the grant
/// opens nothing until the owner names it again.
fn first_found(setup: &Setup, path: &Path) -> Result<PathBuf> {
    let real = real_path(path);
    // A link that leaves the workspace is refused anyway.
    if real == path || path.starts_with(setup.home.workspace()) {
        return Ok(real);
    }
    let is_planted = planted_link(path, &written::folders(&setup.store)?).is_some();
    Ok(if is_planted { path.into() } else { real })
}

/// A grant of the workspace or the inbox itself means that folder, wherever the owner keeps it.
fn is_toolkeeps(setup: &Setup, path: &Path) -> bool {
    path == setup.home.workspace() || path == setup.inbox()
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn first_path(row: &Row<'_>) -> rusqlite::Result<PathBuf> {
    Ok(OsString::from_vec(row.get(0)?).into())
}
