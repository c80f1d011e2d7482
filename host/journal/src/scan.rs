//! Lists what a place holds now. It works through handles of folders, so no link can lead it out of that place.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, MetadataExt};

/// Past this many entries, looking through a folder before and after each command would take too long.
pub(crate) const MAX_ENTRIES: usize = 100_000;
const MAX_DEPTH: usize = 128;
/// What a folder of one of these names holds is downloaded or built, and can be made again.
const REBUILT_FOLDERS: [&str; 2] = ["node_modules", "__pycache__"];
/// The same holds for a folder with one of these files in it.
const REBUILT_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// The files, links and folders at and below one path, by their paths within the open folder.
#[derive(Default)]
pub(crate) struct Scan {
    pub(crate) entries: BTreeMap<PathBuf, Metadata>,
    /// Whether it stopped at a limit.
    pub(crate) is_cut_short: bool,
}

impl Scan {
    /// Scans `path` within `folder`. An empty path means the folder itself, which is then not listed.
    pub(crate) fn of(folder: &Dir, path: &Path) -> io::Result<Self> {
        let mut scan = Self::default();
        if path.as_os_str().is_empty() {
            scan.add_children(folder, path, 0);
            return Ok(scan);
        }
        let metadata = match folder.symlink_metadata(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(scan),
            found => found?,
        };
        if metadata.is_dir() {
            scan.add_children(&folder.open_dir(path)?, path, 0);
        }
        scan.entries.insert(path.to_owned(), metadata);
        Ok(scan)
    }

    /// As [`of`](Self::of), within the real path `folder`. What cannot be read is taken for empty.
    pub(crate) fn within(folder: &Path, path: &Path) -> Self {
        Dir::open_ambient_dir(folder, ambient_authority()).and_then(|open| Self::of(&open, path)).unwrap_or_default()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.entries.values().filter(|metadata| metadata.is_file()).map(Metadata::len).fold(0, u64::saturating_add)
    }

    fn add_children(&mut self, folder: &Dir, at: &Path, depth: usize) {
        for entry in folder.entries().into_iter().flatten().flatten() {
            if self.entries.len() >= MAX_ENTRIES || depth >= MAX_DEPTH {
                self.is_cut_short = true;
                return;
            }
            let Ok(metadata) = entry.metadata() else { continue };
            let path = at.join(entry.file_name());
            if metadata.is_dir()
                && let Ok(inner) = entry.open_dir()
                && !is_rebuilt(&path, &inner)
            {
                self.add_children(&inner, &path, depth + 1);
            }
            if metadata.is_dir() || metadata.is_file() || metadata.is_symlink() {
                self.entries.insert(path, metadata);
            }
        }
    }
}

/// Whether a scan passes over what is in the folder at the absolute `path`.
pub(crate) fn is_rebuilt_folder(path: &Path) -> bool {
    Dir::open_ambient_dir(path, ambient_authority()).is_ok_and(|folder| is_rebuilt(path, &folder))
}

fn is_rebuilt(path: &Path, folder: &Dir) -> bool {
    REBUILT_FOLDERS.iter().any(|name| path.ends_with(name)) || REBUILT_MARKERS.iter().any(|name| folder.exists(name))
}

/// A text that changes whenever the entry does. No program can set the time of the last change of status.
pub(crate) fn stamp(metadata: &Metadata) -> String {
    if metadata.is_dir() {
        return String::new();
    }
    format!("{} {} {}.{}", metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}
