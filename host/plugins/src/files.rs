//! What the host adds to the built-in file tools. It knows what their sandbox cannot: how a path is spelled on disk,
//! where the inbox is, and which folder the owner could grant.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::Value;
use toolkeep_config::expand_tilde;
use toolkeep_config::files::{create_private_dir, personal_folder, real_path};
use toolkeep_config::look_alike::{self, MAX_PATH_BYTES};
use toolkeep_core::text::one_line;
use toolkeep_gate::Principal;
use toolkeep_packages::permissions::{Folder, may_hold_keys};
use toolkeep_packages::remedies::grant_command;
use toolkeep_packages::{FILES_SKILL, OpenFolders, own_skills_folder};
use toolkeep_setup::Setup;

/// One call of a file tool.
pub(crate) struct FileCall<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) principal: &'a Principal,
    pub(crate) writes: bool,
    /// Whether it overwrites the file without reading it.
    pub(crate) replaces: bool,
}

impl FileCall<'_> {
    /// Returns `args` with the path as the plugin must get it, and leaves in `folders` those that the call may hold.
    pub(crate) fn prepare(&self, args: &str, folders: &mut Vec<Folder>) -> Result<String> {
        ensure!(
            !folders.is_empty(),
            "the file tools hold no folder. To give it back: toolkeep skill grant {FILES_SKILL}"
        );
        for folder in OpenFolders::in_config(self.setup) {
            if !folders.iter().any(|held| folder.path.starts_with(&held.path)) {
                folders.push(folder);
            }
        }
        // A guest user may read only their own part of the inbox, so a call is lent just the part that it names.
        let inbox = real_path(&self.setup.inbox());
        folders.retain(|folder| folder.in_workspace || !folder.real.starts_with(&inbox));

        // A path with `..` resolves only from a folder that exists.
        create_private_dir(&self.setup.home.workspace())?;
        let mut args: Value = serde_json::from_str(args)?;
        if let Some(typed) = args["path"].as_str() {
            let typed = follow_pins(expanded(typed)?, folders);
            args["path"] = self.locate(typed, &inbox, folders)?.to_string_lossy().into();
        }
        Ok(args.to_string())
    }

    /// Whether the call only reads a file that its caller sent, which a guest user may do unasked.
    pub(crate) fn reads_own_file(&self, args: &Value) -> bool {
        let Some(own) = self.guests_folder() else { return false };
        let path = args["path"].as_str().and_then(|typed| self.spelled(&expanded(typed).ok()?).ok());
        !self.writes && path.is_some_and(|path| self.real(&path).starts_with(own))
    }

    fn locate(&self, typed: PathBuf, inbox: &Path, folders: &mut Vec<Folder>) -> Result<PathBuf> {
        let path = self.spelled(&typed)?;
        let real = self.real(&path);
        if real.starts_with(inbox) && !self.writes {
            let lent = self.guests_folder().filter(|own| real.starts_with(own)).unwrap_or_else(|| inbox.to_owned());
            *folders = vec![Folder::checked(self.setup, lent, false)?];
            return Ok(real);
        }
        if path.is_absolute() && !folders.iter().any(|folder| path.starts_with(&folder.path)) {
            let granted: Vec<String> = folders.iter().map(|folder| folder.path.display().to_string()).collect();
            let shown = one_line(&typed.to_string_lossy(), 300);
            let remedy = how_to_reach(self.setup, &path, self.writes);
            bail!("{shown} is outside the granted folders ({}). {remedy}", granted.join(", "));
        }
        // The sandbox refuses a path that leaves its folder, and the refusal must not tell of the names out there.
        if !folders.iter().any(|folder| real.starts_with(&folder.real)) {
            return Ok(typed);
        }
        if self.replaces {
            check_same_name(&typed, &path)?;
        }
        Ok(path)
    }

    fn spelled(&self, typed: &Path) -> Result<PathBuf> {
        look_alike::respell(&self.setup.home.workspace(), typed)
    }

    fn real(&self, path: &Path) -> PathBuf {
        real_path(&self.setup.home.workspace().join(path))
    }

    /// The one folder of the inbox that a caller who is no owner may be lent.
    fn guests_folder(&self) -> Option<PathBuf> {
        if self.principal.is_owner() { None } else { inbox_of(self.setup, self.principal) }
    }
}

fn expanded(typed: &str) -> Result<PathBuf> {
    ensure!(typed.len() <= MAX_PATH_BYTES, "a path has at most {MAX_PATH_BYTES} bytes");
    let is_url = ["http://", "https://"].iter().any(|scheme| typed.trim().starts_with(scheme));
    ensure!(!is_url, "{} is a URL, and no file; web_fetch reads it", one_line(typed, 300));
    Ok(expand_tilde(typed.trim().as_ref()))
}

/// A granted path that has come to lead elsewhere still stands for the folder that the owner saw. This renames each
/// such folder to its real path, and returns `typed` in those terms.
fn follow_pins(typed: PathBuf, folders: &mut [Folder]) -> PathBuf {
    let nearest =
        folders.iter().filter(|folder| typed.starts_with(&folder.path)).max_by_key(|folder| folder.path.iter().count());
    let has_moved = |folder: &Folder| folder.new_target().is_some() && folder.is_usable();
    let pinned = match nearest {
        Some(folder) if has_moved(folder) => {
            folder.real.iter().chain(typed.iter().skip(folder.path.iter().count())).collect()
        }
        _ => typed,
    };
    for folder in folders.iter_mut().filter(|folder| has_moved(folder)) {
        folder.path.clone_from(&folder.real);
    }
    pinned
}

/// A name in another letter case may be meant for a new file, so it neither replaces the old one nor gives it a twin.
fn check_same_name(typed: &Path, on_disk: &Path) -> Result<()> {
    ensure!(
        look_alike::look_the_same(typed.file_name().unwrap_or_default(), on_disk.file_name().unwrap_or_default()),
        "nothing was written, since {} exists and differs only in letter case or in similar characters. Give that path \
         to replace it, or choose another name",
        on_disk.display()
    );
    Ok(())
}

/// The real folder of the files that the person behind `principal` has sent in a chat.
pub fn inbox_of(setup: &Setup, principal: &Principal) -> Option<PathBuf> {
    let person = personal_folder(principal.person().identity.as_ref()?);
    Some(real_path(&setup.inbox()).join(person))
}

/// How the file tools could get at the absolute `path`, which lies outside their folders. It names a grant only if
/// that can be given and would open no keys.
pub fn how_to_reach(setup: &Setup, path: &Path, writes: bool) -> String {
    if path.is_symlink() {
        return "It is a link, so name what it leads to.".into();
    }
    let real = real_path(path);
    let is_in = |folder: PathBuf| real.starts_with(real_path(&folder));
    if is_in(setup.inbox()) {
        return "A file that was sent can only be read; save a changed copy in the workspace.".into();
    }
    if is_in(setup.home.installed()) || is_in(own_skills_folder(setup)) {
        return "It belongs to a skill: manage_skills read gives it, with `name` and `file`.".into();
    }
    let path = if path.components().any(|part| part == Component::ParentDir) { &real } else { path };
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    if !writes && !folder.is_dir() {
        return "There is no such folder; a path in the workspace does not start with `/`.".into();
    }
    match Folder::checked(setup, folder.to_owned(), writes) {
        Ok(folder) if !may_hold_keys(&folder.real) => {
            let flag = if writes { "write" } else { "read" };
            format!(
                "The owner can grant its folder: {}",
                grant_command(FILES_SKILL, flag, &folder.path.to_string_lossy())
            )
        }
        _ => "Its folder is not one to grant, since keys or toolkeep's state may be in it. The owner can copy a \
              file to or from the workspace."
            .into(),
    }
}
