//! Listens where the config says, and follows its changes. Nothing that goes wrong here stops the rest of the daemon.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::sleep;
use toolkeep_app::{App, PageAddress, PublishedPage};

use crate::{connection, router};

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Further connections wait in the system's queue.
const MAX_CONNECTIONS: usize = 256;

/// Where to listen, or why nowhere.
type Wanted = Result<SocketAddr, String>;

struct Server {
    app: Arc<App>,
    /// This is built for the first connection, so that a daemon whose page nobody opens does not pay for it.
    router: OnceLock<Router>,
    published: Option<(PageAddress, Option<PublishedPage>)>,
}

/// Serves the page and the API for as long as this runs. Only the process that is the home's daemon may call it.
pub async fn serve(app: Arc<App>) {
    // A browser that was signed in from a plugin's chat would be turned away until that plugin is known.
    app.refresh_channels().await;
    let mut server = Server { app, router: OnceLock::new(), published: None };
    let mut wanted = server.wanted();
    let mut listener = server.listen(&wanted).await;
    // The turns that go on after a restart must know whether the page can show their questions, so they start only now.
    if let Err(error) = server.app.start_page() {
        tracing::warn!("{error:#}");
    }
    loop {
        match listener {
            Some(listener) => tokio::select! {
                () = server.accept(&listener) => {}
                () = server.wait_until_unwanted(&wanted) => {}
            },
            // A port that was taken may come free with no change to the config.
            None if wanted.is_ok() => sleep(RETRY_AFTER).await,
            None => server.wait_until_unwanted(&wanted).await,
        }
        wanted = server.wanted();
        listener = server.listen(&wanted).await;
    }
}

impl Server {
    fn wanted(&self) -> Wanted {
        let config = self.app.config();
        if !config.web.enabled {
            return Err("the web page is switched off (web.enabled)".into());
        }
        config.web.address().map_err(|error| format!("the web page is not served: {error:#}"))
    }

    async fn listen(&mut self, wanted: &Wanted) -> Option<TcpListener> {
        let (listener, address) = match bind(wanted.clone()).await {
            Ok((listener, address)) => (Some(listener), PageAddress::Listening(address)),
            Err(why) => (None, PageAddress::Unavailable(why)),
        };
        self.publish(address);
        listener
    }

    async fn wait_until_unwanted(&self, wanted: &Wanted) {
        let mut config_changes = self.app.watch_config();
        while self.wanted() == *wanted && config_changes.changed().await.is_ok() {}
    }

    /// The connections end when this is dropped, so that switching the page off or moving it leaves no way in.
    async fn accept(&self, listener: &TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => {
                        let router = self.router.get_or_init(|| router::build(&self.app)).clone();
                        connections.spawn(connection::serve(self.app.clone(), router, stream));
                    }
                    // The process may have run out of files, which trying again at once would not mend.
                    Err(_) => sleep(RETRY_AFTER).await,
                },
            }
        }
    }

    /// Tells the log and other processes of `address`, if it is news.
    fn publish(&mut self, address: PageAddress) {
        if self.published.as_ref().is_some_and(|(known, _)| *known == address) {
            return;
        }
        self.published = None;
        let published = self.app.publish_page(&address).inspect_err(|error| tracing::warn!("{error:#}")).ok();
        let config = self.app.config();
        match &address {
            PageAddress::Listening(listener) => {
                tracing::info!("the web page is at http://{listener}; `toolkeep web` signs a browser in");
                if !listener.ip().is_loopback() && config.web.public_url().is_none() {
                    tracing::warn!("web.listen is not a loopback address, and toolkeep itself encrypts nothing");
                }
            }
            PageAddress::Unavailable(why) if config.web.enabled => tracing::warn!("{why}"),
            PageAddress::Unavailable(_) => {}
        }
        self.published = Some((address, published));
    }
}

async fn bind(wanted: Wanted) -> Result<(TcpListener, SocketAddr), String> {
    let wanted = wanted?;
    let cannot = |error: std::io::Error| {
        let why =
            if error.kind() == ErrorKind::AddrInUse { "another program has it".into() } else { error.to_string() };
        format!("the web page cannot listen on {wanted}: {why}. Set web.listen to another address or port")
    };
    let listener = TcpListener::bind(wanted).await.map_err(cannot)?;
    let address = listener.local_addr().map_err(cannot)?;
    Ok((listener, address))
}
