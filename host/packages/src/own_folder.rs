//! Finds the skills in the owner's own folder, which need no install. toolkeep never writes there.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolkeep_config::files::{self, Stamp};
use toolkeep_setup::Setup;

use crate::instructions::claims_to_be_a_skill;
use crate::names::{SCRIPT_ENDING, SCRIPT_FOLDERS, has_ending, marks_a_skill};
use crate::package::{names_in, scripts_and_their_lists};

/// People sort their skills into folders, and clone collections that have folders of their own.
const MAX_DEPTH: usize = 4;
const MAX_PATHS: usize = 50_000;
const MAX_DOCUMENT_BYTES: u64 = 256 << 20;
/// Checking one path takes about a twentieth of this.
const CHECK_INTERVAL_PER_PATH: Duration = Duration::from_micros(60);
const AIDAEMONS_DATABASE: &str = "aidaemon.db";
const NOT_SKILLS: [&str; 5] = ["readme.md", "license.md", "changelog.md", "contributing.md", "node_modules"];

/// The folder in which the owner keeps skills that need no install.
pub fn own_skills_folder(setup: &Setup) -> PathBuf {
    setup.home.resolve(&setup.config.skills.dir)
}

/// Lists where the owner's skills, and the folders around them, really are once links are followed.
pub(crate) fn real_paths_of_own_skills(setup: &Setup) -> Vec<PathBuf> {
    let root = own_skills_folder(setup);
    Scan::of(&root).visited.iter().flat_map(|path| root.join(path).canonicalize()).collect()
}

/// The files and folders that a scan visited, and the state that they were in.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Snapshot {
    paths: Vec<String>,
    /// A hash of the stamps of all the paths.
    stamps: u64,
}

impl Snapshot {
    pub(crate) fn is_current(&self, root: &Path) -> bool {
        let mut stamps = DefaultHasher::new();
        for path in &self.paths {
            Stamp::of(&root.join(path)).hash(&mut stamps);
        }
        stamps.finish() == self.stamps
    }

    /// How long to rely on one check, so that a large folder is not looked through at every call.
    pub(crate) fn check_interval(&self) -> Duration {
        CHECK_INTERVAL_PER_PATH * self.paths.len() as u32
    }
}

/// One walk through the owner's folder. All its paths are relative to that folder.
pub(crate) struct Scan<'a> {
    root: &'a Path,
    found: Vec<String>,
    visited: Vec<String>,
    stamps: DefaultHasher,
}

impl<'a> Scan<'a> {
    pub(crate) fn of(root: &'a Path) -> Self {
        let mut scan = Self { root, found: Vec::new(), visited: Vec::new(), stamps: DefaultHasher::new() };
        scan.walk("", 0);
        scan
    }

    /// The path of each skill, in order.
    pub(crate) fn skills(&self) -> impl Iterator<Item = &str> {
        self.found.iter().map(String::as_str).filter(|path| !is_document(self.root, path))
    }

    pub(crate) fn into_snapshot(self) -> Snapshot {
        Snapshot { paths: self.visited, stamps: self.stamps.finish() }
    }

    fn visit(&mut self, path: String) {
        Stamp::of(&self.root.join(&path)).hash(&mut self.stamps);
        self.visited.push(path);
    }

    fn walk(&mut self, folder: &str, depth: usize) {
        self.visit(folder.to_owned());
        let names = candidate_names(&self.root.join(folder));
        let path_of = |name: &str| if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") };

        if depth > 0 && names.iter().any(|name| marks_a_skill(name)) {
            self.found.push(folder.to_owned());
            let is_watched = |name: &&String| marks_a_skill(name) || SCRIPT_FOLDERS.contains(&name.as_str());
            let scripts = scripts_and_their_lists(&self.root.join(folder), &names);
            for name in names.iter().filter(is_watched).chain(&scripts) {
                self.visit(path_of(name));
            }
            return;
        }
        for name in &names {
            let path = path_of(name);
            if self.visited.len() >= MAX_PATHS {
                tracing::warn!("{} holds too much, so {path} and what follows it is not loaded", self.root.display());
                return;
            }
            if self.root.join(&path).is_dir() {
                if depth < MAX_DEPTH {
                    self.walk(&path, depth + 1);
                }
            } else if [".md", ".wasm", SCRIPT_ENDING].iter().any(|ending| has_ending(name, ending)) {
                self.found.push(path.clone());
                self.visit(path);
            }
        }
    }
}

/// Lists the names in `folder` that could be a skill or hold one, sorted.
fn candidate_names(folder: &Path) -> Vec<String> {
    let mut names = names_in(folder);
    names.retain(|name| !NOT_SKILLS.contains(&name.to_lowercase().as_str()));
    names
}

/// Whether `path` is a Markdown file that only accompanies skills, as a collection's `AGENTS.md` and `docs/` do. A file
/// that the owner put at the top is meant as a skill whatever it holds, unless it is named in capitals as those are.
fn is_document(root: &Path, path: &str) -> bool {
    let file = root.join(path);
    if !has_ending(path, ".md") || file.is_dir() {
        return false;
    }
    let stem = path.split('.').next().unwrap_or_default();
    let is_in_capitals = stem != "SKILL" && stem.chars().all(|c| c.is_ascii_uppercase() || "-_".contains(c));
    if !path.contains('/') && !is_in_capitals {
        return false;
    }
    let Ok(Some(bytes)) = files::read(&file, MAX_DOCUMENT_BYTES) else { return false };
    // A skill in the wrong encoding must still be recognised, so that the owner is told about it.
    let text = files::decode(&bytes, &file).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
    !claims_to_be_a_skill(&text)
}

/// Whether aidaemon has run in the home, or beside the owner's folder, and so may have written any skill there.
pub(crate) fn is_shared_with_aidaemon(setup: &Setup) -> bool {
    let beside_skills = own_skills_folder(setup).with_file_name(AIDAEMONS_DATABASE);
    beside_skills.exists() || setup.home.resolve(AIDAEMONS_DATABASE).exists()
}

/// Whether the skill at `path` has the empty file with which aidaemon switches a skill off.
pub(crate) fn is_switched_off(root: &Path, path: &str) -> bool {
    [".disabled", "/.disabled"].iter().any(|ending| root.join(format!("{path}{ending}")).exists())
}
