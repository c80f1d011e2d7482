//! Skills: where they come from, what they ask for, what the owner granted, their plugins as tools,
//! their instructions, and writing them.

mod access;
pub mod authoring;
mod catalogue;
mod difference;
mod grants;
mod health;
mod install;
mod instructions;
mod lock;
mod manage;
mod manifest;
mod package;
mod plugins;
mod progress;
mod proposal;
mod prune;
mod search;
mod sources;
mod summary;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use toolkeep_config::files::Stamp;
use toolkeep_config::{Config, Home, Uses};
use toolkeep_core::{Tool, ToolSource};
use toolkeep_net::Net;
use toolkeep_secrets::Secrets;
use toolkeep_store::Store;

use crate::authoring::Canned;
use crate::catalogue::Catalogue;
pub use crate::grants::Change;
use crate::grants::Granted;
pub use crate::install::Missing;
pub use crate::manifest::skill_name;
pub use crate::plugins::EarlierResults;
use crate::plugins::Loader;
pub use crate::proposal::Proposal;
pub use crate::sources::{Fetched, IndexEntry, Source, Typed};
pub use crate::summary::Summary;

/// The skills of one home.
pub struct Skills {
    services: Arc<Services>,
    seen: tokio::sync::Mutex<Option<Seen>>,
}

/// What [`Skills`] is built from.
#[derive(Clone)]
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

impl Setup {
    fn own_folder(&self) -> PathBuf {
        self.home.resolve(&self.config.skills.dir)
    }
}

/// What installing and running need.
struct Services {
    setup: Setup,
    loader: Loader,
    net: Net,
    /// Stands in for the network while `skill test` runs.
    canned: Option<Arc<Canned>>,
}

impl std::ops::Deref for Services {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

/// The skills at one moment. A call in flight keeps its tool, and so finishes on its version.
struct Current {
    catalogue: Catalogue,
    tools: Arc<[Arc<dyn Tool>]>,
    prompt: OnceLock<Arc<str>>,
}

impl Current {
    fn prompt(&self) -> Arc<str> {
        self.prompt.get_or_init(|| instructions::catalogue_text(&self.catalogue.skills).into()).clone()
    }
}

struct Seen {
    current: Arc<Current>,
    lock_file: Stamp,
    next_look: Instant,
}

impl Skills {
    /// Reads nothing and starts no engine until that is needed.
    pub fn new(setup: Setup) -> Arc<Self> {
        Self::with(Loader::new(&setup), setup, None)
    }

    fn with(loader: Loader, setup: Setup, canned: Option<Arc<Canned>>) -> Arc<Self> {
        let net = Net::new(setup.config.trusted_certs(&setup.home));
        Arc::new(Self { services: Arc::new(Services { setup, loader, net, canned }), seen: Default::default() })
    }

    /// What it was built from.
    pub fn setup(&self) -> &Setup {
        &self.services.setup
    }

    /// Compiles the script engine unless that has been done, and says so through `tell`.
    pub async fn prepare_engine(&self, tell: &(dyn Fn(&str) + Sync)) -> Result<()> {
        self.services.loader.engine(tell).await.map(drop)
    }

    fn is_enabled(&self) -> bool {
        self.services.config.skills.enabled
    }

    /// Fails if the config keeps the model from using skills.
    pub fn check_enabled(&self) -> Result<()> {
        ensure!(self.is_enabled(), "skills are switched off; set `enabled = true` under [skills] in the config");
        Ok(())
    }

    async fn current(&self) -> Result<Arc<Current>> {
        let mut seen = self.seen.lock().await;
        let lock_file = Stamp::of(&self.services.home.skills_lock());
        let known = seen.as_ref().filter(|seen| seen.lock_file == lock_file);
        if let Some(seen) = known.filter(|seen| Instant::now() < seen.next_look) {
            return Ok(seen.current.clone());
        }
        let current = match known.filter(|seen| seen.current.catalogue.is_current(&self.services)) {
            Some(seen) => seen.current.clone(),
            None => self.reload(seen.as_ref().map(|seen| &seen.current.catalogue)).await?,
        };
        let next_look = Instant::now() + current.catalogue.rest();
        Ok(seen.insert(Seen { current, lock_file, next_look }).current.clone())
    }

    async fn reload(&self, before: Option<&Catalogue>) -> Result<Arc<Current>> {
        if before.is_none() && !toolkeep_bundled::has_plugins() {
            tracing::warn!("{}", toolkeep_bundled::MISSING);
        }
        let catalogue = Catalogue::load(&self.services, None).await?;
        let new =
            catalogue.problems.iter().filter(|problem| before.is_none_or(|before| !before.problems.contains(problem)));
        new.for_each(|problem| tracing::warn!("{problem}"));
        let tools = plugins::tools(&self.services, &catalogue.skills);
        Ok(Arc::new(Current { catalogue, tools, prompt: OnceLock::new() }))
    }
}

#[async_trait]
impl ToolSource for Skills {
    async fn tools(&self) -> Result<Arc<[Arc<dyn Tool>]>> {
        Ok(self.current().await?.tools.clone())
    }
}
