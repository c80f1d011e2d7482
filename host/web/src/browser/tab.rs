//! One session's tab: where it is, and loading.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use toolkeep_net::HostPattern;
use url::Url;

use super::chrome::Chrome;

pub(super) const POLL: Duration = Duration::from_millis(25);
/// For a page to act on an event, or to fetch what it shows first.
const MOMENT: Duration = Duration::from_millis(200);
/// A page that takes longer to load all its parts is shown as it is.
const LOADING_TIME: Duration = Duration::from_secs(10);

pub(super) struct Tab {
    pub(super) chrome: Arc<Chrome>,
    pub(super) target: String,
    session: String,
    /// The private origin that was approved for it. That is open for as long as the tab shows it.
    pub(super) approved: Option<HostPattern>,
    /// The document that `references` are of.
    pub(super) document: String,
    pub(super) references: Vec<i64>,
}

/// With Chrome's code for why, if it gave one.
#[derive(Debug)]
pub(super) struct NotLoaded(pub(super) String);

impl std::fmt::Display for NotLoaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the page did not load{}", self.0)
    }
}

impl Tab {
    pub(super) async fn open(chrome: Arc<Chrome>, size: (u32, u32)) -> Result<Self> {
        // A tab behind another would not be drawn.
        let made =
            chrome.call_in_context("Target.createTarget", json!({"url": "about:blank", "newWindow": true})).await?;
        Self::attach(chrome, made["targetId"].as_str().context("the browser opened no tab")?, size).await
    }

    async fn attach(chrome: Arc<Chrome>, target: &str, (width, height): (u32, u32)) -> Result<Self> {
        let attached =
            chrome.devtools.call("", "Target.attachToTarget", json!({"targetId": target, "flatten": true})).await?;
        let session = attached["sessionId"].as_str().context("the tab has closed")?.to_owned();
        chrome.devtools.watch(&session, target);
        let (approved, document, references) = Default::default();
        let tab = Self { chrome, target: target.into(), session, approved, document, references };
        tab.call("Page.enable", json!({})).await?;
        tab.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true})).await?;
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        tab.call("Emulation.setDeviceMetricsOverride", metrics).await?;
        Ok(tab)
    }

    pub(super) async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.chrome.devtools.call(&self.session, method, params).await
    }

    pub(super) fn is_alive(&self) -> bool {
        self.chrome.devtools.page(&self.session).is_some()
    }

    pub(super) fn take_dialogs(&self) -> Vec<String> {
        self.chrome.devtools.take_dialogs(&self.session)
    }

    pub(super) async fn close(self) {
        let _ = self.chrome.devtools.call("", "Target.closeTarget", json!({"targetId": self.target})).await;
    }

    /// The address of the page that it shows. `None` for anything but a web page. References end with their document.
    pub(super) async fn locate(&mut self) -> Result<Option<Url>> {
        let frame = self.call("Page.getFrameTree", json!({})).await?["frameTree"]["frame"].take();
        let [document, url, fragment] =
            ["loaderId", "url", "urlFragment"].map(|key| frame[key].as_str().unwrap_or_default());
        if std::mem::replace(&mut self.document, document.into()) != document {
            self.references.clear();
        }
        Ok(format!("{url}{fragment}").parse().ok().filter(|url| HostPattern::origin_of(url).is_some()))
    }

    pub(super) async fn navigate(&self, url: &Url) -> Result<()> {
        let went = self.call("Page.navigate", json!({"url": url.as_str()})).await?;
        match went["errorText"].as_str() {
            _ if went["isDownload"] == true => bail!("that is a file to download, not a page; web_fetch may read it"),
            Some(code) if code.starts_with("net::ERR_CERT") => {
                bail!(
                    "its certificate is not trusted ({code}). The browser has a store of its own, not network.trusted_certs"
                )
            }
            Some(code) if !code.is_empty() => bail!(NotLoaded(format!(" ({code})"))),
            _ => self.settle().await,
        }
        Ok(())
    }

    /// Waits for whatever has just begun to load.
    pub(super) async fn settle(&self) {
        let (started, mut busy) = (Instant::now(), Instant::now());
        while busy.elapsed() < MOMENT && started.elapsed() < LOADING_TIME {
            sleep(POLL).await;
            if self.chrome.devtools.page(&self.session).is_some_and(|page| page.is_loading) {
                busy = Instant::now();
            }
        }
    }

    /// Goes on in the window that its page has opened, if there is one, and closes all others of those.
    pub(super) async fn follow_popup(&mut self, size: (u32, u32)) -> Result<()> {
        let all = self.chrome.devtools.call("", "Target.getTargets", json!({})).await?;
        let is_ours = |target: &&Value| target["openerId"] == self.target && target["type"] == "page";
        let opened: Vec<&Value> = all["targetInfos"].as_array().into_iter().flatten().filter(is_ours).collect();
        for target in opened.iter().filter_map(|target| target["targetId"].as_str()) {
            let popup = Self::attach(self.chrome.clone(), target, size).await?;
            popup.settle().await;
            let approved = self.approved.take();
            std::mem::replace(self, Self { approved, ..popup }).close().await;
        }
        Ok(())
    }
}
