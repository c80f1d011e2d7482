//! Sends a request to an address that the owner did not choose, and checks each hop on the way.

use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, StreamExt, TryStreamExt};
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, StatusCode};
use reqwest::tls::TlsInfo;
use toolkeep_core::{Redactor, StreamRedactor};
use url::Url;
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::der::Decode;

use crate::client::{MAX_REDIRECTS, Net};
use crate::credential::Credential;
use crate::error::{Error, causes, describe};
use crate::message::{Request, Response};
use crate::pattern::HostPattern;
use crate::policy::Policy;
use crate::resolver::PrivateAddress;
use crate::route::Route;
use crate::upstream::proxy_for;

impl Net {
    /// Sends `request` and follows its redirects, asking `policy` at every hop.
    pub async fn send(&self, mut request: Request, policy: &dyn Policy) -> Result<Response, Error> {
        // A tunnel would be a raw socket.
        if request.method == Method::CONNECT {
            return Err(Error::Failed("the method CONNECT is not supported".into()));
        }
        // The client sets these itself, so that it can always decode what comes back.
        remove(&mut request.headers, [header::HOST, header::CONTENT_LENGTH, header::ACCEPT_ENCODING]);
        let secret_address = policy.secret_address().and_then(|address| address.behind(request.url.as_str()));
        if let Some(address) = &secret_address {
            request.url = address.clone();
            remove(&mut request.headers, [header::RANGE, header::IF_RANGE]);
        }
        for _ in 0..=MAX_REDIRECTS {
            let response = self.hop_with_token(&request, policy).await?;
            let redactor = policy.redactor();
            // The headers are redacted before `Location` is read, so that a secret echoed into it travels no further.
            // Only a secret address must be followed as it stands, since it keeps its key when it moves.
            let headers = redact_headers(response.headers(), &redactor);
            let to_follow = if secret_address.is_some() { response.headers() } else { &headers };
            match redirect_target(&request.url, response.status(), to_follow) {
                Some(target) if policy.follows_redirects() => request.redirect(response.status(), target),
                _ => return finish(request.url, response, headers, redactor),
            }
        }
        Err(Error::Failed(format!("more than {MAX_REDIRECTS} redirects")))
    }

    /// A server that answers 401 has not acted, so the request is repeated once if there is another token.
    async fn hop_with_token(&self, request: &Request, policy: &dyn Policy) -> Result<reqwest::Response, Error> {
        let Some(origin) = HostPattern::origin_of(&request.url) else { return self.hop(request, policy, None).await };
        let Some(token) = policy.token(&origin, None).await? else { return self.hop(request, policy, None).await };
        let bearer = |token: &str| Credential::bearer(&origin, token).map_err(|error| Error::Failed(error.to_string()));

        let response = self.hop(request, policy, Some(&bearer(&token)?)).await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        match policy.token(&origin, Some(&token)).await? {
            Some(fresh) if fresh != token => self.hop(request, policy, Some(&bearer(&fresh)?)).await,
            _ => Ok(response),
        }
    }

    async fn hop(
        &self,
        request: &Request,
        policy: &dyn Policy,
        bearer: Option<&Credential>,
    ) -> Result<reqwest::Response, Error> {
        let origin = HostPattern::origin_of(&request.url)
            .ok_or_else(|| Error::Failed("only http and https addresses can be reached".into()))?;
        let credentials = || policy.credentials().iter().chain(bearer).filter(|credential| credential.is_for(&origin));
        // Install does not warn of a secret in the clear to a local host, so it must not pass a proxy.
        let holds_secret = policy.is_confidential() || credentials().next().is_some();
        let stays_local = origin.is_local() && !origin.is_https() && holds_secret;
        let client = match self.route(&request.url, &origin, policy.admit(&origin)?).await? {
            Route::Any if stays_local && proxy_for(&request.url).is_some() => self.direct(),
            Route::Any => self.trusted().cloned(),
            Route::Checked => self.public_only().cloned(),
        };
        let client = client.map_err(|error| Error::Failed(format!("{error:#}")))?;

        let only_reads = matches!(request.method, Method::GET | Method::HEAD);
        if !only_reads && credentials().next().is_some() && !policy.may_act(request).await {
            return Err(Error::Failed("the owner did not allow this request".into()));
        }
        let mut url = request.url.clone();
        let mut headers = request.headers.clone();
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
            self.method = Method::GET;
            self.body = Bytes::new();
            remove(&mut self.headers, [header::CONTENT_TYPE, header::CONTENT_ENCODING]);
        }
        if target.origin() != self.url.origin() {
            remove(&mut self.headers, [header::AUTHORIZATION, header::COOKIE]);
        }
        self.url = target;
    }
}

fn redirect_target(from: &Url, status: StatusCode, headers: &HeaderMap) -> Option<Url> {
    if !matches!(status.as_u16(), 301..=303 | 307 | 308) {
        return None;
    }
    let location = headers.get(header::LOCATION)?;
    from.join(&String::from_utf8_lossy(location.as_bytes())).ok()
}

fn remove<const N: usize>(headers: &mut HeaderMap, names: [HeaderName; N]) {
    for name in names {
        headers.remove(name);
    }
}

fn redact_headers(headers: &HeaderMap, redactor: &Redactor) -> HeaderMap {
    if redactor.is_empty() {
        return headers.clone();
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
    let valid_until = certificate_expiry(&response);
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

fn certificate_expiry(response: &reqwest::Response) -> Option<u64> {
    let der = response.extensions().get::<TlsInfo>()?.peer_certificate()?;
    let certificate = CertificateInner::<Raw>::from_der(der).ok()?;
    Some(certificate.tbs_certificate().validity().not_after.to_unix_duration().as_secs())
}
