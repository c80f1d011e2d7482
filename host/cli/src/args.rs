//! The command line. Doc comments here are its help.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use toolkeep_agent::SessionId;

use crate::commands::{
    approvals, ask, audit, backup, browser, doctor, import, init, login, mcp, memory, secret, send, service, sessions,
    skill, tool, undo, usage, web, webhook,
};

/// A self-hosted AI agent that can safely be given a stranger's tools
#[derive(Parser)]
#[command(name = "toolkeep", version, arg_required_else_help = true)]
pub(crate) struct Args {
    /// The folder for all state [default: ~/.toolkeep]
    #[arg(long, global = true, env = "TOOLKEEP_HOME", value_name = "DIR", value_parser = any_path, display_order = 100)]
    pub(crate) home: Option<PathBuf>,
    /// Also show what plugins print
    #[arg(long, short, global = true, display_order = 100)]
    pub(crate) verbose: bool,
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Connect a model and a chat: ask for them, check them, and write the config
    Init(init::Args),
    /// Move in from another agent
    #[command(subcommand)]
    Import(import::Command),
    /// Talk in the terminal
    Chat {
        /// Continue this session, or start one with this name
        #[arg(long, value_name = "ID")]
        session: Option<SessionId>,
        /// Continue the latest session
        #[arg(long = "continue", short = 'c', conflicts_with = "session")]
        continues: bool,
    },
    /// Run one turn and print the answer
    Ask(ask::Args),
    /// Answer in the chats and on the web page, and run tasks and probes, until stopped
    Run,
    /// Open the web page, starting the daemon if none runs; or make a token for its API
    Web(web::Args),
    /// Message the owner through the daemon, or wake the agent
    Send(send::Args),
    /// Make the addresses at which other programs wake a task
    #[command(subcommand)]
    Webhook(webhook::Command),
    /// List and call tools, with no model
    #[command(subcommand)]
    Tool(tool::Command),
    /// Install skills and decide what they may touch
    #[command(subcommand)]
    Skill(skill::Command),
    /// Search, move and erase what the agent remembers
    #[command(subcommand)]
    Memory(memory::Command),
    /// List, read, export and delete conversations
    #[command(subcommand)]
    Sessions(sessions::Command),
    /// Keep keys and tokens
    #[command(subcommand)]
    Secret(secret::Command),
    /// Sign in a skill or an MCP server with OAuth, or list the sign-ins
    Login(login::Args),
    /// Sign one out, and revoke its tokens
    Logout {
        /// The skill or MCP server
        name: String,
    },
    /// List and revoke standing approvals
    #[command(subcommand)]
    Approvals(approvals::Command),
    /// Show what ran, for whom, on whose approval, and what it touched
    Audit(audit::Args),
    /// Show the tokens and money used, by day, model and task
    Usage(usage::Args),
    /// Add, check and remove MCP servers, and lend the sandbox to other agents
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// Set up the browser
    #[command(subcommand)]
    Browser(browser::Command),
    /// Check the config, the model, the chats, the database and the sandbox
    Doctor(doctor::Args),
    /// Have the system keep `toolkeep run` running
    #[command(subcommand)]
    Service(service::Command),
    /// Put back the files that a turn changed or deleted
    Undo(undo::Args),
    /// Save all state but the caches to one file, also while the daemon runs
    Backup {
        /// The file to write, a gzipped tar in which the secrets are encrypted
        file: PathBuf,
    },
    /// Replace all state with a backup's
    Restore(backup::RestoreArgs),
    /// Print a script that completes toolkeep's commands in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// Unlike clap's own parser, this accepts an empty path, which is what an empty TOOLKEEP_HOME gives.
fn any_path(text: &str) -> Result<PathBuf, std::convert::Infallible> {
    text.parse()
}
