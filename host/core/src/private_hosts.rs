//! The private addresses that the owner has opened, as `network.allow_private` lists them.

use std::net::IpAddr;

use anyhow::{Context, Result};
use ipnet::IpNet;
use url::{Host, Url};

use crate::text::one_line;

/// The hosts and ranges that are open although they are private.
#[derive(Clone, Debug, Default)]
pub struct PrivateHosts {
    /// Each with its one port, or with `None` for all.
    hosts: Vec<(Host, Option<u16>)>,
    ranges: Vec<IpNet>,
}

impl PrivateHosts {
    /// Each entry is a host with a port or without, an address, a CIDR range, or a URL with no path.
    pub fn parse(entries: &[String]) -> Result<Self> {
        let mut all = Self::default();
        for entry in entries.iter().map(|entry| entry.trim()) {
            let address = entry.trim_matches(['[', ']']).parse::<IpAddr>();
            match entry.parse().or(address.map(IpNet::from)) {
                Ok(range) => all.ranges.push(range),
                Err(_) => all.hosts.push(parse_host(entry).with_context(|| {
                    let form = "write it as in \"nas.local\", \"nas.local:5000\" or \"192.168.1.0/24\"";
                    format!("\"{}\" is neither a host nor a range; {form}", one_line(entry, 100))
                })?),
            }
        }
        Ok(all)
    }

    /// Whether the host of `url` is listed, whatever it resolves to.
    pub fn names(&self, url: &Url) -> bool {
        let is_listed = |(host, port): &(Host, Option<u16>)| {
            plain_host(url).as_ref() == Some(host) && (port.is_none() || *port == url.port_or_known_default())
        };
        self.hosts.iter().any(is_listed)
    }

    /// Whether `address` is in one of the ranges.
    pub fn holds(&self, address: IpAddr) -> bool {
        self.ranges.iter().any(|range| range.contains(&address.to_canonical()))
    }

    /// Whether any name might be open by what it resolves to.
    pub fn has_ranges(&self) -> bool {
        !self.ranges.is_empty()
    }
}

fn parse_host(entry: &str) -> Option<(Host, Option<u16>)> {
    let has_scheme = entry.contains("://");
    let url = Url::parse(&if has_scheme { entry.into() } else { format!("http://{entry}") }).ok()?;
    let has_port = has_scheme || url.port().is_some() || entry.ends_with(":80");
    let is_bare = url.path() == "/" && url.query().is_none() && !entry.contains(['*', '@', ',', '#']);
    if !is_bare {
        return None;
    }
    let port = if has_port { url.port_or_known_default() } else { None };
    Some((plain_host(&url)?, port))
}

fn plain_host(url: &Url) -> Option<Host> {
    Host::parse(url.host_str()?.trim_end_matches('.')).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opens_only_what_is_listed() {
        let listed = [" NAS.local ", "pi:80", "https://router.lan", "10.1.0.0/16", "fd00::1", "127.0.0.1:81"];
        let open = PrivateHosts::parse(&listed.map(String::from)).unwrap();
        let named = |url: &str| open.names(&url.parse().unwrap());
        assert!(
            ["http://nas.local.:5000", "http://pi", "https://router.lan", "http://127.1:81"].into_iter().all(named)
        );
        assert!(
            !["http://a.nas.local", "http://pi:81", "http://router.lan", "http://127.0.0.1"].into_iter().any(named)
        );
        let held = |address: &str| open.holds(address.parse().unwrap());
        assert!(["10.1.255.1", "::ffff:10.1.0.1", "fd00::1"].into_iter().all(held));
        assert!(!["10.2.0.1", "fd00::2", "127.0.0.1"].into_iter().any(held));
        for entry in ["", "*.lan", "10.0.0.0/33", "nas/admin", "nas:port", "a, b"] {
            assert!(PrivateHosts::parse(&[entry.into()]).is_err(), "{entry}");
        }
    }
}
