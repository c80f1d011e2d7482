//! HTTP requests to the granted hosts. The host follows redirects, decompresses, and adds secrets.

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasip2::http::outgoing_handler::handle;
use wasip2::http::types::{ErrorCode, Fields, FutureIncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme};

use crate::io;
use crate::result::Result;

/// A request that is being put together.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

/// A whole response, whatever its status.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// The HTTP status, such as 200.
    pub status: u16,
    /// Its headers, with their names in lower case.
    pub headers: Vec<(String, String)>,
    /// Its body.
    pub body: Vec<u8>,
}

/// Starts a GET request.
pub fn get(url: &str) -> Request {
    request("GET", url)
}

/// Starts a request with any method.
pub fn request(method: &str, url: &str) -> Request {
    let url = url.trim().split('#').next().unwrap_or_default().to_owned();
    Request { method: method.to_ascii_uppercase(), url, headers: Vec::new(), body: Vec::new() }
}

impl Request {
    /// Adds a query parameter, escaped.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        self.url.push(if self.url.contains('?') { '&' } else { '?' });
        self.url += &form_urlencoded::Serializer::new(String::new()).append_pair(name, &value.to_string()).finish();
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sets the body to `value` as JSON.
    pub fn json(self, value: &impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(value)?))
    }

    /// Sends the request and reads the response.
    pub fn send(self) -> Result<Response> {
        self.start()?.finish()
    }

    #[doc(hidden)]
    pub fn start(self) -> Result<Pending> {
        let request = self.head().ok_or_else(|| format!("not a valid request: {} {}", self.method, self.url))?;
        let body = request.body().map_err(|()| "the request has no body")?;
        let failed = |code| describe(&self.url, code);
        let pending = handle(request, None).map_err(failed)?;
        if !self.body.is_empty() {
            io::write_all(&body.write().map_err(|()| "the request has no body")?, &self.body)?;
        }
        OutgoingBody::finish(body, None).map_err(failed)?;
        Ok(Pending { response: pending, url: self.url })
    }

    fn head(&self) -> Option<OutgoingRequest> {
        let (scheme, rest) = self.url.split_once("://")?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let request = OutgoingRequest::new(Fields::from_list(&self.headers).ok()?);
        request.set_method(&Method::Other(self.method.clone())).ok()?;
        request.set_scheme(Some(&Scheme::Other(scheme.to_ascii_lowercase()))).ok()?;
        request.set_authority(Some(authority)).ok()?;
        request.set_path_with_query(Some(&format!("/{}", path.strip_prefix('/').unwrap_or(path)))).ok()?;
        Some(request)
    }
}

/// A request that is under way, for the script engine, which waits for several at once.
#[doc(hidden)]
pub struct Pending {
    pub response: FutureIncomingResponse,
    url: String,
}

impl Pending {
    pub fn finish(self) -> Result<Response> {
        self.response.subscribe().block();
        let response = self.response.get().and_then(|ready| ready.ok()).ok_or("no response came")?;
        let response = response.map_err(|code| describe(&self.url, code))?;
        let headers = response.headers().entries().into_iter();
        let headers = headers.map(|(name, value)| (name, String::from_utf8_lossy(&value).into_owned())).collect();
        let incoming = response.consume().map_err(|()| "the response has no body")?;
        let body = io::read_all(&incoming.stream().map_err(|()| "the response has no body")?)?;
        Ok(Response { status: response.status(), headers, body })
    }
}

impl Response {
    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|(key, value)| key.eq_ignore_ascii_case(name).then_some(&**value))
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_slice(&self.body)
            .map_err(|error| format!("the response is not the expected JSON: {error}"))?)
    }

    /// This response if its status is 2xx, and otherwise an error that quotes its start.
    pub fn success(self) -> Result<Self> {
        match self.status {
            200..300 => Ok(self),
            status => Err(format!("HTTP {status}: {}", self.text().chars().take(300).collect::<String>()).into()),
        }
    }
}

fn describe(url: &str, code: ErrorCode) -> String {
    let why = match code {
        ErrorCode::HttpRequestDenied => "it leads to a host that is not granted".into(),
        ErrorCode::DestinationIpProhibited => "it leads to a private address, which is not granted".into(),
        ErrorCode::InternalError(Some(why)) => why,
        other => other.to_string(),
    };
    format!("the request to {} failed: {why}", url.split('?').next().unwrap_or(url))
}
