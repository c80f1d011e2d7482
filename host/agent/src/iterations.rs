//! How many rounds of calls a turn may take, and the tool that asks for more.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_config::Config;
use toolkeep_core::{Builtin, Caller, Context, Effects};

const EXTENSION: u32 = 10;

/// One turn's budget. As a tool it is `request_more_iterations`.
#[derive(Clone)]
pub(crate) struct Iterations {
    allowed: Arc<AtomicU32>,
    cap: u32,
}

impl Iterations {
    pub(crate) fn new(config: &Config, caller: &Caller) -> Self {
        let own = if caller.parents.is_empty() { config.agent.max_iterations } else { config.subagents.max_iterations };
        let cap = config.agent.max_iterations_cap;
        Self { allowed: Arc::new(own.min(cap).into()), cap }
    }

    pub(crate) fn is_spent(&self, used: u32) -> bool {
        used >= self.allowed.load(Relaxed)
    }

    /// What the model is told before its last round, while it can still ask for more.
    pub(crate) fn warning(&self, used: u32) -> Option<&'static str> {
        let allowed = self.allowed.load(Relaxed);
        (used + 1 == allowed && allowed < self.cap)
            .then_some("One round of calls is left. If you need more, call request_more_iterations.")
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    #[expect(dead_code, reason = "it is for the audit log")]
    reason: String,
}

#[async_trait]
impl Builtin for Iterations {
    const NAME: &str = "request_more_iterations";
    const DESCRIPTION: &str = "Get 10 more rounds of tool calls for this turn.";
    type Args = Args;

    fn effects(&self, _: &Args, _: &Caller) -> Result<Effects> {
        Ok(Effects::INTERNAL.open_to_guests())
    }

    async fn run(&self, _: Args, _: &Context) -> Result<String> {
        let (allowed, cap) = (self.allowed.load(Relaxed), self.cap);
        ensure!(allowed < cap, "This turn is at its cap of {cap} rounds (agent.max_iterations_cap). Finish up.");
        let allowed = allowed.saturating_add(EXTENSION).min(cap);
        self.allowed.store(allowed, Relaxed);
        Ok(format!("This turn may now take {allowed} rounds in all."))
    }
}
