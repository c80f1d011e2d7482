//! Every skill and what it has. One cached file answers this for as long as the lock file and the
//! owner's folder are unchanged, so that start-up loads no component and parses no skill.

mod own;
mod version;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use toolkeep_config::files;
use toolkeep_core::names::{RESERVED, nearest};
use toolkeep_core::sha256;

use self::own::Watch;
pub(crate) use self::own::own_skills;
pub(crate) use self::version::{ToolSpec, Version};
use crate::lock::{self, Entry, LockFile};
use crate::manifest::skill_name;
use crate::package::Package;
use crate::{Services, Setup};

const MAX_BYTES: u64 = 256 << 20;

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Catalogue {
    /// Stands for the lock file, the owner's folder's place and the binary that it was made from.
    key: String,
    watch: Watch,
    /// By name.
    pub(crate) skills: Vec<Arc<Skill>>,
    /// For each skill that does not load, its place and the reason.
    pub(crate) problems: Vec<String>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Skill {
    pub(crate) name: String,
    pub(crate) enabled: bool,
    entry: Box<RawValue>,
    pub(crate) version: Version,
}

impl Skill {
    fn new(name: &str, entry: &Entry, version: Version) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { name: name.to_owned(), enabled: entry.enabled, entry: to_raw_value(entry)?, version }))
    }

    pub(crate) fn entry(&self) -> Result<Entry> {
        Ok(serde_json::from_str(self.entry.get())?)
    }
}

impl Catalogue {
    /// From the cache if that is current. `known` saves describing a version again.
    pub(crate) async fn load(services: &Services, known: Option<Version>) -> Result<Self> {
        let text = lock::read_text(&services.home)?;
        let bundled: Vec<u64> = toolkeep_bundled::SKILLS.iter().map(|skill| skill.fingerprint).collect();
        let release = format!("{} {bundled:x?}", env!("CARGO_PKG_VERSION"));
        let key = format!("{release} {} {:?}", sha256(&text), services.own_folder());
        let cached = files::read(&path(services), MAX_BYTES).ok().flatten().unwrap_or_default();
        let cached: Self = serde_json::from_slice(&cached).unwrap_or_default();
        if cached.key == key && cached.is_current(services) {
            return Ok(cached);
        }

        // Another release may have read a skill's front matter differently.
        let is_same_release = cached.key.starts_with(&release);
        let reusable = cached.skills.iter().filter(|skill| is_same_release || skill.version.instructions.is_none());
        let versions = reusable.map(|skill| skill.version.clone()).chain(known);
        let known = Known { services, versions: versions.map(|version| (version.digest.clone(), version)).collect() };
        let lock = LockFile::parse(&services.home.skills_lock(), &text)?.with_built_ins()?;
        let mut catalogue = Self { key, ..Self::default() };
        catalogue.add_installed(&lock, &known).await;
        catalogue.add_own(&lock, &known).await;
        catalogue.skills.sort_by(|a, b| a.name.cmp(&b.name));
        if let Err(error) = files::write_atomic(&path(services), &serde_json::to_vec(&catalogue)?) {
            tracing::warn!("{error:#}");
        }
        Ok(catalogue)
    }

    /// Whether the owner's folder is as it was.
    pub(crate) fn is_current(&self, setup: &Setup) -> bool {
        self.watch.is_current(&setup.own_folder())
    }

    /// How long to trust [`is_current`](Self::is_current), so that a large folder is not looked
    /// through at every call.
    pub(crate) fn rest(&self) -> Duration {
        self.watch.rest()
    }

    async fn add_installed(&mut self, lock: &LockFile, known: &Known<'_>) {
        let load = async |(name, entry): (&String, &Entry)| {
            let version = match known.versions.get(&entry.digest).filter(|_| entry.has_files(known.services)) {
                Some(version) => version.clone(),
                None => known.describe(&entry.package(name, known.services)?).await.with_context(|| name.clone())?,
            };
            Skill::new(name, entry, version)
        };
        let mut loading = Vec::new();
        for (name, entry) in lock.skills.iter().filter(|(_, entry)| entry.own_path().is_none()) {
            loading.push(load((name, entry)));
        }
        for skill in join_all(loading).await {
            // The cause may pass, so the next start tries again.
            if skill.is_err() {
                self.key.push_str(" incomplete");
            }
            self.add(skill);
        }
    }

    async fn add_own(&mut self, lock: &LockFile, known: &Known<'_>) {
        let root = known.services.own_folder();
        let (places, watch) = own::scan(&root);
        self.watch = watch;
        let granted: BTreeMap<&str, _> =
            lock.skills.iter().filter_map(|(name, entry)| Some((entry.own_path()?, (name, entry)))).collect();
        for place in places.into_iter().filter(|place| !own::is_document(&root, place)) {
            let load = async {
                let package = Package::read_top(&root.join(&place))?;
                let version = known.describe(&package).await?;
                let is_free = |name: &String| {
                    let is_taken = lock.skills.get(name).is_some_and(|entry| entry.own_path().is_none());
                    !is_taken && self.skills.iter().all(|skill| skill.name != *name)
                };
                let names =
                    [Ok(version.name.clone()), package.name_of_place(), skill_name(&format!("my-{}", version.name))];
                let name = names
                    .into_iter()
                    .flatten()
                    .find(is_free)
                    .with_context(|| format!("another skill is named {}", version.name))?;
                let entry = match granted.get(&*place).filter(|(granted_to, _)| **granted_to == name) {
                    Some((_, entry)) => Entry { digest: version.digest.clone(), ..(*entry).clone() },
                    None => {
                        Entry { enabled: !own::is_switched_off(&root, &place), ..Entry::own(&place, &version.digest) }
                    }
                };
                entry.enabled.then(|| self.check_names(&name, &version)).transpose()?;
                Skill::new(&name, &entry, version)
            };
            let skill = load.await.with_context(|| format!("{} is skipped", root.join(&place).display()));
            self.add(skill);
        }
    }

    fn add(&mut self, skill: Result<Arc<Skill>>) {
        match skill {
            Ok(skill) => self.skills.push(skill),
            Err(error) => self.problems.push(format!("{error:#}")),
        }
    }

    /// The skill that the owner or the model means by `name`.
    pub(crate) fn find(&self, name: &str) -> Result<&Skill> {
        let wanted = skill_name(name)?;
        self.skills.iter().find(|skill| skill.name == wanted).map(Arc::as_ref).with_context(|| {
            if let Some(problem) = self.problems.iter().find(|problem| problem.to_lowercase().contains(&wanted)) {
                return problem.clone();
            }
            let hint = nearest(name, self.skills.iter().map(|skill| skill.name.as_str()))
                .map(|near| format!("did you mean {near}?"));
            format!(
                "no skill named {wanted} is loaded; {}",
                hint.unwrap_or("`toolkeep skill list` shows them, and why any is skipped".into())
            )
        })
    }

    /// Refuses a version of the skill `name` that has a tool which would shadow another.
    pub(crate) fn check_names(&self, name: &str, version: &Version) -> Result<()> {
        for ToolSpec { name: tool, .. } in &version.tools {
            ensure!(!RESERVED.contains(&tool.as_str()), "its tool {tool} is named like a built-in tool; rename it");
            let mut others = self.skills.iter().filter(|other| other.enabled && other.name != name);
            if let Some(other) = others.find(|other| other.version.tools.iter().any(|known| known.name == *tool)) {
                bail!(
                    "the skill {0} already has a tool named {tool}; rename it, or run `toolkeep skill disable {0}`",
                    other.name
                );
            }
        }
        Ok(())
    }
}

/// Versions that need not be described again.
struct Known<'a> {
    services: &'a Services,
    versions: HashMap<String, Version>,
}

impl Known<'_> {
    async fn describe(&self, package: &Package) -> Result<Version> {
        let declared = package.declared()?;
        match self.versions.get(&package.digest()) {
            // The same files in another place may have another name.
            Some(version) => Ok(Version { name: declared.manifest.name, ..version.clone() }),
            None => {
                if let Some(warning) = declared.instructions.as_ref().and_then(|markdown| markdown.warning.as_ref()) {
                    tracing::warn!("the skill {}: {warning}", declared.manifest.name);
                }
                Version::describe(self.services, package, declared).await
            }
        }
    }
}

fn path(setup: &Setup) -> PathBuf {
    setup.home.cache().join("catalogue.json")
}
