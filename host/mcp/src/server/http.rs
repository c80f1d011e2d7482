//! Streamable HTTP, for a client that has the token.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use toolkeep_core::sha256;

use super::handler::Server;
use crate::protocol::MAX_MESSAGE_BYTES;

const MAX_CONNECTIONS: usize = 256;
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// No page from elsewhere may talk to it through the owner's browser.
const ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

type Service = StreamableHttpService<Server, LocalSessionManager>;

impl Server {
    /// Serves on `listener` for ever.
    pub async fn over_http(self, listener: TcpListener, token: &str) -> Result<()> {
        let mut config = StreamableHttpServerConfig::default()
            .with_allowed_origins(ORIGINS)
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
        match listener.local_addr()?.ip() {
            own if own.is_loopback() => config.allowed_hosts.push(own.to_string()),
            // By which name others know this machine cannot be told from here.
            _ => config.allowed_hosts.clear(),
        }
        let service = Service::new(move || Ok(self.clone()), Arc::default(), config);
        // Comparing digests takes a time that says nothing of the token.
        let digest = Arc::<str>::from(sha256(token));
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let place = places.clone().acquire_owned().await?;
            let Ok((socket, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let _ = socket.set_nodelay(true);
            let service = service.clone();
            let digest = digest.clone();
            tokio::spawn(async move {
                let answer = service_fn(|request| answer(&service, &digest, request));
                let mut http = http1::Builder::new();
                let _ = http
                    .timer(TokioTimer::new())
                    .header_read_timeout(HEADER_TIMEOUT)
                    .serve_connection(TokioIo::new(socket), answer)
                    .await;
                drop(place);
            });
        }
    }
}

async fn answer(
    service: &Service,
    digest: &str,
    request: Request<Incoming>,
) -> Result<Response<BoxBody<Bytes, Infallible>>, Infallible> {
    let given = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    if given.is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && sha256(token.trim()) == digest) {
        return Ok(service.handle(request).await);
    }
    let why = "Send the header `Authorization: Bearer TOKEN`. `toolkeep mcp token` prints the token.\n";
    let mut refusal = Response::new(Full::from(why).boxed());
    *refusal.status_mut() = StatusCode::UNAUTHORIZED;
    refusal.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    refusal.headers_mut().insert(http::header::CONNECTION, HeaderValue::from_static("close"));
    Ok(refusal)
}
