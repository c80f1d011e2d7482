//! `command_risk`: rates a command and does not run it.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_gate::{Action, Builtin, Context, Data, Principal};

use crate::machine::Machine;

pub(crate) struct CommandRisk {
    pub(crate) machine: Arc<Machine>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    command: String,
}

#[async_trait]
impl Builtin for CommandRisk {
    const NAME: &str = "command_risk";
    const DESCRIPTION: &str = "Rate a shell command's risk without running it.";
    type Args = Args;

    fn describe(&self, _: &Args, _: &Principal) -> Result<Action> {
        Ok(Action::reading(Data::Owners))
    }

    async fn run(&self, args: Args, _: &Context) -> Result<String> {
        Ok(serde_json::to_string(&self.machine.assess_in_workspace(&args.command)?)?)
    }
}
