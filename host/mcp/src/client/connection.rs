//! One connection to a server, in whichever version of the protocol that speaks.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rmcp::model::{ClientCapabilities, ClientConfig, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{ClientHandler, Peer, RoleClient};
use secrecy::ExposeSecret;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolkeep_config::expand_tilde;
use toolkeep_config::files::create_private_dir;
use toolkeep_core::names::portable;
use toolkeep_exec::{Launch, Places, Running, environment};
use toolkeep_net::{Net, describe};

use super::http::Client;
use super::keeper::Server;
use crate::{MAX_MESSAGE_BYTES, identity};

const KEEP_BYTES: usize = 2048;
const LAST_WORDS_CHARS: usize = 500;
/// For a server to end by itself once its input has.
const GRACE: Duration = Duration::from_millis(300);
/// A greeting that takes longer has waited out a probe that was ignored.
const SLOW_GREETING: Duration = Duration::from_secs(5);
const LISTEN_AGAIN_AFTER: Duration = Duration::from_secs(5);

pub(super) struct Connection {
    pub(super) peer: Peer<RoleClient>,
    /// Told when the server announces that its tools have changed.
    pub(super) changed: Arc<Notify>,
    /// Cancelled when the connection is lost, and to end it.
    pub(super) end: CancellationToken,
    /// It does not take the discovery probe well.
    pub(super) is_old: bool,
    job: Option<Arc<Running>>,
    watcher: JoinHandle<()>,
    _end_on_drop: DropGuard,
}

struct Handler(Arc<Notify>);

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), identity())
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

type Greeted = Result<RunningService<RoleClient, Handler>, ClientInitializeError>;

impl Connection {
    /// Tries each greeting on a new start. An older server may exit at the probe, and a newer one that starts slowly
    /// gets `initialize` after it, which it refuses.
    pub(super) async fn open(server: &Server) -> Result<Self> {
        let preferred_versions = vec![ProtocolVersion::LATEST];
        let either = ClientLifecycleMode::Auto { preferred_versions: preferred_versions.clone(), legacy_version: None };
        let mut modes = vec![ClientLifecycleMode::Initialize, either.clone()];
        if server.listing().is_old {
            modes.reverse();
        }
        let mut first_failure = None;
        while let Some(mode) = modes.pop() {
            let started = tokio::time::Instant::now();
            let (greeted, job) = greet(server, mode.clone()).await?;
            match greeted {
                Ok(service) => {
                    let is_old = mode == ClientLifecycleMode::Initialize || started.elapsed() > SLOW_GREETING;
                    return Ok(Self::watch(service, job, is_old).await);
                }
                Err(ClientInitializeError::JsonRpcError(_)) if mode == either => {
                    modes.insert(0, ClientLifecycleMode::Discover { preferred_versions: preferred_versions.clone() });
                    first_failure.get_or_insert("it refuses both ways to begin".to_owned());
                }
                Err(error) if error.is_authorization_required() => bail!("{}", needs_login(server)),
                Err(error) => {
                    first_failure =
                        Some(last_words(server, job.as_ref()).await.unwrap_or_else(|| why_not(server, &error)))
                }
            }
        }
        bail!(first_failure.unwrap_or_default())
    }

    async fn watch(service: RunningService<RoleClient, Handler>, job: Option<Running>, is_old: bool) -> Self {
        let (peer, changed, end) = (service.peer().clone(), service.service().0.clone(), CancellationToken::new());
        peer.set_response_cache_config(ClientCacheConfig::disabled()).await;
        tokio::spawn(end.clone().run_until_cancelled_owned(listen(peer.clone(), changed.clone())));
        let is_old = is_old && peer.peer_info().is_some_and(|info| info.protocol_version.has_initialize());
        let job = job.map(Arc::new);
        let (own_end, own_job) = (end.clone(), job.clone());
        let watcher = tokio::spawn(async move {
            let (cancel, mut waiting) = (service.cancellation_token(), std::pin::pin!(service.waiting()));
            // What it started may hold its output open after it has died.
            let exit = async { if let Some(job) = &own_job { job.wait().await } else { std::future::pending().await } };
            tokio::select! {
                _ = &mut waiting => return own_end.cancel(),
                () = exit => own_end.cancel(),
                () = own_end.cancelled() => {}
            }
            cancel.cancel();
            let _ = timeout(GRACE, waiting).await;
        });
        Self { peer, changed, _end_on_drop: end.clone().drop_guard(), end, is_old, job, watcher }
    }

    /// Ends it with all its processes, and says what became of the server.
    pub(super) async fn close(self, server: &Server) -> String {
        self.end.cancel();
        let _ = self.watcher.await;
        let words = last_words(server, self.job.as_deref()).await;
        if let Some(job) = self.job {
            job.end().await;
        }
        words.unwrap_or_else(|| "the connection was lost".into())
    }
}

/// An error is one that no other greeting would mend.
async fn greet(server: &Server, mode: ClientLifecycleMode) -> Result<(Greeted, Option<Running>)> {
    let (settings, setup, handler) = (&server.settings, &server.setup, Handler(Arc::default()));
    if settings.url.is_empty() {
        let mut job = setup.supervisor.start(launch(server)?)?;
        let (stdin, stdout) = job.pipes()?;
        let transport = AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(MAX_MESSAGE_BYTES);
        return Ok((serve_client_with_lifecycle(handler, transport, mode).await, Some(job)));
    }
    let headers = setup.secrets.headers(&format!("mcp.{}.headers", server.name), &settings.headers)?;
    let config = StreamableHttpClientTransportConfig::with_uri(&*settings.url)
        .custom_headers(headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect())
        .max_sse_event_size(MAX_MESSAGE_BYTES);
    let http = Net::new(setup.config.trusted_certs(&setup.home)).within_origin()?;
    let transport =
        StreamableHttpClientTransport::with_client(Client { http, server: server.name.as_str().into() }, config);
    Ok((serve_client_with_lifecycle(handler, transport, mode).await, None))
}

fn launch(server: &Server) -> Result<Launch> {
    let (name, settings, setup) = (&server.name, &server.settings, &server.setup);
    let (command, places) = (&settings.command, Places::new(&setup.home, &setup.config));
    ensure!(!command.is_empty(), "it has neither a `command` nor a `url`; add one under [mcp.{name}]");
    let mut variables = environment::network();
    // Programs differ in which letter case they prefer, so a variable in the config replaces both.
    variables.retain(|inherited, _| !settings.env.keys().any(|own| inherited.eq_ignore_ascii_case(own)));
    variables.extend(environment::basic(&places));
    for (variable, value) in &settings.env {
        let value = setup.secrets.resolve(&format!("mcp.{name}.env.{variable}"), value)?;
        variables.insert(variable.into(), value.expose_secret().into());
    }
    // Not the workspace, where a plugin could plant what `npx` or `python -m` would load.
    let dir =
        if settings.cwd.is_empty() { setup.home.mcp().join(portable(name)) } else { setup.home.resolve(&settings.cwd) };
    settings.cwd.is_empty().then(|| create_private_dir(&dir)).transpose()?;
    ensure!(dir.is_dir(), "there is no folder {} (mcp.{name}.cwd)", dir.display());
    let named = if command.contains('/') { dir.join(expand_tilde(command.as_ref())) } else { PathBuf::from(command) };
    let folders = variables.get(std::ffi::OsStr::new("PATH")).map(std::env::split_paths).into_iter().flatten();
    let program = folders
        .into_iter()
        .find_map(|folder| environment::find_program(folder.join(&named), &places))
        .with_context(|| {
            let remedy = if command.contains(' ') {
                "its arguments go under `args`"
            } else {
                "install it, or give its whole path"
            };
            format!("the program \"{command}\" was not found (mcp.{name}.command); {remedy}")
        })?;
    let argument = |word: &String| if word.starts_with('~') { expand_tilde(word.as_ref()) } else { word.into() };
    let words = std::iter::once(program).chain(settings.args.iter().map(argument));
    let words = words.map(|word| word.to_string_lossy().into_owned()).collect();
    Ok(Launch { words, dir, variables, is_interactive: true, keep_bytes: KEEP_BYTES, ..Launch::default() })
}

/// A server of the current protocol announces changes only to a client that listens for them.
async fn listen(peer: Peer<RoleClient>, changed: Arc<Notify>) -> Option<()> {
    let info = peer.peer_info().filter(|info| !info.protocol_version.has_initialize())?;
    info.capabilities.tools.as_ref()?.list_changed.filter(|announces| *announces)?;
    loop {
        let mut subscription = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await.ok()?;
        while let Ok(Some(_)) = subscription.next().await {
            changed.notify_one();
        }
        sleep(LISTEN_AGAIN_AFTER).await;
        changed.notify_one();
    }
}

/// How a program that has exited did so.
async fn last_words(server: &Server, job: Option<&Running>) -> Option<String> {
    let _ = timeout(GRACE, job?.wait()).await;
    let (ending, redactor) = (job?.ending()?, server.setup.secrets.redactor().ok()?);
    let [_, log] = job?.take_output(LAST_WORDS_CHARS, &redactor);
    let said = Some(log.trim()).filter(|log| !log.is_empty()).map(|log| format!(", saying: {log}"));
    Some(format!("it has ended ({ending}){}", said.unwrap_or_default()))
}

fn why_not(server: &Server, error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => why_not(server, fallback),
        ClientInitializeError::TransportError { error, .. } => unreachable(server, error).to_string(),
        other => format!("it does not answer as an MCP server ({other})"),
    }
}

/// The library's own words would hold the URL, and that may hold a key.
pub(super) fn unreachable(server: &Server, error: &DynamicTransportError) -> anyhow::Error {
    let check = format!("Check mcp.{}.url; the older HTTP+SSE transport is not spoken", server.name);
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            anyhow!(needs_login(server))
        }
        Some(StreamableHttpError::UnexpectedServerResponse(words)) if words.starts_with("HTTP 401") => {
            anyhow!(needs_login(server))
        }
        Some(StreamableHttpError::Client(error)) => {
            anyhow!("it cannot be reached: {}. Check mcp.{}.url", describe(error), server.name)
        }
        Some(other) => anyhow!("{other}. {check}"),
        None => anyhow!("the connection was lost"),
    }
}

fn needs_login(server: &Server) -> String {
    let section = format!("[mcp.{}.headers]", server.name);
    match server.settings.header_secret() {
        Some(secret) => format!(
            "it refuses the secret {secret}, which is the whole value of a header under {section}. To replace it: \
             toolkeep secret set {secret}"
        ),
        None => format!(
            "it wants a token, or another one: set Authorization under {section}. toolkeep does not log in with OAuth"
        ),
    }
}
