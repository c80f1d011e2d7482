//! Sends a plugin's `wasi:http` requests through the client that checks every hop and adds the secrets.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures::future::BoxFuture;
use futures::{StreamExt, stream};
use http::StatusCode;
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody};
use tokio::time::timeout;
use toolkeep_core::Redactor;
use toolkeep_net::{Credential, Error as NetError, HostPattern, Net, Policy, Reach, Request, Response, SecretAddress};
use toolkeep_protocol::channel::HttpRequest;
use wasmtime::component::ResourceTable;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks};

use crate::call::Call;
use crate::host::{Act, Denial, only_reads};
use crate::limits::Limit;

/// With the limit on handles, these bound what a plugin can make the host hold.
pub(crate) const MAX_HEADER_BYTES: usize = 64 << 10;
const BODY_CHUNK_BYTES: usize = 64 << 10;

type Background = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub(crate) struct HttpClient {
    context: WasiHttpCtx,
    sender: Sender,
}

#[derive(Clone)]
struct Sender {
    call: Arc<Call>,
    net: Arc<Net>,
}

impl HttpClient {
    pub(crate) fn new(call: Arc<Call>, net: Arc<Net>) -> Self {
        let mut context = WasiHttpCtx::new();
        context.set_field_size_limit(MAX_HEADER_BYTES);
        Self { context, sender: Sender { call, net } }
    }

    pub(crate) fn view<'a>(&'a mut self, table: &'a mut ResourceTable) -> WasiHttpCtxView<'a> {
        WasiHttpCtxView { hooks: &mut self.sender, table, ctx: &mut self.context }
    }
}

/// The response to a request that the host has made for a plugin. Secrets have been redacted from it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fetched {
    /// The HTTP status.
    pub status: u16,
    /// The headers, by their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The body, or as much of it as was asked for.
    pub body: Vec<u8>,
}

/// Sends `request` as if the plugin of `call` had, and reads at most `max_bytes` of the response.
pub(crate) async fn fetch(
    call: Arc<Call>,
    net: Arc<Net>,
    request: &HttpRequest,
    max_bytes: usize,
) -> anyhow::Result<Fetched> {
    let mut head = http::Request::builder().method(request.method.as_deref().unwrap_or("GET")).uri(&request.url);
    for (name, value) in &request.headers {
        head = head.header(name, value);
    }
    let outgoing = head.body(whole_body(request.body.clone().into_bytes()))?;
    let response = Sender { call, net }.send(outgoing, RequestOptions::default()).await.map_err(in_words)?;

    let (head, content) = response.into_parts();
    let mut chunks = content.into_data_stream();
    let mut body = Vec::new();
    while body.len() < max_bytes
        && let Some(chunk) = chunks.next().await
    {
        body.extend_from_slice(&chunk.map_err(in_words)?);
    }
    body.truncate(max_bytes);
    let as_text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    let headers = head.headers.iter().map(|(name, value)| (name.to_string(), as_text(value))).collect();
    Ok(Fetched { status: head.status.as_u16(), headers, body })
}

fn whole_body(bytes: Vec<u8>) -> WasiBody {
    Full::new(Bytes::from(bytes)).map_err(Into::into).boxed_unsync()
}

fn in_words(error: Error) -> anyhow::Error {
    match error {
        Error::InternalError(Some(why)) => anyhow::anyhow!(why),
        Error::HttpRequestDenied | Error::DestinationIpProhibited => anyhow::anyhow!("its host is not granted"),
        other => anyhow::anyhow!("{other:?}"),
    }
}

impl WasiHttpHooks for Sender {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Background,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Background), Error>> + Send> {
        let sender = self.clone();
        Box::new(async move {
            let response = sender.send(request, options.unwrap_or_default()).await?;
            Ok((response, Box::new(async { Ok(()) }) as Background))
        })
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_CHUNK_BYTES
    }
}

impl Sender {
    async fn send(
        self,
        request: http::Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<http::Response<WasiBody>, Error> {
        let (head, body) = request.into_parts();
        let url = head.uri.to_string().parse().map_err(|_| Error::HttpRequestUriInvalid)?;
        let request = Request { method: head.method, url, headers: head.headers, body: self.collect(body).await? };
        if !self.is_permitted(&request).await {
            return Err(Error::InternalError(Some("toolkeep did not allow it".into())));
        }
        if let Some(answer) = self.answer_by_host(&request)? {
            return Ok(answer);
        }

        let connect_timeout = options.connect_timeout.unwrap_or_default();
        let head_timeout = options.first_byte_timeout.unwrap_or(Duration::MAX).saturating_add(connect_timeout);
        let sent = timeout(head_timeout, self.net.send(request, &*self.call)).await;
        let response = sent.map_err(|_| Error::ConnectionReadTimeout)?.map_err(|error| self.refusal(error))?;
        self.report_refused_secret(&response);

        let chunk_timeout = options.between_bytes_timeout.unwrap_or(Duration::MAX);
        let frames = stream::try_unfold((self, response.body), move |(sender, mut body)| async move {
            let chunk = timeout(chunk_timeout, body.next()).await.map_err(|_| Error::ConnectionReadTimeout)?;
            let Some(chunk) = chunk.transpose().map_err(|error| sender.refusal(error))? else { return Ok(None) };
            sender.transfer(&chunk)?;
            Ok(Some((Frame::data(chunk), (sender, body))))
        });
        let mut answer = http::Response::new(StreamBody::new(frames).boxed_unsync());
        *answer.status_mut() = response.status;
        *answer.headers_mut() = response.headers;
        Ok(answer)
    }

    /// A plugin never sees its secret, so only the host can say which one a server has turned away.
    fn report_refused_secret(&self, response: &Response) {
        let headers = &response.headers;
        let is_rate_limit =
            headers.contains_key("retry-after") || headers.get("x-ratelimit-remaining").is_some_and(|left| left == "0");
        let is_refusal = match response.status {
            StatusCode::UNAUTHORIZED => true,
            StatusCode::FORBIDDEN => !is_rate_limit,
            _ => false,
        };
        if is_refusal
            && let Some(origin) = HostPattern::origin_of(&response.url)
            && (self.call.has_sent_token_to(&origin)
                || self.call.grants.credentials.iter().any(|credential| credential.is_for(&origin)))
        {
            self.call.host.denied(Denial::Secret(origin.in_full(), response.status.as_u16()));
        }
    }

    /// A request to a host that is not granted passes here, since it will be refused with its remedy.
    async fn is_permitted(&self, request: &Request) -> bool {
        let origin = HostPattern::origin_of(&request.url);
        let is_granted =
            origin.is_some_and(|origin| self.call.grants.hosts.iter().any(|(host, _)| host.covers(&origin)));
        let method = request.method.as_str();
        only_reads(method)
            || !is_granted
            || self.call.host.permit_request(method, request.url.as_str(), &request.body).await
    }

    fn answer_by_host(&self, request: &Request) -> Result<Option<http::Response<WasiBody>>, Error> {
        let Some((status, headers, body)) =
            self.call.host.answer(request.method.as_str(), request.url.as_str(), &request.body)
        else {
            return Ok(None);
        };
        let origin = HostPattern::origin_of(&request.url).ok_or(Error::HttpRequestUriInvalid)?;
        self.call.admit(&origin).map_err(|error| self.refusal(error))?;
        let mut head = http::Response::builder().status(status);
        for (name, value) in headers {
            head = head.header(name, value);
        }
        head.body(whole_body(body)).map(Some).map_err(|error| Error::InternalError(Some(error.to_string())))
    }

    async fn collect(&self, body: WasiBody) -> Result<Bytes, Error> {
        let mut chunks = body.into_data_stream();
        let mut whole = BytesMut::new();
        while let Some(chunk) = chunks.next().await.transpose()? {
            self.transfer(&chunk)?;
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.freeze())
    }

    fn transfer(&self, chunk: &[u8]) -> Result<(), Error> {
        self.call
            .spend(Limit::TransferMb, chunk.len() as u64)
            .map_err(|error| Error::InternalError(Some(error.to_string())))
    }

    fn refusal(&self, error: NetError) -> Error {
        let (denial, code) = match error {
            NetError::Refused(origin) => (Denial::Host(origin.in_full()), Error::HttpRequestDenied),
            NetError::Private(origin) => (Denial::PrivateAddress(origin.in_full()), Error::DestinationIpProhibited),
            NetError::Failed(why) => return Error::InternalError(Some(why)),
        };
        self.call.host.denied(denial);
        code
    }
}

impl Policy for Call {
    fn admit(&self, origin: &HostPattern) -> Result<Reach, NetError> {
        self.spend(Limit::Requests, 1).map_err(|error| NetError::Failed(error.to_string()))?;
        let covering = self.grants.hosts.iter().filter(|(pattern, _)| pattern.covers(origin));
        let widest = covering.map(|(_, reach)| *reach).max_by_key(|reach| *reach == Reach::Private);
        widest.ok_or_else(|| NetError::Refused(origin.clone()))
    }

    fn may_act<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, bool> {
        self.host.permit(Act::Send { method: request.method.as_str(), url: request.url.as_str() })
    }

    fn follows_redirects(&self) -> bool {
        !self.grants.keeps_redirects
    }

    fn sending(&self, origin: &HostPattern) -> Result<(), NetError> {
        let mut sent = self.sent.lock();
        sent.as_mut().ok_or_else(|| NetError::Failed("the call has ended".into()))?.push(origin.clone());
        Ok(())
    }

    fn unreached(&self, origin: &HostPattern) {
        if let Some(sent) = &mut *self.sent.lock()
            && let Some(index) = sent.iter().position(|known| known == origin)
        {
            sent.remove(index);
        }
    }

    fn credentials(&self) -> &[Credential] {
        &self.grants.credentials
    }

    fn secret_address(&self) -> Option<&SecretAddress> {
        self.grants.secret_address.as_ref()
    }

    fn token<'a>(
        &'a self,
        origin: &'a HostPattern,
        refused: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Option<String>, NetError>> {
        Box::pin(self.token_for(origin, refused))
    }

    fn redactor(&self) -> Arc<Redactor> {
        self.present_redactor()
    }
}
