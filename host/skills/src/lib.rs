//! Skills: what they ask for, what the owner granted, and their plugins as tools.

mod access;
mod catalogue;
mod grants;
mod install;
mod lock;
mod manage;
mod manifest;
mod package;
mod plugins;
mod proposal;
mod summary;

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use toolkeep_config::files::Stamp;
use toolkeep_config::{Config, Home, Secrets, Uses};
use toolkeep_core::{Tool, ToolSource};
use toolkeep_store::Store;

pub use crate::grants::Change;
use crate::grants::Granted;
pub use crate::manifest::skill_name;
use crate::plugins::Loader;
pub use crate::proposal::Proposal;
pub use crate::summary::Summary;

/// The skills of one home.
pub struct Skills {
    services: Arc<Services>,
    tools: tokio::sync::Mutex<Option<(Stamp, Arc<[Arc<dyn Tool>]>)>>,
}

/// What [`Skills`] is built from.
pub struct Setup {
    /// The home.
    pub home: Home,
    /// Its config.
    pub config: Arc<Config>,
    /// What the config refers to, which cannot be granted.
    pub uses: Uses,
    /// Its secrets.
    pub secrets: Arc<Secrets>,
    /// Its database.
    pub store: Store,
    /// The command that runs [`toolkeep_sandbox::run_compiler`].
    pub compiler_command: Vec<OsString>,
}

/// What each plugin's tool needs to run.
struct Services {
    setup: Setup,
    loader: Loader,
}

impl std::ops::Deref for Services {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

impl Skills {
    /// Reads nothing and starts no engine until that is needed.
    pub fn new(setup: Setup) -> Arc<Self> {
        let services = Arc::new(Services { loader: Loader::new(&setup), setup });
        Arc::new(Self { services, tools: tokio::sync::Mutex::default() })
    }
}

/// A call in flight keeps its tool, and so finishes on the version that it began with.
#[async_trait]
impl ToolSource for Skills {
    async fn tools(&self) -> Result<Arc<[Arc<dyn Tool>]>> {
        let stamp = Stamp::of(&self.services.home.skills_lock());
        let mut current = self.tools.lock().await;
        if let Some((_, tools)) = current.as_ref().filter(|(seen, _)| *seen == stamp) {
            return Ok(tools.clone());
        }
        let tools = plugins::tools(&self.services, catalogue::load(&self.services, Vec::new()).await?);
        Ok(current.insert((stamp, tools)).1.clone())
    }
}
