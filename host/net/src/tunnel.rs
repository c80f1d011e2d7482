//! A raw connection under the same rules as a request, for a program that speaks HTTP itself.

use std::net::SocketAddr;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Intercept;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tower_service::Service;
use url::Url;

use crate::client::{CONNECT_TIMEOUT, intercept};
use crate::guarded::Way;
use crate::{Error, HostPattern, Net, Reach, addresses_of};

impl Net {
    /// Connects to the host and port of `url`, at an address that `reach` allows.
    pub async fn connect(&self, url: &Url, reach: Reach) -> Result<TcpStream, Error> {
        let origin = HostPattern::origin_of(url).ok_or_else(|| Error::Failed("that is not a host".into()))?;
        let failed = |why: &dyn std::fmt::Display| Error::Failed(format!("cannot reach {}: {why}", origin.in_full()));
        let port = url.port_or_known_default().unwrap_or_default();
        let connect = async {
            let way = self.way(url, &origin, reach).await?;
            if let Some(proxy) = intercept(url) {
                let target = format!("{}://{}:{port}", url.scheme(), url.host_str().unwrap_or_default());
                return through(&proxy, &target)
                    .await
                    .map_err(|error| failed(&format!("through the proxy: {error:#}")));
            }
            let found = addresses_of(url).await;
            let mut addresses = found.public;
            addresses.extend(found.private.iter().filter(|&&address| way == Way::Any || self.open.holds(address)));
            match &addresses[..] {
                [] if found.private.is_empty() => Err(failed(&"the name does not resolve")),
                [] => Err(Error::Private(origin.clone())),
                addresses => {
                    let sockets: Vec<SocketAddr> = addresses.iter().map(|&address| (address, port).into()).collect();
                    TcpStream::connect(&sockets[..]).await.map_err(|error| failed(&error))
                }
            }
        };
        timeout(CONNECT_TIMEOUT, connect).await.map_err(|_| failed(&"it does not answer"))?
    }
}

async fn through(proxy: &Intercept, target: &str) -> anyhow::Result<TcpStream> {
    let (mut tcp, address, target) = (HttpConnector::new(), proxy.uri().clone(), target.parse()?);
    tcp.enforce_http(false);
    let stream = match address.scheme_str() {
        Some("http") => {
            let tunnel = Tunnel::new(address, tcp);
            proxy.basic_auth().into_iter().cloned().fold(tunnel, Tunnel::with_auth).call(target).await?
        }
        Some("socks5" | "socks5h") => {
            let log_in =
                |socks: SocksV5<_>, (user, password): (&str, &str)| socks.with_auth(user.into(), password.into());
            proxy.raw_auth().into_iter().fold(SocksV5::new(address, tcp), log_in).call(target).await?
        }
        _ => anyhow::bail!("only an http or socks5 proxy can carry this"),
    };
    Ok(stream.into_inner())
}
