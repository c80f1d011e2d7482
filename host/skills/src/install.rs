//! From a source to a skill that is ready for the owner's consent.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use toolkeep_config::expand_tilde;
use toolkeep_core::names::RESERVED;

use crate::catalogue::{self, Skill, Version};
use crate::lock::{Entry, LockFile};

use crate::package::Package;
use crate::{Granted, Proposal, Skills};

const BUNDLED: &str = "bundled:";

impl Skills {
    /// Reads, checks and compiles the skill at `source`. Nothing is installed until the proposal is
    /// committed, and none of its code runs outside the sandbox.
    pub async fn propose_install(&self, source: &str) -> Result<Proposal> {
        let (package, source) = fetch(source)?;
        let (mut manifest, mut notes) = package.manifest()?;
        if manifest.name.is_empty() {
            manifest.name = package.fallback_name()?;
        }
        ensure!(package.plugins().next().is_some(), "{source} holds no plugin: there is no .wasm file at its top");
        let name = manifest.name.clone();
        let before = LockFile::read_with_built_ins(&self.services.home)?.skills.remove(&name);
        ensure!(
            !before.as_ref().is_some_and(Entry::is_built_in),
            "{name} is built in already; give the skill another name"
        );

        let mut entry = Entry {
            digest: package.digest(),
            trusted: source.starts_with(BUNDLED),
            grants: Granted::as_asked(&manifest),
            ..Entry::new(source)
        };
        let installed = catalogue::load(&self.services, Vec::new()).await?;
        if let Some(before) = &before {
            let old =
                installed.iter().find(|skill| skill.name == name).map(|skill| skill.version.manifest()).transpose()?;
            if before.source != entry.source {
                notes.push(format!(
                    "it replaces the {name} from {}, and takes over its settings, store and secrets",
                    before.source
                ));
            } else if let Some(old) = old {
                entry.grants = before.grants.clone().beyond(&old).with_asked(&manifest);
            }
            entry.settings = before.settings.clone();
            entry.trusted |= before.trusted && before.digest == entry.digest;
            entry.previous = match before.digest == entry.digest {
                true => before.previous.clone(),
                false => Some(Box::new(Entry { previous: None, ..before.clone() })),
            };
        }
        let scripts: Vec<&str> = package.scripts().collect();
        if !scripts.is_empty() {
            notes
                .push(format!("its scripts are not plugins, and installing does not run them: {}", scripts.join(", ")));
        }

        let version = Version::describe(&self.services, &package, manifest).await?;
        check_names(&name, &version, &installed)?;
        Ok(Proposal::new(self.services.clone(), name, before, entry, version)?.installing(package, notes))
    }
}

/// Refuses a tool that would shadow another.
pub(crate) fn check_names(name: &str, version: &Version, installed: &[Skill]) -> Result<()> {
    for tool in &version.tools {
        let tool = &tool.name;
        ensure!(!RESERVED.contains(&tool.as_str()), "its tool {tool} is named like a built-in tool; rename it");
        let mut others = installed.iter().filter(|other| other.enabled && other.name != name);
        if let Some(other) = others.find(|other| other.version.tools.iter().any(|known| known.name == *tool)) {
            bail!(
                "the skill {0} already has a tool named {tool}; rename it, or run `toolkeep skill disable {0}`",
                other.name
            );
        }
    }
    Ok(())
}

/// The files at `source`, and `source` as the lock file records it.
fn fetch(source: &str) -> Result<(Package, String)> {
    if source.contains(['/', '.']) {
        let path = expand_tilde(Path::new(source)).canonicalize().with_context(|| format!("cannot read {source}"))?;
        return Ok((Package::read(&path)?, path.to_string_lossy().into_owned()));
    }
    ensure!(!toolkeep_bundled::SKILLS.is_empty(), toolkeep_bundled::MISSING);
    let skill = toolkeep_bundled::find(&source.trim_start_matches(BUNDLED).to_lowercase()).with_context(|| {
        let known: Vec<&str> =
            toolkeep_bundled::SKILLS.iter().filter(|skill| !skill.built_in).map(|skill| skill.name).collect();
        format!("no skill is named {source}; there are {}. For a folder, write ./{source}", known.join(", "))
    })?;
    Ok((Package::bundled(skill), format!("{BUNDLED}{}", skill.name)))
}
