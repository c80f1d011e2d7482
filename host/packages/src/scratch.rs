//! A temporary home, in which a skill can be installed without touching anything of the owner's.

use std::sync::Arc;

use anyhow::Result;
use tempfile::TempDir;
use toolkeep_config::{Config, Home};
use toolkeep_secrets::Secrets;
use toolkeep_setup::Setup;
use toolkeep_store::Store;

use crate::packages::Packages;
use crate::sources::Fetched;
use crate::summary::Summary;

/// An empty home that is deleted when this is dropped.
pub struct ScratchHome {
    /// The skills of that home.
    pub packages: Packages,
    _folder: TempDir,
}

impl Packages {
    /// Makes an empty home with the default config, which shares this one's sandbox and compiled code.
    pub fn scratch_home(&self) -> Result<ScratchHome> {
        let folder = tempfile::tempdir()?;
        let home = Home::open(Some(folder.path()))?;
        let config = Arc::new(Config::default());
        let secrets = Arc::new(Secrets::new(&home));
        let store = Store::open(&config.database(&home))?;
        let setup = Setup { home, config, uses: Arc::default(), secrets, store };
        Ok(ScratchHome { packages: Self::new(setup, self.inspector.clone()), _folder: folder })
    }

    /// Describes the skill in `fetched` as a new user would see it at install.
    pub async fn inspect(&self, fetched: &Fetched) -> Result<Summary> {
        let scratch = self.scratch_home()?;
        scratch.packages.propose_install(fetched, None).await?.summary()
    }
}
