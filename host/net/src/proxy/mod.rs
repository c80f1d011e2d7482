//! The HTTP proxy that is a confined program's only way out. It applies grants and address rules as for plugins.

mod head;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::io::{AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use url::Url;

use self::head::Head;
use crate::client::Net;
use crate::error::Error;
use crate::pattern::HostPattern;
use crate::policy::Reach;

/// Further connections wait until one of these has ended.
const MAX_CONNECTIONS: usize = 256;
const MAX_REMEMBERED: usize = 100;
const HEAD_TIMEOUT: Duration = Duration::from_secs(60);
/// Accepting fails when toolkeep has no descriptor left, and would fail again at once.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// The hosts that one program may reach.
#[derive(Clone, Debug, Default)]
pub struct ProxyGrants {
    /// These cover a private address only if they name one, such as `localhost`.
    pub hosts: Vec<HostPattern>,
    /// These may also resolve to a private address, unless they have a wildcard.
    pub private: Vec<HostPattern>,
}

/// What a program has connected to, or tried to.
#[derive(Debug, Default)]
pub struct Traffic {
    /// The origins that it reached, each once.
    pub reached: Vec<HostPattern>,
    /// Why it did not reach others.
    pub failures: Vec<Error>,
}

/// The proxy of one program.
pub struct Proxy {
    net: Arc<Net>,
    grants: ProxyGrants,
    traffic: Mutex<Traffic>,
    /// The origin of each connection. It is open for as long as its task holds the other reference.
    connections: Mutex<Vec<Arc<HostPattern>>>,
}

impl ProxyGrants {
    fn reach(&self, origin: &HostPattern) -> Option<Reach> {
        let is_private = self.private.iter().any(|host| host.is_exact() && host.covers(origin))
            || self.hosts.iter().any(|host| host.is_local() && host.covers(origin));
        if is_private {
            return Some(Reach::Private);
        }
        self.hosts.iter().chain(&self.private).any(|host| host.covers(origin)).then_some(Reach::Public)
    }
}

impl Proxy {
    /// Listens nowhere until it is served.
    pub fn new(net: Arc<Net>, grants: ProxyGrants) -> Arc<Self> {
        Arc::new(Self { net, grants, traffic: Mutex::default(), connections: Mutex::default() })
    }

    /// Takes the record of the traffic since the last call. A connection that is still open counts again next time.
    pub fn take_traffic(&self) -> Traffic {
        let mut connections = self.connections.lock();
        connections.retain(|origin| Arc::strong_count(origin) > 1);
        let mut still_open = Traffic::default();
        for origin in connections.iter() {
            still_open.note_reached(origin);
        }
        std::mem::replace(&mut *self.traffic.lock(), still_open)
    }

    /// Answers the connections to `listener`. Dropping the future ends them all.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut clients = JoinSet::new();
        loop {
            tokio::select! {
                accepted = listener.accept(), if clients.len() < MAX_CONNECTIONS => match accepted {
                    Ok((client, _)) => drop(clients.spawn(self.clone().answer(client))),
                    Err(_) => sleep(PAUSE_AFTER_ERROR).await,
                },
                Some(_) = clients.join_next() => {}
            }
        }
    }

    async fn answer(self: Arc<Self>, mut client: TcpStream) -> Result<()> {
        let head = match timeout(HEAD_TIMEOUT, head::read(&mut client)).await? {
            Ok(head) => head,
            Err(error) => return refuse(&mut client, 400, &error.to_string()).await,
        };
        let (mut server, origin) = match self.connect(&head).await {
            Ok(connected) => connected,
            Err(error) => {
                let (status, why) = match &error {
                    Error::Refused(origin) => (403, format!("{origin} is not granted")),
                    Error::Private(origin) => (403, format!("{origin} is a private address")),
                    Error::Failed(why) => (502, why.clone()),
                };
                self.traffic.lock().note_failure(error);
                return refuse(&mut client, status, &why).await;
            }
        };
        let _open = self.note_connection(origin);

        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        if head.is_tunnel {
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
        }
        server.write_all(&head.for_server).await?;
        copy_bidirectional(&mut client, &mut server).await?;
        Ok(())
    }

    /// Connects to the first target of `head` that is granted. No name is looked up before that, since a lookup can
    /// carry data too.
    async fn connect(&self, head: &Head) -> Result<(TcpStream, HostPattern), Error> {
        let with_origin = |url| Some((url, HostPattern::origin_of(url)?));
        let targets: Vec<(&Url, HostPattern)> = head.targets.iter().filter_map(with_origin).collect();
        for (url, origin) in &targets {
            if let Some(reach) = self.grants.reach(origin) {
                return Ok((self.net.connect(url, reach).await?, origin.clone()));
            }
        }
        let likeliest = targets.into_iter().next();
        Err(likeliest.map_or_else(|| Error::Failed("that is not a host".into()), |(_, origin)| Error::Refused(origin)))
    }

    fn note_connection(&self, origin: HostPattern) -> Arc<HostPattern> {
        let origin = Arc::new(origin);
        let mut connections = self.connections.lock();
        connections.retain(|origin| Arc::strong_count(origin) > 1);
        connections.push(origin.clone());
        self.traffic.lock().note_reached(&origin);
        origin
    }
}

impl Traffic {
    fn note_reached(&mut self, origin: &HostPattern) {
        if self.reached.len() < MAX_REMEMBERED && !self.reached.contains(origin) {
            self.reached.push(origin.clone());
        }
    }

    fn note_failure(&mut self, error: Error) {
        if self.failures.len() < MAX_REMEMBERED && !self.failures.contains(&error) {
            self.failures.push(error);
        }
    }
}

/// Most programs show only the status line of a refused tunnel, so the reason stands there too.
async fn refuse(client: &mut TcpStream, status: u16, why: &str) -> Result<()> {
    let line = format!("toolkeep's proxy: {}", toolkeep_core::text::one_line(why, 300));
    let length = line.len() + 1;
    let response = format!(
        "HTTP/1.1 {status} {line}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{line}\n"
    );
    client.write_all(response.as_bytes()).await.context("the program has gone")
}
