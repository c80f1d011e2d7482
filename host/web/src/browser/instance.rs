//! Runs steps in the tabs of one running Chrome.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use toolkeep_exec::Supervisor;
use toolkeep_net::{Error, HostPattern};

use super::chrome::Chrome;
use super::relay::Relay;
use super::step::{Act, Step, StepOutput, Visit};
use super::tab::{NotLoaded, Tab, Viewport};
use crate::access::{explain, private_address_denial};

const MAX_TABS: usize = 8;
/// The time that is allowed for closing, and for the work around a step that waits.
pub(super) const GRACE: Duration = Duration::from_secs(5);

/// A running Chrome, with its relay and its tabs.
pub(super) struct Instance {
    pub(super) chrome: Arc<Chrome>,
    pub(super) used_at: Instant,
    relay: Relay,
    settings: toolkeep_config::Browser,
    /// The most recently used tab is the last.
    tabs: Vec<SessionTab>,
}

struct SessionTab {
    session: String,
    tab: Tab,
}

impl Instance {
    pub(super) async fn start(visit: &Visit<'_>, supervisor: &Supervisor) -> Result<Self> {
        let relay = Relay::start(visit.access.net.clone()).await?;
        let chrome = Arc::new(Chrome::start(visit.setup, supervisor, &relay).await?);
        Ok(Self { chrome, relay, settings: visit.setup.settings.clone(), tabs: Vec::new(), used_at: Instant::now() })
    }

    /// Whether Chrome still runs, and was started with the settings of `visit`.
    pub(super) fn can_serve(&self, visit: &Visit<'_>) -> bool {
        !self.chrome.devtools.is_closed() && self.settings == visit.setup.settings
    }

    pub(super) fn has_tabs(&self) -> bool {
        !self.tabs.is_empty()
    }

    pub(super) async fn step(&mut self, visit: &Visit<'_>, step: Step<'_>) -> Result<StepOutput> {
        let viewport = Viewport { width: self.settings.screenshot_width, height: self.settings.screenshot_height };
        self.bring_forward(visit.session, viewport).await?;
        if let Step::Navigate(_) = step {
            let tab = self.front_tab()?;
            // The page that is leaving must not reach what was approved for the next.
            if visit.access.approved.is_some() && tab.approved != visit.access.approved {
                tab.call("Page.navigate", json!({"url": "about:blank"})).await?;
                tab.settle().await;
            }
            tab.approved.clone_from(&visit.access.approved);
        }
        self.update_relay(visit);

        let tab = self.front_tab()?;
        let before = tab.locate().await?;
        let needs_page = !matches!(step, Step::Navigate(_) | Step::Locate);
        ensure!(before.is_some() || !needs_page, "no page is open; navigate to one");
        let mut output = StepOutput::default();
        match step {
            Step::Locate | Step::Snapshot => {}
            Step::Navigate(url) => tab.navigate(url).await?,
            Step::Screenshot(selector) => output.picture = tab.screenshot(selector).await?,
            Step::Text(selector) => output.text = tab.text(selector).await?,
            Step::Wait(Some(selector)) => tab.wait_for(selector, visit.time).await?,
            Step::Wait(None) => sleep(visit.time).await,
            Step::Act(site, act) => {
                let is_on_site = before.is_some_and(|url| url.origin() == site.origin());
                ensure!(is_on_site, "the page has left the site; take a snapshot");
                match act {
                    Act::Click(selector) => tab.click(selector).await?,
                    Act::Fill(selector, value) => tab.fill(selector, value).await?,
                    Act::Evaluate(script) => output.text = tab.evaluate(script, site).await?,
                }
                tab.settle().await;
                output.dialogs = tab.take_dialogs();
                tab.follow_popup(viewport).await?;
            }
        }

        output.url = tab.locate().await?;
        // The approval of a private origin ends when the tab leaves that origin.
        if tab.approved != output.url.as_ref().and_then(HostPattern::origin_of) {
            tab.approved = None;
        }
        if step.gives_outline() {
            ensure!(output.url.is_some(), NotLoaded { code: None });
            output.text = tab.snapshot().await?;
        }
        output.dialogs.extend(tab.take_dialogs());
        Ok(output)
    }

    fn front_tab(&mut self) -> Result<&mut Tab> {
        Ok(&mut self.tabs.last_mut().context("there is no tab")?.tab)
    }

    /// Makes the tab of `session` the front tab, and opens it if need be.
    async fn bring_forward(&mut self, session: &str, viewport: Viewport) -> Result<()> {
        if let Some(index) = self.tabs.iter().position(|entry| entry.session == session && entry.tab.is_alive()) {
            self.tabs[index..].rotate_left(1);
            return Ok(());
        }
        self.close_tab(session).await;
        if self.tabs.len() >= MAX_TABS {
            self.tabs.remove(0).tab.close().await;
        }
        let tab = Tab::open(self.chrome.clone(), viewport).await?;
        self.tabs.push(SessionTab { session: session.into(), tab });
        Ok(())
    }

    /// Tells the relay the address rules of `visit`, and the private origins that are approved for any tab.
    pub(super) fn update_relay(&self, visit: &Visit<'_>) {
        let approved = self.tabs.iter().filter_map(|entry| entry.tab.approved.clone()).collect();
        self.relay.allow(&visit.access.net, approved);
    }

    /// Adds the step's traffic to the call's report. If a page did not load, the relay's error replaces Chrome's, since
    /// Chrome knows only that the relay refused.
    pub(super) fn report_traffic(&self, visit: &Visit<'_>, result: Result<StepOutput>) -> Result<StepOutput> {
        let mut traffic = self.relay.take_traffic();
        let mut report = visit.report.lock();
        report.hosts.extend(traffic.reached.iter().map(ToString::to_string));
        if result.as_ref().is_err_and(|error| error.is::<NotLoaded>())
            && let Some(cause) = traffic.failures.pop()
        {
            return Err(explain(cause));
        }
        for failure in &traffic.failures {
            if let Error::Private(origin) = failure {
                report.deny(private_address_denial(origin).0);
            }
        }
        result
    }

    pub(super) async fn close_tab(&mut self, session: &str) {
        if let Some(index) = self.tabs.iter().position(|entry| entry.session == session) {
            let _ = timeout(GRACE, self.tabs.remove(index).tab.close()).await;
        }
    }

    pub(super) async fn close(self) {
        drop(self.tabs);
        if let Some(chrome) = Arc::into_inner(self.chrome) {
            chrome.close().await;
        }
    }
}
