//! Makes one request to a chat service, within limits of time and size.

use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{RequestBuilder, StatusCode};
use toolkeep_net::{describe, read_capped};

use crate::error::ChannelError;

pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(30);
pub(crate) const FILE_TIMEOUT: Duration = Duration::from_secs(600);
/// A hundred long messages, each with the message that it replies to, take a fraction of this.
pub(crate) const MAX_RESPONSE_BYTES: usize = 16 << 20;
const MAX_WAIT_SECS: u64 = 86_400;

pub(crate) struct Response {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

/// Sends `request`. An error names `server` and never the URL, which may hold a token.
pub(crate) async fn send(
    request: RequestBuilder,
    timeout: Duration,
    max_bytes: usize,
    server: &str,
) -> Result<Response, ChannelError> {
    let explain = |error: reqwest::Error| {
        if error.is_timeout() && !error.is_connect() {
            return ChannelError::Temporary(format!("{server} gave no answer within {} s", timeout.as_secs()));
        }
        ChannelError::Temporary(format!("cannot reach {server}: {}. Check the network", describe(&error)))
    };
    let response = request.timeout(timeout).send().await.map_err(explain)?;
    let status = response.status();
    let headers = response.headers().clone();
    if status == StatusCode::TOO_MANY_REQUESTS
        && let Some(seconds) = retry_after(&headers)
    {
        return Err(rate_limited(seconds));
    }
    let body = read_capped(response, max_bytes).await.map_err(explain)?;
    Ok(Response { status, headers, body })
}

fn retry_after(headers: &HeaderMap) -> Option<u64> {
    headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()
}

pub(crate) fn rate_limited(seconds: u64) -> ChannelError {
    ChannelError::RateLimited(Duration::from_secs(seconds.clamp(1, MAX_WAIT_SECS)))
}

impl Response {
    /// The error for a response that is not in the service's own format, such as a proxy's.
    pub(crate) fn unexpected(&self, server: &str) -> ChannelError {
        let reason = format!("{server} answered with HTTP {} and no result", self.status.as_u16());
        if self.status == StatusCode::PAYLOAD_TOO_LARGE {
            return ChannelError::Refused(reason);
        }
        ChannelError::Temporary(reason)
    }

    /// The body of a file server's response, if the transfer succeeded.
    pub(crate) fn into_file(self) -> Result<Vec<u8>, ChannelError> {
        if self.status.is_success() {
            return Ok(self.body);
        }
        if self.status.is_server_error() {
            return Err(self.unexpected("the file server"));
        }
        Err(ChannelError::Refused(format!("the file server answered with HTTP {}", self.status.as_u16())))
    }
}
