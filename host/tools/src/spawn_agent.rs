use std::sync::Weak;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_agent::Agent;
use toolkeep_core::{Builtin, Caller, Context, Effects, deadline};

pub(crate) struct SpawnAgent {
    /// The agent holds this tool in turn.
    pub(crate) agent: Weak<Agent>,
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

    /// Each of its own calls passes the gate.
    fn effects(&self, args: &Args, _: &Caller) -> Result<Effects> {
        ensure!(!args.task.trim().is_empty(), "`task` is empty");
        Ok(Effects::NONE.with_own_deadline())
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let (agent, seconds) = (self.agent.upgrade().context("no agent is running")?, self.timeout_secs);
        let work = agent.delegate(&args.mission, &args.task, context);
        let done = deadline::within(Duration::from_secs(seconds.into()), || context.caller.pauses.total(), work).await;
        done.with_context(|| format!("the sub-agent was stopped after {seconds} s (subagents.timeout_secs)"))?
    }
}
