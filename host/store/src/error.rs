//! Turns SQLite's errors into messages that name a remedy.

use std::path::Path;

use anyhow::anyhow;
use rusqlite::ErrorCode;

/// Adds the remedy to an error of SQLite's.
pub(crate) fn explain(path: &Path, error: rusqlite::Error) -> anyhow::Error {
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
