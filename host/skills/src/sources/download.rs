//! Requests for skills and indexes. Only the very host that the owner named may be private or
//! unencrypted; where it redirects to must be public and encrypted.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use futures::StreamExt;
use http::{HeaderMap, Method};
use tokio::time::timeout;
use toolkeep_net::{Error, HostPattern, Net, Policy, Reach, Request, Response, addresses_of};
use url::Url;

use crate::Services;
use crate::progress::with_progress;

/// How long a server may stay silent.
const PATIENCE: Duration = Duration::from_secs(120);

/// Who chose an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typed {
    /// The owner typed it, configured it or approved it.
    ByOwner,
    /// The model or a stranger's index.
    ByOther,
}

pub(super) struct Web<'a> {
    net: &'a Net,
    owners: Option<HostPattern>,
}

/// Refuses plain HTTP, unless `url` is private and the owner's choice.
pub(super) async fn check_encryption(url: &Url, typed: Typed) -> Result<()> {
    let origin = HostPattern::origin_of(url).context("not a web address")?;
    let is_private = async || {
        origin.is_local()
            || matches!(addresses_of(url).await, found if found.public.is_empty() && !found.private.is_empty())
    };
    let is_safe = origin.is_https() || (typed == Typed::ByOwner && is_private().await);
    ensure!(is_safe, "{origin} is not encrypted, so anyone on the way could change the skill; use https://");
    Ok(())
}

impl<'a> Web<'a> {
    pub(super) async fn new(services: &'a Services, url: &Url, typed: Typed) -> Result<Self> {
        check_encryption(url, typed).await?;
        Ok(Self { net: &services.net, owners: HostPattern::origin_of(url).filter(|_| typed == Typed::ByOwner) })
    }

    pub(super) async fn send(&self, method: Method, url: &Url, headers: HeaderMap, body: Bytes) -> Result<Response> {
        // An upload gets a second more for every 100 KB.
        let patience = PATIENCE + Duration::from_secs(body.len() as u64 / 100_000);
        let sending = self.net.send(Request { method, url: url.clone(), headers, body }, self);
        timeout(patience, sending).await.with_context(|| format!("{url} does not answer"))?.map_err(explain)
    }

    pub(super) async fn download(&self, url: &Url, max_bytes: u64) -> Result<Vec<u8>> {
        let response = self.send(Method::GET, url, HeaderMap::new(), Bytes::new()).await?;
        ensure!(response.status.is_success(), "{url} answered HTTP {}; check the address", response.status);
        read_body(response, max_bytes).await.with_context(|| format!("cannot download {url}"))
    }
}

pub(super) async fn read_body(mut response: Response, max_bytes: u64) -> Result<Vec<u8>> {
    let length = response.headers.get("content-length").and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    let too_large = || format!("it is larger than the limit of {} MiB", max_bytes >> 20);
    ensure!(length.unwrap_or(0) <= max_bytes, too_large());
    let read = AtomicU64::new(0);
    let reading = async {
        let mut bytes = Vec::new();
        while let Some(chunk) = timeout(PATIENCE, response.body.next()).await.context("the server fell silent")? {
            bytes.extend_from_slice(&chunk.map_err(explain)?);
            read.store(bytes.len() as u64, Relaxed);
            ensure!(bytes.len() as u64 <= max_bytes, too_large());
        }
        Ok(bytes)
    };
    let of = length.map(|length| format!(" of {}", length >> 10)).unwrap_or_default();
    with_progress(reading, |_| format!("downloaded {}{of} KiB", read.load(Relaxed) >> 10)).await
}

fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::Refused(origin) => anyhow!("it leads to {origin}, which is not encrypted, so it is refused"),
        Error::Private(origin) => anyhow!("it leads to the private address {origin}, which only the owner may name"),
        Error::Failed(why) => anyhow!(why),
    }
}

impl Policy for Web<'_> {
    fn admit(&self, origin: &HostPattern) -> Result<Reach, Error> {
        match &self.owners {
            Some(owners) if owners == origin => Ok(Reach::Private),
            _ if origin.is_https() => Ok(Reach::Public),
            _ => Err(Error::Refused(origin.clone())),
        }
    }
}
