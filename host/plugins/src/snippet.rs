//! A piece of JavaScript that runs once, with nothing granted but other tools.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::future::BoxFuture;
use serde_json::Value;
use toolkeep_core::deadline::Pauses;
use toolkeep_gate::{Caller, Context};
use toolkeep_sandbox::{Denial, Error, Grants, Host, HostError};

use crate::host::call_through_gate;
use crate::plugins::Plugins;
use crate::script::Script;

const NAME: &str = "run_script";
const READ_RESULT: &str = "read_result";

/// Gives the whole of the result that has an id.
pub type EarlierResults = Box<dyn Fn(i64) -> Result<String> + Send + Sync>;

struct SnippetHost {
    context: Context,
    inner_caller: Caller,
    earlier: EarlierResults,
    /// The time spent in the tools that it calls, which have deadlines of their own.
    waits: Pauses,
}

impl Plugins {
    /// Runs `code`, which may call `tools`, as a plugin would.
    pub async fn run_script(
        &self,
        code: &str,
        tools: &[String],
        earlier: EarlierResults,
        context: &Context,
    ) -> Result<String> {
        let mut grants = Grants::default();
        Script::new("code", code.as_bytes())?.add_to(&mut grants, &self.runtime.setup)?;
        for tool in tools.iter().map(String::as_str).chain([READ_RESULT]) {
            grants.allow_tool(tool);
        }
        let inner_caller = context.caller.for_plugin(NAME, tools);
        let host = SnippetHost { context: context.clone(), inner_caller, earlier, waits: Pauses::default() };
        let engine = self.runtime.loader.script_engine(&*context.caller.progress).await?;
        engine.call("#run", "{}", &grants, Arc::new(host)).await.map_err(|error| match error {
            Error::Limit(..) | Error::Stack => anyhow!("{error}. Do less at a time"),
            error => error.into(),
        })
    }
}

impl Host for SnippetHost {
    fn call_tool<'a>(&'a self, name: &'a str, args: &'a str) -> BoxFuture<'a, Result<String, HostError>> {
        Box::pin(async move {
            let _waiting = self.waits.pause();
            if name != READ_RESULT {
                return call_through_gate(name, args, &self.inner_caller, &self.context).await;
            }
            result_id(args).and_then(&self.earlier).map_err(|error| HostError::Failed(error.to_string()))
        })
    }

    fn denied(&self, denial: Denial) {
        let remedy = match denial {
            Denial::Tool(_) => "calls only tools that exist, and not manage_config, manage_skills or itself",
            _ => "has no files, network or store. Use callTool(name, args), as with web_fetch or read_file",
        };
        self.context.report.lock().deny(format!("Denied: {NAME} {remedy}."));
    }

    fn paused(&self) -> Duration {
        self.waits.total()
    }
}

fn result_id(args: &str) -> Result<i64> {
    let args: Value = serde_json::from_str(args).unwrap_or_default();
    let id = args["id"].as_i64().or_else(|| args["id"].as_str()?.parse().ok());
    id.ok_or_else(|| anyhow!("a result's id is a number"))
}
