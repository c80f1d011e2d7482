//! Sends HTTP requests to one provider, with its key and timeout, and reads the streams that come back.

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

/// The limit is high because each streamed token takes a few hundred bytes.
const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait for a finished stream to close, so that its connection can be used again.
const CLOSING_TIMEOUT: Duration = Duration::from_millis(50);

/// What a protocol's addresses and keys look like.
pub(crate) struct EndpointDefaults {
    /// The path that is given to an address without one.
    pub(crate) default_path: &'static str,
    /// The routes that people paste at the end of the address by mistake, and that are removed from it.
    pub(crate) pasted_suffixes: &'static [&'static str],
    /// The header that carries the key.
    pub(crate) key_header: &'static str,
    /// The text before the key in that header.
    pub(crate) key_prefix: &'static str,
}

pub(crate) struct Endpoint {
    http: Client,
    base: Url,
    /// The base URL without credentials or query, which is safe to show and to store.
    pub(crate) address: String,
    pub(crate) headers: HeaderMap,
    idle_timeout: Duration,
    redactor: Arc<Redactor>,
}

impl Endpoint {
    pub(crate) fn new(
        settings: &Settings,
        secrets: &Secrets,
        http: &Client,
        defaults: &EndpointDefaults,
    ) -> Result<Self> {
        let mut base: Url = settings.base_url.parse()?;
        let path = base.path().trim_end_matches('/');
        let path = defaults.pasted_suffixes.iter().find_map(|suffix| path.strip_suffix(suffix)).unwrap_or(path);
        let path = path.trim_end_matches('/').to_owned();
        base.set_path(if path.is_empty() { defaults.default_path } else { &path });
        Ok(Self {
            http: http.clone(),
            address: shown_url(&base),
            base,
            headers: headers(settings, secrets, defaults)?,
            idle_timeout: Duration::from_secs(settings.idle_timeout_secs),
            redactor: secrets.redactor()?,
        })
    }

    pub(crate) fn append(&mut self, segment: &str) {
        self.base.set_path(&format!("{}/{segment}", self.base.path()));
        self.address = format!("{}/{segment}", self.address);
    }

    /// Starts a request for the base URL with `segments` after it.
    pub(crate) fn request(&self, method: Method, segments: &[&str], query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.extend(segments);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.http.request(method, url).headers(self.headers.clone())
    }

    /// Fetches a listing. An answer that is not JSON gives `null`.
    pub(crate) async fn get(&self, segments: &[&str], query: &[(&str, &str)]) -> Result<Value, Failure> {
        self.json(self.request(Method::GET, segments, query).timeout(LISTING_TIMEOUT)).await
    }

    pub(crate) async fn json(&self, http: RequestBuilder) -> Result<Value, Failure> {
        let response = self.send(http).await?;
        let body = self.within_idle_timeout(read_capped(response, MAX_RESPONSE_BYTES)).await?.unwrap_or_default();
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    /// Sends `http`, whose body is JSON, and gives the answer to `reply` as it comes.
    pub(crate) async fn exchange(&self, http: RequestBuilder, reply: &mut impl Assemble) -> Result<(), Failure> {
        let response = self.send(http.header(CONTENT_TYPE, "application/json")).await?;
        let url = shown_url(response.url());
        let content_type = response.headers().get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        let is_stream = !content_type.starts_with(b"application/json") && !content_type.starts_with(b"text/html");
        if is_stream {
            self.read_events(response, &url, reply).await?;
        } else {
            let body = self.within_idle_timeout(read_capped(response, MAX_RESPONSE_BYTES)).await?;
            self.read_whole(&body.map_err(|error| broke_off(&url, &describe(&error)))?, &url, reply)?;
        }
        if reply.is_finished() { Ok(()) } else { Err(broke_off(&url, "the stream ended early")) }
    }

    /// Sends a request, and turns any status but a success into a failure.
    async fn send(&self, http: RequestBuilder) -> Result<Response, Failure> {
        let request = http.build().map_err(|error| Failure::new(Kind::Permanent, describe(&error)))?;
        let url = shown_url(request.url());
        let response = self.within_idle_timeout(self.http.execute(request)).await?.map_err(|error| {
            let proxy = proxy_for(&self.base).map(|proxy| format!(" through the proxy {proxy}"));
            let cause = format!("cannot reach {url}{}: {}", proxy.unwrap_or_default(), describe(&error));
            let kind = if error.is_connect() { Kind::Unreachable } else { Kind::Transient(None) };
            Failure::new(kind, format!("{cause}. Check that the server is running and provider.base_url is right"))
        })?;
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let body = self.within_idle_timeout(read_capped(response, MAX_ERROR_BYTES)).await?.unwrap_or_default();
        let body = self.redactor.redact(String::from_utf8_lossy(&body));
        Err(Failure::from_response(&url, status, &headers, &body))
    }

    async fn within_idle_timeout<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        timeout(self.idle_timeout, work).await.map_err(|_| self.timed_out())
    }

    fn timed_out(&self) -> Failure {
        let seconds = self.idle_timeout.as_secs();
        let message =
            format!("{} was silent for {seconds} s. For a slow model, raise provider.idle_timeout_secs", self.address);
        Failure::new(Kind::Permanent, message)
    }

    /// Reads the answer of a server that does not stream.
    fn read_whole(&self, body: &[u8], url: &str, reply: &mut impl Assemble) -> Result<(), Failure> {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        self.check_for_error(&json, url)?;
        if reply.whole(&json)? {
            return Ok(());
        }
        let start = one_line(&self.redactor.redact(String::from_utf8_lossy(body)), 80);
        Err(Failure::new(
            Kind::Permanent,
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
                // OpenAI ends a stream with this word, which is not JSON.
                word @ "[DONE]" => word.into(),
                data => serde_json::from_str(data)
                    .map_err(|error| broke_off(url, &format!("an event is not JSON ({error})")))?,
            };
            self.check_for_error(&json, url)?;
            if reply.event(&json)?.is_break() {
                let _ = timeout(CLOSING_TIMEOUT, events.next()).await;
                break;
            }
        }
        Ok(())
    }

    /// Fails on an error that came after the status 200.
    fn check_for_error(&self, json: &Value, url: &str) -> Result<(), Failure> {
        let error_event = if json["type"] == "error" { json } else { &Value::Null };
        let places = [&json["error"], &json["choices"][0]["error"], &json["response"]["error"], error_event];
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
            Some(io::ErrorKind::TimedOut) => self.timed_out(),
            Some(io::ErrorKind::FileTooLarge) => {
                let mib = MAX_RESPONSE_BYTES >> 20;
                let message = format!("{} sent more than {mib} MiB. Limit the model's output", self.address);
                Failure::new(Kind::Permanent, message)
            }
            _ => broke_off(url, &cause.map_or_else(|| error.to_string(), ToString::to_string)),
        }
    }
}

/// Leaves out the credentials and the query, which may hold a key.
fn shown_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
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
    Failure::new(Kind::Transient(None), message)
}

fn headers(settings: &Settings, secrets: &Secrets, defaults: &EndpointDefaults) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let key = secrets.resolve("provider.api_key", &settings.api_key)?;
    if !key.expose_secret().is_empty() {
        let mut value = HeaderValue::from_str(&format!("{}{}", defaults.key_prefix, key.expose_secret()))
            .context("provider.api_key holds a line break")?;
        value.set_sensitive(true);
        headers.insert(HeaderName::from_static(defaults.key_header), value);
    }
    headers.extend(secrets.headers("provider.headers", &settings.headers)?);
    Ok(headers)
}
