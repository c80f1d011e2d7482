//! Finds out who is asking, and refuses them unless the route is for them.

use std::time::{Duration, Instant};

use axum::http::{HeaderMap, StatusCode, header};
use secrecy::SecretString;
use toolkeep_app::{BrowserSecret, WebKeyKind};
use toolkeep_core::RateLimit;

use crate::frame::{Access, Credential, Error, Result, Shared};

/// The header with the half of a browser's session that the page keeps.
pub(crate) const KEY_HEADER: &str = "X-Toolkeep-Key";
const MAX_REQUESTS: u32 = 2000;
const PERIOD_SECS: u64 = 10;

/// Counts the requests of each key. All who try to sign in share the count `None`.
struct Allowances(RateLimit<Option<i64>>);

/// Returns whoever may make this request. Only for a public route is that nobody.
pub(crate) fn admit(shared: &Shared, access: Access, headers: &HeaderMap) -> Result<Option<Credential>> {
    let mut credential = None;
    if access != Access::Public
        && let Some((kind, secret)) = presented(headers)
    {
        // Why the database cannot be read is not for a stranger to learn.
        let found = shared.app.authenticate(kind, &secret).map_err(|error| {
            tracing::warn!("the web page cannot check a key: {error:#}");
            Error::new(StatusCode::SERVICE_UNAVAILABLE, "failed", "toolkeep cannot check your key; its log says why")
        })?;
        credential = found.map(|key| Credential { key, secret });
    }
    // A request that is only turned away is not counted, or any site could keep the owner from signing in.
    if credential.is_some() || access == Access::Public {
        shared.state::<Allowances>().spend(credential.as_ref().map(|credential| credential.key.id))?;
    }

    match (access, credential.as_ref().map(|credential| credential.key.kind)) {
        (Access::Public, _) | (Access::Token, Some(_)) | (Access::Browser, Some(WebKeyKind::Browser)) => Ok(credential),
        (Access::Browser, Some(WebKeyKind::Token)) => Err(Error::forbidden(
            "a token cannot do this, since it would stand for the owner's approval. Do it on the web page",
        )),
        (Access::Token | Access::Browser, None) => Err(Error::signed_out()),
    }
}

/// Cookies are shared by all the ports of a host, so each daemon names its own after the port that the browser used.
pub(crate) fn cookie_name(headers: &HeaderMap) -> String {
    let host = text(headers, header::HOST.as_str()).unwrap_or_default();
    match host.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok()) {
        Some(port) => format!("toolkeep-{port}"),
        None => "toolkeep".into(),
    }
}

/// A reverse proxy may use `Authorization` for a login of its own, so a browser's header counts first.
fn presented(headers: &HeaderMap) -> Option<(WebKeyKind, SecretString)> {
    if let Some(key) = text(headers, KEY_HEADER) {
        let secret = BrowserSecret { cookie: cookie(headers)?.into(), key: key.into() };
        return Some((WebKeyKind::Browser, secret.whole()));
    }
    let (scheme, token) = text(headers, header::AUTHORIZATION.as_str())?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| (WebKeyKind::Token, token.trim().into()))
}

fn cookie(headers: &HeaderMap) -> Option<String> {
    let start = format!("{}=", cookie_name(headers));
    // Another program's cookie may hold any bytes.
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let all = lines.collect::<Vec<_>>().join(";");
    all.split(';').find_map(|pair| pair.trim().strip_prefix(&start)).map(str::to_owned)
}

pub(crate) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

impl Default for Allowances {
    fn default() -> Self {
        Self(RateLimit::new(MAX_REQUESTS, Duration::from_secs(PERIOD_SECS)))
    }
}

impl Allowances {
    fn spend(&self, key: Option<i64>) -> Result<()> {
        if self.0.admit(key, Instant::now()) {
            return Ok(());
        }
        let message = format!("more than {MAX_REQUESTS} requests have come in {PERIOD_SECS} seconds; slow down");
        Err(Error::new(StatusCode::TOO_MANY_REQUESTS, "too_many_requests", message))
    }
}
