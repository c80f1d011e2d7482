//! A change to one skill that the owner can look at, and that does nothing until it is committed.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use toolkeep_config::files::create_private_dir;
use toolkeep_core::names::nearest;

use crate::access::{Access, Scope, SecretGrant};
use crate::catalogue::{Catalogue, Skill, Version};
use crate::lock::{Entry, LockFile, Transaction};
use crate::manifest::Manifest;
use crate::package::Package;
use crate::sources::INLINE;
use crate::{Change, Granted, Services, Summary, difference};

const MAX_SETTING_BYTES: usize = 16 << 10;

/// A skill as it would be.
pub struct Proposal {
    services: Arc<Services>,
    name: String,
    /// What the lock file says of it now, and must still say when this is committed.
    locked: Option<Entry>,
    /// The skill as it runs now.
    old: Option<(Entry, Version)>,
    entry: Entry,
    version: Version,
    manifest: Manifest,
    /// The files to install, if they change.
    package: Option<Package>,
    notes: Vec<String>,
}

impl Proposal {
    pub(crate) fn new(
        services: Arc<Services>,
        name: String,
        old: Option<&Skill>,
        entry: Entry,
        version: Version,
    ) -> Result<Self> {
        let locked = LockFile::read_with_built_ins(&services.home)?.skills.remove(&name);
        let old = old.map(|skill| skill.entry().map(|entry| (entry, skill.version.clone()))).transpose()?;
        let is_stale = old.as_ref().is_some_and(|(old, _)| old.own_path().is_none() && Some(old) != locked.as_ref());
        ensure!(!is_stale, "the skill {name} was changed meanwhile; try again");
        let manifest = version.manifest()?;
        Ok(Self { services, name, locked, old, entry, version, manifest, package: None, notes: Vec::new() })
    }

    pub(crate) fn with_files(self, package: Package, mut notes: Vec<String>) -> Result<Self> {
        self.check_own_secrets()?;
        let scripts: Vec<&str> = package.scripts().take(20).collect();
        if !scripts.is_empty() {
            notes
                .push(format!("its scripts are not plugins, and installing does not run them: {}", scripts.join(", ")));
        }
        Ok(Self { package: Some(package), notes, ..self })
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
        let missing = self.access()?.secrets.into_iter().filter(|secret| self.lacks(secret));
        Ok(missing.map(|secret| (secret.usage.name, secret.host.to_string())).collect())
    }

    fn lacks(&self, secret: &SecretGrant) -> bool {
        !matches!(secret.value(&self.services, &self.name), Ok(Some(_)))
    }

    /// What the owner must still give before the skill works, as sentences to add to an answer.
    pub fn needs(&self) -> String {
        let access = self.access().unwrap_or_default();
        let settings = access.empty_settings.iter().map(|key| format!(" It needs the setting {key}."));
        let missing = access.secrets.iter().filter(|secret| self.lacks(secret));
        settings
            .chain(missing.map(|secret| format!(" The owner must give its secret: {}", secret.remedy(&self.name))))
            .collect()
    }

    /// Vouches for these very files, or takes that back.
    pub fn set_trusted(&mut self, trusted: bool) {
        self.entry.trusted = trusted;
    }

    /// Keeps only the grants that touch nothing of the owner's, for a test in a scratch home.
    pub(crate) fn confine_to_scratch(&mut self) {
        let own = &mut self.entry.grants.permissions;
        own.read.retain(|folder| folder.starts_with('$'));
        own.write.retain(|folder| folder.starts_with('$'));
        own.env.clear();
        own.secrets.clear();
    }

    /// Refuses new files that would send a secret of the installed skill to another host.
    fn check_own_secrets(&self) -> Result<()> {
        let Some(locked) = &self.locked else { return Ok(()) };
        let old = self.old_access().unwrap_or_default().secrets;
        for secret in self.access()?.secrets {
            let (name, skill) = (&secret.usage.name, &self.name);
            let hosts: Vec<_> = old.iter().filter(|old| old.usage.name == *name).map(|old| &old.host).collect();
            let Some((_, first_host)) = self.services.secrets.get(name, Some(skill))? else { continue };
            // The version in between may have dropped it only to hide the move.
            let is_unmoved = first_host.is_none_or(|host| host == secret.host.in_full());
            ensure!(
                hosts.contains(&&secret.host) || (hosts.is_empty() && locked.source == self.entry.source && is_unmoved),
                "it would send the installed skill's secret {name} to a new host, {}. If that is right, first run: \
                 toolkeep secret remove {name} --skill {skill}",
                secret.host
            );
        }
        Ok(())
    }

    fn old_access(&self) -> Option<Access> {
        let (entry, version) = self.old.as_ref()?;
        Scope::new(&self.services, &version.manifest().ok()?, entry).resolve(&entry.grants).ok()
    }

    /// Whether the skill could do anything that it cannot do now. It fails if that cannot be granted.
    pub fn widens(&self) -> Result<bool> {
        Ok(self.access()?.exceeds(&self.old_access().unwrap_or_default()))
    }

    /// Whether it is a script that the model wrote and that holds no permission, in place of nothing or of another such.
    pub fn needs_no_consent(&self) -> bool {
        self.entry.unseen && self.locked.as_ref().is_none_or(|old| old.enabled && old.grants == self.entry.grants)
    }

    /// Whether other files of the same name are installed.
    pub fn replaces(&self) -> bool {
        self.locked.as_ref().is_some_and(|old| old.digest != self.entry.digest)
    }

    /// The skill as it would be, which is what the owner is asked to agree to.
    pub fn summary(&self) -> Result<Summary> {
        let mut summary = Summary::new(&self.services, &self.name, &self.entry, &self.version)?;
        summary.notes.splice(..0, self.notes.clone());
        if let Some((_, old)) = &self.old {
            summary.changes = difference::of_skills(
                (old, &self.old_access().unwrap_or_default()),
                (&self.version, &self.access().unwrap_or_default()),
            );
        }
        // Text that the model wrote has no source at which the owner could read it.
        // A script that held nothing may have been installed unseen, so a difference from it would hide the rest.
        let old = self.old.as_ref().and_then(|(entry, _)| entry.package(&self.name, &self.services).ok());
        let is_unseen = self.locked.as_ref().is_some_and(|old| old.unseen)
            && (self.package.is_some() || !self.entry.grants.is_empty());
        let new = self.package.as_ref().or(old.as_ref().filter(|_| is_unseen));
        if let Some(package) = new.filter(|_| self.old.is_some() || self.entry.source == INLINE) {
            summary.changes.extend(difference::of_files(
                old.as_ref().filter(|_| !is_unseen).unwrap_or(&Package::new("")),
                package,
            ));
        }
        Ok(summary)
    }

    /// Makes each folder that the skill may write from now on.
    fn create_new_folders(&self) -> Result<()> {
        let granted_before = self.old_access().unwrap_or_default().folders;
        // Mending a skill grants nothing new, although its old files no longer say what it held.
        let is_reinstall =
            self.old.is_none() && self.locked.as_ref().is_some_and(|old| old.grants == self.entry.grants);
        for folder in self.access()?.folders {
            if folder.writable && folder.is_gone() && !is_reinstall && !granted_before.contains(&folder) {
                create_private_dir(&folder.path)?;
            }
        }
        Ok(())
    }

    /// Makes the change. After a kill at any point, the skill is wholly old or wholly new.
    pub async fn commit(mut self) -> Result<()> {
        // A new default must not move a grant: the owner's own files change with no install, and a script may export
        // another each time that it is asked.
        if self.entry.own_path().is_some() || self.version.has_scripts() {
            let named = self.scope().named_by(&self.entry.grants);
            self.entry.settings.extend(named);
        }
        self.entry.unseen &= self.entry.grants.is_empty();
        let (services, name) = (&self.services, &self.name);
        let transaction = Transaction::begin(&services.home)?;
        ensure!(
            transaction.before.skills.get(name) == self.locked.as_ref(),
            "the skill {name} was changed meanwhile; try again"
        );
        if self.entry.enabled {
            Catalogue::load(services, None).await?.check_names(name, &self.version)?;
        }
        // Taking a grant away must work even while another has become impossible.
        if self.package.is_some() || self.widens().unwrap_or(false) {
            self.access()?.secrets.iter().try_for_each(|secret| secret.claim(services, name).map(drop))?;
            self.create_new_folders()?;
        }
        if let Some(package) = self.package.as_ref().filter(|_| self.entry.package(name, services).is_err()) {
            let folder = services.home.installed().join(&self.entry.digest);
            package
                .write(&folder)
                .with_context(|| format!("cannot write {}, so nothing was installed", folder.display()))?;
        }
        transaction.commit(name, Some(self.entry.clone()))?;
        Catalogue::load(services, Some(self.version.clone())).await.map(drop)
    }
}
