//! `find_tools`: searches the tools that a request leaves out.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_core::text::one_line;
use toolkeep_gate::{Action, Builtin, Context, Data, Principal, Provenance, Tool, Tools};

const MAX_FOUND: usize = 5;
const MAX_SOURCES_BYTES: usize = 1500;

pub(crate) struct FindTools {
    tools: Arc<Tools>,
    offered: usize,
    description: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// What you want to do, in English words
    query: String,
}

impl FindTools {
    /// Searches all of `tools`, and does not say where they are from, which would only distract a small model.
    pub(crate) fn plain(tools: Tools) -> Self {
        Self { tools: tools.into(), offered: 0, description: "Find another tool, if none of these fits.".into() }
    }

    /// Searches those of `tools` that come after the first `offered`.
    pub(crate) fn new(tools: Arc<Tools>, offered: usize) -> Self {
        let mut counts = BTreeMap::new();
        for entry in tools.iter().skip(offered) {
            let (kind, name) = match entry.tool().provenance() {
                Some(Provenance::Server(name)) => ("MCP servers", name),
                Some(Provenance::Skill(name)) => ("skills", name),
                None => ("toolkeep itself", entry.tool().name()),
            };
            *counts.entry((kind, name)).or_insert(0) += 1;
        }
        let mut description = format!("{} They are from", Self::DESCRIPTION);
        let mut last_kind = "";
        for (listed, ((kind, name), count)) in counts.iter().enumerate() {
            if description.len() > MAX_SOURCES_BYTES {
                description += &format!(" and {} more", counts.len() - listed);
                break;
            }
            if listed > 0 {
                description.push(',');
            }
            if last_kind != *kind {
                description += &format!(" {kind}:");
                last_kind = kind;
            }
            description += &format!(" {} ({count})", one_line(name, 64));
        }
        Self { tools, offered, description }
    }
}

#[async_trait]
impl Builtin for FindTools {
    const NAME: &str = "find_tools";
    const DESCRIPTION: &str =
        "More tools exist than are listed. If none here fits, search them; the best five become callable.";
    type Args = Args;

    fn description(&self) -> &str {
        &self.description
    }

    fn describe(&self, _: &Args, _: &Principal) -> Result<Action> {
        Ok(Action::reading(Data::Open))
    }

    async fn run(&self, Args { query }: Args, context: &Context) -> Result<String> {
        ensure!(!query.trim().is_empty(), "`query` is empty; say what you want to do");
        let found: Vec<&dyn Tool> =
            self.tools.search(&query, self.offered).take(MAX_FOUND).map(|entry| entry.tool()).collect();
        if found.is_empty() {
            return Ok("No further tool matches. Try other words, or the name of a server or skill.".into());
        }
        context.report.lock().found = found.iter().map(|tool| tool.name().into()).collect();
        let lines: String =
            found.iter().map(|tool| format!("\n{}: {}", tool.name(), one_line(tool.description(), 120))).collect();
        Ok(format!("You can now call:{lines}"))
    }
}
