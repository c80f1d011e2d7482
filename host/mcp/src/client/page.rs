//! One page of a server's tools, in which an entry that breaks the protocol costs that entry at most.

use rmcp::model::{ClientRequest, ListToolsRequest, ListToolsResult, PaginatedRequestParams, ServerResult, Tool};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value};

pub(super) async fn fetch(
    peer: &Peer<RoleClient>,
    cursor: Option<String>,
    server: &str,
) -> Result<ListToolsResult, ServiceError> {
    let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
    match peer.send_request(ClientRequest::ListToolsRequest(request)).await? {
        ServerResult::ListToolsResult(page) => Ok(page),
        ServerResult::CustomResult(invalid) => salvage(&invalid.0, server).ok_or(ServiceError::UnexpectedResponse),
        _ => Err(ServiceError::UnexpectedResponse),
    }
}

/// What can be used of a page that is not valid as a whole. `None` if it is no list of tools at all.
pub(super) fn salvage(page: &Value, server: &str) -> Option<ListToolsResult> {
    let entries = match page.get("tools")? {
        Value::Array(entries) => entries.as_slice(),
        // A server in Go writes null for an empty list.
        Value::Null => &[],
        _ => return None,
    };
    let mut salvaged = ListToolsResult::with_all_items(entries.iter().filter_map(tool).collect());
    salvaged.next_cursor = match &page["nextCursor"] {
        Value::Null | Value::Bool(false) => None,
        Value::String(cursor) => Some(cursor.clone()),
        // The protocol has only text there. Ending the list would lose its other pages in silence.
        other => Some(other.to_string()),
    };
    let lost = entries.len() - salvaged.tools.len();
    if lost > 0 {
        tracing::warn!("the MCP server {server}: {lost} of its tools are left out, since they have no name");
    }
    Some(salvaged)
}

/// With no usable schema a tool takes any arguments, which its server checks.
fn tool(entry: &Value) -> Option<Tool> {
    let name = entry["name"].as_str()?.to_owned();
    let description = entry["description"].as_str().or(entry["title"].as_str()).unwrap_or_default().to_owned();
    let schema: Map<String, Value> = match &entry["inputSchema"] {
        Value::Object(schema) => schema.clone(),
        Value::String(json) => serde_json::from_str(json).unwrap_or_default(),
        _ => Map::new(),
    };
    Some(Tool::new(name, description, schema))
}
