//! Starts Chrome, or attaches to one that runs.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use tokio::time::timeout;
use toolkeep_config::files::{Lock, create_private_dir, write_atomic};
use toolkeep_config::{Home, expand_tilde};
use toolkeep_core::text::one_line;
use toolkeep_exec::environment::{Variables, find_program};
use toolkeep_exec::{Launch, Places, Running, Supervisor};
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
/// Nothing is fetched that no page asked for.
const QUIET: [&str; 10] = [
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
/// Passwords are neither kept, where a script could have them filled in, nor checked with Google. Closing the last
/// window would drop its session's cookies, unless the session is to be restored.
const PREFERENCES: &str = r#"{"credentials_enable_service":false,"profile":{"password_manager_leak_detection":false},
    "session":{"restore_on_startup":1}}"#;
/// Nothing goes round the relay: no loopback, no lookup and no UDP.
const RELAYED: [&str; 4] = [
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
];
/// Chrome speaks on descriptors 3 and 4. Unlike a port, those are closed to other users.
const ON_PIPES: [&str; 4] = ["/bin/sh", "-c", r#"exec "$@" 3<&0 4>&1 </dev/null >&2"#, "sh"];
const START_TIME: Duration = Duration::from_secs(60);
const CLOSING_TIME: Duration = Duration::from_secs(10);

/// What starting Chrome takes.
#[derive(Clone)]
pub struct Setup {
    /// The home.
    pub home: Home,
    /// `[browser]`
    pub settings: toolkeep_config::Browser,
    /// Where programs are not looked for.
    pub places: std::sync::Arc<Places>,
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
    /// The program.
    pub fn executable(&self) -> Result<PathBuf> {
        match &*self.settings.executable {
            "" => NAMES.iter().find_map(|name| find_program(name, &self.places)).context(
                "no Chrome or Chromium is on PATH. Install one, as with `apt install chromium`, or set browser.executable",
            ),
            named => find_program(expand_tilde(named.as_ref()), &self.places)
                .with_context(|| format!("there is no program {} (browser.executable)", one_line(named, 200))),
        }
    }

    /// The command that opens the profile, and the lock on that.
    fn command(&self) -> Result<(Vec<String>, Lock)> {
        let (executable, is_ours) = (self.executable()?, self.settings.user_data_dir.is_empty());
        let lock = Lock::try_take(&self.home.lock("browser"))?.context(
            "another toolkeep, or `toolkeep browser login`, has the browser open. Close it there, or wait until it is idle",
        )?;
        let folder = if is_ours { self.home.browser() } else { self.home.resolve(&self.settings.user_data_dir) };
        create_private_dir(&folder)?;
        let mut words = vec![executable.display().to_string(), format!("--user-data-dir={}", folder.display())];
        let profile = Some(&*self.settings.profile).filter(|profile| !profile.is_empty());
        words.extend(profile.map(|profile| format!("--profile-directory={profile}")));
        words.extend(QUIET.map(String::from));
        if is_ours {
            // Restoring keeps the cookies that would end with the browser. With no record of them, no tabs come back.
            let own = folder.join(profile.unwrap_or("Default"));
            let _ = std::fs::remove_dir_all(own.join("Sessions"));
            if !own.join("Preferences").exists() {
                write_atomic(&own.join("Preferences"), PREFERENCES.as_bytes())?;
            }
            // A service has no keyring, and must read what a window has saved.
            words.extend(["--restore-last-session", "--password-store=basic", "--use-mock-keychain"].map(String::from));
        }
        // Chrome's own sandbox cannot run as root.
        words.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".into()));
        Ok((words, lock))
    }

    fn launch(&self, words: Vec<String>, is_interactive: bool) -> Launch {
        let (dir, variables) = (self.home.path().into(), self.variables.clone());
        Launch { words, dir, variables, is_interactive, keep_bytes: 4096, ..Launch::default() }
    }

    /// Opens the profile in a window that the owner drives, at `url` if that is given, until they close it.
    pub async fn log_in(&self, supervisor: &Supervisor, url: Option<&url::Url>) -> Result<()> {
        ensure!(
            self.settings.remote_debugging_port == 0,
            "toolkeep attaches to your own Chrome (browser.remote_debugging_port), so sign in there"
        );
        let (mut words, _lock) = self.command()?;
        words.push(url.map_or("about:blank", url::Url::as_str).into());
        let window = supervisor.start(self.launch(words, false))?;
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
        words.extend(RELAYED.map(String::from));
        words.extend(setup.settings.headless.then(|| "--headless".into()));
        words.push(format!("--proxy-server={proxy}"));
        // These two are asked even with background networking off.
        words.extend(["--gaia-url=", "--component-updater=url-source="].map(|flag| format!("{flag}https://{NOWHERE}")));
        words.extend(["--remote-debugging-pipe", "about:blank"].map(String::from));
        let mut process = supervisor.start(setup.launch(words, true))?;
        let devtools = Devtools::over_pipe(process.pipes()?);
        match timeout(START_TIME, devtools.call("", "Browser.getVersion", json!({}))).await {
            Ok(Ok(_)) => Ok(Self { devtools, context: None, process: Some((process, lock)) }),
            _ => Err((process.end().await, failure(&process)).1),
        }
    }

    /// Only a context of our own can be given the relay, so that gets a copy of the owner's cookies.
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
        self.context.iter().for_each(|context| params["browserContextId"] = context.clone());
        self.devtools.call("", method, params).await
    }

    /// Only a Chrome that ends by itself saves its latest cookies.
    pub(super) async fn close(self) {
        if let Some((process, _lock)) = &self.process {
            let closed = async { (self.devtools.call("", "Browser.close", json!({})).await, process.wait().await) };
            let _ = timeout(CLOSING_TIME, closed).await;
            process.end().await;
        }
    }
}

fn failure(process: &Running) -> anyhow::Error {
    let [_, said] = process.take_output(4096, &Default::default());
    let last: Vec<&str> = said.lines().rev().take(3).collect();
    anyhow!("the browser did not start. {}: {}", process.ending().unwrap_or_default(), one_line(&last.join(" "), 600))
}
