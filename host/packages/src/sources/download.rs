//! Sends the requests for skills and indexes. Only the very host that the owner named may be private or
//! unencrypted; where it redirects to must be public and encrypted.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use futures::StreamExt;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, Method};
use tokio::time::timeout;
use toolkeep_net::{Error, HostPattern, Net, Policy, Reach, Request, Response, addresses_of};
use url::Url;

use crate::progress::with_progress;

/// A server may stay silent for this long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// An upload gets as much more time as it would take at this speed.
const SLOWEST_UPLOAD_BYTES_PER_SEC: u64 = 100_000;

/// Who chose an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChosenBy {
    /// The owner typed it, configured it or approved it.
    Owner,
    /// The model or a stranger's index named it.
    Other,
}

pub(super) struct Downloader<'a> {
    net: &'a Net,
    /// The one origin that may be private or unencrypted, since the owner named it.
    named_by_owner: Option<HostPattern>,
}

impl<'a> Downloader<'a> {
    pub(super) async fn new(net: &'a Net, url: &Url, chosen_by: ChosenBy) -> Result<Self> {
        check_encryption(url, chosen_by).await?;
        let named_by_owner = match chosen_by {
            ChosenBy::Owner => HostPattern::origin_of(url),
            ChosenBy::Other => None,
        };
        Ok(Self { net, named_by_owner })
    }

    pub(super) async fn send(&self, method: Method, url: &Url, headers: HeaderMap, body: Bytes) -> Result<Response> {
        let upload_time = Duration::from_secs(body.len() as u64 / SLOWEST_UPLOAD_BYTES_PER_SEC);
        let sending = self.net.send(Request { method, url: url.clone(), headers, body }, self);
        let sent = timeout(IDLE_TIMEOUT + upload_time, sending).await;
        sent.with_context(|| format!("{url} does not answer"))?.map_err(explain)
    }

    pub(super) async fn get(&self, url: &Url, headers: HeaderMap) -> Result<Response> {
        self.send(Method::GET, url, headers, Bytes::new()).await
    }

    pub(super) async fn download(&self, url: &Url, max_bytes: u64) -> Result<Vec<u8>> {
        let response = self.get(url, HeaderMap::new()).await?;
        ensure!(response.status.is_success(), "{url} answered HTTP {}; check the address", response.status);
        read_body(response, max_bytes).await.with_context(|| format!("cannot download {url}"))
    }
}

impl Policy for Downloader<'_> {
    fn admit(&self, origin: &HostPattern) -> Result<Reach, Error> {
        if self.named_by_owner.as_ref() == Some(origin) {
            Ok(Reach::Private)
        } else if origin.is_https() {
            Ok(Reach::Public)
        } else {
            Err(Error::Refused(origin.clone()))
        }
    }
}

/// Refuses plain HTTP, unless `url` is private and the owner's choice.
pub(super) async fn check_encryption(url: &Url, chosen_by: ChosenBy) -> Result<()> {
    let origin = HostPattern::origin_of(url).context("not a web address")?;
    if origin.is_https() {
        return Ok(());
    }
    let is_allowed = chosen_by == ChosenBy::Owner && (origin.is_local() || has_only_private_addresses(url).await);
    ensure!(is_allowed, "{origin} is not encrypted, so anyone on the way could change the skill; use https://");
    Ok(())
}

async fn has_only_private_addresses(url: &Url) -> bool {
    let addresses = addresses_of(url).await;
    addresses.public.is_empty() && !addresses.private.is_empty()
}

pub(super) async fn read_body(mut response: Response, max_bytes: u64) -> Result<Vec<u8>> {
    let length = response.headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    let too_large = || format!("it is larger than the limit of {} MiB", max_bytes >> 20);
    ensure!(length.unwrap_or(0) <= max_bytes, too_large());

    let bytes_read = AtomicU64::new(0);
    let reading = async {
        let mut bytes = Vec::new();
        while let Some(chunk) = timeout(IDLE_TIMEOUT, response.body.next()).await.context("the server fell silent")? {
            bytes.extend_from_slice(&chunk.map_err(explain)?);
            bytes_read.store(bytes.len() as u64, Relaxed);
            ensure!(bytes.len() as u64 <= max_bytes, too_large());
        }
        Ok(bytes)
    };
    let of_total = length.map(|length| format!(" of {}", length >> 10)).unwrap_or_default();
    with_progress(reading, |_| format!("downloaded {}{of_total} KiB", bytes_read.load(Relaxed) >> 10)).await
}

fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::Refused(origin) => anyhow!("it leads to {origin}, which is not encrypted, so it is refused"),
        Error::Private(origin) => anyhow!("it leads to the private address {origin}, which only the owner may name"),
        Error::Failed(why) => anyhow!(why),
    }
}
