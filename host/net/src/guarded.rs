//! A request to an address that the owner did not choose.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, StatusCode};
use reqwest::tls::TlsInfo;
use toolkeep_core::{Redactor, StreamRedactor};
use url::{Host, Url};
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::der::Decode;

use crate::client::causes;
use crate::resolver::{PrivateAddress, addresses_of};
use crate::{Credential, HostPattern, Net, describe, proxy_for};

pub(crate) const MAX_REDIRECTS: usize = 10;

/// Decides what one caller may reach.
pub trait Policy: Send + Sync {
    /// Judges one hop, before any lookup or connection.
    fn admit(&self, origin: &HostPattern) -> Result<Reach, Error>;

    /// Decides on a request that carries a secret and may change something, since it is not GET or HEAD.
    fn may_act<'a>(&'a self, _request: &'a Request) -> BoxFuture<'a, bool> {
        Box::pin(async { true })
    }

    /// Whether a redirect is followed, or is the response.
    fn follows_redirects(&self) -> bool {
        true
    }

    /// Hears of each request just before it is sent, and may still stop it.
    fn sending(&self, _origin: &HostPattern) -> Result<(), Error> {
        Ok(())
    }

    /// Hears that such a request found no connection, and so never arrived.
    fn unreached(&self, _origin: &HostPattern) {}

    /// The secrets to add, each for its own origin.
    fn credentials(&self) -> &[Credential] {
        &[]
    }

    /// Finds those secrets in responses.
    fn redactor(&self) -> Arc<Redactor> {
        Arc::default()
    }
}

/// Which addresses an admitted origin may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Public ones only.
    Public,
    /// Private ones too.
    Private,
}

/// How an origin is connected to.
#[derive(PartialEq)]
pub(crate) enum Way {
    /// At whatever address it has, or through the proxy.
    Any,
    /// Directly, at an address that has been checked.
    Checked,
}

/// Why there is no response.
#[derive(Debug)]
pub enum Error {
    /// The policy refused this origin.
    Refused(HostPattern),
    /// This origin is private, and the policy allows only public addresses for it.
    Private(HostPattern),
    /// Anything else, in words that hold no secret.
    Failed(String),
}

/// A request. Its body is whole, since a redirect may ask for it again.
pub struct Request {
    /// Its method.
    pub method: Method,
    /// Its address.
    pub url: Url,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: Bytes,
}

/// The last hop's response: decompressed, and with the policy's secrets redacted.
pub struct Response {
    /// Where it came from.
    pub url: Url,
    /// Its status.
    pub status: StatusCode,
    /// Its headers.
    pub headers: HeaderMap,
    /// When its certificate expires, in seconds since 1970. Only a [`fresh`](Net::fresh) client tells.
    pub valid_until: Option<u64>,
    /// Its body. The caller decides how much of it to read.
    pub body: BoxStream<'static, Result<Bytes, Error>>,
}

impl Net {
    /// Sends `request` and follows its redirects, asking `policy` at every hop.
    pub async fn send(&self, mut request: Request, policy: &dyn Policy) -> Result<Response, Error> {
        // A tunnel would be a raw socket.
        if request.method == Method::CONNECT {
            return Err(Error::Failed("the method CONNECT is not supported".into()));
        }
        // The client sets these itself, so that it can always decode what comes back.
        remove(&mut request.headers, [header::HOST, header::CONTENT_LENGTH, header::ACCEPT_ENCODING]);
        let redactor = policy.redactor();
        for _ in 0..=MAX_REDIRECTS {
            let mut response = self.hop(&request, policy).await?;
            // Before `Location` is read, so that a secret echoed into it travels no further.
            let headers = redact_headers(std::mem::take(response.headers_mut()), &redactor);
            match redirect_target(&request.url, response.status(), &headers).filter(|_| policy.follows_redirects()) {
                Some(target) => request.redirect(response.status(), target),
                None => return finish(request.url, response, headers, redactor),
            }
        }
        Err(Error::Failed(format!("more than {MAX_REDIRECTS} redirects")))
    }

    /// Whether `url` is closed by its host alone, with no lookup.
    pub fn is_closed_on_its_face(&self, url: &Url) -> bool {
        let may_be_open = match url.host() {
            Some(Host::Ipv4(address)) => self.open.holds(address.into()),
            Some(Host::Ipv6(address)) => self.open.holds(address.into()),
            _ => self.open.has_ranges(),
        };
        HostPattern::origin_of(url).is_some_and(|origin| origin.is_local()) && !may_be_open && !self.open.names(url)
    }

    /// Whether `url` is closed by its host, or by any of what that resolves to at the moment.
    pub async fn is_closed(&self, url: &Url) -> bool {
        if self.open.names(url) || self.is_closed_on_its_face(url) {
            return !self.open.names(url);
        }
        let private = addresses_of(url).await.private;
        let is_local = HostPattern::origin_of(url).is_some_and(|origin| origin.is_local());
        private.iter().any(|&address| !self.open.holds(address)) || is_local && private.is_empty()
    }

    pub(crate) async fn way(&self, url: &Url, origin: &HostPattern, reach: Reach) -> Result<Way, Error> {
        if reach == Reach::Private || self.open.names(url) {
            return Ok(Way::Any);
        }
        // A proxy resolves names itself, so all that can be checked is what they resolve to here.
        match proxy_for(url) {
            None if !self.is_closed_on_its_face(url) => Ok(Way::Checked),
            Some(_) if !self.is_closed(url).await => Ok(Way::Any),
            _ => Err(Error::Private(origin.clone())),
        }
    }

    async fn hop(&self, request: &Request, policy: &dyn Policy) -> Result<reqwest::Response, Error> {
        let origin = HostPattern::origin_of(&request.url)
            .ok_or_else(|| Error::Failed("only http and https addresses can be reached".into()))?;
        let credentials = || policy.credentials().iter().filter(|credential| credential.is_for(&origin));
        // Install does not warn of a secret in the clear to a local host, so it must not pass a proxy.
        let stays_local = origin.is_local() && !origin.is_https() && credentials().next().is_some();
        let client = match self.way(&request.url, &origin, policy.admit(&origin)?).await? {
            Way::Any if stays_local && proxy_for(&request.url).is_some() => self.direct(),
            Way::Any => self.trusted().cloned(),
            Way::Checked => self.public_only().cloned(),
        };
        let client = client.map_err(|error| Error::Failed(format!("{error:#}")))?;

        let only_reads = matches!(request.method, Method::GET | Method::HEAD);
        if !only_reads && credentials().next().is_some() && !policy.may_act(request).await {
            return Err(Error::Failed("the owner did not allow this request".into()));
        }
        let (mut url, mut headers) = (request.url.clone(), request.headers.clone());
        for credential in credentials() {
            credential.add_to(&mut url, &mut headers);
            // An echo that is fetched in ranges would slip past redaction piece by piece.
            remove(&mut headers, [header::RANGE, header::IF_RANGE]);
        }
        if request.body.is_empty() && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(header::CONTENT_LENGTH, HeaderValue::from(0));
        }
        let sending = client.request(request.method.clone(), url).headers(headers).body(request.body.clone());
        policy.sending(&origin)?;
        sending.send().await.map_err(|error| {
            if error.is_connect() {
                policy.unreached(&origin);
            }
            if causes(&error).any(|cause| cause.is::<PrivateAddress>()) {
                return Error::Private(origin.clone());
            }
            let why = format!("cannot reach {}: {}", origin.in_full(), describe(&error));
            Error::Failed(policy.redactor().redact(why).into_owned())
        })
    }
}

impl Request {
    fn redirect(&mut self, status: StatusCode, target: Url) {
        let becomes_get = match status {
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, Bytes::new());
            remove(&mut self.headers, [header::CONTENT_TYPE, header::CONTENT_ENCODING]);
        }
        if target.origin() != self.url.origin() {
            remove(&mut self.headers, [header::AUTHORIZATION, header::COOKIE]);
        }
        self.url = target;
    }
}

fn redirect_target(from: &Url, status: StatusCode, headers: &HeaderMap) -> Option<Url> {
    let location = headers.get(header::LOCATION).filter(|_| matches!(status.as_u16(), 301..=303 | 307 | 308))?;
    from.join(&String::from_utf8_lossy(location.as_bytes())).ok()
}

fn remove<const N: usize>(headers: &mut HeaderMap, names: [HeaderName; N]) {
    for name in names {
        headers.remove(name);
    }
}

fn redact_headers(headers: HeaderMap, redactor: &Redactor) -> HeaderMap {
    if redactor.is_empty() {
        return headers;
    }
    // A name that held a secret is no longer a valid name, and so its header is dropped.
    let redacted = headers.iter().filter_map(|(name, value)| {
        let name = HeaderName::from_bytes(&redactor.redact_bytes(name.as_ref())).ok()?;
        Some((name, HeaderValue::from_bytes(&redactor.redact_bytes(value.as_bytes())).ok()?))
    });
    redacted.collect()
}

fn finish(
    url: Url,
    response: reqwest::Response,
    mut headers: HeaderMap,
    redactor: Arc<Redactor>,
) -> Result<Response, Error> {
    let status = response.status();
    let certificate = response.extensions().get().and_then(TlsInfo::peer_certificate);
    let certificate = certificate.and_then(|der| CertificateInner::<Raw>::from_der(der).ok());
    let valid_until = certificate.map(|own| own.tbs_certificate().validity().not_after.to_unix_duration().as_secs());
    let broken = |error| Error::Failed(format!("the response broke off: {}", describe(&error)));
    let body = response.bytes_stream().map(move |chunk| chunk.map_err(broken)).boxed();
    if redactor.is_empty() {
        return Ok(Response { url, status, headers, valid_until, body });
    }
    if headers.get_all(header::CONTENT_ENCODING).iter().any(|encoding| encoding != "identity") {
        return Err(Error::Failed("the response has an encoding in which secrets cannot be redacted".into()));
    }
    headers.remove(header::CONTENT_LENGTH);
    let body = stream::try_unfold(Some((body, StreamRedactor::new(redactor))), |state| async move {
        let Some((mut body, mut redactor)) = state else { return Ok(None) };
        Ok(Some(match body.next().await.transpose()? {
            Some(chunk) => (redactor.push(&chunk).into(), Some((body, redactor))),
            None => (redactor.finish().into(), None),
        }))
    });
    // Wasmtime takes a run of empty chunks for a stream that is stuck.
    let body = body.try_filter(|chunk: &Bytes| std::future::ready(!chunk.is_empty()));
    Ok(Response { url, status, headers, valid_until, body: body.boxed() })
}
