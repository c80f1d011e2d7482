//! Runs the one `llama-server` of this process, which starts for a request and stops when it is idle.

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};
use toolkeep_config::{Home, Provider as Settings};
use toolkeep_core::Redactor;
use toolkeep_core::text::one_line;
use toolkeep_exec::{Launch, Places, Running, Supervisor, environment};
use toolkeep_net::Net;
use toolkeep_secrets::Secrets;

use crate::providers::openai::OpenAi;

const POLL: Duration = Duration::from_millis(50);
/// A broken connection shows a moment before the exit that broke it.
const EXIT_DELAY: Duration = Duration::from_millis(500);
const KEEP_BYTES: usize = 4096;
/// Variables with these prefixes are passed to the server. They hold its settings, libraries and devices.
const PASSED_ON: [&str; 8] = ["LLAMA_", "GGML_", "CUDA_", "HIP_", "HSA_", "OMP_", "LD_LIBRARY_PATH", "DYLD_"];

/// What a server is started with, apart from its program and its model.
pub(super) struct ServerSetup {
    pub(super) settings: Settings,
    pub(super) places: Places,
    pub(super) net: Net,
    /// The name that stands for the server's address. It holds the context's size, which is remembered by address.
    pub(super) address: String,
}

/// Keeps the server through changes of the config, since a model takes long to load.
pub struct Host {
    home: Home,
    supervisor: Arc<Supervisor>,
    current: Mutex<Option<Arc<Server>>>,
    search_path: parking_lot::Mutex<Option<SearchPath>>,
}

/// Gives the `PATH` for the server. It is asked each time, since the owner's grants can change.
type SearchPath = Box<dyn Fn() -> Result<OsString> + Send>;

pub(super) struct Server {
    /// The command line, without the port.
    words: Vec<String>,
    job: Running,
    pub(super) client: OpenAi,
    last_use: parking_lot::Mutex<Instant>,
}

/// A server is not stopped while a lease on it exists.
pub(super) struct Lease(Arc<Server>);

impl Host {
    /// Starts nothing yet.
    pub fn new(home: &Home, supervisor: &Arc<Supervisor>) -> Arc<Self> {
        Arc::new(Self {
            home: home.clone(),
            supervisor: supervisor.clone(),
            current: Mutex::default(),
            search_path: parking_lot::Mutex::default(),
        })
    }

    /// Has the server looked for on what `search_path` gives, and no longer on the owner's whole `PATH`.
    pub fn use_search_path(&self, search_path: impl Fn() -> Result<OsString> + Send + 'static) {
        *self.search_path.lock() = Some(Box::new(search_path));
    }

    pub(super) fn search_path(&self, setup: &ServerSetup) -> Result<OsString> {
        match &*self.search_path.lock() {
            Some(search_path) => search_path(),
            None => Ok(environment::search_path(&setup.places)),
        }
    }

    pub(crate) fn home(&self) -> &Home {
        &self.home
    }

    /// Leases a server for `model`, and starts one if needed. A server for another model ends with its last request.
    pub(super) async fn lease(self: &Arc<Self>, program: &Path, model: &Path, setup: &ServerSetup) -> Result<Lease> {
        let local = &setup.settings.local;
        let context = local.context_tokens.to_string();
        let usual =
            [&*program.to_string_lossy(), "-m", &model.to_string_lossy(), "-c", &context, "--jinja"].map(String::from);
        let words = [&usual[..], &local.args].concat();

        let mut current = self.current.lock().await;
        current.take_if(|server| server.words != words || server.job.ending().is_some());
        if let Some(server) = &*current {
            return Ok(Lease(server.clone()));
        }
        let server = current.insert(Arc::new(self.start(words, setup).await?));
        let idle = Duration::from_secs(local.idle_stop_secs.into());
        tokio::spawn(self.clone().stop_when_idle(Arc::downgrade(server), idle));
        Ok(Lease(server.clone()))
    }

    async fn start(&self, words: Vec<String>, setup: &ServerSetup) -> Result<Server> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let key = toolkeep_secrets::new_token()?;
        let mut variables = environment::basic(&setup.places);
        variables.insert("PATH".into(), self.search_path(setup)?);
        // On a processor, thinking first makes each answer take minutes.
        variables.insert("LLAMA_ARG_REASONING".into(), "off".into());
        let is_passed_on = |name: &str| PASSED_ON.iter().any(|start| name.starts_with(start));
        variables.extend(std::env::vars_os().filter(|(name, _)| is_passed_on(&name.to_string_lossy())));
        // The key goes in a variable, since every user of the machine can read a command line.
        variables.insert("LLAMA_API_KEY".into(), key.as_str().into());
        let listen = ["--host", "127.0.0.1", "--port", &port.to_string()].map(String::from);
        let job = self.supervisor.start(Launch {
            words: [&words[..], &listen].concat(),
            dir: self.home.path().into(),
            variables,
            keep_bytes: KEEP_BYTES,
            ..Launch::default()
        })?;

        let base_url = format!("http://127.0.0.1:{port}");
        let health = format!("{base_url}/health");
        let http = setup.net.direct()?;
        let timeout_secs = setup.settings.idle_timeout_secs;
        let settings = Settings { base_url, api_key: key, idle_timeout_secs: timeout_secs, ..Settings::default() };
        let mut client = OpenAi::new(&settings, &Secrets::new(&self.home), &http)?;
        // Reasoning goes back to the address that it came from, and the port changes with each start.
        client.endpoint.address.clone_from(&setup.address);
        let server = Server { words, job, client, last_use: Instant::now().into() };
        let loading = async {
            while !http.get(&health).send().await.is_ok_and(|response| response.status().is_success()) {
                if timeout(POLL, server.job.wait()).await.is_ok() || server.job.ending().is_some() {
                    bail!(server.exit_message().await.unwrap_or_default());
                }
            }
            Ok(())
        };
        let loaded = timeout(Duration::from_secs(timeout_secs), loading).await;
        ensure!(
            loaded.is_ok(),
            "llama-server did not load the model within {timeout_secs} s (provider.idle_timeout_secs)"
        );
        loaded?.map(|()| server)
    }

    async fn stop_when_idle(self: Arc<Self>, server: Weak<Server>, idle: Duration) {
        while let Some(last_use) = server.upgrade().map(|server| *server.last_use.lock()) {
            sleep(idle.checked_sub(last_use.elapsed()).unwrap_or(idle)).await;
            let is_idle = |known: &mut Arc<Server>| {
                Arc::as_ptr(known) == server.as_ptr()
                    && Arc::strong_count(known) == 1
                    && known.last_use.lock().elapsed() >= idle
            };
            self.current.lock().await.take_if(is_idle);
        }
    }
}

impl Server {
    /// Says why the server has ended, if it has.
    pub(super) async fn exit_message(&self) -> Option<String> {
        let _ = timeout(EXIT_DELAY, self.job.wait()).await;
        let ending = self.job.ending()?;
        let [_, log] = self.job.take_output(4 * KEEP_BYTES, &Redactor::default());
        let error_line = log.lines().find(|line| line.to_lowercase().contains("error")).or(log.lines().last());
        Some(format!(
            "llama-server has ended ({ending}): {}. Check that the model's file is whole, that it fits in memory with \
             provider.local.context_tokens, and that llama.cpp is recent",
            one_line(error_line.unwrap_or("it said nothing"), 300)
        ))
    }
}

impl std::ops::Deref for Lease {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *self.0.last_use.lock() = Instant::now();
    }
}
