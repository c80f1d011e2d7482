//! Opens one session's tab, and loads pages in it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use toolkeep_net::HostPattern;
use url::Url;

use super::chrome::Chrome;

pub(super) const POLL: Duration = Duration::from_millis(25);
/// A page counts as settled once it has loaded nothing for this long.
const QUIET_TIME: Duration = Duration::from_millis(200);
/// A page that takes longer to load all its parts is shown as it is.
const LOADING_TIME: Duration = Duration::from_secs(10);

pub(super) struct Tab {
    pub(super) chrome: Arc<Chrome>,
    pub(super) target: String,
    session: String,
    /// The private origin that was approved for this tab. It may be reached for as long as the tab shows it.
    pub(super) approved: Option<HostPattern>,
    /// The id of the document to which `references` belong.
    pub(super) document: String,
    pub(super) references: Vec<i64>,
}

#[derive(Clone, Copy)]
pub(super) struct Viewport {
    pub(super) width: u32,
    pub(super) height: u32,
}

/// The error for a page that did not load.
#[derive(Debug)]
pub(super) struct NotLoaded {
    /// Chrome's code for the cause, if it gave one.
    pub(super) code: Option<String>,
}

impl std::fmt::Display for NotLoaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.code {
            Some(code) => write!(f, "the page did not load ({code})"),
            None => write!(f, "the page did not load"),
        }
    }
}

impl Tab {
    pub(super) async fn open(chrome: Arc<Chrome>, size: Viewport) -> Result<Self> {
        // Each tab gets a window, since a tab behind another would not be drawn.
        let made =
            chrome.call_in_context("Target.createTarget", json!({"url": "about:blank", "newWindow": true})).await?;
        Self::attach(chrome, made["targetId"].as_str().context("the browser opened no tab")?, size).await
    }

    async fn attach(chrome: Arc<Chrome>, target: &str, size: Viewport) -> Result<Self> {
        let attached =
            chrome.devtools.call("", "Target.attachToTarget", json!({"targetId": target, "flatten": true})).await?;
        let session = attached["sessionId"].as_str().context("the tab has closed")?.to_owned();
        chrome.devtools.watch(&session, target);
        let tab = Self {
            chrome,
            target: target.into(),
            session,
            approved: None,
            document: String::new(),
            references: Vec::new(),
        };
        tab.call("Page.enable", json!({})).await?;
        tab.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true})).await?;
        let metrics = json!({"width": size.width, "height": size.height, "deviceScaleFactor": 1, "mobile": false});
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

    /// Returns the tab's address, if it shows a web page. References are forgotten when the document has changed.
    pub(super) async fn locate(&mut self) -> Result<Option<Url>> {
        let frame = self.call("Page.getFrameTree", json!({})).await?["frameTree"]["frame"].take();
        let [document, url, fragment] =
            ["loaderId", "url", "urlFragment"].map(|key| frame[key].as_str().unwrap_or_default());
        if self.document != document {
            self.document = document.into();
            self.references.clear();
        }
        Ok(format!("{url}{fragment}").parse().ok().filter(|url| HostPattern::origin_of(url).is_some()))
    }

    pub(super) async fn navigate(&self, url: &Url) -> Result<()> {
        let answer = self.call("Page.navigate", json!({"url": url.as_str()})).await?;
        if answer["isDownload"] == true {
            bail!("that is a file to download, not a page; web_fetch may read it");
        }
        let code = answer["errorText"].as_str().unwrap_or_default();
        if code.starts_with("net::ERR_CERT") {
            bail!(
                "its certificate is not trusted ({code}). The browser has a store of its own, not network.trusted_certs"
            );
        }
        if !code.is_empty() {
            bail!(NotLoaded { code: Some(code.into()) });
        }
        self.settle().await;
        Ok(())
    }

    /// Waits for whatever has just begun to load.
    pub(super) async fn settle(&self) {
        let started = Instant::now();
        let mut busy = started;
        while busy.elapsed() < QUIET_TIME && started.elapsed() < LOADING_TIME {
            sleep(POLL).await;
            if self.chrome.devtools.page(&self.session).is_some_and(|page| page.is_loading) {
                busy = Instant::now();
            }
        }
    }

    /// Moves this tab to the last window that its page has opened, if there is one, and closes the others.
    pub(super) async fn follow_popup(&mut self, size: Viewport) -> Result<()> {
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
