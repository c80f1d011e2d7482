//! Loads the catalogue from its cache, or builds it from the lock file and the owner's folder.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::future::join_all;
use toolkeep_config::files;
use toolkeep_core::sha256;
use toolkeep_setup::Setup;

use super::contents::{Catalogue, Skill};
use super::version::Version;
use crate::inspector::Inspector;
use crate::instructions::is_written_by_aidaemon;
use crate::lock::{LockEntry, LockFile};
use crate::names::skill_name;
use crate::own_folder::{Scan, is_shared_with_aidaemon, is_switched_off, own_skills_folder};
use crate::package::Package;

const MAX_CACHE_BYTES: u64 = 256 << 20;

impl Catalogue {
    /// Uses the cache if that is current. `described` is a version that need not be described again.
    pub(crate) async fn load(setup: &Setup, inspector: &dyn Inspector, described: Option<Version>) -> Result<Self> {
        let lock_text = LockFile::read_text(&setup.home)?;
        let own_folder = own_skills_folder(setup);
        let release = release_id();
        let is_aidaemons_folder = is_shared_with_aidaemon(setup);
        let cache_key = format!("{release} {} {own_folder:?} {is_aidaemons_folder}", sha256(&lock_text));
        let cache_file = setup.home.cache().join("catalogue.json");
        let cached = read_cache(&cache_file).unwrap_or_default();
        if cached.cache_key == cache_key && cached.own_folder.is_current(&own_folder) {
            return Ok(cached);
        }

        // Another release may have read a skill's front matter differently.
        let is_same_release = cached.cache_key.starts_with(&release);
        let reusable = cached.skills.iter().filter(|skill| is_same_release || skill.version.instructions.is_none());
        let versions = reusable.map(|skill| skill.version.clone()).chain(described);
        let mut builder = Builder {
            setup,
            inspector,
            is_aidaemons_folder,
            lock_file: LockFile::parse(&setup.home.skills_lock(), &lock_text)?.with_built_ins()?,
            known_versions: versions.map(|version| (version.digest.clone(), version)).collect(),
            catalogue: Self { cache_key, ..Self::default() },
        };
        builder.add_installed_skills().await;
        builder.add_own_skills(&own_folder).await;

        let mut catalogue = builder.catalogue;
        catalogue.skills.sort_by(|a, b| a.name.cmp(&b.name));
        if let Err(error) = files::write_atomic(&cache_file, &serde_json::to_vec(&catalogue)?) {
            tracing::warn!("{error:#}");
        }
        Ok(catalogue)
    }
}

/// Identifies this binary by its version and its bundled skills.
fn release_id() -> String {
    let bundled: Vec<u64> = toolkeep_bundled::SKILLS.iter().map(|skill| skill.fingerprint).collect();
    format!("{} {bundled:x?}", env!("CARGO_PKG_VERSION"))
}

fn read_cache(file: &Path) -> Option<Catalogue> {
    let bytes = files::read(file, MAX_CACHE_BYTES).ok()??;
    serde_json::from_slice(&bytes).ok()
}

struct Builder<'a> {
    setup: &'a Setup,
    inspector: &'a dyn Inspector,
    is_aidaemons_folder: bool,
    lock_file: LockFile,
    /// These versions, by digest, need not be described again.
    known_versions: HashMap<String, Version>,
    catalogue: Catalogue,
}

impl Builder<'_> {
    async fn add_installed_skills(&mut self) {
        let mut loading = Vec::new();
        for (name, entry) in &self.lock_file.skills {
            if !entry.is_own() {
                loading.push(self.load_installed(name, entry));
            }
        }
        for skill in join_all(loading).await {
            // The cause may pass, so the key is spoiled and the next start tries again.
            if skill.is_err() {
                self.catalogue.cache_key.push_str(" incomplete");
            }
            self.add(skill);
        }
    }

    async fn load_installed(&self, name: &str, entry: &LockEntry) -> Result<Skill> {
        if let Some(version) = self.known_versions.get(&entry.digest)
            && entry.has_files(self.setup)
        {
            return Skill::new(name, entry, version.clone());
        }
        let package = entry.package(name, self.setup)?;
        let version = self.describe(&package).await.with_context(|| name.to_owned())?;
        Skill::new(name, entry, version)
    }

    async fn add_own_skills(&mut self, root: &Path) {
        let scan = Scan::of(root);
        let paths: Vec<&str> = scan.skills().collect();
        for path in paths {
            let skill = self.load_own(root, path).await;
            self.add(skill.with_context(|| format!("{} is skipped", root.join(path).display())));
        }
        self.catalogue.own_folder = scan.into_snapshot();
    }

    async fn load_own(&self, root: &Path, path: &str) -> Result<Skill> {
        let package = Package::read_top_level(&root.join(path))?;
        let version = self.describe(&package).await?;
        let name = self.free_name(&package, &version)?;
        // Grants hold only while the skill keeps both the name and the path that it had when they were given.
        let mut entry = match self.lock_file.skills.get(&name) {
            Some(locked) if locked.own_path() == Some(path) => locked.clone(),
            _ => LockEntry { enabled: !is_switched_off(root, path), ..LockEntry::own(path) },
        };
        // aidaemon makes skills of web pages, so one of its skills is trusted only in a version that the owner has named.
        let is_aidaemons =
            package.instructions()?.is_some_and(|(_, text)| self.is_aidaemons_folder || is_written_by_aidaemon(&text));
        if is_aidaemons && entry.digest != version.digest {
            entry.trusted = false;
        }
        entry.digest.clone_from(&version.digest);
        let version = version.named_for(&name, &entry);
        if entry.enabled {
            self.catalogue.check_names(&name, &version)?;
        }
        Skill::new(&name, &entry, version)
    }

    /// Names one of the owner's skills as it names itself, or else after its path, or else with `my-` in front.
    fn free_name(&self, package: &Package, version: &Version) -> Result<String> {
        let is_free = |name: &String| {
            let is_installed = self.lock_file.skills.get(name).is_some_and(|entry| !entry.is_own());
            !is_installed && self.catalogue.skills.iter().all(|skill| skill.name != *name)
        };
        let declared = &version.name;
        let candidates = [Ok(declared.clone()), package.name_from_path(), skill_name(&format!("my-{declared}"))];
        candidates.into_iter().flatten().find(is_free).with_context(|| format!("another skill is named {declared}"))
    }

    async fn describe(&self, package: &Package) -> Result<Version> {
        let metadata = package.metadata()?;
        if let Some(version) = self.known_versions.get(&package.digest()) {
            // The same files in another place may have another name.
            return Ok(Version { name: metadata.manifest.name, ..version.clone() });
        }
        if let Some(warning) = metadata.skill_md.as_ref().and_then(|skill_md| skill_md.warning.as_ref()) {
            tracing::warn!("the skill {}: {warning}", metadata.manifest.name);
        }
        Version::describe(self.setup, self.inspector, package, metadata).await
    }

    fn add(&mut self, skill: Result<Skill>) {
        match skill {
            Ok(skill) => self.catalogue.skills.push(Arc::new(skill)),
            Err(error) => self.catalogue.problems.push(format!("{error:#}")),
        }
    }
}
