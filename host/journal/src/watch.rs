//! Finds out what a call has changed, by comparing a place with the journal's copy of it.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rusqlite::{Connection, Row, params};
use rustix::fs::OFlags;
use toolkeep_config::files::Lock;
use toolkeep_core::Labels;
use toolkeep_store::now_ms;

use crate::journal::Journal;
use crate::labels;
use crate::paths::{self, IN_TREE};
use crate::scan::{MAX_ENTRIES, Scan, is_rebuilt_folder, stamp};
use crate::state::State;
use crate::traces;

const EXIT_GRACE: Duration = Duration::from_secs(10);
const EXIT_POLL: Duration = Duration::from_millis(10);

/// Each watch of this process holds a copy of this, so its count says whether any is open.
static OPEN: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

/// A place that is about to change.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// The real path of the workspace, or of the granted folder. Nothing outside it is read or put back.
    pub folder: PathBuf,
    /// The real path of a file or folder within that, or that folder itself.
    pub path: PathBuf,
}

/// A place that is being watched. It must be passed to [`Journal::end_watch`].
pub struct Watch {
    id: i64,
    target: Target,
    /// Shows that its call is still under way. A process id would not: in a container each start gets the same one.
    _lock: Lock,
    _open: Arc<()>,
}

/// Says that a place holds too much to keep. The text completes a sentence about that place.
#[derive(Debug)]
pub struct TooLarge(pub String);

/// A row of `journal_watches`.
struct OpenWatch {
    id: i64,
    turn: i64,
    target: Target,
    labels: Labels,
}

/// One path that differs from the journal's copy.
struct Difference {
    path: PathBuf,
    before: Option<State>,
    /// The new stamp and state, unless the path is gone.
    after: Option<(String, State)>,
}

impl Watch {
    fn new(id: i64, target: Target, lock: Lock) -> Self {
        Self { id, target, _lock: lock, _open: OPEN.clone() }
    }

    /// Blocks until this process has no open watch. One that outlasted it would take the owner's edits for its call's.
    pub fn wait_until_all_have_ended() {
        let deadline = Instant::now() + EXIT_GRACE;
        while Arc::strong_count(&OPEN) > 1 && Instant::now() < deadline {
            std::thread::sleep(EXIT_POLL);
        }
    }

    /// Whether it sees all changes to `target`.
    pub fn covers(&self, target: &Target) -> bool {
        target.path.starts_with(&self.target.path)
    }
}

impl Target {
    /// All of `folder`.
    pub fn whole(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), path: folder.to_owned() }
    }

    fn open(&self) -> Result<(Dir, Scan)> {
        let folder = Dir::open_ambient_dir(&self.folder, ambient_authority())?;
        let scan = Scan::of(&folder, self.path.strip_prefix(&self.folder)?)?;
        Ok((folder, scan))
    }
}

impl Journal {
    /// Keeps what `target` holds now, and counts all changes there for `turn` until the watch ends.
    pub fn begin_watch(&self, turn: i64, target: &Target, labels: &Labels) -> Result<Result<Watch, TooLarge>> {
        let _lock = self.lock()?;
        self.begin_watch_locked(turn, target, labels)
            .with_context(|| format!("cannot keep {} for undo", target.path.display()))
    }

    /// Records what has changed, and gives it `labels` beside those that the watch began with.
    pub fn end_watch(&self, watch: Watch, labels: &Labels) -> Result<()> {
        let _lock = self.lock()?;
        self.end_watch_locked(watch, labels)?;
        self.keep_within_limit()
    }

    pub(crate) fn begin_watch_locked(
        &self,
        turn: i64,
        target: &Target,
        labels: &Labels,
    ) -> Result<Result<Watch, TooLarge>> {
        self.settle_abandoned_watches()?;
        let (folder, scan) = target.open()?;
        if scan.is_cut_short {
            return Ok(Err(TooLarge(format!("holds more than {MAX_ENTRIES} files"))));
        }
        if scan.bytes() > self.max_bytes {
            return Ok(Err(TooLarge(format!("is larger than {} MB", self.max_bytes >> 20))));
        }
        self.catch_up(target, &folder, &scan)?;

        let insert = "INSERT INTO journal_watches (turn, folder, path, mark) VALUES (?, ?, ?, ?)";
        let Target { folder, path } = target;
        let row = params![turn, paths::bytes(folder), paths::bytes(path), labels.to_column()];
        let id = self.store.write(|db| {
            // A new file does not inherit the labels of one that the owner has deleted.
            if scan.entries.is_empty() && path != folder {
                labels::remove(db, path)?;
            }
            db.prepare_cached(insert)?.insert(row)
        })?;
        Ok(Ok(Watch::new(id, target.clone(), Lock::wait(&self.watch_lock(id))?)))
    }

    pub(crate) fn end_watch_locked(&self, Watch { id, target, _lock, _open }: Watch, labels: &Labels) -> Result<()> {
        let Some(mut open) = self.open_watches()?.into_iter().find(|open| open.id == id) else { return Ok(()) };
        open.labels.join(labels);
        let update = "UPDATE journal_watches SET mark = ? WHERE id = ?";
        self.store.write(|db| db.prepare_cached(update)?.execute(params![open.labels.to_column(), id]))?;

        let mut has_seen_all = false;
        if let Ok((folder, scan)) = target.open() {
            self.catch_up(&target, &folder, &scan)?;
            has_seen_all = !scan.is_cut_short;
        }
        if !has_seen_all {
            self.add_labels(&target.path, &open.labels)?;
        }
        self.store.write(|db| db.prepare_cached("DELETE FROM journal_watches WHERE id = ?")?.execute([id]))?;

        Ok(())
    }

    /// Records what the calls that a kill has cut off had changed. Until then, the owner's edits would count as theirs.
    pub fn recover(&self) -> Result<()> {
        if self.open_watches()?.is_empty() {
            return Ok(());
        }
        let _lock = self.lock()?;
        self.settle_abandoned_watches()
    }

    /// Ends the watches of processes that were killed.
    pub(crate) fn settle_abandoned_watches(&self) -> Result<()> {
        for OpenWatch { id, target, .. } in self.open_watches()? {
            if let Some(lock) = Lock::try_take(&self.watch_lock(id))? {
                self.end_watch_locked(Watch::new(id, target, lock), &Labels::default())?;
            }
        }
        Ok(())
    }

    fn open_watches(&self) -> Result<Vec<OpenWatch>> {
        let read = |row: &Row<'_>| {
            Ok(OpenWatch {
                id: row.get("id")?,
                turn: row.get("turn")?,
                target: Target { folder: paths::column(row, "folder")?, path: paths::column(row, "path")? },
                labels: Labels::from_column(row.get("mark")?),
            })
        };
        self.store
            .read(|db| db.prepare_cached("SELECT * FROM journal_watches ORDER BY id")?.query_map([], read)?.collect())
    }

    /// Brings the journal's copy of `target` up to date with `scan`. A difference
    /// under an open watch is that call's work. Any other is the owner's, and is only taken note of.
    fn catch_up(&self, target: &Target, folder: &Dir, scan: &Scan) -> Result<()> {
        let differences = self.differences(target, folder, scan)?;
        let watches = self.open_watches()?;
        self.store.write(|db| {
            for difference in &differences {
                let over_it = watches.iter().filter(|watch| difference.path.starts_with(&watch.target.path));
                record(db, difference, &over_it.collect::<Vec<_>>())?;
            }
            let [path, first, last] = paths::tree(&target.path);
            let touch = format!("UPDATE journal_files SET seen_at = ?4 WHERE {IN_TREE} AND seen_at < ?4 - 3600000");
            db.prepare_cached(&touch)?.execute(params![path, first, last, now_ms()]).map(drop)
        })
    }

    fn differences(&self, target: &Target, folder: &Dir, scan: &Scan) -> Result<Vec<Difference>> {
        let mut known = self.known_files(&target.path)?;
        known.remove(&target.folder);
        let has_contents = self.contents.exist();
        let mut room = self.max_bytes;
        let mut differences = Vec::new();
        for (within, metadata) in &scan.entries {
            let path = target.folder.join(within);
            let stamp = stamp(metadata);
            let before = known.remove(&path);
            let is_kept = |state: &State| has_contents && !matches!(state, State::Unkept { .. });
            if before.as_ref().is_some_and(|(old, state)| *old == stamp && is_kept(state)) {
                continue;
            }
            let state = self.keep(folder, within, metadata, &mut room)?;
            differences.push(Difference { path, before: before.map(|(_, state)| state), after: Some((stamp, state)) });
        }
        for (path, (_, state)) in known {
            // A scan passes over some folders, and what lies in those is not gone.
            if path.symlink_metadata().is_err() {
                differences.push(Difference { path, before: Some(state), after: None });
            }
        }
        Ok(differences)
    }

    fn known_files(&self, path: &Path) -> Result<BTreeMap<PathBuf, (String, State)>> {
        let query = format!("SELECT path, stamp, state FROM journal_files WHERE {IN_TREE}");
        let read = |row: &Row<'_>| Ok((paths::column(row, "path")?, (row.get("stamp")?, row.get("state")?)));
        self.store.read(|db| db.prepare_cached(&query)?.query_map(paths::tree(path), read)?.collect())
    }

    /// Keeps the content of one entry if it fits in `room`, and returns its state.
    fn keep(&self, folder: &Dir, path: &Path, metadata: &Metadata, room: &mut u64) -> Result<State> {
        let unkept = State::Unkept { stamp: stamp(metadata) };
        if metadata.is_dir() {
            return Ok(State::Folder);
        }
        if metadata.is_symlink() {
            let target = folder.read_link_contents(path);
            return Ok(target.map_or(unkept, |target| State::Link { target: target.into_os_string().into_vec() }));
        }
        let Some(left) = room.checked_sub(metadata.len()) else { return Ok(unkept) };
        // The file may have been replaced by a pipe, and a blocking open of that would wait for ever.
        let mut options = OpenOptions::new();
        options.read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed());
        let Ok(file) = folder.open_with(path, &options) else { return Ok(unkept) };
        *room = left;
        Ok(State::File { digest: self.contents.keep(file.take(metadata.len()))?, mode: metadata.mode() & 0o777 })
    }
}

/// Stores one difference. It counts for the newest of the `watches` over it, and gets the labels of them all.
fn record(
    db: &Connection,
    Difference { path, before, after }: &Difference,
    watches: &[&OpenWatch],
) -> rusqlite::Result<()> {
    let key = paths::bytes(path);
    let new_state = after.as_ref().map(|(_, state)| state);
    if let Some(newest) = watches.last()
        && before.as_ref() != new_state
    {
        let upsert = "INSERT INTO journal_changes (turn, path, folder, before, after, before_mark)
                      SELECT id, ?2, ?3, ?4, ?5, ?6 FROM journal_turns WHERE id = ?1 ON CONFLICT DO UPDATE SET after = ?5";
        let folder = paths::bytes(&newest.target.folder);
        let row = params![newest.turn, key, folder, before, new_state, labels::get(db, path)?.to_column()];
        db.prepare_cached(upsert)?.execute(row)?;
        // A folder's labels hold for all that is in it, also for what a later turn puts there.
        if new_state != Some(&State::Folder) || is_rebuilt_folder(path) {
            for watch in watches {
                labels::add(db, path, &watch.labels)?;
            }
            traces::note(db, path, new_state.and_then(State::digest))?;
        }
    }
    match after {
        Some((stamp, state)) => {
            let mut replace = db.prepare_cached("REPLACE INTO journal_files VALUES (?, ?, ?, ?)")?;
            replace.execute(params![key, stamp, state, now_ms()]).map(drop)
        }
        None => {
            db.prepare_cached("DELETE FROM journal_files WHERE path = ?")?.execute([key])?;
            labels::remove(db, path)
        }
    }
}
