//! Removes files from the inbox, by their age or for room. `docs/chat.md` states the rules.
//!
//! A file's own dates say nothing of when it arrived: a move keeps them, also for all that is in a moved folder. So the
//! database holds when each was saved or first seen.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, MetadataExt};
use rusqlite::params;
use toolkeep_channels::ChannelId;
use toolkeep_config::files::is_personal_folder;
use toolkeep_core::time::HOUR_MS;
use toolkeep_plugins::SAVED_FOLDER;
use toolkeep_schedule::clock;
use toolkeep_setup::Setup;
use toolkeep_store::Store;

use crate::app::App;

/// Stands for the chat service of the files that are attached in the terminal.
pub(super) const TERMINAL: ChannelId = ChannelId::new("terminal");
const MAX_DEPTH: usize = 8;

struct File {
    /// Its path within the inbox.
    path: PathBuf,
    bytes: u64,
    arrived_at: i64,
    /// Whether a chat is still in the session that it was sent to.
    is_in_use: bool,
}

/// What the database holds about a file.
struct Record {
    arrived_at: i64,
    changed_at: i64,
    is_in_use: bool,
}

impl App {
    /// Removes the files that the config no longer keeps from the inbox. This blocks.
    pub fn sweep_inbox(&self) -> Result<()> {
        sweep(&self.setup(), 0)
    }
}

/// Removes the files that are too old, or that must make room for `new_bytes` more.
pub(super) fn sweep(Setup { home, config, store, .. }: &Setup, new_bytes: u64) -> Result<()> {
    let root = config.inbox(home);
    let hours = config.files.retention_hours;
    let Ok(inbox) = Dir::open_ambient_dir(&root, ambient_authority()) else { return Ok(()) };

    // What the owner puts in the inbox goes only by an age that they have set, and never from a folder of their own.
    let sweeps_every_file = hours > 0 && root.canonicalize()?.starts_with(home.path().join("files"));
    let files = survey(store, &inbox, &|name| sweeps_every_file || is_personal_folder(name) || name == SAVED_FOLDER)?;
    let to_remove = match hours {
        0 => Vec::new(),
        1.. => {
            files.into_iter().filter(|file| clock::now() - file.arrived_at > hours.saturating_mul(HOUR_MS)).collect()
        }
        _ => over_quota(files, (u64::from(config.files.max_inbox_mb) << 20).saturating_sub(new_bytes)),
    };
    for File { path, .. } in to_remove {
        remove(&inbox, &path).with_context(|| format!("cannot remove {} from the inbox", path.display()))?;
        let setting = if hours > 0 { "files.retention_hours" } else { "files.max_inbox_mb" };
        tracing::info!("removed {} from the inbox ({setting})", path.display());
    }
    Ok(())
}

pub(super) fn changed_at(file: &Metadata) -> i64 {
    file.ctime().saturating_mul(1_000_000_000).saturating_add(file.ctime_nsec())
}

/// Lists the files under those entries of `inbox` that are `included`. A new or changed file is recorded as arriving
/// now.
fn survey(store: &Store, inbox: &Dir, included: &dyn Fn(&str) -> bool) -> Result<Vec<File>> {
    // The records are read first, so that a file which is saved meanwhile does not lose its record.
    let mut records = records(store)?;
    let mut found = Vec::new();
    walk(inbox, Path::new(""), included, &mut found);

    let upsert = "INSERT INTO inbox_files (path, arrived_at, changed_at) VALUES (?1, ?2, ?3)
                  ON CONFLICT DO UPDATE SET arrived_at = ?2, changed_at = ?3";
    let now = clock::now();
    store.write(|db| {
        let mut files = Vec::new();
        for (path, metadata) in found {
            let record = records.remove(&*path.to_string_lossy());
            let is_in_use = record.as_ref().is_some_and(|record| record.is_in_use);
            let unchanged = record.filter(|record| record.changed_at == changed_at(&metadata));
            if unchanged.is_none() {
                db.prepare_cached(upsert)?.execute(params![path.to_string_lossy(), now, changed_at(&metadata)])?;
            }
            let arrived_at = unchanged.map_or(now, |record| record.arrived_at);
            files.push(File { path, bytes: metadata.len(), arrived_at, is_in_use });
        }
        for gone in records.keys() {
            db.prepare_cached("DELETE FROM inbox_files WHERE path = ?")?.execute([gone])?;
        }
        Ok(files)
    })
}

fn records(store: &Store) -> Result<HashMap<String, Record>> {
    let query =
        "SELECT path, arrived_at, changed_at, coalesce(session IN (SELECT session FROM chats), 0) FROM inbox_files";
    let read = |row: &rusqlite::Row<'_>| {
        Ok((row.get(0)?, Record { arrived_at: row.get(1)?, changed_at: row.get(2)?, is_in_use: row.get(3)? }))
    };
    store.read(|db| db.prepare_cached(query)?.query_map([], read)?.collect())
}

/// Collects the files under `folder`. It follows no link, and leaves alone what it cannot read.
fn walk(folder: &Dir, at: &Path, included: &dyn Fn(&str) -> bool, found: &mut Vec<(PathBuf, Metadata)>) {
    let Ok(entries) = folder.entries() else { return };
    for entry in entries.flatten().filter(|entry| included(&entry.file_name().to_string_lossy())) {
        let Ok(metadata) = entry.metadata() else { continue };
        let path = at.join(entry.file_name());
        if !metadata.is_dir() {
            found.push((path, metadata));
        } else if path.components().count() <= MAX_DEPTH
            && let Ok(inner) = entry.open_dir()
        {
            walk(&inner, &path, &|_| true, found);
        }
    }
}

/// Picks the files that must go for the rest to fit in `max_bytes`. Each is taken from the person who has the most, so
/// that nobody can crowd out another's files. The files of sessions that they have left go first, oldest first.
fn over_quota(mut files: Vec<File>, max_bytes: u64) -> Vec<File> {
    #[derive(Default)]
    struct Share {
        bytes: u64,
        /// The last of these is the next to go.
        files: Vec<File>,
    }

    let mut total: u64 = files.iter().map(|file| file.bytes).sum();
    files.sort_by_key(|file| (file.is_in_use, file.arrived_at));
    let mut shares = BTreeMap::<_, Share>::new();
    for file in files.into_iter().rev() {
        let share = shares.entry(file.path.iter().next().map(ToOwned::to_owned)).or_default();
        share.bytes += file.bytes;
        share.files.push(file);
    }

    let mut to_remove = Vec::new();
    while total > max_bytes
        && let Some(largest) = shares.values_mut().max_by_key(|share| share.bytes)
        && let Some(file) = largest.files.pop()
    {
        largest.bytes -= file.bytes;
        total -= file.bytes;
        to_remove.push(file);
    }
    to_remove
}

/// Removes a file and the folders that this leaves empty. A person's own folder stays, since a file may be on its way.
fn remove(inbox: &Dir, path: &Path) -> io::Result<()> {
    if let Err(error) = inbox.remove_file(path)
        && error.kind() != ErrorKind::NotFound
    {
        return Err(error);
    }
    for folder in path.ancestors().skip(1) {
        if is_personal_folder(&folder.to_string_lossy()) || inbox.remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}
