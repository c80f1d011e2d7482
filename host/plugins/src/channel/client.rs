//! Calls one channel plugin, always with the grants that it had when it was connected.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use toolkeep_core::text::one_line;
use toolkeep_net::{HostPattern, Reach};
use toolkeep_packages::permissions::{Access, FolderMode};
use toolkeep_protocol::channel::{Action, Failure, HttpRequest, Input, Step};
use toolkeep_sandbox::{Denial, Error, Fetched, Grants, Limit, Plugin};
use url::Url;

use super::socket::{Login, SocketGrant};
use crate::base_host::BaseHost;
use crate::callback_store::CallbackLabels;
use crate::installed::Installed;
use crate::remedies;

const MAX_STATE_BYTES: usize = 64 << 10;
/// The most messages of one step, and the most presses.
const MAX_ARRIVALS: usize = 1000;
/// The most frames of one step, and likewise the most timers, moved groups and notices.
const MAX_ORDERS: usize = 16;
const MAX_POLL_BYTES: usize = 16 << 20;
const POLL_SECS: u32 = 90;
const MAX_REQUEST_SECS: u32 = 600;
const MAX_REASON_CHARS: usize = 300;

/// Runs the callbacks of one channel. Each runs in a fresh instance.
pub struct ChannelClient {
    installed: Arc<Installed>,
    component: String,
    plugin: OnceCell<Arc<Plugin>>,
    access: Access,
    grants: Grants,
    /// The origin of its latest WebSocket, which counts as reached for as long as the channel listens.
    socket_origin: Mutex<Option<String>>,
}

impl ChannelClient {
    pub(super) fn new(installed: Arc<Installed>, component: String, on_trial: &[(&str, &str)]) -> Result<Self> {
        let skill = &installed.skill.name;
        let access = installed.access()?.for_channel();
        ensure!(
            access.hosts.iter().all(|host| !host.pattern.is_any()),
            "a channel reaches only its service, and {skill} holds every host. To end that: toolkeep skill revoke \
             {skill} --net '*'"
        );
        let labels = CallbackLabels::of(skill);
        let grants = access.grants_trying(installed.setup(), skill, FolderMode::ReadOnly, labels, on_trial)?.sandbox;
        Ok(Self { installed, component, plugin: OnceCell::new(), access, grants, socket_origin: Mutex::default() })
    }

    /// Tells the plugin what has happened, and returns what it wants next. The ids in the step are not checked here.
    pub async fn listen(&self, state: &Value, input: &Input) -> Result<Step, Failure> {
        let host = self.host();
        host.report.lock().hosts.extend(self.socket_origin.lock().clone());
        let answer = self.plugin().await?.listen(state.to_string(), json(input), &self.grants, host.clone()).await;
        let step = self.read(answer, &host, Failure::Temporary)?;
        check_step(&step).map_err(|error| Failure::Temporary(format!("the plugin's step cannot be used: {error}")))?;
        Ok(step)
    }

    /// Has the plugin do `action`, whose answer is a `T`. `content` is that of an upload.
    pub async fn act<T: DeserializeOwned>(&self, state: &Value, action: &Action, content: &[u8]) -> Result<T, Failure> {
        let host = self.host();
        let plugin = self.plugin().await?;
        let answer = plugin.act(state.to_string(), json(action), content.into(), &self.grants, host.clone()).await;
        // A plugin that crashes on a message would do so at every try, and hold up those that follow.
        self.read(answer, &host, Failure::Refused)
    }

    /// Makes the long poll that a step has asked for, and returns the input for the next step.
    pub async fn poll(&self, request: &HttpRequest) -> Result<Input, Failure> {
        let Fetched { status, headers, body, .. } = self.fetch(request, POLL_SECS, MAX_POLL_BYTES + 1).await?;
        if body.len() > MAX_POLL_BYTES {
            return Err(Failure::Temporary(format!("the service answered with over {} MiB", MAX_POLL_BYTES >> 20)));
        }
        Ok(Input::Response { status, headers, body: String::from_utf8_lossy(&body).into_owned() })
    }

    /// Downloads at most the first `max_bytes` of a file.
    pub async fn download(&self, request: &HttpRequest, max_bytes: usize) -> Result<Vec<u8>, Failure> {
        let Fetched { status, body, .. } = self.fetch(request, MAX_REQUEST_SECS, max_bytes).await?;
        let reason = format!("the file server answered with HTTP {status}");
        match status {
            200..300 => Ok(body),
            408 | 429 | 500.. => Err(Failure::Temporary(reason)),
            _ => Err(Failure::Refused(reason)),
        }
    }

    /// Decides whether the plugin may have a WebSocket to `address`.
    pub fn socket(&self, address: &str) -> Result<SocketGrant, Failure> {
        let skill = &self.installed.skill.name;
        let url = address.strip_prefix("ws").and_then(|rest| Url::parse(&format!("http{rest}")).ok());
        let Some((origin, url)) = url.and_then(|url| Some((HostPattern::origin_of(&url)?, url))) else {
            return Err(Failure::Refused(format!("\"{}\" is not the address of a WebSocket", one_line(address, 200))));
        };
        let covering = self.access.hosts.iter().filter(|host| host.pattern.covers(&origin));
        let Some(is_private) = covering.map(|host| host.private).max() else {
            return Err(Failure::Refused(remedies::denial(skill, skill, &Denial::Host(origin.in_full()))));
        };
        let login = match &self.access.channel.login {
            Some(login) if login.host.covers(&origin) => {
                let token = self.access.login_token(self.installed.setup(), skill, login);
                token.map(|token| Login { field: login.field.clone(), token }).map_err(|error| format!("{error:#}"))
            }
            _ => Err(format!("its manifest's [channel.login] sends no token to {origin}")),
        };
        *self.socket_origin.lock() = Some(origin.in_full());
        Ok(SocketGrant::new(url, if is_private { Reach::Private } else { Reach::Public }, login, self.grants.clone()))
    }

    async fn fetch(&self, request: &HttpRequest, default_secs: u32, max_bytes: usize) -> Result<Fetched, Failure> {
        let host = self.host();
        let secs = request.timeout_secs.unwrap_or(default_secs).clamp(1, MAX_REQUEST_SECS);
        // The host reads this response, so `max_bytes` bounds it in place of the limit of a call.
        let mut grants = self.grants.clone();
        grants.set_limit(Limit::TransferMb, Limit::TransferMb.max_value());
        let fetching = self.plugin().await?.fetch(request, max_bytes, &grants, host.clone());
        let fetched = timeout(Duration::from_secs(secs.into()), fetching).await;
        host.record_callback(matches!(fetched, Ok(Ok(_))));
        match fetched {
            Ok(Ok(fetched)) => Ok(fetched),
            Ok(Err(error)) => Err(Failure::Temporary(host.explain(&format!("the request failed: {error}")))),
            Err(_) => Err(Failure::Temporary(format!("the service gave no answer within {secs} s"))),
        }
    }

    async fn plugin(&self) -> Result<&Arc<Plugin>, Failure> {
        let loader = &self.installed.runtime.loader;
        let load = || loader.plugin(&self.component, || self.installed.file(&self.component));
        self.plugin.get_or_try_init(load).await.map_err(|error| Failure::Temporary(format!("{error:#}")))
    }

    fn host(&self) -> Arc<BaseHost> {
        let mut host = BaseHost::new(&self.installed, &self.installed.skill.name, &self.access);
        host.is_channel = true;
        Arc::new(host)
    }

    /// Reads what a callback has answered. `broken` makes the failure for a plugin that crashed or answered nonsense.
    fn read<T: DeserializeOwned>(
        &self,
        answer: Result<Result<String, Failure>, Error>,
        host: &BaseHost,
        broken: fn(String) -> Failure,
    ) -> Result<T, Failure> {
        host.record_callback(matches!(answer, Ok(Ok(_))));
        let explain = |reason: &str| host.explain(&one_line(reason, MAX_REASON_CHARS));
        match answer {
            Ok(Ok(json)) => serde_json::from_str(&json)
                .map_err(|error| broken(explain(&format!("the plugin's answer is malformed: {error}")))),
            Ok(Err(Failure::Temporary(reason))) => Err(Failure::Temporary(explain(&reason))),
            // A service also answers 403 where the bot may not write, so the token is not blamed for a refusal.
            Ok(Err(failure)) => Err(failure),
            Err(error) => {
                let may_pass = matches!(error, Error::Limit(Limit::TimeoutSecs, _) | Error::Setup(_));
                let reason = explain(&remedies::failure(&self.installed.skill.name, error).to_string());
                Err(if may_pass { Failure::Temporary(reason) } else { broken(reason) })
            }
        }
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the protocol's types are plain JSON")
}

fn check_step(step: &Step) -> Result<()> {
    let state_bytes = step.state.as_ref().map_or(0, |state| state.to_string().len());
    ensure!(state_bytes <= MAX_STATE_BYTES, "its state is larger than {} KiB", MAX_STATE_BYTES >> 10);
    ensure!(
        step.messages.len().max(step.presses.len()) <= MAX_ARRIVALS,
        "it has over {MAX_ARRIVALS} messages or presses"
    );
    ensure!(
        [step.send.len(), step.timers.len(), step.moved.len(), step.notices.len()].iter().all(|&own| own <= MAX_ORDERS),
        "it has over {MAX_ORDERS} frames, timers, moved groups or notices"
    );
    Ok(())
}
