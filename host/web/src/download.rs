//! Downloads what is at an address, within limits on time and size.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use mime::Mime;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use toolkeep_core::text::one_line;
use toolkeep_net::{Error, HostPattern, Policy, Reach, Request};
use url::Url;

use crate::access::{Access, explain};

/// The most bytes that a body may have after decompression.
pub const MAX_BODY_BYTES: usize = 20 << 20;
const WANTED: &str = "text/html, application/xhtml+xml, */*;q=0.8";

/// The content of a response or a file.
pub struct Body {
    /// What its links are relative to.
    pub url: Option<Url>,
    /// The value of `Content-Type`, or empty if that is unknown.
    pub media_type: String,
    /// The whole content.
    pub bytes: Vec<u8>,
}

/// A response.
pub struct Download {
    /// The HTTP status.
    pub status: StatusCode,
    /// Whether its headers say that it is a check for bots.
    pub is_challenge: bool,
    /// Its content, with the address that it came from in the end.
    pub body: Body,
}

/// Applies the caller's access to each hop, and records the origins that are reached.
struct DownloadPolicy<'a> {
    access: &'a Access,
    reached: &'a Mutex<BTreeSet<String>>,
}

impl Policy for DownloadPolicy<'_> {
    fn admit(&self, origin: &HostPattern) -> Result<Reach, Error> {
        Ok(self.access.reach(origin))
    }

    fn sending(&self, origin: &HostPattern) -> Result<(), Error> {
        self.reached.lock().insert(origin.to_string());
        Ok(())
    }

    fn unreached(&self, origin: &HostPattern) {
        self.reached.lock().remove(&origin.to_string());
    }
}

/// Gets `url` within `seconds`, and adds to `reached` each origin on the way.
pub async fn download(url: Url, access: &Access, seconds: u32, reached: &Mutex<BTreeSet<String>>) -> Result<Download> {
    let done =
        tokio::time::timeout(Duration::from_secs(seconds.into()), get(url, &DownloadPolicy { access, reached })).await;
    done.ok().with_context(|| format!("the answer was not whole after {seconds} s (network.fetch_timeout_secs)"))?
}

async fn get(url: Url, policy: &DownloadPolicy<'_>) -> Result<Download> {
    let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(WANTED))]);
    let request = Request { method: Method::GET, url, headers, body: Default::default() };
    let mut response = policy.access.net.send(request, policy).await.map_err(explain)?;
    let header = |name: &str| response.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let media_type = header(CONTENT_TYPE.as_str()).to_owned();
    let is_challenge = header("cf-mitigated") == "challenge";

    let is_stream = media_type.parse::<Mime>().is_ok_and(|kind| {
        [mime::AUDIO, mime::VIDEO, mime::MULTIPART].contains(&kind.type_()) || kind.subtype() == mime::EVENT_STREAM
    });
    ensure!(!is_stream, "it is a stream ({}), not a page, a text or a PDF", one_line(&media_type, 60));
    // The client removes this header from what it has decompressed.
    let encoding = header(CONTENT_ENCODING.as_str());
    ensure!(matches!(encoding, "" | "identity"), "it is compressed in an unknown way ({})", one_line(encoding, 40));
    let too_large =
        || format!("it is larger than the limit of {} MiB; a command can download it", MAX_BODY_BYTES >> 20);
    ensure!(header(CONTENT_LENGTH.as_str()).parse().unwrap_or(0u64) <= MAX_BODY_BYTES as u64, too_large());

    let mut bytes = Vec::new();
    while let Some(chunk) = response.body.try_next().await.map_err(explain)? {
        ensure!(bytes.len() + chunk.len() <= MAX_BODY_BYTES, too_large());
        bytes.extend_from_slice(&chunk);
    }
    Ok(Download { status: response.status, is_challenge, body: Body { url: Some(response.url), media_type, bytes } })
}
