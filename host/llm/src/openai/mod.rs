//! OpenAI's Chat Completions, as OpenAI, OpenRouter, Ollama, llama.cpp and vLLM speak it.

mod reply;
mod request;

use std::collections::HashSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::multipart::{Form, Part};
use reqwest::{RequestBuilder, Response};
use secrecy::ExposeSecret;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;
use toolkeep_config::{Provider as Settings, Secrets};
use toolkeep_core::Redactor;
use toolkeep_core::model::{OnProgress, Reply, Request};
use toolkeep_net::{Net, describe, proxy_for, read_capped};
use url::Url;

use self::reply::Assembler;
use self::request::Dialect;
use crate::failure::{Failure, Kind};
use crate::retry::Client;

const CHAT: &str = "chat/completions";
const SPEECH: &str = "audio/transcriptions";
const MAX_TRANSCRIPT_BYTES: usize = 1 << 20;
/// A streamed token takes a few hundred bytes.
const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait for a finished stream to close, so that its connection can be used again.
const CLOSING_TIMEOUT: Duration = Duration::from_millis(50);

pub(crate) struct OpenAi {
    http: reqwest::Client,
    base: Url,
    /// `base` without credentials or query, to show and to store.
    address: String,
    headers: HeaderMap,
    idle_timeout: Duration,
    redactor: Arc<Redactor>,
    wants_short_ids: AtomicBool,
    refuses_usage_option: AtomicBool,
    /// By model, since others at the same address refuse the option.
    without_reasoning: Mutex<HashSet<String>>,
}

impl OpenAi {
    pub(crate) fn new(settings: &Settings, secrets: &Secrets, net: &Net) -> Result<Self> {
        let mut base: Url = settings.base_url.parse()?;
        let path = base.path().trim_end_matches('/').trim_end_matches(CHAT).trim_end_matches('/').to_owned();
        base.set_path(if path.is_empty() { "/v1" } else { &path });
        Ok(Self {
            http: net.trusted()?.clone(),
            address: format!("{}{}", base.origin().ascii_serialization(), base.path()),
            base,
            headers: headers(settings, secrets)?,
            idle_timeout: Duration::from_secs(settings.idle_timeout_secs),
            redactor: secrets.redactor()?,
            wants_short_ids: AtomicBool::new(false),
            refuses_usage_option: AtomicBool::new(false),
            without_reasoning: Mutex::default(),
        })
    }

    /// The entries of `GET /models`.
    pub(crate) async fn models(&self) -> Result<Vec<Value>, Failure> {
        let request = self.http.get(self.url("models")).timeout(LISTING_TIMEOUT);
        let response = self.send(request, "models", false).await?;
        let body = read_capped(response, MAX_RESPONSE_BYTES).await.unwrap_or_default();
        match serde_json::from_slice::<Value>(&body).ok().as_mut().and_then(|list| list.get_mut("data")) {
            Some(Value::Array(models)) => Ok(std::mem::take(models)),
            _ => Ok(Vec::new()),
        }
    }

    pub(crate) async fn transcribe(&self, model: &str, name: &str, audio: Vec<u8>) -> Result<String, Failure> {
        let form =
            Form::new().text("model", model.to_owned()).part("file", Part::bytes(audio).file_name(name.to_owned()));
        let response = self.send(self.http.post(self.url(SPEECH)).multipart(form), SPEECH, false).await?;
        let body = self.patiently(read_capped(response, MAX_TRANSCRIPT_BYTES)).await?.unwrap_or_default();
        let words =
            serde_json::from_slice::<Value>(&body).ok().and_then(|json| Some(json["text"].as_str()?.trim().into()));
        words.ok_or_else(|| Failure::new(Kind::Passing(None), format!("{} gave no text", self.address)))
    }

    fn url(&self, endpoint: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{endpoint}", self.base.path()));
        url
    }

    async fn send(&self, request: RequestBuilder, endpoint: &str, has_images: bool) -> Result<Response, Failure> {
        let url = format!("{}/{endpoint}", self.address);
        let response = self.patiently(request.headers(self.headers.clone()).send()).await?.map_err(|error| {
            let proxy = proxy_for(&self.base).map(|proxy| format!(" through the proxy {proxy}"));
            let cause = format!("cannot reach {url}{}: {}", proxy.unwrap_or_default(), describe(&error));
            let kind = if error.is_connect() { Kind::Unreachable } else { Kind::Passing(None) };
            Failure::new(kind, format!("{cause}. Check that the server is running and provider.base_url is right"))
        })?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = self.patiently(read_capped(response, MAX_ERROR_BYTES)).await?.unwrap_or_default();
        let body = self.redactor.redact(String::from_utf8_lossy(&body));
        Err(Failure::from_response(&url, status, &headers, &body, has_images))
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

    async fn exchange(&self, request: Request<'_>, progress: OnProgress<'_>) -> Result<Reply, Failure> {
        let dialect = Dialect {
            short_ids: self.wants_short_ids.load(Ordering::Relaxed),
            usage_option: !self.refuses_usage_option.load(Ordering::Relaxed),
            no_reasoning: self.without_reasoning.lock().contains(request.model),
        };
        let body = request::body(request, &self.address, dialect);
        let has_images = request.messages.iter().any(|message| !message.images.is_empty());
        let post = self.http.post(self.url(CHAT)).header(CONTENT_TYPE, "application/json").body(body);
        let response = self.send(post, CHAT, has_images).await?;

        let url = format!("{}/{CHAT}", self.address);
        let mut reply = Assembler::new(&url, request, &self.redactor, progress);
        let is_stream = response.headers().get(CONTENT_TYPE).is_none_or(|kind| {
            !["application/json", "text/html"].iter().any(|whole| kind.as_bytes().starts_with(whole.as_bytes()))
        });
        if is_stream {
            self.read_events(response, &mut reply).await?;
        } else {
            let body = self.patiently(read_capped(response, MAX_RESPONSE_BYTES)).await?;
            reply.whole(&body.map_err(|error| reply.broke_off(&describe(&error)))?)?;
        }
        reply.finish(&self.address)
    }

    async fn read_events(&self, response: Response, reply: &mut Assembler<'_>) -> Result<(), Failure> {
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
            match event {
                Ok(event) => reply.event(event.data.as_deref().unwrap_or_default())?,
                Err(_) if reply.is_finished() => break,
                Err(error) => return Err(self.broken_stream(&error, reply)),
            }
            if reply.is_done() {
                let _ = timeout(CLOSING_TIMEOUT, events.next()).await;
                break;
            }
        }
        Ok(())
    }

    fn broken_stream(&self, error: &sse_stream::Error, reply: &Assembler<'_>) -> Failure {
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
            _ => reply.broke_off(&cause.map_or_else(|| error.to_string(), ToString::to_string)),
        }
    }

    /// Changes the dialect if `complaint` is about a part of it, and says whether that is new.
    fn adapt(&self, model: &str, complaint: &str) -> bool {
        let complaint = complaint.to_lowercase();
        let about_ids = complaint.split(|c: char| !c.is_alphanumeric()).any(|word| matches!(word, "id" | "ids"));
        (complaint.contains("stream_options") && !self.refuses_usage_option.swap(true, Ordering::Relaxed))
            || (complaint.contains("reasoning_effort") && self.without_reasoning.lock().insert(model.into()))
            || (about_ids && !self.wants_short_ids.swap(true, Ordering::Relaxed))
    }
}

#[async_trait]
impl Client for OpenAi {
    async fn attempt(&self, request: Request<'_>, progress: OnProgress<'_>) -> Result<Reply, Failure> {
        loop {
            match self.exchange(request, progress).await {
                Err(failure) if failure.kind == Kind::Malformed && self.adapt(request.model, &failure.message) => {}
                done => return done,
            }
        }
    }

    async fn context_window(&self, model: &str) -> Option<u64> {
        let models = self.models().await.ok()?;
        // llama.cpp serves its one model under any name.
        let only = models.first().filter(|_| models.len() == 1);
        let entry = models.iter().find(|entry| entry["id"] == model).or(only)?;
        let places = ["/meta/n_ctx", "/max_model_len", "/context_length", "/context_window"];
        places.iter().find_map(|place| entry.pointer(place)?.as_u64())
    }

    fn address(&self) -> &str {
        &self.address
    }
}

fn headers(settings: &Settings, secrets: &Secrets) -> Result<HeaderMap> {
    let value = |key: &str, text: &str| -> Result<HeaderValue> {
        let mut value = HeaderValue::from_str(text).with_context(|| format!("{key} holds a line break"))?;
        value.set_sensitive(true);
        Ok(value)
    };
    let mut headers = HeaderMap::new();
    let key = secrets.resolve("provider.api_key", &settings.api_key)?;
    if !key.expose_secret().is_empty() {
        headers.insert(AUTHORIZATION, value("provider.api_key", &format!("Bearer {}", key.expose_secret()))?);
    }
    for (name, text) in &settings.headers {
        let key = format!("provider.headers.{name}");
        let name: HeaderName = name.parse().with_context(|| format!("{key} is not the name of a header"))?;
        headers.insert(name, value(&key, secrets.resolve(&key, text)?.expose_secret())?);
    }
    Ok(headers)
}
