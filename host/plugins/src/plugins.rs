//! Offers the tools of the installed plugins to the gate.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;
use toolkeep_gate::{Tool, ToolSource};
use toolkeep_llm::Transcriber;
use toolkeep_packages::{Catalogue, Packages};

use crate::installed::Installed;
use crate::loader::Loader;
use crate::runtime::Runtime;
use crate::tool::PluginTool;

/// The plugins of one home, under one config.
pub struct Plugins {
    pub(crate) packages: Packages,
    pub(crate) runtime: Arc<Runtime>,
    cached: Mutex<Option<CachedTools>>,
}

/// The tools of one catalogue. A call that is under way holds its tool, and so finishes on the version it began with.
struct CachedTools {
    catalogue: Arc<Catalogue>,
    tools: Arc<[Arc<dyn Tool>]>,
}

impl Plugins {
    /// Loads nothing until a tool is called.
    pub fn new(packages: Packages, loader: Arc<Loader>, transcriber: Arc<Transcriber>) -> Arc<Self> {
        let runtime = Runtime {
            setup: packages.setup().clone(),
            loader,
            transcriber,
            mail: Default::default(),
            callback_log: Default::default(),
            canned: None,
        };
        Self::with_runtime(packages, runtime)
    }

    pub(crate) fn with_runtime(packages: Packages, runtime: Runtime) -> Arc<Self> {
        let runtime = Arc::new(runtime);
        Arc::new(Self { packages, runtime, cached: Mutex::default() })
    }

    /// Compiles the script engine unless that has been done, and tells `progress` if so.
    pub async fn prepare_script_engine(&self, progress: &(dyn Fn(&str) + Sync)) -> Result<()> {
        self.runtime.loader.script_engine(progress).await?;
        Ok(())
    }

    /// Lists the tools of the enabled skills, sorted by name.
    fn tools_of(&self, catalogue: &Catalogue) -> Arc<[Arc<dyn Tool>]> {
        let mut tools: Vec<PluginTool> = Vec::new();
        for skill in catalogue.skills.iter().filter(|skill| skill.enabled && !skill.version.tools.is_empty()) {
            let installed = Installed::new(self.runtime.clone(), skill.clone());
            for index in 0..skill.version.tools.len() {
                tools.push(PluginTool::new(installed.clone(), index));
            }
        }
        // Installing refuses a clash, but a later release may bundle a name that a plugin has. The
        // plugin keeps it, since what was written against that plugin must go on working.
        tools.sort_by(|a, b| a.name().cmp(b.name()).then_with(|| a.is_built_in().cmp(&b.is_built_in())));
        tools.dedup_by(|later, first| later.name() == first.name());
        tools.into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>).collect()
    }
}

#[async_trait]
impl ToolSource for Plugins {
    fn prepare(&self) {
        self.runtime.loader.engine().start_in_background();
    }

    async fn tools(&self) -> Result<Arc<[Arc<dyn Tool>]>> {
        let catalogue = self.packages.catalogue().await?;
        let mut cached = self.cached.lock();
        if let Some(cached) = &*cached
            && Arc::ptr_eq(&cached.catalogue, &catalogue)
        {
            return Ok(cached.tools.clone());
        }
        let tools = self.tools_of(&catalogue);
        *cached = Some(CachedTools { catalogue, tools: tools.clone() });
        Ok(tools)
    }
}
