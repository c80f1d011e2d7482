//! Runs a plugin to learn its tools, which `packages` needs when it installs one.

use anyhow::{Context, Result};
use async_trait::async_trait;
use toolkeep_core::text::one_line;
use toolkeep_packages::{Inspector, PluginDescription, is_script};
use toolkeep_sandbox::Grants;
use toolkeep_setup::Setup;

use crate::loader::Loader;
use crate::script::Script;

#[async_trait]
impl Inspector for Loader {
    async fn describe(&self, setup: &Setup, file: &str, bytes: &[u8], limits: &Grants) -> Result<PluginDescription> {
        if is_script(file) {
            let (exports, tools) = Script::new(file, bytes)?.describe(setup, self, limits).await?;
            return Ok(PluginDescription { tools, exports });
        }
        let tools = self.engine().describe(file, bytes, limits).await.with_context(|| one_line(file, 100))?;
        Ok(PluginDescription { tools, exports: None })
    }
}
