//! What each installed skill is and which tools it has. One cached file answers this for as long as
//! the lock file is unchanged, so that start-up loads no component and parses no TOML.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use toolkeep_config::files;
use toolkeep_core::text::one_line;
use toolkeep_core::{names, sha256};
use toolkeep_sandbox::{Grants, Limit};

use crate::Services;
use crate::lock::{self, Entry, LockFile};
use crate::manifest::Manifest;
use crate::package::Package;

const MAX_BYTES: u64 = 256 << 20;
/// Before consent, a plugin describes itself in no more memory than this, whatever it asks for.
const MAX_DESCRIBING_MB: u32 = 512;

#[derive(Default, Deserialize, Serialize)]
struct Catalogue {
    /// Stands for the lock file and the binary that it was made from.
    key: String,
    skills: Vec<Skill>,
}

/// An installed skill. What only a call needs stays as JSON text until then.
#[derive(Deserialize, Serialize)]
pub(crate) struct Skill {
    pub(crate) name: String,
    pub(crate) enabled: bool,
    entry: Box<RawValue>,
    pub(crate) version: Version,
}

/// What follows from a skill's files alone.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Version {
    pub(crate) digest: String,
    manifest: Box<RawValue>,
    pub(crate) tools: Vec<ToolSpec>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct ToolSpec {
    /// What the model calls it.
    pub(crate) name: String,
    /// What its component calls it.
    pub(crate) export: String,
    /// The SHA-256 of its component.
    pub(crate) component: String,
    pub(crate) description: String,
    pub(crate) parameters: Box<RawValue>,
}

impl Skill {
    pub(crate) fn entry(&self) -> Result<Entry> {
        Ok(serde_json::from_str(self.entry.get())?)
    }
}

impl Version {
    pub(crate) fn manifest(&self) -> Result<Manifest> {
        Ok(serde_json::from_str(self.manifest.get())?)
    }

    /// Compiles the plugins of `package`, and asks them for their tools with nothing granted.
    pub(crate) async fn describe(services: &Services, package: &Package, mut manifest: Manifest) -> Result<Self> {
        let memory = manifest.limits.get(Limit::MemoryMb.name()).copied().unwrap_or(0);
        let mut limits = Grants::default();
        limits.set_limit(Limit::MemoryMb, memory.clamp(Limit::MemoryMb.default_value(), MAX_DESCRIBING_MB));

        let mut tools: Vec<ToolSpec> = Vec::new();
        for (file, wasm) in package.plugins() {
            let described = services.loader.describe(file, wasm, &limits).await.with_context(|| one_line(file, 100))?;
            let component = sha256(wasm);
            for tool in described {
                let name = names::portable(&tool.name);
                toolkeep_gate::check_schema(&tool.parameters).with_context(|| format!("{file}: the tool {name}"))?;
                ensure!(tools.iter().all(|other| other.name != name), "two of its plugins have a tool named {name}");
                let (parameters, component) = (to_raw_value(&tool.parameters)?, component.clone());
                tools.push(ToolSpec { name, export: tool.name, component, description: tool.description, parameters });
            }
        }
        if manifest.version.is_empty() {
            manifest.version = "0.0.0".into();
        }
        if manifest.description.is_empty() {
            manifest.description = tools.first().map(|tool| tool.description.clone()).unwrap_or_default();
        }
        Ok(Self { digest: package.digest(), manifest: to_raw_value(&manifest)?, tools })
    }
}

/// Every skill that can be loaded, by name. `known` saves describing a version again.
pub(crate) async fn load(services: &Services, mut known: Vec<Version>) -> Result<Vec<Skill>> {
    if toolkeep_bundled::SKILLS.is_empty() {
        tracing::warn!("{}", toolkeep_bundled::MISSING);
    }
    let text = lock::read_text(&services.home)?;
    let bundled: Vec<u64> = toolkeep_bundled::SKILLS.iter().map(|skill| skill.fingerprint).collect();
    let key = format!("{} {bundled:x?} {}", env!("CARGO_PKG_VERSION"), sha256(&text));
    let cached = files::read(&path(services), MAX_BYTES).ok().flatten().unwrap_or_default();
    let cached: Catalogue = serde_json::from_slice(&cached).unwrap_or_default();
    if cached.key == key {
        return Ok(cached.skills);
    }

    known.extend(cached.skills.into_iter().map(|skill| skill.version));
    let lock = LockFile::parse(&services.home, &text)?.with_built_ins()?;
    let mut catalogue = Catalogue { key, skills: Vec::new() };
    for skill in join_all(lock.skills.iter().map(|(name, entry)| skill(services, name, entry, &known))).await {
        match skill {
            Ok(skill) => catalogue.skills.push(skill),
            Err(error) => {
                tracing::warn!("{error:#}");
                // So that the next start tries it again, and says so again.
                catalogue.key.clear();
            }
        }
    }
    if let Err(error) = files::write_atomic(&path(services), &serde_json::to_vec(&catalogue)?) {
        tracing::warn!("{error:#}");
    }
    Ok(catalogue.skills)
}

async fn skill(services: &Services, name: &str, entry: &Entry, known: &[Version]) -> Result<Skill> {
    let describe = async {
        let package = entry.package(name, &services.home)?;
        Version::describe(services, &package, package.manifest()?.0).await
    };
    let version = match known.iter().find(|version| version.digest == entry.digest) {
        Some(version) => version.clone(),
        None => describe.await.with_context(|| format!("the skill {name} is not loaded"))?,
    };
    let entry = Entry { previous: None, ..entry.clone() };
    Ok(Skill { name: name.to_owned(), enabled: entry.enabled, entry: to_raw_value(&entry)?, version })
}

fn path(services: &Services) -> PathBuf {
    services.home.cache().join("catalogue.json")
}
