//! One server as the config has it.

use std::sync::Arc;

use serde_json::json;
use toolkeep_config::McpServer;
use toolkeep_core::names::portable;
use toolkeep_core::{Origin, sha256};
use toolkeep_exec::Supervisor;
use toolkeep_setup::Setup;

/// A tool's name that is too long keeps at least this many characters of its server's name.
const LEAST_KEPT_CHARS: usize = 50;

pub(super) struct Server {
    pub(super) name: String,
    pub(super) settings: McpServer,
    pub(super) setup: Setup,
    pub(super) supervisor: Arc<Supervisor>,
}

impl Server {
    /// Stands for the program or address, so that nothing passes to another server that takes over its name.
    pub(super) fn fingerprint(&self) -> String {
        let McpServer { command, args, cwd, url, .. } = &self.settings;
        sha256(json!([command, args, cwd, url]).to_string())[..12].into()
    }

    /// Whether `setup` would run the server just as it runs now.
    pub(super) fn is_unchanged_in(&self, setup: &Setup) -> bool {
        setup.config.mcp.get(&self.name) == Some(&self.settings)
            && setup.config.network.trusted_certs == self.setup.config.network.trusted_certs
    }

    /// What the model calls the tool that the server calls `tool`.
    pub(super) fn name_for(&self, tool: &str) -> String {
        portable(&format!("{}__{tool}", self.name))
    }

    /// Whether `tool` is named after this server.
    pub(super) fn may_have(&self, tool: &str) -> bool {
        // A name that is not portable has its characters replaced one for one, and may be cut.
        let prefix = format!("{}__", self.name);
        let mut pairs = prefix.chars().zip(tool.chars()).take(LEAST_KEPT_CHARS);
        let is_long_enough = tool.len() > self.name.len().min(LEAST_KEPT_CHARS) + 2;
        is_long_enough && pairs.all(|(ours, theirs)| ours == theirs || (theirs == '_' && !ours.is_ascii_alphanumeric()))
    }

    pub(super) fn origin(&self) -> Origin {
        Origin::Server(self.name.clone())
    }

    /// `text` without secrets. If they cannot be read, no text is safe to show.
    pub(super) fn redacted(&self, text: String) -> String {
        self.setup.secrets.redactor().map(|redactor| redactor.redact(text).into_owned()).unwrap_or_default()
    }
}
