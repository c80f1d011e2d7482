//! Recognises a labelled file under another path. One that was renamed keeps its identity on the disk, and a copy has
//! its content.

use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use rusqlite::{Connection, OptionalExtension, params};
use rustix::fs::{Mode, OFlags};
use toolkeep_core::{Labels, sha256};

use crate::labels;

/// Shorter files are often equal by chance, and longer ones take too long to compare.
const COMPARED_BYTES: std::ops::RangeInclusive<u64> = 32..=32 << 20;
const MAX_TRACES: u32 = 500_000;

/// Keeps the traces of `path` with the labels that it has now. `digest` is that of its content.
pub(crate) fn note(db: &Connection, path: &Path, digest: Option<&str>) -> rusqlite::Result<()> {
    let labels = labels::get(db, path)?;
    if labels.is_clean() {
        return Ok(());
    }
    let Ok(file) = path.symlink_metadata() else { return Ok(()) };
    let content = digest.filter(|_| is_compared(&file)).map(|digest| size_prefix(&file) + digest);
    for trace in identity(&file).into_iter().chain(content) {
        let mut joined = get(db, &trace, i64::MAX)?;
        joined.join(&labels);
        let upsert = "INSERT INTO file_traces VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET mark = ?2";
        db.prepare_cached(upsert)?.execute(params![trace, joined.to_column(), changed_at(&file)])?;
    }
    Ok(())
}

/// Whether any trace is kept. If none is, no file needs to be looked at.
pub(crate) fn exist(db: &Connection) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM file_traces")?.exists([])
}

/// The labels of the file or folder that `path` once was, or that it is a copy of.
pub(crate) fn find(db: &Connection, path: &Path) -> rusqlite::Result<Labels> {
    let mut labels = Labels::default();
    let Ok(file) = path.symlink_metadata() else { return Ok(labels) };
    if let Some(identity) = identity(&file) {
        labels = get(db, &identity, i64::MAX)?;
    }
    // Only a file of a known size is read. Every hexadecimal digit sorts before `g`.
    let mut of_size = db.prepare_cached("SELECT 1 FROM file_traces WHERE trace > ?1 AND trace < ?1 || 'g'")?;
    if is_compared(&file)
        && of_size.exists([size_prefix(&file)])?
        && let Some(digest) = digest_of(path)
    {
        // A file that is older than the labelled one is its original, and no copy.
        labels.join(&get(db, &(size_prefix(&file) + &digest), changed_at(&file))?);
    }
    Ok(labels)
}

/// The digest of the file at `path`, if it is one whose copies are recognised.
pub(crate) fn digest_of(path: &Path) -> Option<String> {
    // The file may have been replaced by a pipe, and a blocking open of that would wait for ever.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let size = file.metadata().ok().filter(is_compared)?.len();
    let mut content = Vec::new();
    file.take(size).read_to_end(&mut content).ok()?;
    Some(sha256(content))
}

/// Drops the oldest traces past the limit. The labels of those files stay with their paths.
pub(crate) fn prune(db: &Connection) -> rusqlite::Result<()> {
    let delete = "DELETE FROM file_traces WHERE trace IN
                  (SELECT trace FROM file_traces ORDER BY since DESC LIMIT -1 OFFSET ?)";
    db.execute(delete, [MAX_TRACES]).map(drop)
}

/// The labels of `trace`, unless it was first seen after `time`.
fn get(db: &Connection, trace: &str, time: i64) -> rusqlite::Result<Labels> {
    let mut query = db.prepare_cached("SELECT mark FROM file_traces WHERE trace = ? AND since <= ?")?;
    Ok(Labels::from_column(query.query_one(params![trace, time], |row| row.get(0)).optional()?))
}

/// The number of a deleted file is soon given to another, so the time of its birth is part of this.
fn identity(file: &Metadata) -> Option<String> {
    let born = file.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    (!born.is_zero()).then(|| format!("inode {} {}", file.ino(), born.as_nanos()))
}

fn is_compared(file: &Metadata) -> bool {
    file.is_file() && COMPARED_BYTES.contains(&file.len())
}

fn size_prefix(file: &Metadata) -> String {
    format!("content {} ", file.len())
}

fn changed_at(file: &Metadata) -> i64 {
    file.ctime().saturating_mul(1000).saturating_add(file.ctime_nsec() / 1_000_000)
}
