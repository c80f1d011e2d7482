//! Keeps one server connected and its list of tools current.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use parking_lot::Mutex;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use toolkeep_config::McpServer;
use toolkeep_core::text::one_line;
use toolkeep_store::now_ms;

use super::Setup;
use super::connection::Connection;
use super::listing::{self, Listing};
use super::tool::failure;

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(300);
/// A connection that lasted this long was not a failure to start.
const STEADY: Duration = Duration::from_secs(60);
/// However often a server announces changes, and also if it never does.
const LIST_AT_MOST_EVERY: Duration = Duration::from_millis(500);
const LIST_AGAIN_AFTER: Duration = Duration::from_secs(30);
const LIST_AT_LEAST_EVERY: Duration = Duration::from_secs(900);

pub(super) struct Server {
    pub(super) name: String,
    pub(super) settings: McpServer,
    pub(super) setup: Setup,
    /// From the cache when first needed, and then from the server.
    listing: OnceLock<Mutex<Arc<Listing>>>,
    link: watch::Sender<Link>,
    /// A call is waiting, so the next try should be now.
    wanted: Notify,
    stop: CancellationToken,
    /// Whoever waits for it shows why it does not start, so the log does not say that too.
    caller_reports: AtomicBool,
}

#[derive(Clone)]
enum Link {
    /// Nothing is keeping it.
    Off,
    Starting,
    /// With what ends that connection.
    Up(Peer<RoleClient>, CancellationToken),
    Down(String),
}

impl Server {
    pub(super) fn new(name: &str, settings: &McpServer, setup: &Setup) -> Arc<Self> {
        let (listing, wanted, stop, caller_reports) = Default::default();
        let (name, settings, setup, link) =
            (name.into(), settings.clone(), setup.clone(), watch::Sender::new(Link::Off));
        Arc::new(Self { name, settings, setup, listing, link, wanted, stop, caller_reports })
    }

    /// Whether `setup` would run it just as it runs now.
    pub(super) fn runs_on(&self, setup: &Setup) -> bool {
        let (old, new) = (&self.setup.config, &setup.config);
        new.mcp.get(&self.name) == Some(&self.settings)
            && (&old.network.trusted_certs, &old.state.db_path) == (&new.network.trusted_certs, &new.state.db_path)
    }

    pub(super) fn listing(&self) -> Arc<Listing> {
        self.listing_slot().lock().clone()
    }

    fn listing_slot(&self) -> &Mutex<Arc<Listing>> {
        self.listing.get_or_init(|| Mutex::new(Listing::cached(self).into()))
    }

    pub(super) fn start(self: &Arc<Self>) {
        let claim = |link: &mut Link| matches!(link, Link::Off).then(|| *link = Link::Starting).is_some();
        if !self.stop.is_cancelled() && self.link.send_if_modified(claim) {
            tokio::spawn(self.clone().keep());
        }
    }

    pub(super) fn leave_reporting_to_caller(&self) {
        self.caller_reports.store(true, Relaxed);
    }

    pub(super) fn stop(&self) {
        self.stop.cancel();
    }

    pub(super) async fn stopped(&self) {
        let _ = self.link.subscribe().wait_for(|link| matches!(link, Link::Off)).await;
    }

    /// The connection, and what ends it so that another is made. A server that is down is tried again first.
    pub(super) async fn peer(self: &Arc<Self>) -> Result<(Peer<RoleClient>, CancellationToken)> {
        self.start();
        let (mut links, mut is_news) = (self.link.subscribe(), false);
        loop {
            match links.borrow_and_update().clone() {
                Link::Up(peer, end) if !end.is_cancelled() && !peer.is_transport_closed() => return Ok((peer, end)),
                Link::Off => bail!("the MCP server {} was stopped, since the config changed; call again", self.name),
                Link::Down(why) if is_news => bail!("the MCP server {} is not available: {why}", self.name),
                Link::Starting => {}
                Link::Up(..) | Link::Down(_) => self.wanted.notify_one(),
            }
            links.changed().await?;
            is_news = true;
        }
    }

    async fn keep(self: Arc<Self>) {
        let (mut backoff, mut told) = (FIRST_BACKOFF, String::new());
        while let Some(opened) = self.stop.run_until_cancelled(self.open()).await {
            let since = Instant::now();
            let (trouble, is_down) = match opened {
                Ok(connection) => (self.serve(connection).await, false),
                Err(error) => (error, true),
            };
            let why = one_line(&self.redacted(format!("{trouble:#}")), 800);
            let is_reported = is_down && self.caller_reports.load(Relaxed);
            if !is_reported && !self.stop.is_cancelled() && std::mem::replace(&mut told, why.clone()) != why {
                tracing::warn!("the MCP server {}: {why}", self.name);
            }
            // A call that finds it gone waits for the restart.
            if is_down {
                self.link.send_replace(Link::Down(why));
            }
            backoff = if since.elapsed() > STEADY { FIRST_BACKOFF } else { (backoff * 2).min(MAX_BACKOFF) };
            self.stop.run_until_cancelled(timeout(backoff, self.wanted.notified())).await;
            self.link.send_replace(Link::Starting);
        }
        self.link.send_replace(Link::Off);
    }

    async fn open(&self) -> Result<Connection> {
        let opening = async {
            let connection = Connection::open(self).await?;
            self.list(&connection).await.map(|()| connection).map_err(|error| failure(self, error))
        };
        let (name, seconds) = (&self.name, self.settings.start_timeout_secs);
        let late = |_| Err(anyhow!("it did not list its tools within {seconds} s (mcp.{name}.start_timeout_secs)"));
        let opened = timeout(Duration::from_secs(seconds.into()), opening).await.unwrap_or_else(late);
        opened.inspect_err(|_| self.adopt(Listing { failed_at: Some(now_ms()), ..Listing::clone(&self.listing()) }))
    }

    /// Offers `connection` until it is lost, and says how.
    async fn serve(&self, connection: Connection) -> anyhow::Error {
        let end = connection.end.clone();
        self.link.send_replace(Link::Up(connection.peer.clone(), end.clone()));
        let trouble = tokio::select! {
            trouble = self.follow_changes(&connection) => Some(trouble),
            () = end.cancelled() => None,
            () = self.stop.cancelled() => None,
        };
        let last_words = connection.close(self).await;
        anyhow!("{}; it is started again", trouble.map_or(last_words, |trouble| format!("{trouble:#}")))
    }

    async fn follow_changes(&self, connection: &Connection) -> anyhow::Error {
        loop {
            let _ = timeout(LIST_AT_LEAST_EVERY, connection.changed.notified()).await;
            match timeout(Duration::from_secs(self.settings.timeout_secs.into()), self.list(connection)).await {
                Ok(Ok(())) => sleep(LIST_AT_MOST_EVERY).await,
                Ok(Err(error @ (ServiceError::TransportClosed | ServiceError::TransportSend(_)))) => {
                    return failure(self, error);
                }
                Ok(Err(error)) => {
                    let why = one_line(&self.redacted(failure(self, error).to_string()), 300);
                    tracing::warn!("the MCP server {} keeps its old list of tools for now: {why}", self.name);
                    sleep(LIST_AGAIN_AFTER).await;
                    connection.changed.notify_one();
                }
                Err(_) => return anyhow!("it no longer answers"),
            }
        }
    }

    async fn list(&self, connection: &Connection) -> Result<(), ServiceError> {
        let tools = Some(listing::fetch(self, &connection.peer).await?);
        self.adopt(Listing { key: listing::key(self), tools, failed_at: None, is_old: connection.is_old });
        Ok(())
    }

    fn adopt(&self, new: Listing) {
        let old = self.listing();
        if *old != new {
            if let Err(error) = new.record(self, &old) {
                tracing::warn!("the MCP server {}: {error:#}", self.name);
            }
            *self.listing_slot().lock() = new.into();
        }
    }

    pub(super) fn redacted(&self, text: String) -> String {
        self.setup.secrets.redactor().map(|redactor| redactor.redact(text).into_owned()).unwrap_or_default()
    }
}
