//! Opens a raw connection under the same rules as a request, for a program that speaks HTTP itself.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use futures::stream::{FuturesUnordered, StreamExt};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Intercept;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tower_service::Service;
use url::Url;

use crate::client::{CONNECT_TIMEOUT, Net};
use crate::error::Error;
use crate::pattern::HostPattern;
use crate::policy::Reach;
use crate::resolver::addresses_of;
use crate::route::Route;
use crate::upstream::intercept;

/// How long an address has to itself before the next one is tried too.
const HEAD_START: Duration = Duration::from_millis(250);

impl Net {
    /// Connects to the host and port of `url`, at an address that `reach` allows.
    pub async fn connect(&self, url: &Url, reach: Reach) -> Result<TcpStream, Error> {
        let origin = HostPattern::origin_of(url).ok_or_else(|| Error::Failed("that is not a host".into()))?;
        let failed = |why: &dyn std::fmt::Display| Error::Failed(format!("cannot reach {}: {why}", origin.in_full()));
        let port = url.port_or_known_default().unwrap_or_default();
        let connect = async {
            let route = self.route(url, &origin, reach).await?;
            if let Some(proxy) = intercept(url) {
                let target = format!("{}://{}:{port}", url.scheme(), url.host_str().unwrap_or_default());
                return through_proxy(&proxy, &target)
                    .await
                    .map_err(|error| failed(&format!("through the proxy: {error:#}")));
            }
            let found = addresses_of(url).await;
            let mut addresses = found.public;
            let is_allowed = |address: &&IpAddr| route == Route::Any || self.allowed_private.holds(**address);
            addresses.extend(found.private.iter().filter(is_allowed));
            match &addresses[..] {
                [] if found.private.is_empty() => Err(failed(&"the name does not resolve")),
                [] => Err(Error::Private(origin.clone())),
                addresses => {
                    let sockets: Vec<SocketAddr> = addresses.iter().map(|&address| (address, port).into()).collect();
                    connect_to_any(&sockets).await.map_err(|error| failed(&error))
                }
            }
        };
        timeout(CONNECT_TIMEOUT, connect).await.map_err(|_| failed(&"it does not answer"))?
    }
}

/// Connects to whichever of `sockets` answers first. On a network with broken IPv6, the first may never answer.
async fn connect_to_any(sockets: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut attempts = FuturesUnordered::new();
    let mut waiting = sockets.iter().copied();
    let mut last_error = io::ErrorKind::NotFound.into();
    loop {
        attempts.extend(waiting.next().map(TcpStream::connect));
        match timeout(HEAD_START, attempts.next()).await {
            Ok(Some(Ok(stream))) => return Ok(stream),
            Ok(Some(Err(error))) => last_error = error,
            Ok(None) => return Err(last_error),
            Err(_) => {}
        }
    }
}

async fn through_proxy(proxy: &Intercept, target: &str) -> anyhow::Result<TcpStream> {
    let address = proxy.uri().clone();
    let target = target.parse()?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let stream = match address.scheme_str() {
        Some("http") => {
            let mut tunnel = Tunnel::new(address, tcp);
            if let Some(auth) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(auth.clone());
            }
            tunnel.call(target).await?
        }
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(address, tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            socks.call(target).await?
        }
        _ => anyhow::bail!("only an http or socks5 proxy can carry this"),
    };
    Ok(stream.into_inner())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::net::{TcpListener, TcpSocket};

    use super::*;

    /// A server whose queue is full answers nobody.
    #[tokio::test]
    async fn an_address_that_does_not_answer_does_not_hold_up_the_next() {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let full = socket.listen(0).unwrap();
        let _queued = TcpStream::connect(full.local_addr().unwrap()).await.unwrap();
        let open = TcpListener::bind("127.0.0.1:0").await.unwrap();

        let sockets = [full.local_addr().unwrap(), open.local_addr().unwrap()];
        let stream = timeout(CONNECT_TIMEOUT, connect_to_any(&sockets)).await.unwrap().unwrap();
        assert_eq!(stream.peer_addr().unwrap(), sockets[1]);
    }
}
