//! Runs a stranger's WebAssembly component so that it touches only what it was granted.
//!
//! A [`Sandbox`] compiles a component into a [`Plugin`]. Each call of a plugin gets a fresh instance
//! with the [`Grants`] that the call is given, and nothing else: no files, network, environment or
//! sockets. `examples/embed.rs` shows the whole of it.

mod aside;
mod binary;
mod budget;
mod capabilities;
mod compile;
mod engine;
mod error;
mod exports;
mod grants;
mod host;
mod instance;
mod layout;
mod limits;
mod options;
mod plugin;
mod ticker;

use std::sync::Arc;

use anyhow::Result;
use toolkeep_core::sha256;
use toolkeep_net::Net;
use wasmtime::component::Linker;

use crate::aside::Threads;
pub use crate::binary::{embedded_manifest, interfaces};
use crate::budget::Budget;
use crate::compile::Compiler;
pub use crate::compile::run_compiler;
pub use crate::error::Error;
pub use crate::exports::ToolInfo;
pub use crate::grants::{Grants, SecretPlace};
pub use crate::host::{Act, Denial, Host, HostError, Store};
use crate::instance::State;
pub use crate::limits::Limit;
pub use crate::options::Options;
pub use crate::plugin::Plugin;
use crate::ticker::Ticker;

/// An engine and what its plugins share. Clones are cheap. It needs a Tokio runtime.
#[derive(Clone)]
pub struct Sandbox(Arc<Runtime>);

struct Runtime {
    compiler: Compiler,
    linker: Linker<State>,
    budget: Budget,
    ticker: Ticker,
    threads: Threads,
    net: Arc<Net>,
}

impl Sandbox {
    /// Starts an engine.
    pub fn new(options: Options) -> Result<Self> {
        let (engine, layout) = engine::start(&options)?;
        Ok(Self(Arc::new(Runtime {
            linker: capabilities::linker(&engine)?,
            budget: Budget::new(options.memory_budget_mb),
            ticker: Ticker::new(&engine),
            threads: Threads::new(),
            net: Arc::new(Net::new(options.trusted_certs.clone())),
            compiler: Compiler::new(engine, layout, options),
        })))
    }

    /// Compiles `wasm`, unless the cache has it, and checks that it fits this host. Runs none of it.
    pub async fn load(&self, wasm: &[u8]) -> Result<Plugin> {
        binary::check(wasm)?;
        let digest = sha256(wasm);
        let component = match self.0.compiler.cached(&digest) {
            Some(component) => component,
            None => self.0.compiler.compile(wasm, &digest).await?,
        };
        Plugin::new(self.0.clone(), &component)
    }

    /// The plugin whose bytes have this SHA-256, in lower-case hex, if the cache has it whole.
    pub fn cached(&self, sha256: &str) -> Option<Plugin> {
        Plugin::new(self.0.clone(), &self.0.compiler.cached(sha256)?).ok()
    }

    /// Puts `code` into the cache as the component with this SHA-256, so that nobody waits for that to be compiled.
    /// It fails, and changes nothing, if the code does not fit this engine or there is no cache.
    ///
    /// # Safety
    ///
    /// `code` runs natively. It must be what Wasmtime compiled from that component, and come from a trusted place.
    #[expect(unsafe_code)]
    pub unsafe fn add_precompiled(&self, sha256: &str, code: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the code.
        unsafe { self.0.compiler.add_precompiled(sha256, code) }
    }

    /// Loads `wasm` and asks it which tools it has, under the limits of `grants` and with nothing
    /// granted.
    pub async fn describe(&self, wasm: &[u8], grants: &Grants) -> Result<Vec<ToolInfo>> {
        self.load(wasm).await?.describe(binary::wit_docs(wasm), grants.limits_only()).await
    }
}
