//! The owner's own skills folder, which needs no install and is never written.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolkeep_config::files::{self, Stamp};

use crate::instructions::claims_to_be_a_skill;
use crate::package::{MAX_BYTES, SCRIPT, top_files};

/// People sort their skills into folders, and clone collections that have folders of their own.
const MAX_DEPTH: usize = 4;
const MAX_PATHS: usize = 50_000;
/// About twenty times what looking at one takes.
const REST_FOR_A_PATH: Duration = Duration::from_micros(60);
const NOT_SKILLS: [&str; 5] = ["readme.md", "license.md", "changelog.md", "contributing.md", "node_modules"];

/// The files and folders that a scan read, and the state that they were in.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct Watch {
    paths: Vec<String>,
    stamps: u64,
}

impl Watch {
    pub(super) fn rest(&self) -> Duration {
        REST_FOR_A_PATH * self.paths.len() as u32
    }

    pub(super) fn is_current(&self, root: &Path) -> bool {
        let mut stamps = DefaultHasher::new();
        self.paths.iter().for_each(|path| Stamp::of(&root.join(path)).hash(&mut stamps));
        stamps.finish() == self.stamps
    }
}

/// The place of each skill under `root`, in order.
pub(super) fn scan(root: &Path) -> (Vec<String>, Watch) {
    let mut scan = Scan { root: root.to_owned(), found: Vec::new(), paths: Vec::new(), stamps: DefaultHasher::new() };
    scan.folder("", 0);
    (scan.found, Watch { paths: scan.paths, stamps: scan.stamps.finish() })
}

/// Where the skills under `root` really are.
pub(crate) fn own_skills(root: &Path) -> Vec<PathBuf> {
    scan(root).1.paths.iter().flat_map(|path| root.join(path).canonicalize()).collect()
}

/// Whether `place` is a Markdown file that only accompanies skills, as a collection's `AGENTS.md` and `docs/` do. A file
/// that the owner put at the top is meant as a skill whatever it holds, unless it is named in capitals as those are.
pub(super) fn is_document(root: &Path, place: &str) -> bool {
    let path = root.join(place);
    if !place.to_lowercase().ends_with(".md") || path.is_dir() {
        return false;
    }
    let stem = place.split('.').next().unwrap_or_default();
    let is_in_capitals = stem != "SKILL" && stem.chars().all(|c| c.is_ascii_uppercase() || "-_".contains(c));
    if !place.contains('/') && !is_in_capitals {
        return false;
    }
    // A skill in the wrong encoding must still be reported.
    let Ok(Some(bytes)) = files::read(&path, MAX_BYTES) else { return false };
    let text = files::decode(&bytes, &path).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
    !claims_to_be_a_skill(&text)
}

/// By the empty file with which aidaemon marks that.
pub(super) fn is_switched_off(root: &Path, place: &str) -> bool {
    [".disabled", "/.disabled"].iter().any(|ending| root.join(format!("{place}{ending}")).exists())
}

struct Scan {
    root: PathBuf,
    found: Vec<String>,
    paths: Vec<String>,
    stamps: DefaultHasher,
}

impl Scan {
    fn watch(&mut self, path: String) {
        Stamp::of(&self.root.join(&path)).hash(&mut self.stamps);
        self.paths.push(path);
    }

    fn folder(&mut self, folder: &str, depth: usize) {
        self.watch(folder.to_owned());
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| !name.starts_with('.') && !NOT_SKILLS.contains(&&*name.to_lowercase()));
        names.sort();
        let inside = |name: &String| if folder.is_empty() { name.clone() } else { format!("{folder}/{name}") };

        if depth > 0 && names.iter().any(|name| top_files(name)) {
            self.found.push(folder.to_owned());
            return names.iter().filter(|name| top_files(name)).for_each(|name| self.watch(inside(name)));
        }
        for (name, path) in names.iter().map(|name| (name.to_lowercase(), inside(name))) {
            if self.paths.len() >= MAX_PATHS {
                return tracing::warn!(
                    "{} holds too much, so {path} and what follows it is not loaded",
                    self.root.display()
                );
            } else if self.root.join(&path).is_dir() {
                if depth < MAX_DEPTH {
                    self.folder(&path, depth + 1);
                }
            } else if [".md", ".wasm", SCRIPT].iter().any(|ending| name.ends_with(ending)) {
                self.found.push(path.clone());
                self.watch(path);
            }
        }
    }
}
