//! What can go wrong with a skill after it was installed, and mending that.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use toolkeep_config::files::create_private_dir;

use crate::access::Scope;
use crate::catalogue::Catalogue;
use crate::plugins::{folder_is_gone, impossible_grant};
use crate::sources::INLINE;
use crate::{Missing, Skills};

impl Skills {
    /// Fetches the files that the lock file pins for a damaged skill. Its grants stay as they are, so nobody is asked.
    /// Returns where its damaged files are kept, if any were left.
    pub async fn mend(&self, damaged: Missing) -> Result<Option<PathBuf>> {
        let name = damaged.name.clone();
        let (_, entry) = self.locked(&name)?;
        ensure!(entry.source != INLINE, "it was written here, so only a backup has its files");
        let proposal = self.propose_sync(damaged).await?;

        // The change may be somebody's work.
        let folder = entry.folder(&self.services).filter(|folder| folder.exists());
        let kept = folder.map(|folder| self.set_aside(folder, &name)).transpose()?;
        proposal.commit().await?;
        Ok(kept)
    }

    fn set_aside(&self, folder: PathBuf, name: &str) -> Result<PathBuf> {
        let damaged = self.services.home.cache().join("damaged");
        create_private_dir(&damaged)?;
        let place = tempfile::Builder::new().prefix("").tempdir_in(damaged)?.keep().join(name);
        fs::rename(&folder, &place).with_context(|| format!("cannot move {} away", folder.display()))?;
        Ok(place)
    }

    /// Each grant of an enabled skill that cannot be used as things are, in words with a remedy.
    pub async fn unusable_grants(&self) -> Result<Vec<String>> {
        let catalogue = Catalogue::load(&self.services, None).await?;
        let mut problems = Vec::new();
        for skill in catalogue.skills.iter().filter(|skill| skill.enabled) {
            let name = &skill.name;
            let entry = skill.entry()?;
            let manifest = skill.version.manifest()?;
            match Scope::new(&self.services, &manifest, &entry).resolve(&entry.grants) {
                Ok(access) => {
                    let gone = access.folders.iter().filter(|folder| folder.is_gone());
                    problems.extend(gone.map(|folder| folder_is_gone(name, folder)));
                }
                Err(error) => problems.push(impossible_grant(name, &error)),
            }
        }
        Ok(problems)
    }
}
