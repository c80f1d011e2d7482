//! The SQLite database: opening, migrations and durability. Each feature keeps its own queries.
//!
//! Work runs on the caller's thread. A commit takes tens of microseconds, which is less than
//! handing it to another thread would.

mod open;
mod unopened;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, bail};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};

pub use crate::unopened::{is_foreign, is_in_use};

/// A handle to the database. Clones share one connection.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    path: PathBuf,
    state: Mutex<State>,
}

enum State {
    Unopened,
    Open(Connection),
    Closed,
}

impl Store {
    /// Opens the database at `path`, creating or migrating it as needed.
    pub fn open(path: &Path) -> Result<Self> {
        let store = Self::at(path);
        store.read(|_| Ok(())).map(|()| store)
    }

    /// The same, but its first use opens it.
    pub fn at(path: &Path) -> Self {
        Self(Arc::new(Shared { path: path.to_owned(), state: Mutex::new(State::Unopened) }))
    }

    /// Closes the database for all clones. The last process to do so leaves it whole in its one file.
    pub fn close(&self) {
        *self.0.state.lock() = State::Closed;
    }

    /// Runs queries that change nothing.
    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut state = self.0.state.lock();
        if let State::Unopened = *state {
            *state = State::Open(open::open(&self.0.path)?);
        }
        let State::Open(connection) = &*state else { bail!("the database has been closed") };
        work(connection).map_err(|error| explain(&self.0.path, error))
    }

    /// As [`read`](Self::read), for queries that may take long. They get a connection of their own, so that nothing
    /// waits for them, and see the database as it is at one moment.
    pub fn read_apart<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        // The shared connection creates and migrates the file.
        self.read(|_| Ok(()))?;
        let read = |connection: Connection| work(&*connection.unchecked_transaction()?);
        open::reader(&self.0.path).and_then(read).map_err(|error| explain(&self.0.path, error))
    }

    /// Runs `work` in one transaction, which then survives a kill.
    pub fn write<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.read(|connection| transact(connection, work))
    }

    /// As [`write`](Self::write), and syncs the disk, so that all commits so far survive a power cut.
    pub fn write_synced<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.read(|connection| {
            connection.pragma_update(None, "synchronous", "FULL")?;
            let result = transact(connection, work);
            connection.pragma_update(None, "synchronous", "NORMAL")?;
            result
        })
    }

    /// Makes all commits so far survive a power cut, while other work goes on. They are in the log, or SQLite
    /// has synced them out of it; and since it holds no lock on the log, opening that here takes none away.
    pub fn sync(&self) -> Result<()> {
        let log = self.read(|connection| Ok(format!("{}-wal", connection.path().unwrap_or_default())))?;
        std::fs::File::open(&log).and_then(|file| file.sync_data()).with_context(|| format!("cannot sync {log}"))
    }

    /// Writes the file anew and empties its log, so that neither holds what was deleted.
    pub fn compact(&self) -> Result<()> {
        self.read(|db| db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"))
    }

    /// Writes the database as it is at one moment to the new file `path`, while other processes go on.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        self.read(|db| db.execute("VACUUM INTO ?", [path.to_string_lossy()]).map(drop))
    }

    /// Fails if SQLite finds the file damaged.
    pub fn check(&self) -> Result<()> {
        let verdict: String = self.read(|db| db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)))?;
        let remedy = "Restore it from a backup, or move it away to start afresh";
        anyhow::ensure!(verdict == "ok", "{} is damaged: {verdict}. {remedy}", self.0.path.display());
        Ok(())
    }
}

/// The present time as the database holds it.
pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

fn transact<T>(connection: &Connection, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> rusqlite::Result<T> {
    // Taking the write lock first lets the busy timeout work; a later upgrade would fail at once.
    let transaction = connection.unchecked_transaction()?;
    let result = work(&transaction)?;
    transaction.commit()?;
    Ok(result)
}

fn explain(path: &Path, error: rusqlite::Error) -> anyhow::Error {
    let remedy = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => "The disk is full: free some space. What was stored before is intact",
        Some(ErrorCode::SystemIoFailure) => {
            "The disk may be full: free some space or check it. What was stored before is intact"
        }
        Some(ErrorCode::DatabaseBusy) => "Another program holds it locked: close that and try again",
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            "Restore it from a backup, or move it away to start afresh"
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            "Check that this user may write it and its folder, or change state.db_path"
        }
        _ => "This may be a fault in toolkeep",
    };
    anyhow!("the database {} failed: {error}. {remedy}", path.display())
}
