//! The folders in which something was changed unasked. What untrusted content put there, such as a
//! `Makefile`, must not run under a standing approval.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::params;
use toolkeep_core::Mark;
use toolkeep_store::Store;

/// Notes that the real folder `path` is about to change. With a mark, each rule asks once more there.
pub fn record(store: &Store, path: &Path, mark: Option<&Mark>) -> Result<()> {
    let insert = "INSERT INTO written_folders (path, mark) VALUES (?1, ?2)
                  ON CONFLICT DO UPDATE SET mark = ?2, cleared = '[]' WHERE ?2 IS NOT NULL";
    let row = params![path.to_string_lossy(), mark.map(Mark::to_string)];
    store.write(|db| db.prepare_cached(insert)?.execute(row).map(drop))
}

/// All such folders.
pub fn folders(store: &Store) -> Result<Vec<PathBuf>> {
    let path = |row: &rusqlite::Row<'_>| row.get::<_, String>(0).map(PathBuf::from);
    store.read(|db| db.prepare_cached("SELECT path FROM written_folders")?.query_map([], path)?.collect())
}

/// The untrusted source that changed `path` since the owner last let `rule` run there.
pub fn mark_for(store: &Store, path: &Path, rule: &str) -> Result<Option<Mark>> {
    let query =
        "SELECT max(mark) FROM written_folders WHERE path = ? AND ? NOT IN (SELECT value FROM json_each(cleared))";
    let mark: Option<String> =
        store.read(|db| db.prepare_cached(query)?.query_one([&*path.to_string_lossy(), rule], |row| row.get(0)))?;
    Ok(mark.map(Mark::new))
}

/// Notes that the owner has let `rule` run in `path` as it is now.
pub fn clear(store: &Store, path: &Path, rule: &str) -> Result<()> {
    let update = "UPDATE written_folders SET cleared = json_insert(cleared, '$[#]', ?2)
                  WHERE path = ?1 AND mark IS NOT NULL AND ?2 NOT IN (SELECT value FROM json_each(cleared))";
    store.write(|db| db.execute(update, [&*path.to_string_lossy(), rule]).map(drop))
}
