//! The SOCKS proxy through which Chrome makes every connection, so that the address rules hold for frames, workers and
//! WebSockets too. Chrome resolves no name itself.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use toolkeep_net::{Error, HostPattern, Net, Reach};
use url::Url;

/// Chrome is told that Google's services are at this host. Connections to it are dropped.
pub(super) const NOWHERE: &str = "toolkeep.invalid";
const MAX_CONNECTIONS: usize = 256;
const MAX_REMEMBERED: usize = 100;
const CONNECTED: [u8; 10] = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];
const NOT_ALLOWED: [u8; 10] = [5, 2, 0, 1, 0, 0, 0, 0, 0, 0];

pub(super) struct Relay {
    pub(super) address: SocketAddr,
    state: Arc<Mutex<State>>,
    _listener: AbortOnDropHandle<()>,
}

struct State {
    net: Arc<Net>,
    approved: Vec<HostPattern>,
    /// Cancelling this ends the connections that were made under the present rules.
    rules: CancellationToken,
    traffic: Traffic,
}

/// What pages have connected to, or tried to.
#[derive(Default)]
pub(super) struct Traffic {
    pub(super) reached: Vec<HostPattern>,
    pub(super) failures: Vec<Error>,
}

impl Relay {
    pub(super) async fn start(net: Arc<Net>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let state = State { net, approved: Vec::new(), rules: CancellationToken::new(), traffic: Traffic::default() };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let listen = async move {
            while let Ok(permit) = permits.clone().acquire_owned().await {
                let Ok((client, _)) = listener.accept().await else { continue };
                let state = shared.clone();
                let rules = state.lock().rules.clone();
                tokio::spawn(async move {
                    rules.run_until_cancelled(serve(client, &state)).await;
                    drop(permit);
                });
            }
        };
        Ok(Self { address, state, _listener: AbortOnDropHandle::new(tokio::spawn(listen)) })
    }

    /// From now on pages may reach what `net` allows, and the `approved` origins.
    pub(super) fn allow(&self, net: &Arc<Net>, approved: Vec<HostPattern>) {
        let mut state = self.state.lock();
        if !Arc::ptr_eq(&state.net, net) || state.approved.iter().any(|origin| !approved.contains(origin)) {
            std::mem::take(&mut state.rules).cancel();
        }
        state.net = net.clone();
        state.approved = approved;
    }

    /// Takes the record of the traffic since the last call.
    pub(super) fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.state.lock().traffic)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.state.lock().rules.cancel();
    }
}

async fn serve(mut client: TcpStream, state: &Mutex<State>) -> Result<()> {
    let (host, port) = destination(&mut client).await?;
    ensure!(!host.ends_with(NOWHERE));
    // SOCKS does not give the scheme, so it is guessed. It only picks between HTTP_PROXY and HTTPS_PROXY.
    let url = Url::parse(&format!("{}://{host}:{port}", if port == 443 { "https" } else { "http" }))?;
    let Some(origin) = HostPattern::origin_of(&url) else { bail!("not a host") };
    let net = state.lock().net.clone();
    let is_approved = state.lock().approved.iter().any(|approved| approved.server() == origin.server());
    let reach = if is_approved { Reach::Private } else { Reach::Public };
    match net.connect(&url, reach).await {
        Ok(mut server) => {
            remember(&mut state.lock().traffic.reached, origin);
            client.set_nodelay(true)?;
            server.set_nodelay(true)?;
            client.write_all(&CONNECTED).await?;
            Ok(copy_bidirectional(&mut client, &mut server).await.map(drop)?)
        }
        Err(error) => {
            remember(&mut state.lock().traffic.failures, error);
            Ok(client.write_all(&NOT_ALLOWED).await?)
        }
    }
}

fn remember<T>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_REMEMBERED {
        list.push(item);
    }
}

/// Reads the greeting and the CONNECT request of RFC 1928, and returns the host and the port.
async fn destination(client: &mut TcpStream) -> Result<(String, u16)> {
    async fn length_prefixed(client: &mut TcpStream) -> Result<Vec<u8>> {
        let mut bytes = vec![0; client.read_u8().await?.into()];
        client.read_exact(&mut bytes).await?;
        Ok(bytes)
    }
    ensure!(client.read_u8().await? == 5);
    length_prefixed(client).await?;
    client.write_all(&[5, 0]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [5, 1, 0, 1] => Ipv4Addr::from(client.read_u32().await?).to_string(),
        [5, 1, 0, 3] => String::from_utf8(length_prefixed(client).await?)?,
        [5, 1, 0, 4] => Ipv6Addr::from(client.read_u128().await?).to_string(),
        _ => bail!("not a request to connect"),
    };
    Ok((if host.contains(':') { format!("[{host}]") } else { host }, client.read_u16().await?))
}
