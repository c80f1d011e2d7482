//! Starts Chrome, or attaches to one that runs.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use tokio::time::timeout;
use toolkeep_config::files::{Lock, create_private_dir, write_atomic};
use toolkeep_config::{Home, expand_tilde};
use toolkeep_core::text::one_line;
use toolkeep_exec::environment::{Variables, find_program_on};
use toolkeep_exec::{Launch, Running, Supervisor};
use toolkeep_net::{Net, read_capped};

use super::devtools::Devtools;
use super::relay::{NOWHERE, Relay};

const NAMES: [&str; 7] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];
/// These flags keep Chrome from fetching anything that no page asked for.
const QUIET_FLAGS: [&str; 10] = [
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-sync",
    "--disable-breakpad",
    "--disable-domain-reliability",
    "--disable-client-side-phishing-detection",
    "--disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying",
];
/// Chrome must not save passwords, which a script could have filled in, nor check them with Google. It must restore its
/// session, since closing the last window would otherwise drop the session's cookies.
const PREFERENCES: &str = r#"{"credentials_enable_service":false,"profile":{"password_manager_leak_detection":false},
    "session":{"restore_on_startup":1}}"#;
/// These flags keep loopback connections, DNS lookups and UDP from going round the relay.
const RELAY_FLAGS: [&str; 4] = [
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
];
/// This prefix connects Chrome's DevTools to descriptors 3 and 4. Unlike a port, those are closed to other users.
const ON_PIPES: [&str; 4] = ["/bin/sh", "-c", r#"exec "$@" 3<&0 4>&1 </dev/null >&2"#, "sh"];
const START_TIME: Duration = Duration::from_secs(60);
const CLOSING_TIME: Duration = Duration::from_secs(10);

/// What is needed to start Chrome.
#[derive(Clone)]
pub struct Setup {
    /// The home, which holds the profile.
    pub home: Home,
    /// `[browser]`
    pub settings: toolkeep_config::Browser,
    /// The `PATH` on which Chrome is looked for, and that it gets.
    pub search_path: OsString,
    /// Chrome's environment.
    pub variables: Variables,
}

pub(super) struct Chrome {
    pub(super) devtools: Devtools,
    /// In a Chrome that was attached to, the context that holds our tabs.
    pub(super) context: Option<Value>,
    process: Option<(Running, Lock)>,
}

impl Setup {
    /// Finds Chrome's executable.
    pub fn executable(&self) -> Result<PathBuf> {
        match &*self.settings.executable {
            "" => NAMES.iter().find_map(|name| find_program_on(name, &self.search_path)).context(
                "no Chrome or Chromium is on PATH. Install one, as with `apt install chromium`, or set browser.executable",
            ),
            named => find_program_on(expand_tilde(named.as_ref()), &self.search_path)
                .with_context(|| format!("there is no program {} (browser.executable)", one_line(named, 200))),
        }
    }

    /// Locks and prepares the profile, and returns the command that opens it.
    fn command(&self) -> Result<(Vec<String>, Lock)> {
        let executable = self.executable()?;
        let is_ours = self.settings.user_data_dir.is_empty();
        let lock = Lock::try_take(&self.home.lock("browser"))?.context(
            "another toolkeep, or `toolkeep browser login`, has the browser open. Close it there, or wait until it is idle",
        )?;
        let folder = if is_ours { self.home.browser() } else { self.home.resolve(&self.settings.user_data_dir) };
        create_private_dir(&folder)?;
        let mut words = vec![executable.display().to_string(), format!("--user-data-dir={}", folder.display())];
        let mut profile = "Default";
        if !self.settings.profile.is_empty() {
            profile = &self.settings.profile;
            words.push(format!("--profile-directory={profile}"));
        }
        words.extend(QUIET_FLAGS.map(String::from));
        if is_ours {
            // Restoring the session keeps its cookies. Its record of tabs is deleted, so that no tabs come back.
            let profile = folder.join(profile);
            let _ = std::fs::remove_dir_all(profile.join("Sessions"));
            if !profile.join("Preferences").exists() {
                write_atomic(&profile.join("Preferences"), PREFERENCES.as_bytes())?;
            }
            // The daemon has no keyring, and must be able to read the cookies that `browser login` saved.
            words.extend(["--restore-last-session", "--password-store=basic", "--use-mock-keychain"].map(String::from));
        }
        // Chrome's own sandbox cannot run as root.
        if rustix::process::geteuid().is_root() {
            words.push("--no-sandbox".into());
        }
        Ok((words, lock))
    }

    fn launch(&self, words: Vec<String>) -> Launch {
        let dir = self.home.path().into();
        let mut variables = self.variables.clone();
        variables.insert("PATH".into(), self.search_path.clone());
        Launch { words, dir, variables, keep_bytes: 4096, ..Launch::default() }
    }

    /// Opens the profile in a window that the owner drives, at `url` if that is given, until they close it.
    pub async fn log_in(&self, supervisor: &Supervisor, url: Option<&url::Url>) -> Result<()> {
        ensure!(
            self.settings.remote_debugging_port == 0,
            "toolkeep attaches to your own Chrome (browser.remote_debugging_port), so sign in there"
        );
        let (mut words, _lock) = self.command()?;
        words.push(url.map_or("about:blank", url::Url::as_str).into());
        let window = supervisor.start(self.launch(words))?;
        window.wait().await;
        ensure!(window.succeeded(), "{:#}. It needs a desktop, or `ssh -X`", failure(&window));
        Ok(())
    }
}

impl Chrome {
    pub(super) async fn start(setup: &Setup, supervisor: &Supervisor, relay: &Relay) -> Result<Self> {
        let proxy = format!("socks5://{}", relay.address);
        let chrome = match setup.settings.remote_debugging_port as u16 {
            0 => Self::launch(setup, supervisor, &proxy).await?,
            port => timeout(START_TIME, Self::attach(port, &proxy))
                .await?
                .with_context(|| format!("cannot attach to a Chrome at port {port} (browser.remote_debugging_port)"))?,
        };
        chrome.call_in_context("Browser.setDownloadBehavior", json!({"behavior": "deny"})).await?;
        Ok(chrome)
    }

    async fn launch(setup: &Setup, supervisor: &Supervisor, proxy: &str) -> Result<Self> {
        let (command, lock) = setup.command()?;
        let mut words: Vec<String> = ON_PIPES.map(String::from).into_iter().chain(command).collect();
        words.extend(RELAY_FLAGS.map(String::from));
        if setup.settings.headless {
            words.push("--headless".into());
        }
        words.push(format!("--proxy-server={proxy}"));
        // Chrome contacts these two services even with background networking off.
        words.extend(["--gaia-url=", "--component-updater=url-source="].map(|flag| format!("{flag}https://{NOWHERE}")));
        words.extend(["--remote-debugging-pipe", "about:blank"].map(String::from));
        let mut process = supervisor.start(Launch { is_interactive: true, ..setup.launch(words) })?;
        let devtools = Devtools::over_pipe(process.pipes()?);
        match timeout(START_TIME, devtools.call("", "Browser.getVersion", json!({}))).await {
            Ok(Ok(_)) => Ok(Self { devtools, context: None, process: Some((process, lock)) }),
            _ => {
                process.end().await;
                Err(failure(&process))
            }
        }
    }

    /// Attaches in a new browser context, since only that can be given the relay, and copies the owner's cookies to it.
    async fn attach(port: u16, proxy: &str) -> Result<Self> {
        let about = Net::new(Vec::new()).direct()?.get(format!("http://127.0.0.1:{port}/json/version")).send().await?;
        let about: Value = serde_json::from_slice(&read_capped(about, 1 << 16).await?)?;
        let devtools =
            Devtools::over_socket(about["webSocketDebuggerUrl"].as_str().context("that is no Chrome")?, port).await?;
        let wanted = json!({"disposeOnDetach": true, "proxyServer": proxy, "proxyBypassList": "<-loopback>"});
        let context = devtools.call("", "Target.createBrowserContext", wanted).await?["browserContextId"].take();
        let cookies = devtools.call("", "Storage.getCookies", json!({})).await?;
        let chrome = Self { devtools, context: Some(context), process: None };
        chrome.call_in_context("Storage.setCookies", cookies).await?;
        Ok(chrome)
    }

    pub(super) async fn call_in_context(&self, method: &str, mut params: Value) -> Result<Value> {
        if let Some(context) = &self.context {
            params["browserContextId"] = context.clone();
        }
        self.devtools.call("", method, params).await
    }

    /// Asks Chrome to close before it is killed, since it saves its latest cookies only when it ends by itself.
    pub(super) async fn close(self) {
        if let Some((process, _lock)) = &self.process {
            let closed = async {
                let _ = self.devtools.call("", "Browser.close", json!({})).await;
                process.wait().await;
            };
            let _ = timeout(CLOSING_TIME, closed).await;
            process.end().await;
        }
    }
}

fn failure(process: &Running) -> anyhow::Error {
    let [_, stderr] = process.take_output(4096, &Default::default());
    let last: Vec<&str> = stderr.lines().rev().take(3).collect();
    anyhow!("the browser did not start. {}: {}", process.ending().unwrap_or_default(), one_line(&last.join(" "), 600))
}
