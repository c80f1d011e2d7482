//! Reads a config that may be another machine's, so that its variables are unset here and its files are absent.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Config;
use crate::home::{Home, MAX_CONFIG_BYTES};
use crate::{aidaemon, copies, files, toml_file, variables};

/// A config that has not been checked, and whose variables are not expanded where that can be avoided.
pub(super) struct Written {
    pub(super) path: PathBuf,
    pub(super) text: String,
    pub(super) config: Config,
}

impl Written {
    /// Reads the config of `home` or, if that is broken, its last good copy.
    pub(super) fn of(home: &Home) -> Result<Self> {
        let [config, last_good] = copies::config_then_last_good(home);
        Self::read(config).or_else(|error| if last_good.exists() { Self::read(last_good) } else { Err(error) })
    }

    fn read(path: PathBuf) -> Result<Self> {
        let text = files::read_text(&path, MAX_CONFIG_BYTES)?.unwrap_or_default();
        Ok(Self { config: parse(&path, &text)?, path, text })
    }
}

/// What the config of `home` says, with no check and no write. A config that cannot be read says nothing.
pub fn config_as_written(home: &Home) -> Config {
    let mut config = Written::of(home).map(|written| written.config).unwrap_or_default();
    if let Ok(path) = variables::expand_from_environment(&config.state.db_path) {
        config.state.db_path = path;
    }
    config
}

pub(super) fn parse(path: &Path, text: &str) -> Result<Config> {
    let unchanged = |text: &str| Ok(text.to_owned());
    // A choice, such as the provider's kind, can only be read once its variable is expanded.
    let mut parsed = toml_file::parse::<Config>(path, text, None)
        .or_else(|_| toml_file::parse(path, text, Some(&variables::expand_from_environment)))?;
    aidaemon::adopt(&mut parsed.value, &mut parsed.unknown, path, text, &unchanged);
    Ok(parsed.value)
}
