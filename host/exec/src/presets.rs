//! Chooses the [`Confinement`] for each of the ways in which a program runs confined.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use toolkeep_backup::backups_in;
use toolkeep_config::files::real_path;

use crate::confine::{self, Confinement};
use crate::places::{Places, is_dot_file, is_system_secret};
use crate::risk::Reach;
use crate::{environment, git, toolchains};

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
/// How far down a writable folder is searched for repositories, which is enough for `src/github.com/owner/name`.
const REPOSITORY_DEPTH: usize = 4;
/// These are large, and a build must be able to remove the repositories that it has made in them.
const BUILD_FOLDERS: [&str; 7] = ["node_modules", "target", "build", ".venv", "venv", ".tox", ".cache"];

impl Confinement {
    /// For a command that may read the system, the skills, the toolchains and the folders `read`, and change `write`.
    pub fn for_work(places: &Places, read: Vec<PathBuf>, write: Vec<PathBuf>) -> Self {
        confine::start_trial();
        let skills = vec![places.installed_skills.clone(), places.own_skills.clone()];
        let mut confinement = system_and(skills, places);
        confinement.add_toolchains_on_path(places);
        for folder in read {
            confinement.hidden.extend(backups_in(&folder));
            confinement.let_read(folder, places);
        }
        confinement.read_only = git_folders(&write, places);
        confinement.write = write;
        confinement
    }

    /// For an MCP server, a skill's script or an installer, which has `home` to itself. It reads the system and the
    /// toolchains. The real paths `read` and `write` are opened without the user's keys and dot files and toolkeep's state.
    pub fn for_program(places: &Places, home: PathBuf, read: Vec<PathBuf>, write: Vec<PathBuf>) -> Self {
        confine::start_trial();
        let mut confinement = system_and(Vec::new(), places);
        confinement.add_toolchains_on_path(places);
        for folder in read.iter().chain(&write) {
            confinement.hidden.extend(backups_in(folder));
        }
        confinement.read_only = git_folders(&write, places);
        confinement.read = confinement.without_user_settings(read, places);
        let mut write = confinement.without_user_settings(write, places);

        // The last step is not resolved, since an earlier run may have left a link in the home's place.
        let home =
            home.parent().zip(home.file_name()).map_or(home.clone(), |(parent, name)| real_path(parent).join(name));
        confinement.variables = environment::with_own_home(&home, places);
        confinement.read_filtered.extend(environment::certificate_files());
        write.push(home);
        confinement.write = write;
        confinement
    }

    /// For a child process of toolkeep's own that parses a stranger's file. It reads the system and `read`.
    pub fn for_own_child(places: &Places, read: Vec<PathBuf>) -> Self {
        system_and(read, places)
    }

    /// Also lets it run `program`, with the toolchain or the package that this belongs to.
    pub fn allow_program(&mut self, program: &Path, places: &Places) {
        self.read_filtered.extend(toolchains::of_program(program, &places.user));
    }

    /// For a safe command: it reads what it was found to read, and writes nothing.
    pub fn for_reading(places: &Places, reach: &Reach) -> Self {
        let programs = reach.programs.iter().filter_map(|name| environment::find_program(name, places));
        let is_exposed = |path: &Path| reach.exposed.iter().any(|folder| path.starts_with(folder));
        let named = reach.reads.iter().filter(|path| !is_exposed(path));
        let read = named.chain(&reach.exposed).cloned().chain(programs).collect();
        let mut confinement = system_and(read, places);
        confinement.read.push(places.workspace.clone());
        confinement.list.extend(reach.lists.iter().filter(|path| !is_exposed(path)).cloned());
        // Only Landlock can show names without content. A command that nobody steers reads no more than it was judged to.
        if !reach.is_steerable && !confine::can_show_names_alone() {
            confinement.read_filtered.extend(confinement.list.clone());
        }
        for top in reach.repositories.iter().filter(|top| !places.workspace.starts_with(top) || !reach.obeys_exposed) {
            confinement.let_read(top.clone(), places);
            // What a plugin can write must not choose which other repository is read.
            if !top.starts_with(&places.workspace) {
                confinement.read_filtered.extend(git::history_folders(top));
            }
        }
        confinement
    }

    fn add_toolchains_on_path(&mut self, places: &Places) {
        // People link programs from anywhere into `/usr/local/bin`.
        let is_system =
            |folder: &Path| !folder.starts_with("/usr/local") && SYSTEM.iter().any(|top| folder.starts_with(top));
        for folder in self.program_folders.iter().filter(|folder| !is_system(folder)) {
            self.read_filtered.extend(toolchains::of_program_folder(folder, &places.user));
        }
        self.read_filtered.extend(environment::toolchain_folders());
        self.read_filtered.sort();
        self.read_filtered.dedup();
    }

    /// Replaces a folder that holds the user's home with what is in it now, apart from the dot files. Covering those
    /// instead would miss each one that is made or replaced later.
    fn without_user_settings(&mut self, mut paths: Vec<PathBuf>, places: &Places) -> Vec<PathBuf> {
        while let Some(index) = paths.iter().position(|path| places.user.starts_with(path)) {
            let folder = paths.swap_remove(index);
            let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let is_closed = |path: &PathBuf| self.keep_out.iter().any(|closed| path.starts_with(closed));
            paths.extend(entries.filter(|path| !is_dot_file(path) && !path.is_symlink() && !is_closed(path)));
            self.keep_out.extend(places.linked_user_settings());
            self.list.push(folder);
        }
        paths
    }

    /// Opens `folder`, without the keys and the state that may lie in it.
    fn let_read(&mut self, folder: PathBuf, places: &Places) {
        if folder.starts_with(&places.workspace) || folder.starts_with(&places.inbox) {
            self.read.push(folder);
        } else {
            self.list.push(folder.clone());
            self.read_filtered.push(folder);
        }
    }
}

/// The owner's own git runs a repository's hooks and settings with all the owner's rights, so these are not written.
fn git_folders(write: &[PathBuf], places: &Places) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in write.iter().filter(|folder| **folder != places.workspace) {
        // In toolkeep's home the deeper repositories are the agent's own, or lie in an installer's cache.
        let is_toolkeeps = folder.starts_with(&places.workspace) || places.why_private(folder).is_some();
        find_git_folders(folder, if is_toolkeeps { 0 } else { REPOSITORY_DEPTH }, &mut found);
    }
    found
}

fn find_git_folders(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    let entries = match folder.read_dir() {
        Ok(entries) => entries,
        // An earlier program could have closed the folder, so that a repository in it is overlooked.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return found.push(folder.into()),
        Err(_) => return,
    };
    for entry in entries.flatten() {
        let name = entry.file_name();
        if name == ".git" {
            found.push(entry.path());
        } else if depth > 0
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !BUILD_FOLDERS.iter().any(|built| name == *built)
        {
            find_git_folders(&entry.path(), depth - 1, found);
        }
    }
}

/// Lets a program read the system and the listed toolchains without their secrets, and all of `read`.
fn system_and(read: Vec<PathBuf>, places: &Places) -> Confinement {
    let system: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).chain(places.toolchains.clone()).collect();

    let mut keep_out = places.private_folders();
    find_system_secrets(Path::new("/etc"), ETC_DEPTH, &mut keep_out);

    Confinement {
        read,
        read_filtered: system,
        keep_out,
        list: vec!["/etc".into()],
        hidden: places.backups(),
        program_folders: environment::program_folders(places),
        limits: places.limits.clone(),
        ..Confinement::default()
    }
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

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use toolkeep_config::{Config, Home};

    use super::*;

    #[test]
    fn a_program_gets_no_dot_file_of_a_granted_home_and_nothing_through_a_link_in_place_of_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let user = folder.path().canonicalize().unwrap();
        for name in ["dotfiles/netrc", "work", ".config"] {
            std::fs::create_dir_all(user.join(name)).unwrap();
        }
        symlink("dotfiles/netrc", user.join(".netrc")).unwrap();
        symlink(&user, user.join("work/home")).unwrap();
        let places = Places::for_user(&Home::open(Some(&user.join(".toolkeep"))).unwrap(), &Config::default(), &user);

        let mut confinement = Confinement::for_program(&places, user.join("work/home"), vec![user.clone()], Vec::new());
        confinement.read.sort();
        assert_eq!(confinement.read, [user.join("dotfiles"), user.join("work")]);
        assert!(confinement.keep_out.contains(&user.join("dotfiles/netrc")));
        assert_eq!(confinement.write, [user.join("work/home")]);
    }
}
