//! Puts the crates together for one home.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use toolkeep_agent::Agent;
use toolkeep_channels::Services;
use toolkeep_config::{Config, HOSTED, Home, Loaded, Secrets};
use toolkeep_core::model::Provider;
use toolkeep_gate::{Gate, Toolbox};
use toolkeep_net::Net;
use toolkeep_skills::{Setup, Skills};
use toolkeep_store::Store;

/// Everything but a model.
pub(crate) struct App {
    pub(crate) home: Home,
    pub(crate) config: Arc<Config>,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) store: Store,
    pub(crate) skills: Arc<Skills>,
    pub(crate) gate: Arc<Gate>,
}

impl App {
    pub(crate) fn open(home: Home) -> Result<Self> {
        let Loaded { config, warnings, uses } = Loaded::from_home(&home)?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let (config, secrets) = (Arc::new(config), Arc::new(Secrets::new(&home)));
        secrets.protect(&config);
        let store = Store::open(&home.resolve(&config.state.db_path))?;

        // This names the running program even after an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let skills = Skills::new(Setup {
            home: home.clone(),
            config: config.clone(),
            uses,
            secrets: secrets.clone(),
            store: store.clone(),
            compiler_command: vec![program.into(), "__compile".into()],
        });
        let toolbox = Toolbox::new(toolkeep_tools::builtins(&store, &skills), skills.clone());
        let gate = Gate::new(toolbox, config.approvals.clone(), secrets.clone(), store.clone());
        Ok(Self { home, config, secrets, store, skills, gate })
    }

    /// Adds the agent. Without a model, the rest still works.
    pub(crate) fn with_agent(self) -> Services {
        let agent = self.provider().and_then(|provider| {
            let Self { home, config, store, gate, skills, .. } = &self;
            Agent::new(home.clone(), config.clone(), store.clone(), gate.clone(), provider, skills.clone())
        });
        let Self { home, config, store, skills, gate, .. } = self;
        Services { home, config, store, skills, gate, agent: agent.map_err(|error| format!("{error:#}")) }
    }

    fn provider(&self) -> Result<Arc<dyn Provider>> {
        let (settings, path) = (&self.config.provider, self.home.config());
        if settings.is_unset() {
            let variables: Vec<&str> = HOSTED.iter().map(|service| service.key_variable).collect();
            bail!("no model is connected. Run `toolkeep init`, or set {}", variables.join(" or "));
        }
        let remedy = format!("set provider.models.primary in {}, or run `toolkeep init`", path.display());
        ensure!(!settings.models.primary.is_empty(), "no model is chosen: {remedy}");
        toolkeep_llm::connect(settings, &self.secrets, &Net::new(self.config.trusted_certs(&self.home)))
    }
}
