//! The protocol library's errors, in words that name the cause and the remedy.

use anyhow::anyhow;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use toolkeep_net::describe;

use super::server::Server;
use crate::protocol::MAX_MESSAGE_BYTES;

/// Why a request got no result.
pub(super) fn failure(server: &Server, error: ServiceError) -> anyhow::Error {
    match error {
        ServiceError::McpError(error) => anyhow!("the server says: {}", error.message),
        ServiceError::TransportSend(error) => unreachable(server, &error),
        ServiceError::TransportClosed | ServiceError::Cancelled { .. } => anyhow!("it ended before it answered"),
        ServiceError::ResponseTooLarge { .. } => {
            anyhow!("its answer is over the limit of {} MiB; ask for less", MAX_MESSAGE_BYTES >> 20)
        }
        other => anyhow!("its answer does not follow the protocol ({other})"),
    }
}

/// Why no connection came about.
pub(super) fn why_not(server: &Server, error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => why_not(server, fallback),
        ClientInitializeError::TransportError { error, .. } => unreachable(server, error).to_string(),
        other => format!("it does not answer as an MCP server ({other})"),
    }
}

/// The library's own words would hold the URL, and that may hold a key.
fn unreachable(server: &Server, error: &DynamicTransportError) -> anyhow::Error {
    let check = format!("Check mcp.{}.url; the older HTTP+SSE transport is not spoken", server.name);
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            anyhow!(needs_login(server))
        }
        Some(StreamableHttpError::UnexpectedServerResponse(words)) if words.starts_with("HTTP 401") => {
            anyhow!(needs_login(server))
        }
        Some(StreamableHttpError::Client(error)) => {
            anyhow!("it cannot be reached: {}. Check mcp.{}.url", describe(error), server.name)
        }
        Some(other) => anyhow!("{other}. {check}"),
        None => anyhow!("the connection was lost"),
    }
}

pub(super) fn needs_login(server: &Server) -> String {
    let section = format!("[mcp.{}.headers]", server.name);
    match server.settings.header_secret() {
        Some(secret) => format!(
            "it refuses the secret {secret}, which is the whole value of a header under {section}. To replace it: \
             toolkeep secret set {secret}"
        ),
        None => format!(
            "it wants a token, or another one: set Authorization under {section}. toolkeep does not log in with OAuth"
        ),
    }
}
