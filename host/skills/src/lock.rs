//! `skills.lock`. Installed versions load only through it, so replacing it is what commits a change.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use toolkeep_config::files::{self, Lock};
use toolkeep_config::{Home, toml_file};
use toolkeep_core::names::nearest;

use crate::Granted;
use crate::manifest::skill_name;
use crate::package::Package;

const FORMAT: i64 = 1;
const MAX_BYTES: u64 = 32 << 20;
const HEADER: &str = "# Written by toolkeep. Change it with the `toolkeep skill` commands.\n";

/// The source of a skill that is part of the binary, and changes with it.
const BUILT_IN: &str = "built-in";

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
    pub(crate) digest: String,
    /// The public key that signed it.
    pub(crate) signer: Option<String>,
    pub(crate) enabled: bool,
    /// Whether the owner vouches for this digest.
    pub(crate) trusted: bool,
    /// Where the owner overrides the manifest's defaults.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) settings: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) grants: Granted,
    /// The entry that this one replaced.
    pub(crate) previous: Option<Box<Entry>>,
}

impl Entry {
    /// An enabled skill from `source`, with no digest and no grants yet.
    pub(crate) fn new(source: String) -> Self {
        let (digest, settings, grants) = Default::default();
        Self { source, digest, signer: None, enabled: true, trusted: false, settings, grants, previous: None }
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.source == BUILT_IN
    }

    /// The files of the skill `name`, which must be those that were installed.
    pub(crate) fn package(&self, name: &str, home: &Home) -> Result<Package> {
        if self.is_built_in() {
            return toolkeep_bundled::find(name).map(Package::bundled).context(toolkeep_bundled::MISSING);
        }
        let remedy = || format!("the files of the skill {name} are missing or changed; install it again");
        let package = Package::read(&home.installed().join(&self.digest)).with_context(remedy)?;
        ensure!(package.digest() == self.digest, remedy());
        Ok(package)
    }
}

/// The text of the lock file; empty if there is none.
pub(crate) fn read_text(home: &Home) -> Result<String> {
    Ok(files::read_text(&home.skills_lock(), MAX_BYTES)?.unwrap_or_default())
}

impl LockFile {
    pub(crate) fn parse(home: &Home, text: &str) -> Result<Self> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        let path = home.skills_lock();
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
        Self::parse(home, &read_text(home)?)?.with_built_ins()
    }

    pub(crate) fn with_built_ins(mut self) -> Result<Self> {
        for skill in toolkeep_bundled::SKILLS.iter().filter(|skill| skill.built_in) {
            let package = Package::bundled(skill);
            let grants = Granted::as_asked(&package.manifest()?.0);
            let unchanged = Entry { trusted: true, grants, ..Entry::new(BUILT_IN.into()) };
            let entry = self.skills.entry(skill.name.into()).or_insert(unchanged);
            if entry.is_built_in() {
                entry.digest = package.digest();
            }
        }
        Ok(self)
    }

    /// The skill that the owner means by `name`, with its name as it is stored.
    pub(crate) fn find(&self, name: &str) -> Result<(&String, &Entry)> {
        self.skills.get_key_value(&skill_name(name)?).with_context(|| {
            let hint =
                nearest(name, self.skills.keys().map(String::as_str)).map(|near| format!("did you mean {near}?"));
            format!("no skill named {name} is installed; {}", hint.unwrap_or("`toolkeep skill list` shows them".into()))
        })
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
        let mut lock = LockFile { version: FORMAT, ..LockFile::parse(self.home, &read_text(self.home)?)? };
        match entry {
            Some(entry) => lock.skills.insert(name.to_owned(), entry),
            None => lock.skills.remove(name),
        };
        files::write_atomic(&self.home.skills_lock(), format!("{HEADER}{}", toml::to_string(&lock)?).as_bytes())?;

        let kept: HashSet<&str> = lock.entries().map(|entry| &*entry.digest).collect();
        for folder in fs::read_dir(self.home.installed()).into_iter().flatten().flatten() {
            if !folder.file_name().to_str().is_some_and(|name| kept.contains(name)) {
                let _ = fs::remove_dir_all(folder.path());
            }
        }
        Ok(())
    }
}
