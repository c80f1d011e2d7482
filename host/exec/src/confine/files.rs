//! The Landlock rules. They can only allow, so a folder that holds a secret is allowed entry by entry.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};

use super::Confinement;
use crate::places::is_systems_secret;

/// The first that keeps signals inside.
const VERSION: ABI = ABI::V6;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
/// How far down `/etc` is searched for what only root may read.
const ETC_DEPTH: usize = 3;

pub(super) fn empty() -> Result<RulesetCreated> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    Ok(ruleset.handle_access(AccessFs::from_all(VERSION))?.scope(Scope::from_all(VERSION))?.create()?)
}

pub(super) fn ruleset(confinement: &Confinement, temporary: &Path) -> Result<OwnedFd> {
    let (mut rules, places) = (Rules(empty()?), &confinement.places);
    let read = AccessFs::from_read(VERSION);
    let write = AccessFs::from_all(VERSION) & !(AccessFs::MakeChar | AccessFs::MakeBlock);

    let mut secrets = places.private_folders();
    find_secrets("/etc".as_ref(), ETC_DEPTH, &mut secrets);
    for top in confinement.system.iter().filter_map(|top| top.canonicalize().ok()) {
        rules.allow_without(&top, &secrets)?;
    }
    confinement.read.iter().try_for_each(|path| rules.allow(path, read))?;
    confinement.list.iter().try_for_each(|path| rules.allow(path, AccessFs::ReadDir.into()))?;
    DEVICES.iter().try_for_each(|device| rules.allow(device.as_ref(), write & !AccessFs::Execute))?;
    rules.allow(&places.workspace, if confinement.writes_workspace { write } else { read })?;
    rules.allow(temporary, write)?;
    Option::from(rules.0).context("Landlock is not enforced")
}

struct Rules(RulesetCreated);

impl Rules {
    /// What does not exist needs no rule.
    fn allow(&mut self, path: &Path, access: BitFlags<AccessFs>) -> Result<()> {
        let access = if path.is_dir() { access } else { access & AccessFs::from_file(VERSION) };
        if let Some(opened) = PathFd::new(path).ok().filter(|_| !access.is_empty()) {
            (&mut self.0).add_rule(PathBeneath::new(opened, access))?;
        }
        Ok(())
    }

    fn allow_without(&mut self, path: &Path, secrets: &[PathBuf]) -> Result<()> {
        if secrets.iter().any(|secret| path.starts_with(secret)) {
            return Ok(());
        }
        if !secrets.iter().any(|secret| secret.starts_with(path)) {
            return self.allow(path, AccessFs::from_read(VERSION));
        }
        if path == "/etc" {
            self.allow(path, AccessFs::ReadDir.into())?;
        }
        // A link needs no rule: what counts is where it leads.
        let mut entries = path.read_dir().into_iter().flatten().flatten();
        entries.try_for_each(|entry| match entry.file_type() {
            Ok(kind) if !kind.is_symlink() => self.allow_without(&entry.path(), secrets),
            _ => Ok(()),
        })
    }
}

fn find_secrets(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_symlink() => {}
            _ if is_systems_secret(&entry.path()) => found.push(entry.path()),
            Ok(kind) if kind.is_dir() && depth > 1 => find_secrets(&entry.path(), depth - 1, found),
            _ => {}
        }
    }
}
