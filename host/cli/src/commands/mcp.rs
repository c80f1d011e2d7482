use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::net::TcpListener;
use toolkeep_channels::Live;
use toolkeep_channels::terminal::{say, tell};
use toolkeep_mcp::server::{Server, token};

use crate::wiring::App;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Offer the installed plugins to another agent, over stdio
    Serve {
        /// Over HTTP instead, at this port or address
        #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8765", value_parser = address)]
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

pub(crate) async fn run(app: &Arc<App>, command: Command) -> Result<()> {
    match command {
        Command::Serve { http, skill, .. } => serve(app, http, &skill).await,
        Command::Token => Ok(say(&token(&app.services().home)?)?),
        Command::List { json } => {
            let row = |(name, tools): (String, Result<usize>)| json!({"name": name, "tools": tools.as_ref().ok(), "error": tools.err().map(|error| format!("{error:#}"))});
            let rows: Vec<_> = super::unless_interrupted(app.mcp.check()).await?.into_iter().map(row).collect();
            let none = if app.services().config.mcp.is_empty() {
                "No MCP server is configured. Add one as [mcp.NAME] in the config."
            } else {
                "Every MCP server in the config is switched off."
            };
            super::list(&rows, json, none, |row| {
                let state = row["error"].as_str().map_or_else(|| format!("{} tools", row["tools"]), Into::into);
                format!("{}: {state}", row["name"].as_str().unwrap_or_default())
            })?;
            ensure!(rows.iter().all(|row| row["error"].is_null()), "not every server is available");
            Ok(())
        }
    }
}

async fn serve(app: &Arc<App>, http: Option<SocketAddr>, skills: &[String]) -> Result<()> {
    let (services, mut chosen, live) = (app.services(), Vec::new(), app.clone());
    for skill in skills {
        chosen.push(services.packages.name_of(skill).await?);
    }
    let server = Server::new(Box::new(move || live.services().gate.clone()), chosen).await?;
    let serving = async {
        let Some(address) = http else { return server.over_stdio().await };
        let token = token(&services.home)?;
        services.secrets.protect(token.as_str().into());
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen at {address}; name another with --http"))?;
        if !address.ip().is_loopback() {
            tracing::warn!("other machines can reach this, and it is plain HTTP: put a proxy with TLS in front of it");
        }
        tell(&format!(
            "Serving at http://{}/mcp. `toolkeep mcp token` prints the bearer token.",
            listener.local_addr()?
        ));
        server.over_http(listener, &token).await
    };
    tokio::select! {
        ended = serving => ended,
        interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
    }
}

fn address(text: &str) -> Result<SocketAddr> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':').parse();
    let on_loopback = port.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    on_loopback.or_else(|_| text.parse()).ok().context("write a port, or an address as in 127.0.0.1:8765")
}
