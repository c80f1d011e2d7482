//! Keeps the journal within its age and its size.

use std::collections::HashSet;

use anyhow::Result;
use rusqlite::Connection;
use toolkeep_core::time::DAY_MS;
use toolkeep_store::now_ms;

use crate::journal::Journal;
use crate::traces;

/// How long a turn can be undone.
pub const KEPT_DAYS: i64 = 30;

/// A turn that is still changing files is never dropped.
const IS_OVER: &str = "id NOT IN (SELECT turn FROM journal_watches)";

impl Journal {
    /// Drops the turns that are too old, and the copies of files that nothing has looked at since.
    pub fn prune(&self) -> Result<()> {
        let _lock = self.lock()?;
        self.settle_abandoned_watches()?;
        let oldest = now_ms() - KEPT_DAYS * DAY_MS;
        self.store.write(|db| {
            traces::prune(db)?;
            db.execute(&format!("DELETE FROM journal_turns WHERE started_at < ? AND {IS_OVER}"), [oldest])?;
            drop_copies_seen_before(db, oldest)
        })?;
        self.make_room()
    }

    /// Drops the earlier contents of at most `max_bytes` whose text `is_meant` accepts, and the changes that need them.
    pub fn forget_contents(&self, max_bytes: u64, is_meant: impl Fn(&str) -> bool) -> Result<()> {
        let _lock = self.lock()?;
        for (digest, _) in self.contents.list().into_iter().filter(|(_, bytes)| *bytes <= max_bytes) {
            if std::io::read_to_string(self.contents.open(&digest)?).is_ok_and(|text| is_meant(&text)) {
                self.store.write(|db| {
                    db.execute("DELETE FROM journal_changes WHERE before ->> 'digest' = ?", [&digest])?;
                    let drop_copy = "DELETE FROM journal_files WHERE state ->> 'digest' = ?
                                         AND NOT EXISTS (SELECT 1 FROM journal_watches)";
                    db.execute(drop_copy, [&digest])
                })?;
            }
        }
        self.remove_unused_contents().map(drop)
    }

    /// Drops the turns of `session`, with the earlier contents that only they need.
    pub fn forget_turns_of(&self, session: &str) -> Result<()> {
        let _lock = self.lock()?;
        self.store
            .write(|db| db.execute(&format!("DELETE FROM journal_turns WHERE session = ? AND {IS_OVER}"), [session]))?;
        self.remove_unused_contents().map(drop)
    }

    /// Measuring takes a while, so it waits until a hundredth of the limit has been added. Each day's pruning makes up
    /// for what shorter processes add.
    pub(crate) fn keep_within_limit(&self) -> Result<()> {
        if self.contents.has_grown_by(self.max_bytes / 100) { self.make_room() } else { Ok(()) }
    }

    /// The contents may take twice the limit: once for the files as they are, and once for what they were. The copies
    /// of unchanged files go first, since they can be made again, and then the oldest turns.
    fn make_room(&self) -> Result<()> {
        if self.remove_unused_contents()? <= 2 * self.max_bytes {
            return Ok(());
        }
        self.store.write(|db| drop_copies_seen_before(db, i64::MAX))?;
        let drop_oldest = format!(
            "DELETE FROM journal_turns WHERE id = (SELECT min(id) FROM journal_turns WHERE {IS_OVER})
             AND id < (SELECT max(turn) FROM journal_changes)"
        );
        while self.remove_unused_contents()? > self.max_bytes {
            if self.store.write(|db| db.execute(&drop_oldest, []))? == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Returns the bytes that are left.
    fn remove_unused_contents(&self) -> Result<u64> {
        let query =
            "SELECT state ->> 'digest' FROM journal_files UNION SELECT before ->> 'digest' FROM journal_changes";
        let in_use: HashSet<Option<String>> =
            self.store.read(|db| db.prepare(query)?.query_map([], |row| row.get(0))?.collect())?;
        let mut left = 0;
        for (digest, bytes) in self.contents.list() {
            if in_use.contains(&Some(digest.clone())) {
                left += bytes;
            } else {
                self.contents.remove(&digest)?;
            }
        }
        Ok(left)
    }
}

/// While any watch is open its call needs the copies, to tell what it has changed.
fn drop_copies_seen_before(db: &Connection, time: i64) -> rusqlite::Result<()> {
    let delete = "DELETE FROM journal_files WHERE seen_at < ? AND NOT EXISTS (SELECT 1 FROM journal_watches)";
    db.execute(delete, [time]).map(drop)
}

/// Empties the journal of a database that is being restored, since a backup holds no earlier contents. Labels stay.
pub fn forget_changes(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch(
        "DELETE FROM journal_changes; DELETE FROM journal_turns; DELETE FROM journal_files; DELETE FROM journal_watches",
    )
}
