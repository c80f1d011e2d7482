//! The subcommands of `toolkeep mcp`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use toolkeep_app::App;
use toolkeep_config::Home;
use toolkeep_mcp::server::Server;

use super::grants::Grants;
use super::{add, list};
use crate::terminal::prompt::NeedlessYes;
use crate::terminal::{print_result, print_status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a server: a program, which runs confined, an address, or those in another client's JSON
    Add(Box<add::Args>),
    /// Connect to each server, and show its tools and what it can touch
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Let a confined server use folders or reach hosts
    Grant {
        /// The server
        name: String,
        #[command(flatten)]
        grants: Grants,
    },
    /// Take folders or hosts from a server
    Revoke {
        /// The server
        name: String,
        #[command(flatten)]
        grants: Grants,
    },
    /// Download anew the package that npx or uvx runs for a server
    Update {
        /// The server
        name: String,
    },
    /// Remove a server, with its approvals and its secrets
    Remove {
        /// The server
        name: String,
        #[command(flatten)]
        _yes: NeedlessYes,
    },
    /// Offer the installed plugins to another agent, over stdio
    Serve {
        /// Over HTTP instead, at this port or address
        #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8765", value_parser = parse_address)]
        http: Option<SocketAddr>,
        /// Offer only this skill's plugins; may be repeated
        #[arg(long, value_name = "NAME")]
        skill: Vec<String>,
        /// The folder that plugins get as the workspace
        #[arg(long, value_name = "DIR")]
        workspace: Option<PathBuf>,
    },
    /// Print the token that an HTTP client must send
    Token,
}

impl Command {
    /// Gives `home` the workspace that `--workspace` names, if it was passed.
    pub(crate) fn apply_workspace(&self, home: Home) -> Result<Home> {
        match self {
            Self::Serve { workspace: Some(folder), .. } => home.with_workspace(folder),
            _ => Ok(home),
        }
    }
}

pub(crate) async fn run(app: &Arc<App>, command: Command) -> Result<()> {
    match command {
        Command::Serve { http, skill, .. } => {
            let server = app.mcp_server(&skill).await?;
            tokio::select! {
                ended = serve(app, server, http) => ended,
                interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
            }
        }
        Command::Token => print_result(&app.mcp_token()?),
        Command::Add(args) => add::run(app, *args).await,
        Command::List { json } => list::run(app, &[], json).await,
        Command::Grant { name, grants } => {
            app.grant_to_mcp_server(&name, &grants.at_least_one()?)?;
            print_result(&format!("Granted to the MCP server {name}."))
        }
        Command::Revoke { name, grants } => {
            app.revoke_from_mcp_server(&name, &grants.at_least_one()?)?;
            print_result(&format!("Revoked from the MCP server {name}."))
        }
        Command::Update { name } => {
            app.discard_mcp_download(&name)?;
            list::run(app, &[name], false).await
        }
        Command::Remove { name, .. } => {
            let kept = app.remove_mcp_server(&name)?;
            let note = kept.map(|folder| format!(" What it stored is still in {}.", folder.display()));
            print_result(&format!("Removed the MCP server {name}.{}", note.unwrap_or_default()))
        }
    }
}

async fn serve(app: &App, server: Server, http: Option<SocketAddr>) -> Result<()> {
    let Some(address) = http else { return server.over_stdio().await };
    let token = app.mcp_token()?;
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen at {address}; name another with --http"))?;
    if !address.ip().is_loopback() {
        tracing::warn!("other machines can reach this, and it is plain HTTP: put a proxy with TLS in front of it");
    }
    let bound = listener.local_addr()?;
    print_status(&format!("Serving at http://{bound}/mcp. `toolkeep mcp token` prints the bearer token."));
    server.over_http(listener, &token).await
}

/// A port alone is taken to be on loopback.
fn parse_address(text: &str) -> Result<SocketAddr> {
    if let Ok(port) = text.trim_start_matches("localhost").trim_start_matches(':').parse() {
        return Ok(SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    }
    text.parse().ok().context("write a port, or an address as in 127.0.0.1:8765")
}
