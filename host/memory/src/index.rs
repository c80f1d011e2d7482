//! Keeps the index of messages up to date. It is filled when a search needs it, so that a turn does not pay for that.

use std::time::Instant;

use anyhow::Result;
use rusqlite::Connection;
use toolkeep_store::Store;

/// Every other writer waits for a commit, so each holds little.
const BATCH_MESSAGES: usize = 500;
const BATCH_BYTES: usize = 64 << 10;

/// Indexes the messages that have come since the last search. This blocks, and after a kill it goes on where it was.
pub(crate) fn catch_up(store: &Store) -> Result<()> {
    loop {
        let started = Instant::now();
        if !store.write(index_batch)? {
            return Ok(());
        }
        // Another process only tries the lock now and then, and would never find it free without this pause.
        std::thread::sleep(started.elapsed());
    }
}

/// Returns whether the batch was full, so that more may be left.
fn index_batch(db: &Connection) -> rusqlite::Result<bool> {
    let last = "SELECT coalesce((SELECT rowid FROM messages_index ORDER BY rowid DESC LIMIT 1), 0)";
    let last: i64 = db.prepare_cached(last)?.query_one([], |row| row.get(0))?;
    let mut select =
        db.prepare_cached("SELECT id, text FROM messages WHERE id > ? AND role != 'tool' AND text != '' ORDER BY id")?;
    let mut insert = db.prepare_cached("INSERT INTO messages_index (rowid, text) VALUES (?, ?)")?;

    let mut rows = select.query([last])?;
    let mut count = 0;
    let mut bytes = 0;
    while let Some(row) = rows.next()? {
        let (id, text): (i64, String) = row.try_into()?;
        insert.execute((id, &text))?;
        count += 1;
        bytes += text.len();
        if count == BATCH_MESSAGES || bytes >= BATCH_BYTES {
            return Ok(true);
        }
    }
    Ok(false)
}
