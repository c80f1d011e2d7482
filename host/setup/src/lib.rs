//! One home's config, secrets and database. Every feature above the storage crates is built from these.

use std::path::PathBuf;
use std::sync::Arc;

use toolkeep_config::{Config, Home, Uses};
use toolkeep_secrets::Secrets;
use toolkeep_store::Store;

/// Clones are cheap. A changed config makes a new one, which shares the secrets and the database with the old.
#[derive(Clone)]
pub struct Setup {
    /// The folder that holds all state.
    pub home: Home,
    /// The config, as it was when this was made.
    pub config: Arc<Config>,
    /// The variables and secrets that the config refers to, which no plugin or command may be given.
    pub uses: Arc<Uses>,
    /// The owner's secrets.
    pub secrets: Arc<Secrets>,
    /// The database.
    pub store: Store,
}

impl Setup {
    /// The folder for the files that people send.
    pub fn inbox(&self) -> PathBuf {
        self.config.inbox(&self.home)
    }
}
