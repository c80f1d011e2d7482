//! Where people talk to the agent. The commands of a chat are the same in every channel.

mod channel;
mod commands;
mod http;
mod incoming;
pub mod markup;
mod service;
mod slack;
mod telegram;
pub mod terminal;

use std::sync::Arc;

use toolkeep_agent::Agent;
use toolkeep_config::{Config, Home};
use toolkeep_gate::Gate;
use toolkeep_packages::Packages;
use toolkeep_plugins::Plugins;
use toolkeep_secrets::Secrets;
use toolkeep_store::Store;

pub use crate::channel::{Channel, Fault, Inlet, Manners, Post, Rate};
pub use crate::commands::{Command, Response};
pub use crate::incoming::{Aim, Author, Cut, Incoming, Press, Quote, Remote};
pub use crate::service::{Place, Service};

/// What a channel talks to.
pub struct Services {
    /// The home.
    pub home: Home,
    /// Its config.
    pub config: Arc<Config>,
    /// Its secrets.
    pub secrets: Arc<Secrets>,
    /// Its database.
    pub store: Store,
    /// Its installed skills.
    pub packages: Packages,
    /// Their plugins.
    pub plugins: Arc<Plugins>,
    /// The way to every tool.
    pub gate: Arc<Gate>,
    /// The agent.
    pub agent: Arc<Agent>,
}

/// The services on the latest config, for what runs long.
pub trait Live: Send + Sync {
    /// Those to answer the next message with.
    fn services(&self) -> Arc<Services>;

    /// What is wrong with the config, once for each time that it is found broken.
    fn trouble(&self) -> Option<String>;
}
