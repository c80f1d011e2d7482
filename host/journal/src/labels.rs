//! The labels of files. They only ever join, and follow a file that is renamed or copied.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cap_std::fs::MetadataExt;
use rusqlite::{Connection, OptionalExtension, Row, params};
use toolkeep_core::Labels;

use crate::journal::Journal;
use crate::paths::{self, IN_TREE};
use crate::scan::Scan;
use crate::traces;

/// The clock that stamps files lags behind the system's by up to this much.
const CLOCK_LAG_MS: i64 = 10;

impl Journal {
    /// The labels of the file or folder at the real path `path`, with those of the folders that it lies in.
    pub fn labels_of(&self, path: &Path) -> Result<Labels> {
        self.store.read(|db| {
            let mut labels = Labels::default();
            let has_traces = traces::exist(db)?;
            for place in path.ancestors() {
                labels.join(&get(db, place)?);
                if has_traces {
                    labels.join(&traces::find(db, place)?);
                }
            }
            for (watched, of_its_call) in open_watches(db)? {
                if path.starts_with(watched) {
                    labels.join(&of_its_call);
                }
            }
            Ok(labels)
        })
    }

    /// As [`labels_of`](Self::labels_of), together with the labels of all that lies in `path`.
    pub fn labels_within(&self, path: &Path) -> Result<Labels> {
        let mut labels = self.labels_of(path)?;
        self.store.read(|db| {
            // One file of each kind is enough to show that the labels still apply to something.
            let query = format!("SELECT path, mark FROM file_labels WHERE {IN_TREE}");
            let mut applied = Vec::new();
            for row in db.prepare_cached(&query)?.query_map(paths::tree(path), labelled)? {
                let (file, of_file) = row?;
                if !applied.contains(&of_file) && file.symlink_metadata().is_ok() {
                    labels.join(&of_file);
                    applied.push(of_file);
                }
            }
            for (watched, of_its_call) in open_watches(db)? {
                if watched.starts_with(path) {
                    labels.join(&of_its_call);
                }
            }
            Ok(())
        })?;
        Ok(labels)
    }

    /// The labels of what was moved or copied into the real `folder`, which [`labels_within`](Self::labels_within) does
    /// not see. This looks at each file there.
    pub fn labels_brought_into(&self, folder: &Path) -> Result<Labels> {
        let mut labels = Labels::default();
        if !self.store.read(traces::exist)? {
            return Ok(labels);
        }
        let entries = Scan::within(folder, Path::new("")).entries;
        self.store.read(|db| {
            for within in entries.keys() {
                labels.join(&traces::find(db, &folder.join(within))?);
            }
            Ok(())
        })?;
        Ok(labels)
    }

    /// Adds `labels` to each file at or below the real `path` that has changed since `time`, in milliseconds.
    pub fn label_changes_since(&self, time: i64, path: &Path, labels: &Labels) -> Result<()> {
        let is_new = |seconds: i64, nanoseconds: i64| seconds * 1000 + nanoseconds / 1_000_000 >= time - CLOCK_LAG_MS;
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(()) };
        for (within, file) in Scan::within(parent, name.as_ref()).entries {
            if file.is_file() && is_new(file.ctime(), file.ctime_nsec()) {
                self.add_labels(&parent.join(within), labels)?;
            }
        }
        Ok(())
    }

    /// Adds `labels` to the real path `path`, for a change that no watch has seen.
    pub fn add_labels(&self, path: &Path, labels: &Labels) -> Result<()> {
        if labels.is_clean() {
            return Ok(());
        }
        let digest = traces::digest_of(path);
        self.store.write(|db| {
            add(db, path, labels)?;
            traces::note(db, path, digest.as_deref())
        })
    }
}

/// The labels that were given to exactly `path`.
pub(crate) fn get(db: &Connection, path: &Path) -> rusqlite::Result<Labels> {
    let mut query = db.prepare_cached("SELECT mark FROM file_labels WHERE path = ?")?;
    Ok(Labels::from_column(query.query_one([paths::bytes(path)], |row| row.get(0)).optional()?))
}

pub(crate) fn add(db: &Connection, path: &Path, labels: &Labels) -> rusqlite::Result<()> {
    if labels.is_clean() {
        return Ok(());
    }
    let mut joined = get(db, path)?;
    joined.join(labels);
    let mut replace = db.prepare_cached("REPLACE INTO file_labels VALUES (?, ?)")?;
    replace.execute(params![paths::bytes(path), joined.to_column()]).map(drop)
}

pub(crate) fn remove(db: &Connection, path: &Path) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM file_labels WHERE path = ?")?.execute([paths::bytes(path)]).map(drop)
}

/// Whatever a call is changing at this moment has that call's labels already.
fn open_watches(db: &Connection) -> rusqlite::Result<Vec<(PathBuf, Labels)>> {
    db.prepare_cached("SELECT path, mark FROM journal_watches WHERE mark IS NOT NULL")?
        .query_map([], labelled)?
        .collect()
}

fn labelled(row: &Row<'_>) -> rusqlite::Result<(PathBuf, Labels)> {
    Ok((paths::column(row, "path")?, Labels::from_column(row.get("mark")?)))
}
