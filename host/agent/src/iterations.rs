//! How many rounds of calls a turn may take, and the tool that asks for more.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_config::Config;
use toolkeep_gate::{Action, Builtin, Change, Context, Data, Principal};

const EXTENSION: u32 = 10;

/// One turn's budget. As a tool it is `request_more_iterations`.
#[derive(Clone)]
pub(crate) struct Iterations {
    allowed: Arc<AtomicU32>,
    cap: u32,
}

impl Iterations {
    pub(crate) fn new(config: &Config, principal: &Principal) -> Self {
        let is_sub_agent = principal.sub_agent_depth() > 0;
        let allowed = if is_sub_agent { config.subagents.max_iterations } else { config.agent.max_iterations };
        let cap = config.agent.max_iterations_cap;
        Self { allowed: Arc::new(allowed.min(cap).into()), cap }
    }

    pub(crate) fn is_spent(&self, used: u32) -> bool {
        used >= self.allowed.load(Relaxed)
    }

    /// What the model is told before its last round, while it can still ask for more.
    pub(crate) fn warning(&self, used: u32) -> Option<&'static str> {
        let allowed = self.allowed.load(Relaxed);
        let is_last_chance = used + 1 == allowed && allowed < self.cap;
        is_last_chance.then_some("One round of calls is left. If you need more, call request_more_iterations.")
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

    fn describe(&self, _: &Args, _: &Principal) -> Result<Action> {
        Ok(Action::reading(Data::Open).changing(Change::Routine))
    }

    async fn run(&self, _: Args, _: &Context) -> Result<String> {
        let allowed = self.allowed.load(Relaxed);
        let cap = self.cap;
        ensure!(allowed < cap, "This turn is at its cap of {cap} rounds (agent.max_iterations_cap). Finish up.");
        let allowed = allowed.saturating_add(EXTENSION).min(cap);
        self.allowed.store(allowed, Relaxed);
        Ok(format!("This turn may now take {allowed} rounds in all."))
    }
}
