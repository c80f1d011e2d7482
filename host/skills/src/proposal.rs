//! A change to one skill that the owner can look at, and that does nothing until it is committed.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use toolkeep_core::names::nearest;

use crate::access::{Access, Scope};
use crate::catalogue::{self, Version};
use crate::install::check_names;
use crate::lock::{Entry, Transaction};
use crate::manifest::Manifest;
use crate::package::Package;
use crate::{Change, Granted, Services, Summary};

const MAX_SETTING_BYTES: usize = 16 << 10;

/// A skill as it would be.
pub struct Proposal {
    services: Arc<Services>,
    name: String,
    /// The entry that it replaces, which must still be there when it is committed.
    before: Option<Entry>,
    entry: Entry,
    version: Version,
    manifest: Manifest,
    /// The files to install, if they are new.
    package: Option<Package>,
    notes: Vec<String>,
}

impl Proposal {
    pub(crate) fn new(
        services: Arc<Services>,
        name: String,
        before: Option<Entry>,
        entry: Entry,
        version: Version,
    ) -> Result<Self> {
        let manifest = version.manifest()?;
        Ok(Self { services, name, before, entry, version, manifest, package: None, notes: Vec::new() })
    }

    pub(crate) fn installing(self, package: Package, notes: Vec<String>) -> Self {
        Self { package: Some(package), notes, ..self }
    }

    /// The skill's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn scope(&self) -> Scope<'_> {
        Scope::new(&self.services, &self.manifest, &self.entry)
    }

    fn access(&self) -> Result<Access> {
        self.scope().resolve(&self.entry.grants)
    }

    /// Overrides a setting.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let known = || self.manifest.settings.keys().map(String::as_str);
        let key = known().find(|known| known.eq_ignore_ascii_case(key.trim())).with_context(|| {
            let hint = match nearest(key, known()) {
                Some(near) => format!("did you mean {near}?"),
                None => format!("it has: {}", known().collect::<Vec<_>>().join(", ")),
            };
            format!("the skill {} has no setting {key}; {hint}", self.name)
        })?;
        ensure!(value.len() <= MAX_SETTING_BYTES, "a setting holds at most {MAX_SETTING_BYTES} bytes");
        self.entry.settings.insert(key.to_owned(), value.trim().to_owned());
        Ok(())
    }

    /// Adds `change` to the grants or, if it is empty, all that the manifest asks for.
    pub fn grant(&mut self, change: &Change) -> Result<()> {
        if *change != Change::default() {
            return self.entry.grants.grant(change, &self.manifest);
        }
        self.entry.grants = self.entry.grants.clone().with_asked(&self.manifest);
        Ok(())
    }

    /// Takes `change` from the grants or, if it is empty, everything.
    pub fn revoke(&mut self, change: &Change) -> Result<()> {
        let mut grants = Granted::nothing();
        if *change != Change::default() {
            grants = self.entry.grants.clone();
            grants.revoke(change, &self.scope())?;
        }
        self.entry.grants = grants;
        Ok(())
    }

    /// Switches the skill on or off. It keeps its grants, settings and store.
    pub fn set_enabled(&mut self, enabled: bool) {
        self.entry.enabled = enabled;
    }

    /// The settings that a grant names and that have no value yet.
    pub fn empty_settings(&self) -> Result<Vec<String>> {
        Ok(self.access()?.empty_settings)
    }

    /// Each secret for which the skill has no value that it may use, and the host it would go to.
    pub fn missing_secrets(&self) -> Result<Vec<(String, String)>> {
        let secrets = self.access()?.secrets.into_iter();
        let missing = secrets.filter(|secret| !matches!(secret.value(&self.services, &self.name), Ok(Some(_))));
        Ok(missing.map(|secret| (secret.usage.name, secret.host.to_string())).collect())
    }

    /// Whether the skill could do anything that it cannot do now. It fails if that cannot be granted.
    pub fn widens(&self) -> Result<bool> {
        let before =
            self.before.as_ref().map(|entry| Scope::new(&self.services, &self.manifest, entry).resolve(&entry.grants));
        let before = before.and_then(Result::ok).unwrap_or_default().abilities();
        Ok(self.access()?.abilities().iter().any(|ability| !before.contains(ability)))
    }

    /// The skill as it would be, which is what the owner is asked to agree to.
    pub fn summary(&self) -> Result<Summary> {
        let mut summary = Summary::new(&self.services, &self.name, &self.entry, &self.version)?;
        summary.notes.splice(..0, self.notes.clone());
        Ok(summary)
    }

    /// Makes the change. After a kill at any point, the skill is wholly old or wholly new.
    pub async fn commit(self) -> Result<()> {
        let (services, name) = (&self.services, &self.name);
        let transaction = Transaction::begin(&services.home)?;
        ensure!(
            transaction.before.skills.get(name) == self.before.as_ref(),
            "the skill {name} was changed meanwhile; try again"
        );
        if self.entry.enabled {
            check_names(name, &self.version, &catalogue::load(services, Vec::new()).await?)?;
        }
        // Taking a grant away must work even while another has become impossible.
        if self.package.is_some() || self.widens().unwrap_or(false) {
            self.access()?.secrets.iter().try_for_each(|secret| secret.claim(services, name).map(drop))?;
        }
        if let Some(package) = self.package.as_ref().filter(|_| self.entry.package(name, &services.home).is_err()) {
            let folder = services.home.installed().join(&self.entry.digest);
            package
                .write(&folder)
                .with_context(|| format!("cannot write {}, so nothing was installed", folder.display()))?;
        }
        transaction.commit(name, Some(self.entry.clone()))?;
        catalogue::load(services, vec![self.version.clone()]).await.map(drop)
    }
}
