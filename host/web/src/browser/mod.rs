//! A real Chrome with a lasting profile. It starts on first use, closes when idle, and starts again after a crash.

mod actions;
mod chrome;
mod devtools;
mod outline;
mod relay;
mod tab;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use toolkeep_core::Report;
use toolkeep_exec::Supervisor;
use toolkeep_net::{Error, HostPattern};
use url::Url;

use self::chrome::Chrome;
pub use self::chrome::Setup;
use self::relay::Relay;
use self::tab::{NotLoaded, Tab};
use crate::{Access, closed, explain};

const MAX_TABS: usize = 8;
/// Beyond what a step itself waits for.
const SLACK: Duration = Duration::from_secs(5);

/// One for each process, since it outlasts a change of the config. It does one step at a time.
pub struct Browser {
    supervisor: Arc<Supervisor>,
    open: Mutex<Option<Open>>,
}

struct Open {
    chrome: Arc<Chrome>,
    relay: Relay,
    settings: toolkeep_config::Browser,
    /// Each with its session, the latest used last.
    tabs: Vec<(String, Tab)>,
    used_at: Instant,
}

/// One thing to do in a tab. A selector is CSS, or a reference from a snapshot.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// Only says where the tab is.
    Locate,
    /// Loads a page, and gives its outline.
    Navigate(&'a Url),
    /// Gives the outline.
    Snapshot,
    /// Of the window, or of this selector.
    Screenshot(Option<&'a str>),
    /// Of the page, or of this selector.
    Text(Option<&'a str>),
    /// Until this selector is visible, or else for all of the step's time.
    Wait(Option<&'a str>),
    /// Acts with the owner's logins, if the tab still shows the site of this page.
    Act(&'a Url, Act<'a>),
}

/// What acts on a page.
#[derive(Clone, Copy)]
pub enum Act<'a> {
    /// Clicks this selector.
    Click(&'a str),
    /// Gives this selector that value.
    Fill(&'a str, &'a str),
    /// Runs this script.
    Evaluate(&'a str),
}

/// One call's use of the browser.
pub struct Visit<'a> {
    /// How Chrome starts.
    pub setup: &'a Setup,
    /// Whose tab it is.
    pub session: &'a str,
    /// What pages may reach.
    pub access: Access,
    /// How long a step may take.
    pub time: Duration,
    /// Is told what pages reached, and what they were refused.
    pub report: &'a parking_lot::Mutex<Report>,
}

/// What a step found.
#[derive(Default)]
pub struct Seen {
    /// Where the tab is now, if at a web page.
    pub url: Option<Url>,
    /// An outline, a text or a script's result.
    pub text: String,
    /// A screenshot, as a PNG.
    pub picture: Vec<u8>,
    /// What dialogs said, which were all accepted.
    pub dialogs: Vec<String>,
}

impl Browser {
    /// Starts nothing yet.
    pub fn new(supervisor: &Arc<Supervisor>) -> Arc<Self> {
        Arc::new(Self { supervisor: supervisor.clone(), open: Mutex::default() })
    }

    /// Does `step` in the tab of `visit`.
    pub async fn step(self: &Arc<Self>, visit: &Visit<'_>, step: Step<'_>) -> Result<Seen> {
        let mut slot = self.open.lock().await;
        if let Some(old) =
            slot.take_if(|open| open.chrome.devtools.is_closed() || open.settings != visit.setup.settings)
        {
            old.close().await;
        }
        let open = match &mut *slot {
            Some(open) => open,
            empty => empty.insert(self.start(visit).await?),
        };
        let limit = visit.time + if matches!(step, Step::Wait(_)) { SLACK } else { Duration::ZERO };
        let done = timeout(limit, open.step(visit, step)).await;
        if done.is_err() {
            open.close_tab(visit.session).await;
        }
        open.used_at = Instant::now();
        open.allow(visit);
        let done = done.unwrap_or_else(|_| {
            Err(anyhow!("the page did not answer within {} s, so its tab was closed", limit.as_secs()))
        });
        open.account(visit, done)
    }

    /// Closes the tab of `session`, and with the last one the browser.
    pub async fn close_tab(&self, session: &str) {
        let mut slot = self.open.lock().await;
        if let Some(open) = &mut *slot {
            open.close_tab(session).await;
        }
        if let Some(open) = slot.take_if(|open| open.tabs.is_empty()) {
            open.close().await;
        }
    }

    /// Lets Chrome save its profile and end, unless it is in the middle of a step.
    pub async fn close(&self) {
        if let Ok(Some(open)) = timeout(SLACK, self.open.lock()).await.map(|mut slot| slot.take()) {
            open.close().await;
        }
    }

    async fn start(self: &Arc<Self>, visit: &Visit<'_>) -> Result<Open> {
        let relay = Relay::start(visit.access.net.clone()).await?;
        let chrome = Arc::new(Chrome::start(visit.setup, &self.supervisor, &relay).await?);
        let (browser, own) = (self.clone(), Arc::downgrade(&chrome));
        let idle = Duration::from_secs(visit.setup.settings.idle_timeout_secs.into());
        tokio::spawn(async move {
            loop {
                let mut slot = browser.open.lock().await;
                let due = slot.as_ref().filter(|_| own.strong_count() > 0)?.used_at + idle;
                if due <= Instant::now() {
                    slot.take()?.close().await;
                    return Some(());
                }
                drop(slot);
                sleep_until(due).await;
            }
        });
        Ok(Open { chrome, relay, settings: visit.setup.settings.clone(), tabs: Vec::new(), used_at: Instant::now() })
    }
}

impl Open {
    async fn step(&mut self, visit: &Visit<'_>, step: Step<'_>) -> Result<Seen> {
        let size = (self.settings.screenshot_width, self.settings.screenshot_height);
        self.bring_forward(visit.session, size).await?;
        if let (Step::Navigate(_), Some((_, tab))) = (step, self.tabs.last_mut()) {
            // The page that is leaving must not reach what was approved for the next.
            if visit.access.approved.is_some() && tab.approved != visit.access.approved {
                tab.call("Page.navigate", serde_json::json!({"url": "about:blank"})).await?;
                tab.settle().await;
            }
            tab.approved.clone_from(&visit.access.approved);
        }
        self.allow(visit);
        let tab = &mut self.tabs.last_mut().context("there is no tab")?.1;
        let (before, mut seen) = (tab.locate().await?, Seen::default());
        ensure!(
            before.is_some() || matches!(step, Step::Navigate(_) | Step::Locate),
            "no page is open; navigate to one"
        );
        match step {
            Step::Locate | Step::Snapshot => {}
            Step::Navigate(url) => tab.navigate(url).await?,
            Step::Screenshot(selector) => seen.picture = tab.screenshot(selector).await?,
            Step::Text(selector) => seen.text = tab.text(selector).await?,
            Step::Wait(Some(selector)) => tab.wait_for(selector, visit.time).await?,
            Step::Wait(None) => sleep(visit.time).await,
            Step::Act(site, act) => {
                ensure!(
                    before.is_some_and(|url| url.origin() == site.origin()),
                    "the page has left the site; take a snapshot"
                );
                match act {
                    Act::Click(selector) => tab.click(selector).await?,
                    Act::Fill(selector, value) => tab.fill(selector, value).await?,
                    Act::Evaluate(script) => seen.text = tab.evaluate(script, site).await?,
                }
                tab.settle().await;
                seen.dialogs = tab.take_dialogs();
                tab.follow_popup(size).await?;
            }
        }
        seen.url = tab.locate().await?;
        tab.approved.take_if(|origin| seen.url.as_ref().and_then(HostPattern::origin_of).as_ref() != Some(origin));
        let shows_outline = match step {
            Step::Act(_, Act::Fill(_, value)) => value.ends_with('\n'),
            step => matches!(step, Step::Navigate(_) | Step::Snapshot | Step::Wait(_) | Step::Act(_, Act::Click(_))),
        };
        if shows_outline {
            ensure!(seen.url.is_some(), NotLoaded(String::new()));
            let (title, outline) = tab.snapshot().await?;
            seen.text = format!("# {title}\n{outline}");
        }
        seen.dialogs.extend(tab.take_dialogs());
        Ok(seen)
    }

    /// Makes the tab of `session` the last one, and opens it if need be.
    async fn bring_forward(&mut self, session: &str, size: (u32, u32)) -> Result<()> {
        if let Some(place) = self.tabs.iter().position(|(own, tab)| own == session && tab.is_alive()) {
            self.tabs[place..].rotate_left(1);
            return Ok(());
        }
        self.close_tab(session).await;
        if self.tabs.len() >= MAX_TABS {
            self.tabs.remove(0).1.close().await;
        }
        self.tabs.push((session.into(), Tab::open(self.chrome.clone(), size).await?));
        Ok(())
    }

    fn allow(&self, visit: &Visit<'_>) {
        self.relay.allow(&visit.access.net, self.tabs.iter().filter_map(|(_, tab)| tab.approved.clone()).collect());
    }

    /// Reports the step's traffic. Of a page that did not load, Chrome knows only that the relay failed.
    fn account(&self, visit: &Visit<'_>, done: Result<Seen>) -> Result<Seen> {
        let (mut traffic, mut report) = (self.relay.traffic(), visit.report.lock());
        report.hosts.extend(traffic.reached.iter().map(ToString::to_string));
        if done.as_ref().is_err_and(|error| error.is::<NotLoaded>())
            && let Some(cause) = traffic.failures.pop()
        {
            return Err(explain(cause));
        }
        for failure in &traffic.failures {
            if let Error::Private(origin) = failure {
                report.deny(closed(origin).0);
            }
        }
        done
    }

    async fn close_tab(&mut self, session: &str) {
        if let Some(place) = self.tabs.iter().position(|(own, _)| own == session) {
            let _ = timeout(SLACK, self.tabs.remove(place).1.close()).await;
        }
    }

    async fn close(self) {
        drop(self.tabs);
        if let Some(chrome) = Arc::into_inner(self.chrome) {
            chrome.close().await;
        }
    }
}
