//! Follows labels through a command: from the files that it reads, and to what it brings from elsewhere.

use std::path::{Path, PathBuf};

use anyhow::Result;
use toolkeep_core::Labels;
use toolkeep_exec::git::repository_of;
use toolkeep_exec::risk::{Level, Risk};
use toolkeep_journal::Journal;

/// Past this many entries, a folder is not searched for what is new in it.
const MAX_ENTRIES: usize = 10_000;

/// The labels of a command's output. The files that it is known to read mark it, and those that it merely could have
/// read expose it.
pub(super) fn of_output(risk: &Risk, journal: &Journal) -> Result<Labels> {
    let reach = &risk.reach;
    let mut labels = Labels::from(reach.source.clone());
    let named_files = reach.names.iter().filter(|path| path.is_file());
    for path in reach.reads.iter().chain(&reach.shows_history_of).chain(named_files) {
        labels.join(&journal.labels_within(path)?);
    }
    let mut within_reach: Vec<&PathBuf> = reach.shows_names_of.iter().collect();
    if risk.level > Level::Safe {
        within_reach
            .extend(reach.lists.iter().chain(&reach.exposed).chain(reach.names.iter().filter(|path| path.is_dir())));
    }
    for path in within_reach {
        labels.join(&journal.labels_within(path)?.carried());
    }
    // Looking at each file takes a while, so that is done only where the command searches or works.
    let works_in =
        |folder: &&PathBuf| risk.level > Level::Safe && reach.exposed.iter().any(|top| folder.starts_with(top));
    for folder in reach.reads.iter().chain(reach.lists.iter().filter(works_in)).filter(|path| path.is_dir()) {
        labels.join(&journal.labels_brought_into(folder)?.carried());
    }
    Ok(labels)
}

/// What a command that fetches may leave outside the folders that the journal watches.
pub(super) struct Downloads {
    /// The folders that it runs in or names, each with the entries that it had before.
    folders: Vec<(PathBuf, Vec<PathBuf>)>,
    /// The paths that it names and that did not exist, and the history of the repositories that git works on.
    certain: Vec<PathBuf>,
}

impl Downloads {
    /// Looks at the places that `risk` tells of, except those for which `is_watched` holds.
    pub(super) fn before(risk: &Risk, is_watched: impl Fn(&Path) -> bool) -> Self {
        let reach = &risk.reach;
        let mut downloads = Self { folders: Vec::new(), certain: Vec::new() };
        for path in reach.lists.iter().chain(&reach.names).filter(|path| reach.fetches && !is_watched(path)) {
            if path.is_dir() {
                downloads.folders.push((path.clone(), entries(path)));
            } else if !path.exists() {
                downloads.certain.push(path.clone());
            }
            if reach.programs.contains("git") && reach.lists.contains(path) {
                downloads.certain.extend(repository_of(path).map(|top| top.join(".git")));
            }
        }
        downloads
    }

    /// Gives `labels` to what has arrived.
    pub(super) fn label(self, labels: &Labels, journal: &Journal) -> Result<()> {
        let mut arrived = self.certain;
        for (folder, before) in self.folders {
            arrived.extend(entries(&folder).into_iter().filter(|entry| before.binary_search(entry).is_err()));
        }
        arrived.iter().filter(|path| path.exists()).try_for_each(|path| journal.add_labels(path, labels))
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES).map(|entry| entry.path()).collect();
    entries.sort();
    entries
}
