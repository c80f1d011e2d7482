//! Offers to install the server that runs a local model.

use anyhow::{Context, Result, ensure};
use toolkeep_config::{Config, Home};
use toolkeep_exec::{Places, environment};
use toolkeep_llm::local::{find_server, installer};

use crate::terminal::prompt;

/// Installs llama.cpp's server if it is missing and the owner agrees.
pub(super) async fn provide_server(home: &Home, config: &Config) -> Result<()> {
    let places = Places::new(home, config);
    let search_path = environment::search_path(&places);
    let Err(missing) = find_server(home, &config.provider, &search_path) else { return Ok(()) };
    // Installing would not help if the config names a server of its own.
    if !config.provider.local.server.is_empty() {
        return Err(missing);
    }
    let Some(words) = installer(home, &places) else { return Err(missing) };
    let line = words.join(" ");
    if prompt::confirm(&format!("A local model needs llama.cpp. Install it with `{line}`?")).await != Some(true) {
        return Err(missing);
    }
    let mut command = tokio::process::Command::new(&words[0]);
    let status = command
        .args(&words[1..])
        .stdout(std::io::stderr())
        .status()
        .await
        .with_context(|| format!("cannot run {}", words[0]))?;
    ensure!(status.success(), "`{line}` failed, so {missing}");
    find_server(home, &config.provider, &search_path).map(drop)
}
