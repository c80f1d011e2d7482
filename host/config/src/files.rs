//! Bounded reads, atomic writes and locks between processes.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toolkeep_core::sha256;

/// The services whose ids are digits and capitals, and so can stand in a folder's name.
const SERVICES_WITH_PLAIN_IDS: [&str; 3] = ["telegram", "slack", "terminal"];
const DIGEST_CHARS: usize = 24;
/// Tools leave this much of a disk free, or a twentieth of a small one.
const RESERVE_BYTES: u64 = 512 << 20;

/// Creates `dir` and its parents, for this user alone.
pub fn create_private_dir(dir: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.with_context(|| format!("cannot create the folder {}", dir.display()))
}

/// Fails if the disk that holds `folder` is nearly full. A tool's limits hold for one call, so this is what keeps many calls
/// from taking the room that the database and the owner's other programs need.
pub fn ensure_room(folder: &Path) -> Result<()> {
    let Ok(disk) = rustix::fs::statvfs(folder) else { return Ok(()) };
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    let reserve = RESERVE_BYTES.min(disk.f_blocks.saturating_mul(disk.f_frsize) / 20);
    ensure!(
        free >= reserve,
        "the disk that holds {} is nearly full, and tools leave its last {} MB alone; free some space there",
        folder.display(),
        reserve.div_ceil(1 << 20)
    );
    Ok(())
}

/// The bytes of `path`, or `None` if there is no such file.
pub fn read(path: &Path, max_bytes: u64) -> Result<Option<Vec<u8>>> {
    let cannot = || format!("cannot read {}", path.display());
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file.with_context(cannot)?,
    };
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(max_bytes) as usize + 1);
    file.take(max_bytes + 1).read_to_end(&mut bytes).with_context(cannot)?;
    ensure!(bytes.len() as u64 <= max_bytes, "{} is larger than the limit of {} KiB", path.display(), max_bytes / 1024);
    Ok(Some(bytes))
}

/// The text of `path`, or `None` if there is no such file.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<Option<String>> {
    read(path, max_bytes)?.map(|bytes| decode(&bytes, path)).transpose()
}

/// As [`read_text`], for a place where a stranger's program may have left a pipe, whose reader would wait for ever.
pub fn read_plain_file(path: &Path, max_bytes: u64) -> Result<Option<String>> {
    ensure!(path.is_file() || !path.exists(), "{} is not a plain file", path.display());
    read_text(path, max_bytes)
}

/// Removes `folder` with all in it, also where a program has made parts of it read-only.
pub fn remove_tree(folder: &Path) -> std::io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
        result => return result,
    }
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        if path.symlink_metadata()?.is_dir() {
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
            pending.extend(path.read_dir()?.flatten().map(|entry| entry.path()));
        }
    }
    fs::remove_dir_all(folder)
}

/// The text of the file `name`: UTF-8, or what its byte-order mark says, with LF line ends.
pub fn decode(bytes: &[u8], name: &Path) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, "{} is not UTF-8 text; save it as UTF-8", name.display());
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Replaces `path` with a file that only this user can read. After a crash it is wholly the old
/// file or wholly the new one.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        // Writing through a link keeps a file that lives in a dotfiles repository there.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let dir = path.parent().context("it has no folder")?;
        create_private_dir(dir)?;
        let mut new = tempfile::NamedTempFile::new_in(dir)?;
        new.as_file_mut().write_all(bytes)?;
        new.as_file().sync_all()?;
        new.persist(&path)?;
        Ok(File::open(dir)?.sync_all()?)
    };
    write().with_context(|| format!("cannot write {}, so it is unchanged", path.display()))
}

/// The path with which this program starts itself. On Linux it holds even after an upgrade has replaced the file.
pub fn own_program() -> Result<PathBuf> {
    Ok(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? })
}

/// `path` with the links resolved in as much of it as exists.
pub fn real_path(path: &Path) -> PathBuf {
    for start in path.ancestors() {
        if let Ok(real) = start.canonicalize()
            && let Ok(rest) = path.strip_prefix(start)
        {
            return real.components().chain(rest.components()).collect();
        }
    }
    path.to_owned()
}

/// The link on the way to `path` that lies in one of the real folders `exposed`, and leads out of it. Whatever could write
/// that folder may have made it.
pub fn planted_link(path: &Path, exposed: &[PathBuf]) -> Option<PathBuf> {
    link_leading_out(path, &path.canonicalize().ok()?, exposed)
}

fn link_leading_out(path: &Path, real: &Path, exposed: &[PathBuf]) -> Option<PathBuf> {
    // Collecting drops a final slash, which would hide a link.
    path.components().collect::<PathBuf>().ancestors().find_map(|link| {
        let target = link.read_link().ok()?;
        let folder = real_path(link.parent()?);
        if exposed.iter().any(|top| folder.starts_with(top) && !real.starts_with(top)) {
            return Some(link.into());
        }
        link_leading_out(&folder.join(target), real, exposed)
    })
}

/// [`real_path`] for many paths, most of which lie in `folder`. The way to that is resolved only once.
pub fn real_paths_in(folder: &Path) -> impl Fn(&Path) -> PathBuf {
    let real = real_path(folder);
    move |path| {
        // A final slash would hide a link. Elsewhere than on Linux, a real path may differ in letter case too.
        let is_plain = |step: &Path| {
            cfg!(target_os = "linux") && step.file_name().is_some() && !step.components().as_path().is_symlink()
        };
        match path.strip_prefix(folder) {
            Ok(rest) if path.ancestors().take_while(|step| *step != folder).all(is_plain) => {
                real.components().chain(rest.components()).collect()
            }
            _ => real_path(path),
        }
    }
}

/// Tells one state of a file from another without reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp(Option<(u64, u64, i64, i64)>);

impl Stamp {
    /// The present state of `path`. Take it before reading, so that a change is never missed.
    pub fn of(path: &Path) -> Self {
        let facts = |file: fs::Metadata| (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
        Self(fs::metadata(path).ok().map(facts))
    }
}

/// A lock between processes. It ends when it is dropped or its process dies.
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// Waits for the lock on `path`.
    pub fn wait(path: &Path) -> Result<Self> {
        let lock = Self::take(path, |file| file.lock().map_err(TryLockError::Error))?;
        lock.context("a lock that was waited for is still held")
    }

    /// The lock on `path`, unless someone holds it.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        Self::take(path, File::try_lock)
    }

    fn take(path: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Option<Self>> {
        let cannot = || format!("cannot lock {}", path.display());
        create_private_dir(path.parent().with_context(cannot)?)?;
        loop {
            let file = File::options().create(true).append(true).open(path).with_context(cannot)?;
            match lock(&file) {
                Err(TryLockError::WouldBlock) => return Ok(None),
                locked => locked.with_context(cannot)?,
            }
            // The last holder removes the file, and a lock on a removed file excludes nobody.
            if file.metadata()?.nlink() > 0 {
                return Ok(Some(Self { path: path.to_owned(), _file: file }));
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// The name of the inbox's folder for the person with this `identity`, as in `telegram-123`. A plugin chooses its ids,
/// so there a digest stands for one, and no id can name another person's folder.
pub fn personal_folder(identity: &str) -> String {
    let (service, id) = identity.split_once(':').unwrap_or((identity, ""));
    if SERVICES_WITH_PLAIN_IDS.contains(&service) && is_plain_id(id) {
        return format!("{service}-{id}");
    }
    format!("{service}-{}", sha256(id)[..DIGEST_CHARS].to_uppercase())
}

/// Whether [`personal_folder`] may have made `name`.
pub fn is_personal_folder(name: &str) -> bool {
    let Some((service, id)) = name.rsplit_once('-') else { return false };
    is_plain_id(id) && (SERVICES_WITH_PLAIN_IDS.contains(&service) || id.len() == DIGEST_CHARS)
}

fn is_plain_id(id: &str) -> bool {
    id.bytes().all(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn paths_in_one_folder_lead_where_each_does_by_itself() {
        let top = tempfile::tempdir().unwrap();
        let at = |path: &str| top.path().join(path);
        for folder in ["real/plain", "other/deep"] {
            create_private_dir(&at(folder)).unwrap();
        }
        for (link, target) in [("home", "real"), ("real/out", "../other"), ("real/plain/in", ".."), ("real/lost", "no")]
        {
            symlink(target, at(link)).unwrap();
        }
        let home = at("home");
        let paths = [
            "",
            "plain",
            "plain/new/er",
            "out",
            "out/deep",
            "out/..",
            "out/",
            "out/.",
            "out//deep/",
            "plain/in/out",
            "lost/x",
            "../other",
            "./plain/",
        ];
        for path in paths.map(|path| home.join(path)).into_iter().chain([at("other/deep")]) {
            assert_eq!(real_paths_in(&home)(&path), real_path(&path), "{}", path.display());
        }
    }
}
