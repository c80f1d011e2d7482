//! Turns fetched files into a proposal to install or update a skill, or to roll it back.

use anyhow::{Context, Result, ensure};

use crate::lock::LockEntry;
use crate::names::skill_name;
use crate::package::Signer;
use crate::packages::Packages;
use crate::permissions::Granted;
use crate::proposal::Proposal;
use crate::sources::{ChosenBy, Fetched, PickedSkill, Source};

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    /// The skill asks again for what the owner revoked, is switched on, and gets the newest packages that fit.
    Install,
    /// What the owner revoked stays revoked, and a disabled skill stays disabled.
    Update,
}

impl Packages {
    /// Checks and compiles the skill in `fetched`, or the one that `pick` names among several.
    /// Nothing is installed until the proposal is committed, and no code runs outside the sandbox.
    pub async fn propose_install(&self, fetched: &Fetched, pick: Option<&str>) -> Result<Proposal> {
        let picked = fetched.pick(pick)?;
        let name = picked.package.manifest()?.name;
        self.propose_files(name, None, fetched, picked, Occasion::Install).await
    }

    /// Works as [`propose_install`](Self::propose_install), for a second copy that is called `name`. It shares nothing
    /// with the first but the files.
    pub async fn propose_copy(&self, fetched: &Fetched, pick: Option<&str>, name: &str) -> Result<Proposal> {
        let name = skill_name(name)?;
        let picked = fetched.pick(pick)?;
        let own_name = picked.package.manifest()?.name;
        let copy_of = if own_name == name { None } else { Some(own_name) };
        if let Ok(existing) = self.lock_entry(&name) {
            // A mistyped name must not hand one skill's secrets to another.
            let is_same_skill = existing.copy_of == copy_of;
            ensure!(is_same_skill, "another skill is named {name} already; choose another name, or remove that one");
        }
        self.propose_files(name, copy_of, fetched, picked, Occasion::Install).await
    }

    /// Proposes the skill `name` as its source has it now. Returns `None` if that is what is installed.
    pub async fn propose_update(&self, name: &str) -> Result<Option<Proposal>> {
        let entry = self.lock_entry(name)?;
        let name = skill_name(name)?;
        ensure!(!entry.is_built_in() && !entry.is_own(), "{name} needs no update: it is loaded from where it lies");
        let fetched = self.fetch(&entry.source.parse()?, ChosenBy::Owner).await?;
        let picked = fetched.pick(Some(entry.part.as_ref().or(entry.copy_of.as_ref()).unwrap_or(&name).as_str()))?;
        if picked.package.digest() == entry.digest {
            return Ok(None);
        }
        self.propose_files(name, entry.copy_of, &fetched, picked, Occasion::Update).await.map(Some)
    }

    /// Lists the names of the skills that have a source to update from.
    pub fn updatable(&self) -> Result<Vec<String>> {
        let mut skills = self.lock_file()?.skills;
        skills.retain(|_, entry| !entry.is_built_in() && !entry.is_own() && entry.source.parse::<Source>().is_ok());
        Ok(skills.into_keys().collect())
    }

    /// Proposes the version of `name` before this one, with the grants and settings that it had.
    pub async fn propose_rollback(&self, name: &str) -> Result<Proposal> {
        let current = self.lock_entry(name)?;
        let name = skill_name(name)?;
        let previous = current.previous.as_deref();
        let mut entry = previous.with_context(|| format!("{name} has no earlier version to go back to"))?.clone();
        let package = entry.package(&name, &self.setup).ok();
        let package = package.with_context(|| format!("the earlier version of {name} is not on this machine"))?;
        let version = self.describe(&package).await?;
        entry.enabled = current.enabled;
        entry.set_previous(&current);

        let catalogue = self.load_catalogue().await?;
        let installed = catalogue.find(&name).ok();
        Proposal::new(self, name, installed, entry, version)?.with_files(package, Vec::new())
    }

    async fn propose_files(
        &self,
        name: String,
        copy_of: Option<String>,
        fetched: &Fetched,
        picked: PickedSkill,
        occasion: Occasion,
    ) -> Result<Proposal> {
        let PickedSkill { package, folder } = picked;
        let mut notes = package.metadata()?.warnings;
        let catalogue = self.load_catalogue().await?;
        let installed = catalogue.find(&name).ok();
        if let Some(installed) = installed {
            let entry = installed.entry()?;
            ensure!(!entry.is_built_in(), "{name} is built in already; give the skill another name");
            ensure!(!entry.is_own(), "your skills folder has a {name} already; remove one of the two");
        }
        let replaced = self.lock_file()?.skills.remove(&name).filter(|entry| !entry.is_own());

        let pinned_signer = replaced.as_ref().and_then(|entry| entry.signer.as_deref());
        let signer = package.check_signer(pinned_signer, &self.setup.config.skills.trusted_keys)?;
        notes.extend(signer_note(&signer, pinned_signer).map(str::to_owned));

        let version = self.describe(&package).await?;
        let is_bundled_name = copy_of.is_none() && fetched.is_bundled();
        ensure!(
            version.callbacks.channel.is_none() || is_bundled_name || toolkeep_bundled::find(&name).is_none(),
            "{name} is the name of a bundled skill, which no other channel may take; install this with `--as NAME`"
        );
        let requested = version.manifest()?.requested();
        let mut entry = LockEntry {
            part: folder,
            copy_of,
            pinned: fetched.pinned.clone(),
            digest: version.digest.clone(),
            signer: signer.key().map(str::to_owned),
            trusted: fetched.is_bundled(),
            grants: Granted::as_requested(&requested),
            ..LockEntry::new(fetched.source.clone())
        };
        if let Some(replaced) = &replaced {
            if replaced.source != entry.source {
                notes.push(takeover_note(&name, replaced));
            } else if let Some(installed) = installed {
                entry.grants = replaced.grants.clone();
                entry.grants.follow_update(&installed.version.manifest()?.requested(), &requested);
                match occasion {
                    Occasion::Install => entry.grants.grant_requested(&requested),
                    Occasion::Update => entry.pins = replaced.pins.clone(),
                }
            }
            entry.settings = replaced.settings.clone();
            entry.enabled = occasion == Occasion::Install || replaced.enabled;
            entry.trusted |= replaced.trusted && replaced.digest == entry.digest;
            if replaced.trusted && !entry.trusted && replaced.source == entry.source {
                notes.push(format!("you trusted the earlier version; to trust this one: toolkeep skill trust {name}"));
            }
            entry.set_previous(replaced);
        }
        let is_script_without_grants = entry.is_inline() && version.has_scripts() && entry.grants.is_empty();
        entry.unreviewed = is_script_without_grants && replaced.is_none_or(|replaced| replaced.unreviewed);

        let version = version.named_for(&name, &entry);
        if entry.enabled {
            catalogue.check_names(&name, &version)?;
        }
        Proposal::new(self, name, installed, entry, version)?.with_files(package, notes)
    }
}

fn signer_note(signer: &Signer, pinned: Option<&str>) -> Option<&'static str> {
    match signer {
        Signer::Unknown => Some("its signature cannot be checked without its key; add that to skills.trusted_keys"),
        Signer::Trusted(_) => Some("its signer is one of your trusted_keys"),
        Signer::Named(_) if pinned.is_none() => Some("its signer is new to you; updates must come from the same key"),
        Signer::Named(_) | Signer::Nobody => None,
    }
}

/// Tells the owner that a skill from another source takes the place of `replaced`.
pub(crate) fn takeover_note(name: &str, replaced: &LockEntry) -> String {
    format!("it replaces the {name} from {}, and takes over its settings, store and secrets", replaced.source)
}
