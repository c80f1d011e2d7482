//! The HTTP server. It answers one request on each connection, so that no sender holds one for long.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use secrecy::{ExposeSecret, SecretString};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use toolkeep_core::RateLimit;

use crate::proof::{Verified, verify};

/// A webhook's path is this and its name.
pub const PATH_PREFIX: &str = "/hooks/";

const MAX_CONNECTIONS: usize = 64;
const MAX_A_MINUTE: u32 = 300;
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_BODY_BYTES: usize = 1 << 20;
/// A sender has this long for the head of its request, and as long again for the body.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const LINGER: Duration = Duration::from_secs(2);
/// A header with one of these in its name may prove who the sender is.
const CREDENTIAL_WORDS: [&str; 5] = ["auth", "token", "signature", "secret", "cookie"];

/// A request whose token or signature has been verified.
pub struct Delivery {
    /// The webhook's name.
    pub webhook: String,
    /// What its repetitions share, if anything tells them from new deliveries.
    pub id: Option<String>,
    /// Its headers by their names in lower case, without those that carry a token or a signature.
    pub headers: BTreeMap<String, String>,
    /// Its body.
    pub body: String,
}

/// What has become of a delivery. Where it concerns several tasks, the greatest of these counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receipt {
    /// No task waits for it.
    Unwanted,
    /// It has been delivered before, or no filter lets it through.
    NothingNew,
    /// It is on disk, and will start a task.
    Stored,
    /// Too many events wait already, so the sender must try again.
    Full,
}

/// Knows the webhooks, and keeps what is delivered to them.
#[async_trait]
pub trait Receiver: Send + Sync + 'static {
    /// The secret of the webhook `name`, if there is one of that name.
    fn secret_of(&self, name: &str) -> Result<Option<SecretString>>;

    /// Stores `delivery` so that it survives a power cut.
    async fn receive(&self, delivery: Delivery) -> Result<Receipt>;
}

struct Server {
    receiver: Arc<dyn Receiver>,
    /// Only verified deliveries are counted, so that a stranger cannot use up the real sender's share.
    deliveries: RateLimit<String>,
}

/// The status of a response, and a sentence for whoever reads the sender's log.
struct Answer(StatusCode, String);

/// Serves on `listener` until the future is dropped, which also ends its connections.
pub async fn serve(listener: TcpListener, receiver: Arc<dyn Receiver>) {
    let server = Arc::new(Server { receiver, deliveries: RateLimit::new(MAX_A_MINUTE, Duration::from_secs(60)) });
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((socket, _)) => drop(connections.spawn(converse(server.clone(), socket))),
            // The process may be out of descriptors for a moment.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn converse(server: Arc<Server>, mut socket: TcpStream) {
    let service = service_fn(move |request| {
        let server = server.clone();
        async move { Ok::<_, Infallible>(server.answer(request).await.unwrap_or_else(|refusal| refusal).into_response()) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    let _ = http.keep_alive(false).half_close(true).serve_connection(TokioIo::new(&mut socket), service).await;

    // Closing with a body unread would reset the connection, and its sender would never see why it was refused.
    let _ = socket.shutdown().await;
    let mut unread = socket.take(32 * MAX_BODY_BYTES as u64);
    let _ = timeout(LINGER, tokio::io::copy(&mut unread, &mut tokio::io::sink())).await;
}

impl Server {
    async fn answer(&self, request: Request<Incoming>) -> Result<Answer, Answer> {
        let (head, body) = request.into_parts();
        let name = head.uri.path().strip_prefix(PATH_PREFIX).unwrap_or_default().trim_end_matches('/').to_lowercase();
        let Some(secret) = self.receiver.secret_of(&name).map_err(Answer::failure)? else {
            return Err(Answer(StatusCode::NOT_FOUND, "There is no webhook at this address.".into()));
        };
        if head.method != Method::POST {
            return Err(Answer(StatusCode::METHOD_NOT_ALLOWED, "A delivery is a POST request.".into()));
        }

        let body = read_body(body).await?;
        let now_secs = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64;
        let Verified { id } = verify(secret.expose_secret(), &head.headers, &body, now_secs)
            .map_err(|why| Answer(StatusCode::UNAUTHORIZED, why.into()))?;
        if !self.deliveries.admit(name.clone(), Instant::now()) {
            let why = format!("A webhook takes at most {MAX_A_MINUTE} deliveries a minute.");
            return Err(Answer(StatusCode::TOO_MANY_REQUESTS, why));
        }

        let headers = without_credentials(&head.headers);
        let delivery = Delivery { webhook: name, id, headers, body: String::from_utf8_lossy(&body).into() };
        let (status, text) = match self.receiver.receive(delivery).await.map_err(Answer::failure)? {
            Receipt::Stored => (StatusCode::ACCEPTED, "Stored."),
            Receipt::NothingNew => (StatusCode::OK, "It starts nothing: it came before, or no filter lets it through."),
            Receipt::Unwanted => (StatusCode::OK, "It starts nothing: no task waits for this webhook now."),
            Receipt::Full => (StatusCode::TOO_MANY_REQUESTS, "Too many events wait for their task. Try again later."),
        };
        Ok(Answer(status, text.into()))
    }
}

async fn read_body(body: Incoming) -> Result<Bytes, Answer> {
    let too_large = Answer(StatusCode::PAYLOAD_TOO_LARGE, format!("A body has at most {} MiB.", MAX_BODY_BYTES >> 20));
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large);
    }
    match timeout(READ_TIMEOUT, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large),
        Ok(Err(_)) => Err(Answer(StatusCode::BAD_REQUEST, "The body broke off.".into())),
        Err(_) => {
            let why = format!("A body must arrive within {} seconds.", READ_TIMEOUT.as_secs());
            Err(Answer(StatusCode::REQUEST_TIMEOUT, why))
        }
    }
}

fn without_credentials(headers: &HeaderMap) -> BTreeMap<String, String> {
    let harmless = headers.iter().filter(|(name, _)| !CREDENTIAL_WORDS.iter().any(|word| name.as_str().contains(word)));
    harmless.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())).collect()
}

impl Answer {
    /// The cause is only logged, since it may tell of the owner's machine.
    fn failure(error: anyhow::Error) -> Self {
        tracing::warn!("a delivery to a webhook was not stored: {error:#}");
        Self(StatusCode::SERVICE_UNAVAILABLE, "It was not stored, and toolkeep's log says why. Try again later.".into())
    }

    fn into_response(self) -> Response<Full<Bytes>> {
        let Self(status, text) = self;
        let mut response = Response::new(Full::from(text + "\n"));
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        match status {
            StatusCode::UNAUTHORIZED => headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            StatusCode::METHOD_NOT_ALLOWED => headers.insert(ALLOW, HeaderValue::from_static("POST")),
            StatusCode::TOO_MANY_REQUESTS => headers.insert(RETRY_AFTER, HeaderValue::from_static("60")),
            _ => None,
        };
        response
    }
}
