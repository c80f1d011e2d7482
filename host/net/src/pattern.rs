//! Parses and compares the patterns in which hosts are granted.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use toolkeep_core::text::one_line;
use url::{Host, Url};

use crate::address::is_local;

/// Stands in for `*` while the URL parser normalises the rest.
const STAR: &str = "star.invalid";
/// The longest name in the DNS.
const MAX_NAME_BYTES: usize = 253;

/// A set of origins, written `[scheme://]host[:port]`. It means HTTPS on 443 unless it says
/// otherwise, and the host may be `*.example.com` (subdomains only) or `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern {
    https: bool,
    hosts: Hosts,
    port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    Any,
    /// The ending that subdomains share, with its leading dot.
    Subdomains(String),
    Exact(Host),
}

impl HostPattern {
    /// The pattern for exactly the origin of `url`, if that is a web address.
    pub fn origin_of(url: &Url) -> Option<Self> {
        let host = match url.host()?.to_owned() {
            Host::Domain(name) => Host::Domain(name.strip_suffix('.').unwrap_or(&name).to_owned()),
            address => address,
        };
        let is_plain = match &host {
            Host::Domain(name) => {
                // With an empty label, as in `10.0.0.5..`, its printed form would parse as another host.
                let is_label = |label: &str| {
                    !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
                };
                name.len() <= MAX_NAME_BYTES && name.split('.').all(is_label)
            }
            _ => true,
        };
        if !is_plain || !matches!(url.scheme(), "http" | "https") {
            return None;
        }
        Some(Self { https: url.scheme() == "https", hosts: Hosts::Exact(host), port: url.port_or_known_default()? })
    }

    /// Whether every origin of `other` is one of these.
    pub fn covers(&self, other: &Self) -> bool {
        let hosts = match (&self.hosts, &other.hosts) {
            (Hosts::Any, _) => true,
            (Hosts::Subdomains(ending), Hosts::Subdomains(name) | Hosts::Exact(Host::Domain(name))) => {
                name.ends_with(ending)
            }
            (hosts, other) => hosts == other,
        };
        hosts && self.https == other.https && self.port == other.port
    }

    /// Whether this names one host.
    pub fn is_exact(&self) -> bool {
        matches!(self.hosts, Hosts::Exact(_))
    }

    /// Whether this is `*`.
    pub fn is_any(&self) -> bool {
        self.hosts == Hosts::Any
    }

    /// Whether this names one host that is known to be private without a lookup, such as `localhost` or `10.0.0.5`.
    pub fn is_local(&self) -> bool {
        matches!(&self.hosts, Hosts::Exact(host) if is_local(host))
    }

    /// Whether the scheme is HTTPS.
    pub fn is_https(&self) -> bool {
        self.https
    }

    /// The host and the port, as in `example.com:443`.
    pub fn server(&self) -> String {
        format!("{}:{}", self.hosts, self.port)
    }

    /// The pattern with its scheme and port spelled out.
    pub fn in_full(&self) -> String {
        format!("{}://{}", if self.https { "https" } else { "http" }, self.server())
    }
}

impl FromStr for HostPattern {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORM: &str = "write [scheme://]host[:port], \"*.example.com\" or \"*\"";
        let shown = one_line(text, 100);
        let invalid = || format!("\"{shown}\" is not a host; {FORM}");
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("https", text.trim()));
        let is_wildcard = rest.starts_with('*');
        let authority = if is_wildcard { rest.replacen('*', STAR, 1) } else { rest.to_owned() };
        let url = Url::parse(&format!("{scheme}://{authority}")).ok().with_context(invalid)?;
        let mut pattern = Self::origin_of(&url).with_context(invalid)?;
        let has_more = url.path() != "/" || url.query().is_some() || url.fragment().is_some();
        ensure!(!has_more, "\"{shown}\" has a path, but a grant covers a whole host; {FORM}");
        ensure!(!url.authority().contains('@'), "a host takes no user name or password; {FORM}");
        if is_wildcard {
            pattern.hosts = match pattern.hosts.to_string().strip_prefix(STAR) {
                Some("") => Hosts::Any,
                Some(ending) if ending.starts_with('.') => Hosts::Subdomains(ending.to_owned()),
                _ => anyhow::bail!(invalid()),
            };
        }
        Ok(pattern)
    }
}

impl fmt::Display for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("*"),
            Self::Subdomains(ending) => write!(f, "*{ending}"),
            Self::Exact(host) => host.fmt(f),
        }
    }
}

/// Writes the shortest spelling of the pattern.
impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.https { "" } else { "http://" }, self.hosts)?;
        match (self.https, self.port) {
            (true, 443) | (false, 80) => Ok(()),
            (_, port) => write!(f, ":{port}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(pattern: &str, url: &str) -> bool {
        let origin = HostPattern::origin_of(&url.parse().unwrap()).unwrap();
        pattern.parse::<HostPattern>().unwrap().covers(&origin)
    }

    #[test]
    fn covers_only_what_it_names() {
        for (pattern, url, expected) in [
            ("example.com", "https://EXAMPLE.com.:443/a?b", true),
            (" HTTPS://Example.COM/ ", "https://example.com", true),
            ("example.com", "http://example.com", false),
            ("example.com", "https://example.com:8443", false),
            ("example.com", "https://a.example.com", false),
            ("example.com", "https://example.com@evil.test", false),
            ("*.example.com", "https://a.b.example.com", true),
            ("*.example.com", "https://example.com", false),
            ("*.example.com", "https://badexample.com", false),
            ("bücher.example", "https://xn--bcher-kva.example", true),
            ("http://127.0.0.1:81", "http://2130706433:81", true),
            ("*", "https://any.test", true),
            ("*", "http://any.test", false),
            ("http://*:81", "http://any.test:81", true),
        ] {
            assert_eq!(covers(pattern, url), expected, "{pattern} and {url}");
        }
    }

    #[test]
    fn refuses_what_is_not_an_origin() {
        for text in ["", "example.com/api", "a.*.com", "*example.com", "ftp://a.com", "u:p@a.com", "a.com:x", "a;b"] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn what_is_shown_is_what_is_granted() {
        let hosts = ["*", "*.a.com", "a.com", "10.0.0.5", "0x7f.1", "localhost", "[::1]"];
        for text in hosts.iter().flat_map(|host| ["", ".", "..", "%2e.", "。。"].map(|end| format!("{host}{end}"))) {
            let Ok(pattern) = text.parse::<HostPattern>() else { continue };
            assert_eq!(pattern.to_string().parse::<HostPattern>().unwrap(), pattern, "{text}");
        }
    }
}
