//! Keeps the quirks that were learnt in files, so that other processes need not learn them again.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use toolkeep_config::{Home, files};
use toolkeep_core::sha256;

use super::known::Quirks;

/// Servers are upgraded, so a quirk is learnt anew after this long.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// A guess may have worked only because a fault passed at that moment, so it is soon put to the test again.
const GUESS_LIFETIME: Duration = Duration::from_secs(60 * 60);
const MAX_FILE_BYTES: u64 = 16 << 10;

/// The quirks of the models at one server, in a file each.
pub(crate) struct QuirkCache {
    folder: PathBuf,
    server: String,
}

impl QuirkCache {
    pub(crate) fn new(home: &Home, server: String) -> Self {
        Self { folder: home.cache().join("quirks"), server }
    }

    /// What is known of `model`. What is missing, old or unreadable is simply learnt again.
    pub(crate) fn get(&self, model: &str) -> Quirks {
        self.read(model).unwrap_or_default()
    }

    pub(crate) fn set(&self, model: &str, quirks: &Quirks) {
        if let Err(error) = self.write(model, quirks) {
            tracing::warn!("what was learnt about {model} will not last: {error:#}");
        }
    }

    fn read(&self, model: &str) -> Option<Quirks> {
        let path = self.path(model);
        let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let bytes = files::read(&path, MAX_FILE_BYTES).ok()??;
        let quirks: Quirks = serde_json::from_slice(&bytes).ok()?;
        let lifetime = if quirks.includes_a_guess { GUESS_LIFETIME } else { LIFETIME };
        (age <= lifetime).then_some(quirks)
    }

    fn write(&self, model: &str, quirks: &Quirks) -> Result<()> {
        files::write_atomic(&self.path(model), &serde_json::to_vec(quirks)?)
    }

    fn path(&self, model: &str) -> PathBuf {
        self.folder.join(format!("{}.json", sha256(format!("{} {model}", self.server))))
    }
}
