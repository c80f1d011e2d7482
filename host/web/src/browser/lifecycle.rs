//! Starts Chrome when a step needs it, and closes it when it is idle.

use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};
use toolkeep_exec::Supervisor;

use super::chrome::Chrome;
use super::instance::{GRACE, Instance};
use super::step::{Step, StepOutput, Visit};

/// The browser of this process, which outlasts a change of the config. It does one step at a time.
pub struct Browser {
    supervisor: Arc<Supervisor>,
    running: Mutex<Option<Instance>>,
}

impl Browser {
    /// Starts nothing yet.
    pub fn new(supervisor: &Arc<Supervisor>) -> Arc<Self> {
        Arc::new(Self { supervisor: supervisor.clone(), running: Mutex::default() })
    }

    /// Does `step` in the tab of `visit`.
    pub async fn step(self: &Arc<Self>, visit: &Visit<'_>, step: Step<'_>) -> Result<StepOutput> {
        let mut running = self.running.lock().await;
        if let Some(old) = running.take_if(|instance| !instance.can_serve(visit)) {
            old.close().await;
        }
        let instance = match &mut *running {
            Some(instance) => instance,
            empty => empty.insert(self.start(visit).await?),
        };

        let limit = if matches!(step, Step::Wait(_)) { visit.time + GRACE } else { visit.time };
        let result = match timeout(limit, instance.step(visit, step)).await {
            Ok(result) => result,
            Err(_) => {
                instance.close_tab(visit.session).await;
                Err(anyhow!("the page did not answer within {} s, so its tab was closed", limit.as_secs()))
            }
        };
        instance.used_at = Instant::now();
        instance.update_relay(visit);
        instance.report_traffic(visit, result)
    }

    /// Closes the tab of `session`, and closes Chrome if that was the last one.
    pub async fn close_tab(&self, session: &str) {
        let mut running = self.running.lock().await;
        if let Some(instance) = &mut *running {
            instance.close_tab(session).await;
        }
        if let Some(instance) = running.take_if(|instance| !instance.has_tabs()) {
            instance.close().await;
        }
    }

    /// Lets Chrome save its profile and end, unless it is in the middle of a step.
    pub async fn close(&self) {
        let Ok(mut running) = timeout(GRACE, self.running.lock()).await else { return };
        if let Some(instance) = running.take() {
            instance.close().await;
        }
    }

    async fn start(self: &Arc<Self>, visit: &Visit<'_>) -> Result<Instance> {
        let instance = Instance::start(visit, &self.supervisor).await?;
        let idle = Duration::from_secs(visit.setup.settings.idle_timeout_secs.into());
        tokio::spawn(self.clone().close_when_idle(Arc::downgrade(&instance.chrome), idle));
        Ok(instance)
    }

    /// Watches one `chrome`, and returns once that has ended for any reason.
    async fn close_when_idle(self: Arc<Self>, chrome: Weak<Chrome>, idle: Duration) {
        loop {
            let mut running = self.running.lock().await;
            let due = match &*running {
                Some(instance) if chrome.strong_count() > 0 => instance.used_at + idle,
                _ => return,
            };
            if due <= Instant::now()
                && let Some(instance) = running.take()
            {
                return instance.close().await;
            }
            drop(running);
            sleep_until(due).await;
        }
    }
}
