//! Where people talk to the agent. The commands of a chat are the same in every channel.

mod commands;
pub mod terminal;

use std::sync::Arc;

use anyhow::{Result, anyhow};
use toolkeep_agent::Agent;
use toolkeep_config::{Config, Home};
use toolkeep_gate::Gate;
use toolkeep_skills::Skills;
use toolkeep_store::Store;

/// What a channel talks to.
pub struct Services {
    /// The home.
    pub home: Home,
    /// Its config.
    pub config: Arc<Config>,
    /// Its database.
    pub store: Store,
    /// Its skills.
    pub skills: Arc<Skills>,
    /// The way to every tool.
    pub gate: Arc<Gate>,
    /// The agent, or why there is none and how to get one.
    pub agent: Result<Agent, String>,
}

impl Services {
    fn agent(&self) -> Result<&Agent> {
        self.agent.as_ref().map_err(|why| anyhow!("{why}"))
    }
}
