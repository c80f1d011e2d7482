//! Answers a plugin's HTTP requests from a test case, in place of the network.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

/// One `[[case.http]]`: a request that the plugin should make, and its answer.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exchange {
    method: Option<String>,
    /// The whole address, or its start and a `*`.
    url: String,
    /// Part of the request's body.
    request_contains: Option<String>,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Text, or a value to send as JSON.
    body: Option<Value>,
}

impl Exchange {
    fn matches(&self, method: &str, url: &str, body: &[u8]) -> bool {
        let method_matches = self.method.as_deref().unwrap_or("GET").eq_ignore_ascii_case(method);
        let url_matches = match self.url.strip_suffix('*') {
            Some(start) => url.starts_with(start),
            None => self.url == url,
        };
        let body_matches =
            self.request_contains.as_ref().is_none_or(|part| String::from_utf8_lossy(body).contains(part));
        method_matches && url_matches && body_matches
    }
}

/// The answers for the case that is running. Each is given once.
#[derive(Default)]
pub(crate) struct CannedHttp {
    expected: Mutex<Vec<Exchange>>,
    failures: Mutex<Vec<String>>,
}

impl CannedHttp {
    pub(crate) fn begin_case(&self, expected: Vec<Exchange>) {
        *self.expected.lock() = expected;
    }

    /// Returns a line for each request that had no answer, and for each answer that was never requested.
    pub(crate) fn end_case(&self) -> Vec<String> {
        let mut failures = std::mem::take(&mut *self.failures.lock());
        for exchange in self.expected.lock().drain(..) {
            failures.push(format!("{} was never requested", exchange.url));
        }
        failures
    }

    /// Returns the status, the headers and the body, as [`toolkeep_sandbox::Host::answer`] wants them.
    pub(crate) fn answer(&self, method: &str, url: &str, body: &[u8]) -> (u16, Vec<(String, String)>, Vec<u8>) {
        let mut expected = self.expected.lock();
        let Some(position) = expected.iter().position(|exchange| exchange.matches(method, url, body)) else {
            self.failures.lock().push(format!("no [[case.http]] answers {method} {url}"));
            return (501, Vec::new(), Vec::new());
        };
        let exchange = expected.remove(position);
        let body = exchange.body.as_ref().map(text_or_json).unwrap_or_default();
        (exchange.status.unwrap_or(200), exchange.headers.into_iter().collect(), body.into_bytes())
    }
}

/// A case may give a body or arguments as a string, which is taken as it stands, or as a value, which becomes JSON.
pub(crate) fn text_or_json(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
