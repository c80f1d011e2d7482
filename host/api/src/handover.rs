//! Gets a sign-in link into a browser on this machine without putting it among that browser's arguments, which every
//! user can read. The browser is given an address of its own instead, which redirects only this user to the link.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Redirect};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use toolkeep_core::WEB_KEY_PREFIX;

use crate::site;

/// Linux lists each connection here, with the user who owns it.
const CONNECTIONS: &str = "/proc/net/tcp";
const ESTABLISHED: &str = "01";
const ROOT: &str = "0";
const REFUSAL: &str = "toolkeep cannot tell that this browser is yours. Open the link that `toolkeep web` has printed.";

/// A link that waits for its browser.
pub struct Handover {
    listener: TcpListener,
    /// No other site can guess this, and its prefix keeps it out of what the model is shown of `ps`.
    path: String,
    link: String,
}

impl Handover {
    /// Returns `None` on a system that does not tell whose a connection is.
    pub async fn of(link: &str) -> Result<Option<Self>> {
        if std::fs::File::open(CONNECTIONS).is_err() {
            return Ok(None);
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let path = format!("/{WEB_KEY_PREFIX}{}", toolkeep_secrets::new_token()?);
        Ok(Some(Self { listener, path, link: link.into() }))
    }

    /// What to have the browser open.
    pub fn address(&self) -> Result<String> {
        Ok(format!("http://{}{}", self.listener.local_addr()?, self.path))
    }

    /// Returns once a browser has been sent on to the link.
    pub async fn finish(self) -> Result<()> {
        let handover = Arc::new(self);
        // A browser also opens connections on which it never asks for anything.
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = handover.listener.accept() => drop(connections.spawn(handover.clone().answer(accepted?.0))),
                Some(got_link) = connections.join_next() => {
                    if got_link? {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Answers one request, and says whether it got the link.
    async fn answer(self: Arc<Self>, stream: TcpStream) -> bool {
        let (Ok(local), Ok(peer)) = (stream.local_addr(), stream.peer_addr()) else { return false };
        let got_link = AtomicBool::new(false);
        let service = service_fn(|request: Request<Incoming>| {
            let is_owner = request.uri().path() == self.path
                && std::fs::read_to_string(CONNECTIONS).is_ok_and(|table| is_same_user(&table, local, peer));
            got_link.store(is_owner, Relaxed);
            let mut response = if is_owner {
                Redirect::to(&self.link).into_response()
            } else {
                (StatusCode::FORBIDDEN, REFUSAL).into_response()
            };
            site::add_headers(response.headers_mut());
            std::future::ready(Ok::<_, Infallible>(response))
        });
        let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        let _ = connection.await;
        got_link.load(Relaxed)
    }
}

/// Whether the `peer`'s end of a connection belongs to the user who has the `local` one, or to root, who can read the
/// link anyway. A socket that has been closed is listed as root's, so only an established one counts.
fn is_same_user(table: &str, local: SocketAddr, peer: SocketAddr) -> bool {
    let user_at = |own: SocketAddr, other: SocketAddr| {
        let wanted = [as_listed(own)?, as_listed(other)?, ESTABLISHED.to_owned()];
        let mut rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        rows.find(|row| row.len() > 7 && row[1..4] == wanted).map(|row| row[7])
    };
    user_at(peer, local).is_some_and(|user| user == ROOT || Some(user) == user_at(local, peer))
}

fn as_listed(address: SocketAddr) -> Option<String> {
    let SocketAddr::V4(address) = address else { return None };
    Some(format!("{:08X}:{:04X}", u32::from_ne_bytes(address.ip().octets()), address.port()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_open_connection_of_the_same_user_or_of_root_is_the_owners() {
        let [local, peer] = ["127.0.0.1:4000", "127.0.0.1:5000"].map(|text| text.parse::<SocketAddr>().unwrap());
        let row = |own, other, state: &str, user: u32| {
            let (own, other) = (as_listed(own).unwrap(), as_listed(other).unwrap());
            format!("   7: {own} {other} {state} 00000000:00000000 00:00000000 00000000  {user}        0 1255 1\n")
        };
        let passes = |state, user| {
            is_same_user(&(row(local, peer, ESTABLISHED, 1000) + &row(peer, local, state, user)), local, peer)
        };
        assert!(passes(ESTABLISHED, 1000) && passes(ESTABLISHED, 0));
        assert!(!passes(ESTABLISHED, 1001) && !passes("05", 0));
        assert!(!is_same_user("", local, peer));
    }
}
