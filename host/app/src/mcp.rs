//! Starts and checks the MCP servers in the config, and makes toolkeep's own server.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use toolkeep_mcp::client::Need;
use toolkeep_mcp::server::{self, Server};

use crate::app::App;

/// How connecting to one MCP server went.
#[derive(Serialize)]
pub struct McpServerStatus {
    /// Its name in the config.
    pub name: String,
    /// How many tools it offers, if it is available.
    pub tools: Option<usize>,
    /// Why it is not available.
    pub error: Option<String>,
}

impl App {
    /// Connects to every MCP server in the background, for a front end that runs long.
    pub fn start_mcp_servers(&self) {
        self.resources.mcp.start();
    }

    /// Waits until the MCP servers have given what a command that runs once will `need`.
    pub async fn wait_for_mcp_servers(&self, need: Need<'_>) {
        self.resources.mcp.wait_for(need).await;
    }

    /// Connects to each MCP server that is switched on.
    pub async fn check_mcp_servers(&self) -> Vec<McpServerStatus> {
        let status = |(name, result): (String, Result<usize>)| match result {
            Ok(count) => McpServerStatus { name, tools: Some(count), error: None },
            Err(error) => McpServerStatus { name, tools: None, error: Some(format!("{error:#}")) },
        };
        self.resources.mcp.check().await.into_iter().map(status).collect()
    }

    /// Makes a server that offers the plugins of these `skills` to another agent. With no skill, it offers all.
    pub async fn mcp_server(self: &Arc<Self>, skills: &[String]) -> Result<Server> {
        let mut names = Vec::new();
        for skill in skills {
            names.push(self.packages().name_of(skill).await?);
        }
        let app = self.clone();
        Server::new(Box::new(move || app.services().gate.clone()), names).await
    }

    /// The token that an HTTP client of that server must send. From now on it is redacted like any secret.
    pub fn mcp_token(&self) -> Result<String> {
        let setup = self.setup();
        let token = server::token(&setup.home)?;
        setup.secrets.protect(token.as_str().into());
        Ok(token)
    }
}
