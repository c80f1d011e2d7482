//! Which folders can be granted.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use toolkeep_config::expand_tilde;
use toolkeep_config::files::real_paths_in;
use toolkeep_core::text::one_line;

use crate::Setup;
use crate::catalogue::own_skills;

const WORKSPACE: &str = "$WORKSPACE";
const INBOX: &str = "$INBOX";
/// Through these a plugin could read toolkeep's own memory and environment, or a whole disk.
const SYSTEM: [&str; 3] = ["/proc", "/sys", "/dev"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    /// Where it leads, which is what the owner must judge.
    pub(crate) real: PathBuf,
    pub(crate) writable: bool,
    pub(crate) in_workspace: bool,
    /// It is toolkeep's own, so it is made whenever it is missing.
    pub(crate) is_ours: bool,
    /// It holds files that other people sent.
    pub(crate) has_inbox: bool,
}

pub(super) fn check_form(written: &str) -> Result<()> {
    let (path, shown) = (Path::new(written), one_line(written, 200));
    let is_rooted = path.is_absolute() || ["~", WORKSPACE, INBOX].iter().any(|start| path.starts_with(start));
    ensure!(is_rooted, "the folder \"{shown}\" must start with /, ~, {WORKSPACE} or {INBOX}");
    let is_plain = !written.contains(char::is_control) && path.components().all(|part| part != Component::ParentDir);
    ensure!(is_plain, "write the folder \"{shown}\" without `..` or control characters");
    Ok(())
}

/// The absolute path that `written` stands for.
pub(super) fn expand(setup: &Setup, written: &str) -> Result<PathBuf> {
    check_form(written)?;
    let path = Path::new(written);
    let path = match (path.strip_prefix(WORKSPACE), path.strip_prefix(INBOX)) {
        (Ok(rest), _) => setup.home.workspace().join(rest),
        (_, Ok(rest)) => setup.config.inbox(&setup.home).join(rest),
        _ => expand_tilde(path),
    };
    Ok(path.components().collect())
}

impl Folder {
    /// Judges `path` by where it really leads now. That can change, so every call checks again.
    pub(crate) fn checked(setup: &Setup, path: PathBuf, writable: bool) -> Result<Self> {
        let real_path = real_paths_in(setup.home.path());
        let (home, shown, real) = (&setup.home, path.display(), real_path(&path));
        let (workspace, inbox) = (real_path(&home.workspace()), real_path(&setup.config.inbox(&setup.home)));
        let (in_workspace, in_inbox) = (real.starts_with(&workspace), real.starts_with(&inbox));

        // Each of these may be a link to somewhere else, or be configured to lie there.
        let state = [home.config(), home.secrets(), home.skills_lock(), setup.config.database(home)];
        let mut protected = state
            .into_iter()
            .chain([home.instructions(), home.cache(), home.installed(), setup.own_folder()])
            .map(|path| real_path(&path));
        if home.path().starts_with(&real) || protected.any(|own| own.starts_with(&real) || real.starts_with(&own)) {
            bail!(
                "the folder {shown} cannot be granted, since toolkeep's home or its state is in it; name a narrower one"
            );
        }
        let is_open = in_workspace || (in_inbox && !writable);
        ensure!(
            is_open || !(real.starts_with(home.path()) || in_inbox),
            "the folder {shown} cannot be granted: of toolkeep's home, only {WORKSPACE} can be, and {INBOX} for reading"
        );
        let is_systems = SYSTEM.iter().any(|system| real.starts_with(system) || path.starts_with(system));
        ensure!(!is_systems, "the system's folder {shown} cannot be granted");
        // The owner's skills are trusted wherever their links lead.
        let own_skills = if writable && !in_workspace { own_skills(&setup.own_folder()) } else { Default::default() };
        if let Some(skill) = own_skills.iter().find(|skill| skill.starts_with(&real) || real.starts_with(skill)) {
            bail!(
                "the folder {shown} cannot be granted for writing, since your own skill {} is in it",
                skill.display()
            );
        }
        // Other tools write the workspace, and could plant a link there.
        ensure!(
            in_workspace || !path.starts_with(home.workspace()),
            "the folder {shown} is a link that leaves the workspace"
        );
        let is_ours = in_workspace || in_inbox;
        Ok(Self { writable, in_workspace, is_ours, has_inbox: in_inbox || inbox.starts_with(&real), path, real })
    }

    /// One of the owner's is not made anew: an empty folder would hide that it was moved, or that its disk is absent.
    pub(crate) fn is_gone(&self) -> bool {
        !self.is_ours && !self.path.is_dir()
    }

    /// The variables in which a plugin finds this folder.
    pub(crate) fn variables(&self, setup: &Setup) -> impl Iterator<Item = (&'static str, PathBuf)> {
        let places = [("WORKSPACE", Some(setup.home.workspace())), ("INBOX", Some(setup.config.inbox(&setup.home)))];
        // Only beside a path that shows it anyway, so that a plugin can expand `~`.
        let home = ("HOME", std::env::home_dir());
        let known = places.into_iter().chain([home]).filter_map(|(name, path)| Some((name, path?)));
        known.filter(|(_, path)| self.path.starts_with(path))
    }
}
