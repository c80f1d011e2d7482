//! One request to a chat service, within a time and a size.

use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{RequestBuilder, StatusCode};
use toolkeep_net::{describe, read_capped};

use crate::Fault;

pub(crate) const CALL_TIME: Duration = Duration::from_secs(30);
pub(crate) const FILE_TIME: Duration = Duration::from_secs(600);
/// A hundred long messages, each with the one that it replies to, take a fraction of this.
pub(crate) const MAX_ANSWER_BYTES: usize = 16 << 20;
const MAX_WAIT_SECS: u64 = 86_400;

pub(crate) struct Answer {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

/// Errors name `server`, and never the URL, which may hold a token.
pub(crate) async fn send(request: RequestBuilder, time: Duration, most: usize, server: &str) -> Result<Answer, Fault> {
    let unreachable = |error: reqwest::Error| match error.is_timeout() && !error.is_connect() {
        true => Fault::Passing(format!("{server} gave no answer within {} s", time.as_secs())),
        false => Fault::Passing(format!("cannot reach {server}: {}. Check the network", describe(&error))),
    };
    let response = request.timeout(time).send().await.map_err(unreachable)?;
    let status = response.status();
    let headers = response.headers().clone();
    match headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok()) {
        Some(seconds) if status == StatusCode::TOO_MANY_REQUESTS => Err(wait(seconds)),
        _ => Ok(Answer { status, headers, body: read_capped(response, most).await.map_err(unreachable)? }),
    }
}

pub(crate) fn wait(seconds: u64) -> Fault {
    Fault::Wait(Duration::from_secs(seconds.clamp(1, MAX_WAIT_SECS)))
}

impl Answer {
    /// For an answer that is not the service's own.
    pub(crate) fn failure(&self, server: &str) -> Fault {
        let why = format!("{server} answered with HTTP {} and no result", self.status.as_u16());
        if self.status == StatusCode::PAYLOAD_TOO_LARGE { Fault::Refused(why) } else { Fault::Passing(why) }
    }

    /// The body of a file's transfer.
    pub(crate) fn content(self) -> Result<Vec<u8>, Fault> {
        match self.status {
            status if status.is_success() => Ok(self.body),
            status if status.is_server_error() => Err(self.failure("the file server")),
            status => Err(Fault::Refused(format!("the file server answered with HTTP {}", status.as_u16()))),
        }
    }
}
