//! What all turns under one config share.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use toolkeep_core::SkillSource;
use toolkeep_core::model::Provider;
use toolkeep_setup::Setup;

/// Gives the provider, or says why there is none and how to get one.
pub type Connect = Box<dyn Fn() -> Result<Arc<dyn Provider>> + Send + Sync>;

/// Answers messages. Each turn is handed the gate, since some of the gate's tools run turns themselves.
pub struct Agent {
    pub(crate) setup: Setup,
    pub(crate) skills: Arc<dyn SkillSource>,
    pub(crate) warned_of_truncation: AtomicBool,
    connect: Connect,
    provider: OnceLock<Arc<dyn Provider>>,
}

impl Agent {
    /// Connects to nothing yet.
    pub fn new(setup: Setup, connect: Connect, skills: Arc<dyn SkillSource>) -> Self {
        Self { setup, skills, warned_of_truncation: AtomicBool::new(false), connect, provider: OnceLock::new() }
    }

    /// The provider, which is connected when it is first needed.
    pub fn provider(&self) -> Result<&Arc<dyn Provider>> {
        if let Some(provider) = self.provider.get() {
            return Ok(provider);
        }
        let provider = (self.connect)()?;
        Ok(self.provider.get_or_init(|| provider))
    }
}
