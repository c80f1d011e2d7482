//! Chooses the [`Confinement`] for each of the two ways in which a shell command runs confined.

use std::path::{Path, PathBuf};

use crate::confine::Confinement;
use crate::environment;
use crate::places::{Places, is_system_secret};
use crate::risk::Reach;

/// What every confined command may read, without the secrets in them.
const SYSTEM: [&str; 14] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/snap",
    "/proc",
    "/sys",
    "/home/linuxbrew",
];
/// How far down `/etc` is searched for what only root may read.
const ETC_DEPTH: usize = 3;

impl Confinement {
    /// For a command that may write the workspace, and read the system, the skills and `toolchains`.
    pub fn for_work(places: &Places, toolchains: Vec<PathBuf>) -> Self {
        let skills = vec![places.installed_skills.clone(), places.own_skills.clone()];
        let mut confinement = system_and(skills, places, toolchains);
        confinement.write.push(places.workspace.clone());
        confinement
    }

    /// For a safe command that plugins could steer: it reads what it was found to read, and writes nothing.
    pub fn for_reading(places: &Places, toolchains: Vec<PathBuf>, reach: &Reach) -> Self {
        let programs = reach.programs.iter().filter_map(|name| environment::find_program(name, places));
        let read = reach.reads.iter().chain(&reach.exposed).cloned().chain(programs).collect();
        let is_exposed = |path: &Path| reach.exposed.iter().any(|folder| path.starts_with(folder));

        let mut confinement = system_and(read, places, toolchains);
        confinement.read.push(places.workspace.clone());
        confinement.list.extend(reach.lists.iter().filter(|path| !is_exposed(path)).cloned());
        confinement
    }
}

/// Lets a command read the system and `toolchains` without their secrets, and all of `read`.
fn system_and(read: Vec<PathBuf>, places: &Places, toolchains: Vec<PathBuf>) -> Confinement {
    let system: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).chain(toolchains).collect();

    let mut keep_out = places.private_folders();
    find_system_secrets(Path::new("/etc"), ETC_DEPTH, &mut keep_out);

    let mut program_folders = environment::program_folders(places);
    program_folders.retain(|folder| {
        system.iter().any(|top| folder.starts_with(top)) || read.iter().any(|file| file.parent() == Some(folder))
    });

    Confinement { read, read_filtered: system, keep_out, list: vec!["/etc".into()], write: Vec::new(), program_folders }
}

fn find_system_secrets(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_symlink() => {}
            _ if is_system_secret(&entry.path()) => found.push(entry.path()),
            Ok(kind) if kind.is_dir() && depth > 1 => find_system_secrets(&entry.path(), depth - 1, found),
            _ => {}
        }
    }
}
