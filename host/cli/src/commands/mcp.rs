//! `toolkeep mcp`: serves the installed plugins to another agent, and checks the servers in the config.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;
use toolkeep_app::{App, McpServerStatus};
use toolkeep_config::Home;
use toolkeep_mcp::server::Server;

use crate::terminal::{print_json, print_list, print_result, print_status, unless_interrupted};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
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
    /// Connect to each server in the config, and show how that went
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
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
        Command::List { json } => {
            let servers = unless_interrupted(app.check_mcp_servers()).await?;
            if json {
                print_json(&servers)?;
            } else {
                print_list(&servers, why_there_is_no_server(app), describe)?;
            }
            ensure!(servers.iter().all(|server| server.error.is_none()), "not every server is available");
            Ok(())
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

fn why_there_is_no_server(app: &App) -> &'static str {
    if app.config().mcp.is_empty() {
        "No MCP server is configured. Add one as [mcp.NAME] in the config."
    } else {
        "Every MCP server in the config is switched off."
    }
}

fn describe(server: &McpServerStatus) -> String {
    match &server.error {
        Some(error) => format!("{}: {error}", server.name),
        None => format!("{}: {} tools", server.name, server.tools.unwrap_or_default()),
    }
}

/// A port alone is taken to be on loopback.
fn parse_address(text: &str) -> Result<SocketAddr> {
    if let Ok(port) = text.trim_start_matches("localhost").trim_start_matches(':').parse() {
        return Ok(SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    }
    text.parse().ok().context("write a port, or an address as in 127.0.0.1:8765")
}
