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

/// Where Chrome is told that its maker's services are. Connections to it are dropped.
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
    /// Ends the connections that were made under rules which no longer hold.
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
        let (approved, rules, traffic) = Default::default();
        let (address, state) = (listener.local_addr()?, Arc::new(Mutex::new(State { net, approved, rules, traffic })));
        let (shared, places) = (state.clone(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        let listen = async move {
            while let Ok(place) = places.clone().acquire_owned().await {
                let Ok((client, _)) = listener.accept().await else { continue };
                let (state, rules) = (shared.clone(), shared.lock().rules.clone());
                tokio::spawn(async move { (rules.run_until_cancelled(serve(client, &state)).await, drop(place)) });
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
        (state.net, state.approved) = (net.clone(), approved);
    }

    /// Since this was last asked.
    pub(super) fn traffic(&self) -> Traffic {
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
    // The scheme is not told. It only picks between HTTP_PROXY and HTTPS_PROXY.
    let url = Url::parse(&format!("{}://{host}:{port}", if port == 443 { "https" } else { "http" }))?;
    let Some(origin) = HostPattern::origin_of(&url) else { bail!("not a host") };
    let (net, reach) = {
        let state = state.lock();
        let is_approved = state.approved.iter().any(|approved| approved.server() == origin.server());
        (state.net.clone(), if is_approved { Reach::Private } else { Reach::Public })
    };
    match net.connect(&url, reach).await {
        Ok(mut server) => {
            remember(&mut state.lock().traffic.reached, origin);
            client.set_nodelay(true).and(server.set_nodelay(true))?;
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
    list.extend((list.len() < MAX_REMEMBERED).then_some(item));
}

/// The greeting and the CONNECT request of RFC 1928.
async fn destination(client: &mut TcpStream) -> Result<(String, u16)> {
    async fn counted(client: &mut TcpStream) -> Result<Vec<u8>> {
        let mut bytes = vec![0; client.read_u8().await?.into()];
        client.read_exact(&mut bytes).await?;
        Ok(bytes)
    }
    ensure!(client.read_u8().await? == 5);
    counted(client).await?;
    client.write_all(&[5, 0]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [5, 1, 0, 1] => Ipv4Addr::from(client.read_u32().await?).to_string(),
        [5, 1, 0, 3] => String::from_utf8(counted(client).await?)?,
        [5, 1, 0, 4] => Ipv6Addr::from(client.read_u128().await?).to_string(),
        _ => bail!("not a request to connect"),
    };
    Ok((if host.contains(':') { format!("[{host}]") } else { host }, client.read_u16().await?))
}
