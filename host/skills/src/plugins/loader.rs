//! The sandbox, started on first use, and the components that were used lately.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, ensure};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};
use toolkeep_bundled::engine;
use toolkeep_core::sha256;
use toolkeep_sandbox::{Grants, Options, Plugin, Sandbox, ToolInfo};

use crate::Setup;
use crate::progress::with_progress;

/// Each loaded component holds a file descriptor.
const MAX_LOADED: usize = 64;
/// Each compiler may take gigabytes.
const MAX_COMPILERS: usize = 2;

type Slot = Arc<OnceCell<Arc<Plugin>>>;

pub(crate) struct Loader {
    options: Options,
    sandbox: OnceLock<Result<Sandbox, String>>,
    /// By SHA-256, the latest first.
    loaded: Mutex<VecDeque<(String, Slot)>>,
    compilers: Semaphore,
}

impl Loader {
    pub(crate) fn new(setup: &Setup) -> Self {
        let (settings, mut options) = (&setup.config.sandbox, Options::default());
        options.cache_dir = Some(setup.home.compiled());
        options.compiler_command = setup.compiler_command.clone();
        options.compile_timeout_secs = settings.compile_timeout_secs;
        options.compile_memory_mb = settings.compile_memory_mb;
        options.memory_budget_mb = settings.memory_budget_mb;
        options.stack_kb = settings.stack_kb;
        options.trusted_certs = setup.config.trusted_certs(&setup.home);
        Self::with(options)
    }

    fn with(options: Options) -> Self {
        Self { options, sandbox: OnceLock::new(), loaded: Mutex::default(), compilers: Semaphore::new(MAX_COMPILERS) }
    }

    pub(crate) fn sandbox(&self) -> Result<&Sandbox> {
        let started =
            self.sandbox.get_or_init(|| Sandbox::new(self.options.clone()).map_err(|error| format!("{error:#}")));
        started.as_ref().map_err(|why| anyhow!("the sandbox cannot start: {why}"))
    }

    /// A loader for a scratch home, which shares this one's compiled code.
    pub(crate) fn twin(&self) -> Self {
        Self::with(self.options.clone())
    }

    pub(crate) async fn describe(&self, file: &str, wasm: &[u8], limits: &Grants) -> Result<Vec<ToolInfo>> {
        if self.without_compiling(&sha256(wasm))?.is_some() {
            return self.sandbox()?.describe(wasm, limits).await;
        }
        let _turn = self.compilers.acquire().await?;
        compiling(file, self.sandbox()?.describe(wasm, limits)).await
    }

    /// The component with this SHA-256. `read` gives its name and its bytes, if it must be compiled again.
    pub(crate) async fn plugin(
        &self,
        component: &str,
        read: impl FnOnce() -> Result<(String, Vec<u8>)>,
    ) -> Result<Arc<Plugin>> {
        let load = async || {
            if let Some(plugin) = self.without_compiling(component)? {
                return Ok(Arc::new(plugin));
            }
            let _turn = self.compilers.acquire().await?;
            let (name, wasm) = read()?;
            compiling(&name, self.sandbox()?.load(&wasm)).await.map(Arc::new)
        };
        self.slot(component).get_or_try_init(load).await.cloned()
    }

    /// The component that runs scripts. `tell` hears if it must be compiled first.
    pub(crate) async fn engine(&self, tell: &(dyn Fn(&str) + Sync)) -> Result<Arc<Plugin>> {
        let unpack = || {
            ensure!(toolkeep_bundled::has_plugins(), toolkeep_bundled::MISSING);
            tell("Compiling the script engine, which happens once");
            Ok(("the script engine".into(), engine::unpack()?))
        };
        self.plugin(engine::DIGEST, unpack).await
    }

    /// The component with this SHA-256, from the cache or from the code that this binary holds for a bundled one.
    #[expect(unsafe_code)]
    fn without_compiling(&self, component: &str) -> Result<Option<Plugin>> {
        let sandbox = self.sandbox()?;
        if let Some(plugin) = sandbox.cached(component) {
            return Ok(Some(plugin));
        }
        let Some(code) = toolkeep_bundled::precompiled(component) else { return Ok(None) };
        // SAFETY: the build compiled this code from that very component, and it is part of this binary.
        if let Err(error) = unsafe { sandbox.add_precompiled(component, &code) } {
            tracing::debug!("the precompiled code cannot be used: {error:#}");
        }
        Ok(sandbox.cached(component))
    }

    fn slot(&self, component: &str) -> Slot {
        let mut loaded = self.loaded.lock();
        let known = loaded.iter().position(|(sha256, _)| sha256 == component).and_then(|place| loaded.remove(place));
        let (name, slot) = known.unwrap_or_else(|| (component.to_owned(), Slot::default()));
        loaded.push_front((name, slot.clone()));
        loaded.truncate(MAX_LOADED);
        slot
    }
}

async fn compiling<T>(file: &str, work: impl Future<Output = T>) -> T {
    tracing::debug!("compiling {file}");
    with_progress(work, |elapsed| format!("compiling {file}, which happens once ({} s)", elapsed.as_secs())).await
}
