//! Inspects a database file without changing it, since it may be damaged or belong to another program.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

/// Whether another program made the database. An encrypted one looks like no database at all.
pub fn is_foreign(path: &Path) -> bool {
    let query = "SELECT count(*) > 0 AND NOT max(name = 'plugin_store_sizes') FROM sqlite_schema";
    let opened = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
    let answer = opened.and_then(|db| db.query_one(query, [], |row| row.get(0)));
    answer.unwrap_or_else(|error| error.sqlite_error_code() == Some(ErrorCode::NotADatabase))
}

/// Whether another process has the database open.
pub fn is_in_use(path: &Path) -> bool {
    let locked = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE).and_then(|db| {
        db.busy_timeout(Duration::ZERO)?;
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    });
    locked.is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
}
