//! `[mcp.NAME]`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check_base_url;
use crate::load::Reference;
use crate::sections::section;
use crate::toml_file::Source;

const MAX_SERVERS: usize = 64;

section! {
    /// One MCP server: a program, or an address.
    McpServer {
        /// Whether it is used.
        enabled: bool = true,
        /// The program, which speaks over stdio.
        command: String = String::new(),
        /// Its arguments.
        args: Vec<String> = Vec::new(),
        /// Its variables. A value may be `secret:NAME`.
        env: BTreeMap<String, String> = BTreeMap::new(),
        /// Where it runs; empty for a folder of its own.
        cwd: String = String::new(),
        /// The address of one that speaks Streamable HTTP.
        url: String = String::new(),
        /// Sent with every request. A value may be `secret:NAME`.
        headers: BTreeMap<String, String> = BTreeMap::new(),
        /// How long a call may take.
        #[schemars(range(min = 1))]
        timeout_secs: u32 = 60,
        /// How long it may take to start and list its tools.
        #[schemars(range(min = 1))]
        start_timeout_secs: u32 = 60,
        /// Its tools that need no first approval. `*` stands for any text.
        allow: Vec<String> = Vec::new(),
        /// Its tools that are left out, written likewise.
        hide: Vec<String> = Vec::new(),
    }
}

impl McpServer {
    /// The name of the first stored secret that its headers carry.
    pub fn header_secret(&self) -> Option<&str> {
        self.headers.values().find_map(|value| match Reference::of(value, "") {
            Reference::Stored(name) => Some(name),
            _ => None,
        })
    }
}

pub(crate) fn check(servers: &BTreeMap<String, McpServer>, source: &Source) -> Result<()> {
    ensure!(servers.len() <= MAX_SERVERS, source.error("mcp", format!("more than {MAX_SERVERS} servers; remove some")));
    for (name, server) in servers.iter().filter(|(_, server)| !server.url.is_empty()) {
        let key = format!("mcp.{name}.url");
        ensure!(server.command.is_empty(), source.error(&key, "a server has a `command` or a `url`; keep one"));
        check_base_url(&server.url).map_err(|error| source.error(&key, error))?;
    }
    Ok(())
}
