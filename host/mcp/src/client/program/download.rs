//! Downloads the package of a confined server once, so that the server itself never needs the registry.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tokio::time::{sleep, timeout};
use toolkeep_config::files::{self, Lock, create_private_dir, remove_tree};
use toolkeep_config::{Home, McpServer};
use toolkeep_core::names::portable;
use toolkeep_core::sha256;

use super::launch_download;
use super::launcher::{Launcher, packages_folder};
use crate::client::server::Server;

const TIMEOUT: Duration = Duration::from_secs(600);
const LOCK_POLL: Duration = Duration::from_millis(100);
const LAST_WORDS_CHARS: usize = 500;

/// Whether the program of a server with these `settings` is a launcher that gets a download of its own.
pub(in crate::client) fn is_needed(home: &Home, name: &str, settings: &McpServer) -> bool {
    settings.confine && Launcher::of(home, name, settings).is_some()
}

/// Downloads the server's package, unless it has none or that is there.
pub(in crate::client) async fn ensure_present(server: &Server) -> Result<()> {
    let Server { name, settings, setup, .. } = server;
    let Some(launcher) = Launcher::of(&setup.home, name, settings) else { return Ok(()) };
    if !server.is_confined() {
        return Ok(());
    }
    let _only_download = lock(&setup.home, name).await?;
    let own_settings: Vec<_> = settings.env.iter().filter(|(variable, _)| launcher.obeys(variable.as_ref())).collect();
    let wanted = sha256(json!([settings.command, launcher.arguments_for_downloading(), own_settings]).to_string());
    let stamp = stamp_of(&launcher.folder);
    if launcher.folder.is_dir() && std::fs::read_to_string(&stamp).is_ok_and(|present| present == wanted) {
        return Ok(());
    }

    // A server can write to its package, and must not leave anything there for a run that reaches the registry.
    discard(&setup.home, name)?;
    create_private_dir(&launcher.folder)?;
    let launch = launch_download(server, &launcher)?;
    tracing::info!("downloading {} for the MCP server {name}", server.redacted(launcher.target.clone()));
    let job = server.supervisor.start(launch)?;
    let is_in_time = timeout(TIMEOUT, job.wait()).await.is_ok();
    ensure!(is_in_time, "its package was not downloaded within {} minutes", TIMEOUT.as_secs() / 60);
    if !job.succeeded() {
        let [_, log] = job.take_output(LAST_WORDS_CHARS, &*setup.secrets.redactor()?);
        bail!("{} could not download its package, saying: {}", settings.command, log.trim());
    }
    files::write_atomic(&stamp, wanted.as_bytes())
}

/// Deletes what was downloaded for the server `name`.
pub(in crate::client) fn discard(home: &Home, name: &str) -> Result<()> {
    let folder = packages_folder(home, name);
    for removed in [std::fs::remove_file(stamp_of(&folder)), remove_tree(&folder)] {
        if removed.as_ref().is_err_and(|error| error.kind() != ErrorKind::NotFound) {
            removed.with_context(|| format!("cannot delete {}", folder.display()))?;
        }
    }
    Ok(())
}

/// The file that says what `folder` holds. It lies outside, where the server cannot change it.
fn stamp_of(folder: &Path) -> PathBuf {
    folder.with_extension("downloaded")
}

/// A daemon starts a server that `mcp add` is starting too.
async fn lock(home: &Home, name: &str) -> Result<Lock> {
    loop {
        if let Some(lock) = Lock::try_take(&home.lock(&format!("mcp-{}", portable(name))))? {
            return Ok(lock);
        }
        sleep(LOCK_POLL).await;
    }
}
