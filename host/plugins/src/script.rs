//! JavaScript for the engine in `plugins/script`, which is handed to it as settings.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;
use toolkeep_config::files;
use toolkeep_core::text::one_line;
use toolkeep_sandbox::{Error, Grants, ToolInfo};
use toolkeep_setup::Setup;

use crate::loader::Loader;

/// This is enough for a script with a library bundled into it.
const MAX_BYTES: usize = 4 << 20;

pub(crate) struct Script {
    file: String,
    text: String,
}

impl Script {
    pub(crate) fn new(file: &str, bytes: &[u8]) -> Result<Self> {
        let file = one_line(file, 100);
        ensure!(bytes.len() <= MAX_BYTES, "{file} is larger than the limit of {} MiB", MAX_BYTES >> 20);
        Ok(Self { text: files::decode(bytes, file.as_ref())?, file })
    }

    /// Hands the script to the engine as settings. No manifest can name a setting with a colon, so none can clash.
    pub(crate) fn add_to(&self, grants: &mut Grants, setup: &Setup) -> Result<()> {
        let zone = setup.config.time_zone()?;
        grants.set_setting("toolkeep:file", &self.file).set_setting("toolkeep:script", &self.text);
        grants.set_setting("toolkeep:zone", zone.iana_name().unwrap_or("UTC"));
        Ok(())
    }

    /// What it exports in place of a manifest, if anything, and its tools. It runs under `limits` with nothing granted.
    pub(crate) async fn describe(
        &self,
        setup: &Setup,
        loader: &Loader,
        limits: &Grants,
    ) -> Result<(Option<Value>, Vec<ToolInfo>)> {
        let engine = loader.script_engine(&|_| ()).await?;
        let file = &self.file;
        let mut grants = limits.clone();
        self.add_to(&mut grants, setup)?;
        let exports = engine.call("#manifest", "{}", &grants, Arc::new(())).await.map_err(|error| match error {
            Error::Returned(why) if !why.contains("grant") => anyhow!("{file} does not load: {why}"),
            error => anyhow!(
                "{file} does not load: {error}\nIts top level runs with nothing granted: do the work inside `call`"
            ),
        })?;
        let exports: Value = serde_json::from_str(&exports)?;
        let tools = engine.tools(&grants).await.map_err(|error| error.context(file.clone()))?;
        let has_exports = exports.as_object().is_some_and(|keys| !keys.is_empty());
        Ok((has_exports.then_some(exports), tools))
    }
}
