use std::sync::{Arc, Weak};

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_agent::{Agent, whole_result};
use toolkeep_core::names::UNGRANTABLE;
use toolkeep_core::{Builtin, Caller, Context, Effects};
use toolkeep_plugins::Plugins;
use toolkeep_store::Store;

pub(crate) struct RunScript {
    pub(crate) plugins: Arc<Plugins>,
    pub(crate) store: Store,
    pub(crate) agent: Weak<Agent>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    code: String,
}

#[async_trait]
impl Builtin for RunScript {
    const NAME: &str = "run_script";
    const DESCRIPTION: &str = "Evaluate JavaScript, for dates and reshaping data; gives its last expression. No files or \
        network. callTool(name, args) and readResult(id) give a tool's whole text, to filter it.";
    type Args = Args;

    /// The tools that it calls have effects of their own, and the sandbox keeps its time.
    fn effects(&self, args: &Args, _: &Caller) -> Result<Effects> {
        ensure!(!args.code.trim().is_empty(), "`code` is empty");
        Ok(Effects::INTERNAL.with_own_deadline())
    }

    async fn run(&self, Args { code }: Args, context: &Context) -> Result<String> {
        let all = self.agent.upgrade().context("toolkeep is shutting down")?.gate().tools().await?;
        // A plugin that may call this gains no tool by it.
        let is_open = |name: &String| {
            name != Self::NAME
                && !UNGRANTABLE.contains(&name.as_str())
                && context.caller.granted.as_ref().is_none_or(|granted| granted.contains(name))
        };
        let tools: Vec<String> = all.iter().map(|entry| entry.tool().name().to_owned()).filter(is_open).collect();
        let (store, own) = (self.store.clone(), context.clone());
        let earlier = move |id| {
            ensure!(
                own.caller.origin == toolkeep_core::Origin::Model,
                "only the model's own script reads the results of its session"
            );
            whole_result(&store, id, &own)
        };
        self.plugins.run_script(&code, &tools, Box::new(earlier), context).await
    }
}
