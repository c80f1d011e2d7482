//! Looking at installed skills, changing them and removing them.

use anyhow::{Context, Result, ensure};

use crate::lock::{LockFile, Transaction};
use crate::plugins::Storage;
use crate::{Proposal, Skills, Summary, catalogue};

impl Skills {
    /// Every skill that loads, by name.
    pub async fn list(&self) -> Result<Vec<Summary>> {
        let skills = catalogue::load(&self.services, Vec::new()).await?;
        skills.iter().map(|skill| Summary::new(&self.services, &skill.name, &skill.entry()?, &skill.version)).collect()
    }

    /// Starts a change to an installed skill.
    pub async fn propose_change(&self, name: &str) -> Result<Proposal> {
        let lock = LockFile::read_with_built_ins(&self.services.home)?;
        let (name, entry) = lock.find(name)?;
        let skill = catalogue::load(&self.services, Vec::new())
            .await?
            .into_iter()
            .find(|skill| skill.version.digest == entry.digest);
        let version =
            skill.with_context(|| format!("the skill {name} does not load; install it again or remove it"))?.version;
        Proposal::new(self.services.clone(), name.clone(), Some(entry.clone()), entry.clone(), version)
    }

    /// Removes a skill with its store and its own secrets, so that nothing installed later under its
    /// name inherits them. Returns its name.
    pub fn remove(&self, name: &str) -> Result<String> {
        let (services, transaction) = (&self.services, Transaction::begin(&self.services.home)?);
        let (name, entry) = transaction.before.find(name)?;
        ensure!(!entry.is_built_in(), "{name} is built in; `toolkeep skill disable {name}` switches it off");
        transaction.commit(name, None)?;
        Storage { store: services.store.clone(), skill: name.clone() }.clear()?;
        for secret in services.secrets.list()?.iter().filter(|secret| secret.skill.as_ref() == Some(name)) {
            services.secrets.remove(&secret.name, Some(name))?;
        }
        Ok(name.clone())
    }
}
