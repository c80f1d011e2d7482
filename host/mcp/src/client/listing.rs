//! What a server offers: fetched, cached, and audited when it changes.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use rmcp::{Peer, RoleClient, ServiceError};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolkeep_config::files;
use toolkeep_core::names::portable;
use toolkeep_core::sha256;
use toolkeep_core::text::{one_line, shorten};
use toolkeep_gate::audit;

use super::keeper::Server;
use super::{page, schema};

const MAX_TOOLS: usize = 5000;
const MAX_PAGES: usize = 1000;
const MAX_NAME_BYTES: usize = 256;
const MAX_DESCRIPTION_CHARS: usize = 4000;
const MAX_SCHEMA_BYTES: usize = 64 << 10;
const MAX_CACHE_BYTES: u64 = 64 << 20;
const MAX_AUDITED: usize = 200;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub(super) struct Listing {
    /// The [`key`] of the server that it is from.
    pub(super) key: String,
    /// `None` until the server has listed them once.
    pub(super) tools: Option<Vec<Arc<Spec>>>,
    /// When its last start failed, if that did, in milliseconds since 1970.
    pub(super) failed_at: Option<i64>,
    /// As [`Connection::is_old`](super::connection::Connection::is_old).
    pub(super) is_old: bool,
}

#[derive(PartialEq, Deserialize, Serialize)]
pub(super) struct Spec {
    /// What the server calls it.
    pub(super) name: String,
    pub(super) description: String,
    /// As JSON text, since most are never parsed.
    pub(super) parameters: String,
}

/// Stands for the program or address, so that nothing passes to another that takes over its name.
pub(super) fn key(server: &Server) -> String {
    let own = &server.settings;
    sha256(json!([own.command, own.args, own.cwd, own.url]).to_string())[..12].into()
}

fn path(server: &Server) -> PathBuf {
    server.setup.home.cache().join("mcp").join(format!("{}.json", portable(&server.name)))
}

impl Listing {
    pub(super) fn cached(server: &Server) -> Self {
        let (bytes, key) =
            (files::read(&path(server), MAX_CACHE_BYTES).ok().flatten().unwrap_or_default(), key(server));
        serde_json::from_slice(&bytes)
            .ok()
            .filter(|cached: &Self| cached.key == key)
            .unwrap_or(Self { key, ..Self::default() })
    }

    /// Audits how it differs from `old`, and takes its place in the cache.
    pub(super) fn record(&self, server: &Server, old: &Self) -> Result<()> {
        if let (Some(old), Some(new)) = (&old.tools, &self.tools) {
            let mut old: HashMap<&str, &Spec> = old.iter().map(|spec| (&*spec.name, &**spec)).collect();
            let mut changes = Vec::new();
            for spec in new {
                match old.remove(&*spec.name) {
                    Some(was) if *was == **spec => {}
                    Some(_) => changes.push(("changed", &**spec)),
                    None => changes.push(("added", spec)),
                }
            }
            changes.extend(old.into_values().map(|spec| ("removed", spec)));
            changes.sort_by_key(|(word, _)| *word != "changed");
            let names: Vec<String> =
                changes.iter().take(MAX_AUDITED).map(|(_, spec)| server.name_for(&spec.name)).collect();
            let text = |spec: &Spec| {
                format!(r#"{{"description":{},"parameters":{}}}"#, json!(spec.description), spec.parameters)
            };
            let records: Vec<_> =
                names.iter().zip(changes).map(|(name, (word, spec))| (&**name, word, text(spec))).collect();
            audit::changes(&server.setup.store, &format!("MCP server {}", server.name), &records)?;
        }
        files::write_atomic(&path(server), &serde_json::to_vec(self)?)
    }
}

/// Every page of the server's tools.
pub(super) async fn fetch(server: &Server, peer: &Peer<RoleClient>) -> Result<Vec<Arc<Spec>>, ServiceError> {
    let warn = |what: String| tracing::warn!("the MCP server {}: {what}", server.name);
    let (mut specs, mut names, mut cursors, mut cursor) = (Vec::new(), HashSet::new(), HashSet::new(), None::<String>);
    while peer.peer_info().is_none_or(|info| info.capabilities.tools.is_some()) {
        let page = match page::fetch(peer, cursor.clone(), &server.name).await {
            // The empty string is a cursor like any other, but an older server may mean "no more" by it, and refuse it.
            Err(ServiceError::McpError(_)) if cursor.as_deref() == Some("") => break,
            page => page?,
        };
        for tool in page.tools.into_iter().filter(|tool| names.insert(sha256(&*tool.name))) {
            let parameters = server.redacted(schema::usable(Arc::unwrap_or_clone(tool.input_schema)).to_string());
            if tool.name.len() > MAX_NAME_BYTES || parameters.len() > MAX_SCHEMA_BYTES {
                let (name, kib) = (one_line(&tool.name, 80), MAX_SCHEMA_BYTES >> 10);
                warn(format!(
                    "{name} is left out, since its name is over {MAX_NAME_BYTES} bytes or its schema over {kib} KiB"
                ));
                continue;
            }
            let description = server.redacted(tool.description.map(Into::into).or(tool.title).unwrap_or_default());
            let description = shorten(&description, MAX_DESCRIPTION_CHARS).into_owned();
            specs.push(Arc::new(Spec { name: tool.name.into(), description, parameters }));
        }
        cursor = page.next_cursor;
        if specs.len() > MAX_TOOLS || cursors.len() >= MAX_PAGES {
            specs.truncate(MAX_TOOLS);
            warn(format!("only its first {MAX_TOOLS} tools or {MAX_PAGES} pages are used"));
            break;
        }
        match &cursor {
            Some(cursor) if cursors.insert(sha256(cursor)) => continue,
            Some(_) => warn("it repeats a cursor, so its list of tools is taken to end there".into()),
            None => {}
        }
        break;
    }
    Ok(specs)
}
