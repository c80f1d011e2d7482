//! Reads a web address as people type one.

use anyhow::{Context, Result, ensure};
use toolkeep_core::text::one_line;
use toolkeep_net::HostPattern;
use url::Url;

pub(super) const MAX_URL_BYTES: usize = 8192;

/// The URL that `typed` means. With no scheme, a private host means HTTP and any other HTTPS.
pub fn parse(typed: &str) -> Result<Url> {
    ensure!(typed.len() <= MAX_URL_BYTES, "a URL has at most {MAX_URL_BYTES} bytes");
    let text = typed.trim().trim_matches(['<', '>']);
    let scheme = if has_scheme(text) || text.starts_with('/') {
        ""
    } else if is_local(text) {
        "http://"
    } else {
        "https://"
    };

    let url = Url::parse(&format!("{scheme}{text}")).ok().filter(|url| HostPattern::origin_of(url).is_some());
    url.with_context(|| {
        format!("\"{}\" is not a web address; only http:// and https:// can be opened", one_line(typed, 100))
    })
}

/// The parser takes the host in `nas:5000` for a scheme, and a query can hold another URL.
fn has_scheme(text: &str) -> bool {
    let is_host_and_port = text.split_once(':').is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()));
    (Url::parse(text).is_ok() && !is_host_and_port) || (text.contains("://") && !text.contains('?'))
}

fn is_local(text: &str) -> bool {
    let Ok(url) = Url::parse(&format!("http://{text}")) else { return false };
    HostPattern::origin_of(&url).is_some_and(|origin| origin.is_local())
}
