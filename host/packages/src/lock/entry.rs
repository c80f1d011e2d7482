//! What the lock file records about one skill, and where that skill's files are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use toolkeep_setup::Setup;

use crate::dependencies::PackagePins;
use crate::manifest::Manifest;
use crate::own_folder::own_skills_folder;
use crate::package::Package;
use crate::permissions::{Access, GrantContext, Granted, Pins, Settings};

/// The source of a skill that is part of the binary, and changes with it.
pub(super) const BUILT_IN_SOURCE: &str = "built-in";
/// The source of a skill that was given as text, and so cannot be fetched again.
pub(crate) const INLINE_SOURCE: &str = "inline:";
/// The source of a skill in the owner's own folder starts with this.
const OWN_SOURCE_PREFIX: &str = "own:";
/// The source of a skill that comes with toolkeep, and is installed on request, starts with this.
pub(crate) const BUNDLED_PREFIX: &str = "bundled:";
const SHORT_DIGEST_CHARS: usize = 4;

/// What the lock file says of one skill.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct LockEntry {
    /// The skill's name, which the lock file has as the entry's key.
    #[serde(skip)]
    pub(crate) name: String,
    /// Where it came from, as `skill install` takes it.
    pub(crate) source: String,
    /// The skill's folder, where the source holds several skills.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) part: Option<String>,
    /// The name that the skill gives itself, if this is a second copy under another name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<String>,
    /// The source as it was at install: a commit, a manifest's digest, or the address in an index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pinned: Option<String>,
    /// The digest of the skill's files.
    pub digest: String,
    /// The public key that signed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) signer: Option<String>,
    /// Whether the skill is switched on.
    pub enabled: bool,
    /// Whether the owner vouches for this digest.
    pub trusted: bool,
    /// Whether it is a script that the model wrote and that has never held a permission, so that the owner may never
    /// have read it.
    #[serde(default, rename = "unseen", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unreviewed: bool,
    /// The settings in which the owner overrides the manifest's defaults.
    #[serde(default, skip_serializing_if = "Settings::is_empty")]
    pub(crate) settings: Settings,
    /// What the owner granted.
    #[serde(default)]
    pub grants: Granted,
    /// The versions of its packages that were installed.
    #[serde(default, skip_serializing_if = "PackagePins::is_empty")]
    pub pins: PackagePins,
    /// The entry that this one replaced, to which a rollback returns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) previous: Option<Box<LockEntry>>,
}

impl LockEntry {
    /// An enabled skill from `source`, with no digest and no grants yet.
    pub(crate) fn new(source: String) -> Self {
        Self { source, enabled: true, ..Self::default() }
    }

    /// A skill at `path` in the owner's own folder, which is trusted and holds no grants.
    pub(crate) fn own(path: &str) -> Self {
        Self { trusted: true, ..Self::new(format!("{OWN_SOURCE_PREFIX}{path}")) }
    }

    /// Whether the skill is part of the binary.
    pub fn is_built_in(&self) -> bool {
        self.source == BUILT_IN_SOURCE
    }

    pub(crate) fn is_bundled(&self) -> bool {
        self.source.starts_with(BUNDLED_PREFIX)
    }

    pub(crate) fn is_inline(&self) -> bool {
        self.source == INLINE_SOURCE
    }

    /// Whether the owner vouches for it, or has read all of its source and gave it no permission.
    pub(crate) fn is_trusted(&self, has_scripts: bool) -> bool {
        self.trusted || (has_scripts && self.is_inline() && !self.unreviewed && self.grants.is_empty())
    }

    /// Whether the skill lies in the owner's own folder.
    pub(crate) fn is_own(&self) -> bool {
        self.own_path().is_some()
    }

    /// The skill's path within the owner's own folder, if it lies there.
    pub(crate) fn own_path(&self) -> Option<&str> {
        self.source.strip_prefix(OWN_SOURCE_PREFIX)
    }

    /// The manifest's settings, with the owner's values in place of the defaults.
    pub(crate) fn effective_settings(&self, manifest: &Manifest) -> Settings {
        let mut settings = manifest.settings.clone();
        for (key, value) in &mut settings {
            if let Some(overridden) = self.settings.get(key) {
                value.clone_from(overridden);
            }
        }
        settings
    }

    /// Works out what the grants let the skill touch now. It fails if any of them cannot be given.
    pub fn access(&self, setup: &Setup, manifest: &Manifest) -> Result<Access> {
        let pins = Pins::of(&self.name);
        let access = self.access_with(setup, manifest, &pins)?;
        pins.save_at_first_use(setup, &access.folders);
        Ok(access)
    }

    /// Works as [`access`](Self::access), with folders as `pins` has them, and stores nothing.
    pub(crate) fn access_with(&self, setup: &Setup, manifest: &Manifest, pins: &Pins) -> Result<Access> {
        let mut access =
            self.grants.resolve(&GrantContext { setup, settings: &self.effective_settings(manifest), pins })?;
        access.empty_settings.retain(|key| !manifest.setup.optional.contains(key));
        let mut settings = std::mem::take(&mut access.settings);
        let secret_address = manifest.setup.hide_address(&mut settings, &access);
        Ok(Access { settings, secret_address, is_copy: self.copy_of.is_some(), ..access })
    }

    /// Whether the skill holds the wildcard for every host.
    pub fn may_reach_any_host(&self, manifest: &Manifest) -> bool {
        self.grants.hosts.include_any_host(&self.effective_settings(manifest))
    }

    /// Where the skill's files are, unless they are in the binary. For one of the owner's skills, it may be a file.
    pub fn folder(&self, setup: &Setup) -> Option<PathBuf> {
        if self.is_built_in() {
            return None;
        }
        Some(match self.own_path() {
            Some(path) => own_skills_folder(setup).join(path),
            None => setup.home.installed().join(&self.digest),
        })
    }

    /// Works as `folder`, but gives an installed skill a link with a short name, since a model miscopies a digest.
    pub fn short_folder(&self, name: &str, setup: &Setup) -> Option<PathBuf> {
        let folder = self.folder(setup)?;
        if self.is_own() {
            return Some(folder);
        }
        let link = folder.with_file_name(format!("{name}-{}", &self.digest[..SHORT_DIGEST_CHARS]));
        // The link is usually there already.
        let _ = std::os::unix::fs::symlink(&self.digest, &link);
        let leads_to_folder = link.read_link().is_ok_and(|target| target == Path::new(&self.digest));
        Some(if leads_to_folder { link } else { folder })
    }

    pub(crate) fn has_files(&self, setup: &Setup) -> bool {
        self.folder(setup).is_none_or(|folder| folder.exists())
    }

    /// Reads the files of the skill `name`. It fails if installed files no longer have their digest.
    pub fn package(&self, name: &str, setup: &Setup) -> Result<Package> {
        let Some(folder) = self.folder(setup) else {
            return toolkeep_bundled::find(name).map(Package::bundled).context(toolkeep_bundled::MISSING);
        };
        if self.is_own() {
            return Package::read_top_level(&folder);
        }
        Package::read_installed(&folder, &self.digest).with_context(|| {
            let remedy = if self.is_inline() {
                format!("it was written here, so restore a backup, or run `toolkeep skill remove {name}`")
            } else {
                "`toolkeep doctor` restores them".into()
            };
            format!("the files of the skill {name} are missing or changed; {remedy}")
        })
    }

    /// Notes `replaced` as the entry to roll back to. If it has the same files, the entry before it is kept instead.
    pub(crate) fn set_previous(&mut self, replaced: &Self) {
        self.previous = if replaced.digest == self.digest {
            replaced.previous.clone()
        } else {
            Some(Box::new(replaced.without_previous()))
        };
    }

    pub(crate) fn without_previous(&self) -> Self {
        Self { previous: None, ..self.clone() }
    }
}
