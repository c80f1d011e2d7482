//! `spawn_agent`: gives a task to a sub-agent.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_agent::Agent;
use toolkeep_core::deadline;
use toolkeep_gate::{Action, Builtin, Context, Data, Principal};

pub(crate) struct SpawnAgent {
    pub(crate) agent: Arc<Agent>,
    pub(crate) timeout_secs: u32,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// Its role
    mission: String,
    task: String,
}

#[async_trait]
impl Builtin for SpawnAgent {
    const NAME: &str = "spawn_agent";
    const DESCRIPTION: &str =
        "Give a task to a sub-agent with your tools. It sees nothing of this chat. Several run at once.";
    type Args = Args;

    /// Each of the sub-agent's calls passes the gate by itself.
    fn describe(&self, args: &Args, _: &Principal) -> Result<Action> {
        ensure!(!args.task.trim().is_empty(), "`task` is empty");
        Ok(Action::reading(Data::Owners).with_own_deadline())
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let seconds = self.timeout_secs;
        let work = self.agent.delegate(&args.mission, &args.task, context);
        let done = deadline::within(Duration::from_secs(seconds.into()), || context.caller.pauses.total(), work).await;
        done.with_context(|| format!("the sub-agent was stopped after {seconds} s (subagents.timeout_secs)"))?
    }
}
