//! `skills.lock`. Installed versions load only through it, so replacing it is what commits a change.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use toolkeep_config::files::{self, Lock};
use toolkeep_config::{Home, toml_file};

use crate::package::Package;
use crate::sources::INLINE;
use crate::{Granted, Setup};

const FORMAT: i64 = 1;
pub(crate) const MAX_BYTES: u64 = 32 << 20;
const SHORT_DIGEST_CHARS: usize = 4;
const HEADER: &str = "# Written by toolkeep. Change it with the `toolkeep skill` commands.\n";

/// The source of a skill that is part of the binary, and changes with it.
const BUILT_IN: &str = "built-in";
/// Starts the source of a skill in the owner's own folder.
const OWN: &str = "own:";

#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct LockFile {
    version: i64,
    #[serde(default)]
    pub(crate) skills: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Entry {
    /// Where it came from, as `skill install` takes it.
    pub(crate) source: String,
    /// Which skill it was, where the source holds several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) part: Option<String>,
    /// The source as it was then: a commit, a manifest's digest, or the address in an index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pinned: Option<String>,
    pub(crate) digest: String,
    /// The public key that signed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) signer: Option<String>,
    pub(crate) enabled: bool,
    /// Whether the owner vouches for this digest.
    pub(crate) trusted: bool,
    /// Whether it is a script that the model wrote and that has never held a permission, so the owner may not have read it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unseen: bool,
    /// Where the owner overrides the manifest's defaults.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) settings: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) grants: Granted,
    /// The entry that this one replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) previous: Option<Box<Entry>>,
}

impl Entry {
    /// An enabled skill from `source`, with no digest and no grants yet.
    pub(crate) fn new(source: String) -> Self {
        let (part, pinned, digest, signer, trusted, unseen, settings, grants, previous) = Default::default();
        Self { source, part, pinned, digest, signer, enabled: true, trusted, unseen, settings, grants, previous }
    }

    /// A skill at `place` in the owner's own folder, which is trusted and holds no grants.
    pub(crate) fn own(place: &str, digest: &str) -> Self {
        Self { digest: digest.to_owned(), trusted: true, ..Self::new(format!("{OWN}{place}")) }
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.source == BUILT_IN
    }

    pub(crate) fn own_path(&self) -> Option<&str> {
        self.source.strip_prefix(OWN)
    }

    /// Where its files are, unless that is in the binary. For one of the owner's, it may be a file.
    pub(crate) fn folder(&self, setup: &Setup) -> Option<PathBuf> {
        match self.own_path() {
            Some(place) => Some(setup.own_folder().join(place)),
            None => (!self.is_built_in()).then(|| setup.home.installed().join(&self.digest)),
        }
    }

    pub(crate) fn has_files(&self, setup: &Setup) -> bool {
        self.folder(setup).is_none_or(|folder| folder.exists())
    }

    /// The files of the skill `name`. Installed ones must be those that were installed.
    pub(crate) fn package(&self, name: &str, setup: &Setup) -> Result<Package> {
        let Some(folder) = self.folder(setup) else {
            return toolkeep_bundled::find(name).map(Package::bundled).context(toolkeep_bundled::MISSING);
        };
        if self.own_path().is_some() {
            return Package::read_top(&folder);
        }
        Package::read_installed(&folder, &self.digest).with_context(|| {
            let remedy = match &*self.source {
                INLINE => format!("it was written here, so restore a backup, or run `toolkeep skill remove {name}`"),
                _ => "`toolkeep doctor` restores them".into(),
            };
            format!("the files of the skill {name} are missing or changed; {remedy}")
        })
    }

    /// As [`folder`](Self::folder), but for an installed skill a link with a short name, since a model miscopies a digest.
    pub(crate) fn short_folder(&self, name: &str, setup: &Setup) -> Option<PathBuf> {
        let folder = self.folder(setup)?;
        if self.own_path().is_some() {
            return Some(folder);
        }
        let link = folder.with_file_name(format!("{name}-{}", &self.digest[..SHORT_DIGEST_CHARS]));
        // It is usually there already.
        let _ = std::os::unix::fs::symlink(&self.digest, &link);
        let is_right = link.read_link().is_ok_and(|target| target == Path::new(&self.digest));
        Some(if is_right { link } else { folder })
    }

    /// This entry, with `before` as the one to roll back to.
    pub(crate) fn after(self, before: &Self) -> Self {
        let previous = match before.digest == self.digest {
            true => before.previous.clone(),
            false => Some(Box::new(Self { previous: None, ..before.clone() })),
        };
        Self { previous, ..self }
    }
}

/// The text of the lock file; empty if there is none.
pub(crate) fn read_text(home: &Home) -> Result<String> {
    Ok(files::read_text(&home.skills_lock(), MAX_BYTES)?.unwrap_or_default())
}

impl LockFile {
    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        if let Some(format) = toml_file::integer_at_top(text, "version").filter(|format| *format > FORMAT) {
            bail!(
                "{} is from a later version of toolkeep (format {format}; this one reads {FORMAT}). Upgrade toolkeep. \
                 The file was not changed",
                path.display()
            );
        }
        let damaged =
            || format!("{} is damaged; repair it, or move it away and install the skills again", path.display());
        let lock: Self = toml::from_str(text).with_context(damaged)?;
        // A digest becomes a folder's name.
        let is_digest = |digest: &str| digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(lock.entries().all(|entry| is_digest(&entry.digest)), damaged());
        Ok(lock)
    }

    /// Each entry, and the one before it.
    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.skills.values().flat_map(|entry| [Some(entry), entry.previous.as_deref()]).flatten()
    }

    /// The lock file, with an entry for each built-in skill that the owner has not changed.
    pub(crate) fn read_with_built_ins(home: &Home) -> Result<Self> {
        Self::parse(&home.skills_lock(), &read_text(home)?)?.with_built_ins()
    }

    pub(crate) fn with_built_ins(mut self) -> Result<Self> {
        for skill in toolkeep_bundled::SKILLS.iter().filter(|skill| skill.built_in) {
            let package = Package::bundled(skill);
            let grants = Granted::as_asked(&package.declared()?.manifest);
            let unchanged = Entry { trusted: true, grants, ..Entry::new(BUILT_IN.into()) };
            let entry = self.skills.entry(skill.name.into()).or_insert(unchanged);
            if entry.is_built_in() {
                entry.digest = package.digest();
            }
        }
        Ok(self)
    }
}

/// One change to the skills. While it lasts, no other process makes one.
pub(crate) struct Transaction<'a> {
    home: &'a Home,
    /// The skills as they were when it began, built-ins included.
    pub(crate) before: LockFile,
    _lock: Lock,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(home: &'a Home) -> Result<Self> {
        let lock = Lock::wait(&home.lock("skills"))?;
        Ok(Self { home, before: LockFile::read_with_built_ins(home)?, _lock: lock })
    }

    /// Replaces or removes the entry of `name`, and deletes the versions that nothing refers to.
    pub(crate) fn commit(&self, name: &str, entry: Option<Entry>) -> Result<()> {
        let mut lock =
            LockFile { version: FORMAT, ..LockFile::parse(&self.home.skills_lock(), &read_text(self.home)?)? };
        match entry {
            Some(entry) => lock.skills.insert(name.to_owned(), entry),
            None => lock.skills.remove(name),
        };
        files::write_atomic(&self.home.skills_lock(), format!("{HEADER}{}", toml::to_string(&lock)?).as_bytes())?;

        let kept: HashSet<&str> = lock.entries().map(|entry| &*entry.digest).collect();
        for folder in fs::read_dir(self.home.installed()).into_iter().flatten().flatten() {
            // A short name goes with the version that it links to.
            let digest = folder.path().read_link().unwrap_or_else(|_| folder.file_name().into());
            if !digest.to_str().is_some_and(|digest| kept.contains(digest)) {
                let _ = fs::remove_dir_all(folder.path());
            }
        }
        Ok(())
    }
}
