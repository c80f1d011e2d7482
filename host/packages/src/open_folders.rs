//! The one list of folders that the file tools, `send_file`, `web_fetch` and confined commands may use.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use toolkeep_config::files::real_path;
use toolkeep_gate::written;
use toolkeep_setup::Setup;

use crate::lock::LockFile;
use crate::permissions::{Folder, Pins};
use crate::remedies::folder_fault;

/// The built-in skill whose grants are that list.
pub const FILES_SKILL: &str = "files";
/// The config's folders are pinned under this name, which no skill can have.
const CONFIG_HOLDER: &str = "[files] outbox_dirs";
const FALLBACK_PATH: &str = "/usr/bin:/bin";

/// The folders that the owner has opened to the agent.
pub struct OpenFolders {
    /// The real path of the workspace, which can be read and written.
    pub workspace: PathBuf,
    /// The real path of the inbox, which can only be read.
    pub inbox: PathBuf,
    /// The owner's own folders.
    pub granted: Vec<Folder>,
}

impl OpenFolders {
    /// The folders as they are now. A grant that has become impossible opens nothing, and `doctor` names it.
    pub fn of(setup: &Setup) -> Self {
        let mut granted = granted_to_file_tools(setup).unwrap_or_default();
        granted.extend(Self::in_config(setup));
        granted.retain(|folder| !folder.is_ours && folder.is_usable());
        Self { workspace: real_path(&setup.home.workspace()), inbox: real_path(&setup.inbox()), granted }
    }

    /// The folders that `files.outbox_dirs` opens for reading.
    pub fn in_config(setup: &Setup) -> Vec<Folder> {
        listed_in_config(setup).unwrap_or_default().into_iter().filter(Folder::is_usable).collect()
    }

    /// Describes each entry of `files.outbox_dirs` that opens nothing since it has come to lead elsewhere.
    pub(crate) fn problems_in_config(setup: &Setup) -> Result<Vec<String>> {
        let describe = |folder: &Folder| {
            let target = folder.new_target()?;
            let problem = folder_fault(folder, "in files.outbox_dirs")?;
            Some(format!("{problem} To open {} instead, write that path there", target.display()))
        };
        Ok(listed_in_config(setup)?.iter().filter_map(describe).collect())
    }

    /// The open folder that the real path `path` lies in.
    pub fn holding(&self, path: &Path) -> Option<&Path> {
        let granted = self.granted.iter().map(|folder| &folder.real);
        let mut all = [&self.inbox, &self.workspace].into_iter().chain(granted);
        all.find(|folder| path.starts_with(folder)).map(PathBuf::as_path)
    }

    /// The owner's `PATH` for a program that runs unasked and unconfined. It lacks the folders in which the agent could have
    /// put one of its own, such as a granted project's virtual environment, and those in `also_changed`.
    pub fn trusted_search_path(&self, also_changed: &[PathBuf]) -> OsString {
        let writable = self.granted.iter().filter(|folder| folder.writable).map(|folder| &folder.real);
        let changeable: Vec<&PathBuf> = writable.chain(also_changed).chain([&self.workspace]).collect();
        // A link on the way counts as well as where it leads.
        let is_changeable = |folder: &Path| {
            folder.ancestors().map(real_path).any(|place| changeable.iter().any(|top| place.starts_with(top)))
        };
        let path = env::var_os("PATH").unwrap_or_else(|| FALLBACK_PATH.into());
        let trusted =
            env::join_paths(env::split_paths(&path).filter(|folder| folder.is_absolute() && !is_changeable(folder)));
        // An empty PATH would mean the present folder.
        trusted.ok().filter(|path| !path.is_empty()).unwrap_or_else(|| FALLBACK_PATH.into())
    }

    /// The [trusted `PATH`](Self::trusted_search_path) as it is now, without the folders that the agent has ever changed.
    pub fn current_search_path(setup: &Setup) -> Result<OsString> {
        Ok(Self::of(setup).trusted_search_path(&written::folders(&setup.store)?))
    }

    /// The granted folder that the real path `path` lies in, if that may be written.
    pub fn writable_holding(&self, path: &Path) -> Option<&Path> {
        let mut writable = self.granted.iter().filter(|folder| folder.writable).map(|folder| folder.real.as_path());
        writable.find(|folder| path.starts_with(folder))
    }
}

/// The config shows the owner nothing, so each of its folders is pinned when it is first used, and until it is taken out.
fn listed_in_config(setup: &Setup) -> Result<Vec<Folder>> {
    let paths: Vec<PathBuf> =
        setup.config.files.outbox_dirs.iter().map(|written| setup.home.resolve(written)).collect();
    let pins = Pins::of(CONFIG_HOLDER);
    pins.keep_only(setup, &paths)?;
    let mut folders = Vec::new();
    for path in paths {
        let real = pins.real_of(setup, &path)?;
        folders.extend(Folder::checked_as(setup, path, real, false).ok());
    }
    pins.save_at_first_use(setup, &folders);
    Ok(folders)
}

fn granted_to_file_tools(setup: &Setup) -> Result<Vec<Folder>> {
    let lock = LockFile::read_with_built_ins(&setup.home)?;
    let Some(entry) = lock.skills.get(FILES_SKILL).filter(|entry| entry.enabled && entry.is_built_in()) else {
        return Ok(Vec::new());
    };
    let manifest = entry.package(FILES_SKILL, setup)?.manifest()?;
    Ok(entry.access(setup, &manifest)?.folders)
}
