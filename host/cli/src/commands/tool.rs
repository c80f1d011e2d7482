//! `toolkeep tool`: lists and calls tools, with no model.

use anyhow::Result;
use toolkeep_app::{App, BrokenConfig, Requester};
use toolkeep_gate::MAX_ARGUMENT_BYTES;
use toolkeep_mcp::client::Need;

use crate::terminal::{
    ModelText, Terminal, cancel_on_interrupt, print_json, print_outcome, print_result, prompt, unless_interrupted,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List every tool, in registration order
    List {
        /// Print OpenAI's `tools` array
        #[arg(long)]
        json: bool,
    },
    /// Call one tool and print its result
    Call {
        /// The tool
        name: String,
        /// Its arguments as a JSON object; `-` reads them from stdin
        #[arg(default_value = "{}")]
        json: String,
        /// Approve whatever the call asks
        #[arg(long, short)]
        yes: bool,
    },
}

impl Command {
    /// `manage_config` must work while the config is broken, since it can restore the last good one.
    pub(crate) fn if_config_is_broken(&self) -> BrokenConfig {
        match self {
            Self::Call { name, .. } if name == "manage_config" => BrokenConfig::UseLastGood,
            _ => BrokenConfig::Fail,
        }
    }
}

pub(crate) async fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::List { json } => {
            unless_interrupted(app.wait_for_mcp_servers(Need::RecentLists)).await?;
            let tools = app.list_tools().await?;
            if json {
                return print_json(&tools.iter().map(|tool| &tool.offer().schema).collect::<Vec<_>>());
            }
            for tool in tools.iter() {
                print_result(&tool.headline())?;
            }
            Ok(())
        }
        Command::Call { name, json, yes } => {
            let arguments = prompt::words_or_stdin(&[json], MAX_ARGUMENT_BYTES)?;
            let owner = if yes { Requester::terminal_approving_all() } else { Requester::terminal() };
            call(app, &owner, &name, &arguments).await
        }
    }
}

async fn call(app: &App, owner: &Requester, tool: &str, arguments: &str) -> Result<()> {
    unless_interrupted(app.wait_for_mcp_servers(Need::Tool(tool))).await?;
    Terminal::attach(app, ModelText::Hidden);
    let outcome = cancel_on_interrupt(owner, app.call_tool(owner, None, tool, arguments)).await?;
    let flushed = app.flush_audit_log();
    print_outcome(&outcome)?;
    flushed
}
