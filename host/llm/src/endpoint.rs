//! HTTP to one provider: its address and key, its silences, and its streams.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{StreamExt, stream};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response};
use secrecy::ExposeSecret;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;
use toolkeep_config::Provider as Settings;
use toolkeep_core::Redactor;
use toolkeep_core::text::one_line;
use toolkeep_net::{describe, proxy_for, read_capped};
use toolkeep_secrets::Secrets;
use url::Url;

use crate::failure::{Failure, Kind};
use crate::reply::Assemble;

/// A streamed token takes a few hundred bytes.
const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait for a finished stream to close, so that its connection can be used again.
const CLOSING_TIMEOUT: Duration = Duration::from_millis(50);

/// What a protocol's addresses and keys look like.
pub(crate) struct Manner {
    /// The path of an address that has none.
    pub(crate) root: &'static str,
    /// What people paste after the address.
    pub(crate) leaves: &'static [&'static str],
    /// The key's header, and what stands before the key in it.
    pub(crate) key: (&'static str, &'static str),
}

pub(crate) struct Endpoint {
    http: Client,
    base: Url,
    /// `base` without credentials or query, to show and to store.
    pub(crate) address: String,
    pub(crate) headers: HeaderMap,
    idle_timeout: Duration,
    redactor: Arc<Redactor>,
}

impl Endpoint {
    pub(crate) fn new(settings: &Settings, secrets: &Secrets, http: &Client, manner: &Manner) -> Result<Self> {
        let mut base: Url = settings.base_url.parse()?;
        let path = base.path().trim_end_matches('/');
        let path = manner.leaves.iter().find_map(|leaf| path.strip_suffix(leaf)).unwrap_or(path);
        let path = path.trim_end_matches('/').to_owned();
        base.set_path(if path.is_empty() { manner.root } else { &path });
        Ok(Self {
            http: http.clone(),
            address: format!("{}{}", base.origin().ascii_serialization(), base.path()),
            base,
            headers: headers(settings, secrets, manner)?,
            idle_timeout: Duration::from_secs(settings.idle_timeout_secs),
            redactor: secrets.redactor()?,
        })
    }

    pub(crate) fn append(&mut self, segment: &str) {
        self.base.set_path(&format!("{}/{segment}", self.base.path()));
        self.address = format!("{}/{segment}", self.address);
    }

    /// A request for the address with `segments` after it.
    pub(crate) fn request(&self, method: Method, segments: &[&str], query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().iter_mut().for_each(|path| _ = path.extend(segments));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.http.request(method, url).headers(self.headers.clone())
    }

    /// What a listing says, or `null` if that is not JSON.
    pub(crate) async fn get(&self, segments: &[&str], query: &[(&str, &str)]) -> Result<Value, Failure> {
        self.json(self.request(Method::GET, segments, query).timeout(LISTING_TIMEOUT)).await
    }

    pub(crate) async fn json(&self, http: RequestBuilder) -> Result<Value, Failure> {
        let (response, _) = self.send(http).await?;
        let body = self.patiently(read_capped(response, MAX_RESPONSE_BYTES)).await?.unwrap_or_default();
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    /// Sends `http`, whose body is JSON, and gives the answer to `reply` as it comes.
    pub(crate) async fn exchange(&self, http: RequestBuilder, reply: &mut impl Assemble) -> Result<(), Failure> {
        let (response, url) = self.send(http.header(CONTENT_TYPE, "application/json")).await?;
        let is_stream = response.headers().get(CONTENT_TYPE).is_none_or(|kind| {
            !["application/json", "text/html"].iter().any(|whole| kind.as_bytes().starts_with(whole.as_bytes()))
        });
        if is_stream {
            self.read_events(response, &url, reply).await?;
        } else {
            let body = self.patiently(read_capped(response, MAX_RESPONSE_BYTES)).await?;
            self.read_whole(&body.map_err(|error| broke_off(&url, &describe(&error)))?, &url, reply)?;
        }
        if reply.is_finished() { Ok(()) } else { Err(broke_off(&url, "the stream ended early")) }
    }

    /// The response, and its URL as that may be shown.
    async fn send(&self, http: RequestBuilder) -> Result<(Response, String), Failure> {
        let request = http.build().map_err(|error| Failure::new(Kind::Lasting, describe(&error)))?;
        let url = format!("{}{}", request.url().origin().ascii_serialization(), request.url().path());
        let response = self.patiently(self.http.execute(request)).await?.map_err(|error| {
            let proxy = proxy_for(&self.base).map(|proxy| format!(" through the proxy {proxy}"));
            let cause = format!("cannot reach {url}{}: {}", proxy.unwrap_or_default(), describe(&error));
            let kind = if error.is_connect() { Kind::Unreachable } else { Kind::Passing(None) };
            Failure::new(kind, format!("{cause}. Check that the server is running and provider.base_url is right"))
        })?;
        if response.status().is_success() {
            return Ok((response, url));
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = self.patiently(read_capped(response, MAX_ERROR_BYTES)).await?.unwrap_or_default();
        let body = self.redactor.redact(String::from_utf8_lossy(&body));
        Err(Failure::from_response(&url, status, &headers, &body))
    }

    async fn patiently<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        timeout(self.idle_timeout, work).await.map_err(|_| self.silence())
    }

    fn silence(&self) -> Failure {
        let (address, seconds) = (&self.address, self.idle_timeout.as_secs());
        let message =
            format!("{address} was silent for {seconds} s. For a slow model, raise provider.idle_timeout_secs");
        Failure::new(Kind::Lasting, message)
    }

    /// For a server that does not stream.
    fn read_whole(&self, body: &[u8], url: &str, reply: &mut impl Assemble) -> Result<(), Failure> {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        self.check(&json, url)?;
        if reply.whole(&json)? {
            return Ok(());
        }
        let start = one_line(&self.redactor.redact(String::from_utf8_lossy(body)), 80);
        Err(Failure::new(
            Kind::Lasting,
            format!("{url} did not answer as a model server ({start}). Check provider.base_url"),
        ))
    }

    async fn read_events(&self, response: Response, url: &str, reply: &mut impl Assemble) -> Result<(), Failure> {
        // The timeout is on bytes, not events: a server may send comments to show that it is alive.
        let chunks = stream::try_unfold((response, 0), |(mut response, read)| async move {
            let chunk = timeout(self.idle_timeout, response.chunk()).await?;
            let chunk = chunk.map_err(|error| io::Error::other(describe(&error)))?;
            let read = read + chunk.as_ref().map_or(0, |chunk| chunk.len());
            if read > MAX_RESPONSE_BYTES {
                return Err(io::Error::from(io::ErrorKind::FileTooLarge));
            }
            Ok(chunk.map(|chunk| (chunk, (response, read))))
        });
        let mut events = SseByteStream::new(chunks.boxed()).boxed();
        while let Some(event) = events.next().await {
            let data = match event {
                Ok(event) => event.data.unwrap_or_default(),
                Err(_) if reply.is_finished() => break,
                Err(error) => return Err(self.broken_stream(&error, url)),
            };
            let json = match data.trim() {
                "" => continue,
                // OpenAI's last word is not JSON.
                word @ "[DONE]" => word.into(),
                data => serde_json::from_str(data)
                    .map_err(|error| broke_off(url, &format!("an event is not JSON ({error})")))?,
            };
            self.check(&json, url)?;
            if reply.event(&json)?.is_break() {
                let _ = timeout(CLOSING_TIMEOUT, events.next()).await;
                break;
            }
        }
        Ok(())
    }

    /// Fails on an error that came after the status 200.
    fn check(&self, json: &Value, url: &str) -> Result<(), Failure> {
        let own = if json["type"] == "error" { json } else { &Value::Null };
        let places = [&json["error"], &json["choices"][0]["error"], &json["response"]["error"], own];
        let Some(error) = places.into_iter().find(|error| !error.is_null()) else { return Ok(()) };
        let body = self.redactor.redact(error.to_string());
        Err(Failure::from_response(url, status_of(error), &HeaderMap::new(), &body))
    }

    fn broken_stream(&self, error: &sse_stream::Error, url: &str) -> Failure {
        let cause = match error {
            sse_stream::Error::Body(cause) => cause.downcast_ref::<io::Error>(),
            _ => None,
        };
        match cause.map(io::Error::kind) {
            Some(io::ErrorKind::TimedOut) => self.silence(),
            Some(io::ErrorKind::FileTooLarge) => {
                let (address, mib) = (&self.address, MAX_RESPONSE_BYTES >> 20);
                Failure::new(Kind::Lasting, format!("{address} sent more than {mib} MiB. Limit the model's output"))
            }
            _ => broke_off(url, &cause.map_or_else(|| error.to_string(), ToString::to_string)),
        }
    }
}

/// The status that an error inside an answer stands for.
fn status_of(error: &Value) -> u16 {
    if let Some(code @ 400..600) = error["code"].as_u64() {
        return code as u16;
    }
    let labels = format!("{} {}", error["code"], error["type"]);
    let statuses = [("rate_limit", 429), ("overloaded", 503), ("invalid", 400), ("image", 400), ("policy", 400)];
    statuses.into_iter().find(|(label, _)| labels.contains(label)).map_or(500, |(_, status)| status)
}

fn broke_off(url: &str, why: &str) -> Failure {
    let message = format!("the answer from {url} broke off: {why}. Try again, or look at the server's log");
    Failure::new(Kind::Passing(None), message)
}

fn headers(settings: &Settings, secrets: &Secrets, manner: &Manner) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let key = secrets.resolve("provider.api_key", &settings.api_key)?;
    if !key.expose_secret().is_empty() {
        let (name, prefix) = manner.key;
        let mut value = HeaderValue::from_str(&format!("{prefix}{}", key.expose_secret()))
            .context("provider.api_key holds a line break")?;
        value.set_sensitive(true);
        headers.insert(HeaderName::from_static(name), value);
    }
    headers.extend(secrets.headers("provider.headers", &settings.headers)?);
    Ok(headers)
}
