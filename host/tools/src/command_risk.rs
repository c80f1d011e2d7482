use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_core::{Builtin, Caller, Context, Effects};

use crate::machine::Machine;

pub(crate) struct CommandRisk(pub(crate) Arc<Machine>);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    command: String,
}

#[async_trait]
impl Builtin for CommandRisk {
    const NAME: &str = "command_risk";
    const DESCRIPTION: &str = "Rate a shell command's risk without running it.";
    type Args = Args;

    fn effects(&self, _: &Args, _: &Caller) -> Result<Effects> {
        Ok(Effects::NONE)
    }

    async fn run(&self, args: Args, _: &Context) -> Result<String> {
        Ok(serde_json::to_string(&self.0.assess(&args.command, &self.0.working_dir(None)?)?)?)
    }
}
