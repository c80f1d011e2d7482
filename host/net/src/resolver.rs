//! Checks a name's addresses inside the connector, so that the address that was checked is the one
//! connected to, whatever the name resolves to a moment later.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::{fmt, io};

use futures::future::BoxFuture;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use toolkeep_core::PrivateHosts;
use url::{Host, Url};

use crate::address::is_public;

type Lookup = fn(String) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>>;

/// A resolver that returns only public addresses, and the private ones that the owner allows.
pub(crate) struct PublicOnly {
    pub(crate) lookup: Lookup,
    pub(crate) allowed: Arc<PrivateHosts>,
}

/// A name has only private addresses.
#[derive(Debug)]
pub(crate) struct PrivateAddress;

impl fmt::Display for PrivateAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it resolves to a private address")
    }
}

impl std::error::Error for PrivateAddress {}

/// What a URL's host resolves to at the moment.
#[derive(Debug, Default)]
pub struct Addresses {
    /// The addresses on the public internet.
    pub public: Vec<IpAddr>,
    /// All other addresses.
    pub private: Vec<IpAddr>,
}

/// Looks up the host of `url`. A name that does not resolve has no addresses.
pub async fn addresses_of(url: &Url) -> Addresses {
    let all = match url.host() {
        Some(Host::Ipv4(address)) => vec![address.into()],
        Some(Host::Ipv6(address)) => vec![address.into()],
        Some(Host::Domain(name)) => {
            system_lookup(name.into()).await.unwrap_or_default().iter().map(SocketAddr::ip).collect()
        }
        None => Vec::new(),
    };
    let (public, private) = all.into_iter().partition(|address| is_public(*address));
    Addresses { public, private }
}

pub(crate) fn system_lookup(name: String) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> {
    Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.collect()) })
}

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let lookup = (self.lookup)(name.as_str().to_owned());
        let allowed = self.allowed.clone();
        Box::pin(async move {
            let mut addresses = lookup.await?;
            addresses.retain(|address| is_public(address.ip()) || allowed.holds(address.ip()));
            if addresses.is_empty() {
                return Err(PrivateAddress.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stub(name: String) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> {
        let addresses = match name.as_str() {
            "mixed.test" => vec!["10.0.0.1:0", "8.8.8.8:0", "[::1]:0"],
            _ => vec!["127.0.0.1:0"],
        };
        Box::pin(async move { Ok(addresses.iter().map(|address| address.parse().unwrap()).collect()) })
    }

    #[tokio::test]
    async fn only_public_addresses_reach_the_connector() {
        let resolver = PublicOnly { lookup: stub, allowed: Arc::default() };
        let addresses = resolver.resolve("mixed.test".parse().unwrap()).await.unwrap();
        assert_eq!(addresses.collect::<Vec<_>>(), ["8.8.8.8:0".parse().unwrap()]);
    }

    #[tokio::test]
    async fn only_the_allowed_private_range_reaches_the_connector() {
        let resolver =
            PublicOnly { lookup: stub, allowed: PrivateHosts::parse(&["10.0.0.0/8".into()]).unwrap().into() };
        let addresses = resolver.resolve("mixed.test".parse().unwrap()).await.unwrap();
        assert_eq!(addresses.map(|address| address.ip().to_string()).collect::<Vec<_>>(), ["10.0.0.1", "8.8.8.8"]);
        assert!(resolver.resolve("loopback.test".parse().unwrap()).await.is_err());
    }

    #[tokio::test]
    async fn a_name_that_resolves_to_loopback_is_never_connected_to() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        server.set_nonblocking(true).unwrap();
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(crate::tls::config(&[]).unwrap())
            .no_proxy()
            .dns_resolver(PublicOnly { lookup: stub, allowed: Arc::default() });
        let url = format!("http://rebound.test:{}/", server.local_addr().unwrap().port());
        let error = client.build().unwrap().get(url).send().await.unwrap_err();
        assert!(crate::error::causes(&error).any(|cause| cause.is::<PrivateAddress>()));
        assert_eq!(server.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }
}
