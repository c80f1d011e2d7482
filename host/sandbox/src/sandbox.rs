//! Turns a component's bytes into a plugin.

use std::sync::Arc;

use anyhow::Result;
use toolkeep_core::sha256;

use crate::binary;
use crate::exports::ToolInfo;
use crate::grants::Grants;
use crate::options::Options;
use crate::plugin::Plugin;
use crate::runtime::Runtime;

/// An engine and what its plugins share. Clones are cheap. It needs a Tokio runtime.
#[derive(Clone)]
pub struct Sandbox(Arc<Runtime>);

impl Sandbox {
    /// Starts an engine.
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self(Arc::new(Runtime::new(options)?)))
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
