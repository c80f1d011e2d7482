//! `toolkeep run`: the daemon, until a signal stops it.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use toolkeep_app::{App, BrokenConfig};
use toolkeep_config::Home;

pub(crate) async fn run(home: &Home) -> Result<()> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::hangup(), SignalKind::interrupt()] {
        let stop = stop.clone();
        let mut signals = signal(kind)?;
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    let app = App::open(home, BrokenConfig::UseLastGood)?;
    app.start_mcp_servers();
    let result = toolkeep_daemon::run(app.clone(), stop).await;
    app.close().await;
    result
}
