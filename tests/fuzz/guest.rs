//! Calls a bundled component in this process. The test answers each of its requests, so it reaches no network.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use toolkeep_bundled::DOCUMENTS;
use toolkeep_protocol::channel::{Input, Step};
use toolkeep_protocol::events::{Batch, Poll};
use toolkeep_sandbox::{Error, Grants, Host, HostError, ImapPart, Limit, Options, Plugin, Sandbox, Store};

/// The one site that a guest is granted.
pub const SITE: &str = "https://example.test";

pub struct Guest {
    plugin: Plugin,
    grants: Grants,
    runtime: Runtime,
    _cache: TempDir,
}

/// All that one call finds around it.
#[derive(Default)]
pub struct World {
    /// A request gets the status and the body of the first of these whose text is in its method and address.
    pub pages: Vec<(&'static str, u16, Vec<u8>)>,
    /// What the mail server says to every command.
    pub imap: Vec<Vec<ImapPart>>,
    pub stored: Mutex<BTreeMap<String, Vec<u8>>>,
}

impl Guest {
    pub fn documents() -> Self {
        Self::load(DOCUMENTS.digest, || DOCUMENTS.unpack().unwrap(), &[])
    }

    pub fn bundled(name: &str, settings: &[(&str, &str)]) -> Self {
        let (_, wasm) =
            toolkeep_bundled::find(name).unwrap().files().find(|(path, _)| path.ends_with(".wasm")).unwrap();
        Self::load(&toolkeep_core::sha256(&wasm[..]), || wasm.to_vec(), settings)
    }

    #[expect(unsafe_code)]
    fn load(digest: &str, wasm: impl Fn() -> Vec<u8>, settings: &[(&str, &str)]) -> Self {
        let cache = tempfile::tempdir().unwrap();
        let mut options = Options::default();
        options.cache_dir = Some(cache.path().into());
        let sandbox = Sandbox::new(options).unwrap();
        if let Some(code) = toolkeep_bundled::precompiled(digest) {
            // SAFETY: the build made this code of this component. If it does not fit, the component is compiled below.
            let _ = unsafe { sandbox.add_precompiled(digest, &code) };
        }
        let runtime = super::runtime();
        let plugin = sandbox.cached(digest).unwrap_or_else(|| runtime.block_on(sandbox.load(&wasm())).unwrap());

        let mut grants = Grants::default();
        grants.allow_host(SITE).unwrap().set_limit(Limit::MemoryMb, 512).set_limit(Limit::TimeoutSecs, 60);
        grants.set_limit(Limit::ResultKb, Limit::ResultKb.max_value());
        for (key, value) in settings {
            grants.set_setting(key, value);
        }
        Self { plugin, grants, runtime, _cache: cache }
    }

    pub fn call(&self, tool: &str, args: &Value, world: &Arc<World>) -> Result<String, String> {
        verdict(self.runtime.block_on(self.plugin.call(tool, &args.to_string(), &self.grants_in(world), world.clone())))
    }

    pub fn poll(&self, source: &str, poll: &Poll, world: &Arc<World>) -> Result<Batch, String> {
        let poll = serde_json::to_string(poll).unwrap();
        let batch = self.runtime.block_on(self.plugin.poll(source, poll, &self.grants_in(world), world.clone()));
        verdict(batch).map(|batch| serde_json::from_str(&batch).unwrap())
    }

    /// Takes one step of a channel, and keeps its new `state`.
    pub fn listen(&self, state: &mut Value, input: &Input, world: &Arc<World>) -> Option<Step> {
        let input = serde_json::to_string(input).unwrap();
        let grants = self.grants_in(world);
        let answer = self.runtime.block_on(self.plugin.listen(state.to_string(), input, &grants, world.clone()));
        let mut step: Step = serde_json::from_str(&verdict(answer).ok()?.ok()?).unwrap();
        if let Some(new) = step.state.take() {
            *state = new;
        }
        Some(step)
    }

    fn grants_in(&self, world: &Arc<World>) -> Grants {
        let mut grants = self.grants.clone();
        grants.set_store(world.clone());
        grants
    }
}

/// Only the plugin's own error is a refusal. A trap, or the end of its time or memory, is a fault.
fn verdict<T>(result: Result<T, Error>) -> Result<T, String> {
    result.map_err(|error| match error {
        Error::Returned(why) => why,
        fault => panic!("{fault}"),
    })
}

impl World {
    pub fn serving(pages: &[(&'static str, u16, &str)]) -> Arc<Self> {
        let pages = pages.iter().map(|&(key, status, body)| (key, status, body.as_bytes().to_vec())).collect();
        Arc::new(Self { pages, ..Self::default() })
    }
}

impl Host for World {
    fn answer(&self, method: &str, url: &str, _: &[u8]) -> Option<(u16, Vec<(String, String)>, Vec<u8>)> {
        let page = self.pages.iter().find(|(key, ..)| format!("{method} {url}").contains(key));
        Some(page.map_or((404, Vec::new(), Vec::new()), |(_, status, body)| (*status, Vec::new(), body.clone())))
    }

    fn imap(
        &self,
        _: Vec<ImapPart>,
        _: u64,
    ) -> Pin<Box<dyn Future<Output = Result<Vec<Vec<ImapPart>>, HostError>> + Send + '_>> {
        Box::pin(async { Ok(self.imap.clone()) })
    }

    fn attach(&self, _: &str, _: &str, _: &[u8]) -> Result<(), HostError> {
        Ok(())
    }
}

impl Store for World {
    fn get(&self, key: &str) -> anyhow::Result<Option<Vec<u8>>> {
        Ok(self.stored.lock().unwrap().get(key).cloned())
    }

    fn set(&self, key: &str, value: &[u8], _: u64) -> anyhow::Result<bool> {
        self.stored.lock().unwrap().insert(key.into(), value.into());
        Ok(true)
    }

    fn delete(&self, key: &str) -> anyhow::Result<()> {
        self.stored.lock().unwrap().remove(key);
        Ok(())
    }

    fn keys(&self, prefix: &str) -> anyhow::Result<Vec<String>> {
        Ok(self.stored.lock().unwrap().keys().filter(|key| key.starts_with(prefix)).cloned().collect())
    }
}
