//! What a config's values must mean, beyond having the right types.

use anyhow::{Result, ensure};
use toolkeep_core::PrivateHosts;
use url::Url;

use crate::toml_file::Source;
use crate::{Config, Home, ProviderKind, files, mcp, unattended};

/// Refuses an address that cannot be a provider's.
pub fn check_base_url(address: &str) -> Result<()> {
    let is_web = Url::parse(address).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    ensure!(is_web, "not a web address; write it as in \"http://localhost:11434/v1\"");
    Ok(())
}

pub(crate) fn check(config: &Config, home: &Home, source: &Source) -> Result<()> {
    for (key, address) in [
        ("provider.base_url", &config.provider.base_url),
        ("transcription.base_url", &config.transcription.base_url),
        ("telegram.api_url", &config.telegram.api_url),
        ("slack.api_url", &config.slack.api_url),
        ("search.base_url", &config.search.base_url),
    ] {
        if !address.is_empty() || key.ends_with("api_url") {
            check_base_url(address).map_err(|error| source.error(key, error))?;
        }
    }
    PrivateHosts::parse(&config.network.allow_private).map_err(|error| source.error("network.allow_private", error))?;
    if !config.agent.timezone.is_empty() {
        config.time_zone().map_err(|error| source.error("agent.timezone", error))?;
    }
    for (key, path) in [
        ("state.db_path", &config.state.db_path),
        ("files.inbox_dir", &config.files.inbox_dir),
        ("skills.dir", &config.skills.dir),
    ] {
        ensure!(!path.is_empty(), source.error(key, "empty; name a path, or remove the line"));
    }
    let holds_home = home.path().starts_with(files::real_path(&config.inbox(home)));
    ensure!(!holds_home, source.error("files.inbox_dir", "it holds toolkeep's home; name a folder of its own"));
    let is_openais = matches!(config.provider.kind, ProviderKind::OpenaiCompatible | ProviderKind::OpenaiResponses);
    let can_hear = is_openais || !config.transcription.base_url.is_empty();
    let problem = "this kind of provider transcribes nothing; set transcription.base_url to a server that does";
    ensure!(can_hear || config.transcription.model.is_empty(), source.error("transcription.model", problem));
    unattended::check(config, source)?;
    mcp::check(&config.mcp, source)?;
    for path in config.trusted_certs(home) {
        let problem = format!("there is no file {}; name a PEM file", path.display());
        ensure!(path.is_file(), source.error("network.trusted_certs", problem));
    }
    Ok(())
}
