//! Polls each source of events for as long as a task waits for it. No model is involved.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use toolkeep_config::files::Stamp;
use toolkeep_core::text::one_line;
use toolkeep_schedule::Job;
use toolkeep_schedule::events::{Position, Source, Sources};

use crate::app::App;
use crate::roles::Role;
use crate::tick::next_tick;
use crate::wiring::Services;

/// The wait between polls while news keeps coming.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// A source is reported once this many polls in a row have failed.
const FAILURES_TO_REPORT: u32 = 4;
/// The wait after a failure starts at the source's interval, within these limits, and then doubles.
const FIRST_RETRY: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(60);
const LONGEST_RETRY: Duration = Duration::from_secs(600);
/// A source that is polled at least this often is polled again at once after an event, to gather the rest of a burst.
const QUICK_INTERVAL: Duration = Duration::from_secs(10);

/// The ids of the tasks that wait for each source, by their `on`.
type Listeners = BTreeMap<String, Vec<i64>>;

/// Polls one source. It is replaced, and so polls at once, when its tasks or anything that may mend the source change.
struct Poller {
    tasks: Vec<i64>,
    stamps: [Stamp; 3],
    _running: AbortOnDropHandle<()>,
}

impl Services {
    pub(crate) fn sources(&self) -> Sources<'_> {
        Sources { setup: &self.setup, plugins: &self.plugins }
    }
}

impl App {
    /// Polls until the future is dropped.
    pub async fn keep_polling(self: &Arc<Self>) {
        let home = self.setup().home;
        let mut pollers = BTreeMap::<String, Poller>::new();
        loop {
            // The timekeeper tells of a database that cannot be read.
            let listeners = self.listeners().unwrap_or_default();
            if listeners.is_empty() {
                pollers.clear();
            } else {
                let stamps = [home.secrets(), home.skills_lock(), home.config()].map(|file| Stamp::of(&file));
                pollers.retain(|on, poller| listeners.get(on) == Some(&poller.tasks) && poller.stamps == stamps);
                for (on, tasks) in listeners {
                    pollers.entry(on).or_insert_with_key(|on| {
                        let running = tokio::spawn(self.clone().follow_source(on.clone()));
                        Poller { tasks, stamps, _running: AbortOnDropHandle::new(running) }
                    });
                }
            }
            next_tick().await;
        }
    }

    /// The tasks whose sources are read. Events are the owner's data, so a task's maker must still be one.
    pub(crate) fn following_tasks(&self) -> Result<Vec<Job>> {
        let jobs = self.jobs();
        if !jobs.config.scheduler.enabled {
            return Ok(Vec::new());
        }
        let mut tasks = jobs.following()?;
        tasks.retain(|job| self.role_of_maker(job.maker.identity.as_deref()) == Some(Role::Owner));
        Ok(tasks)
    }

    fn listeners(&self) -> Result<Listeners> {
        let mut listeners = Listeners::new();
        for job in self.following_tasks()? {
            listeners.entry(job.on().into()).or_default().push(job.id);
        }
        Ok(listeners)
    }

    async fn follow_source(self: Arc<Self>, on: String) {
        let mut failures = 0;
        let mut interval = Duration::from_secs(5);
        loop {
            let mut tasks = self.following_tasks().unwrap_or_default();
            tasks.retain(|job| job.on() == on);
            match self.poll_for(&tasks, &mut interval).await {
                Ok(wait) => {
                    failures = 0;
                    sleep(wait).await;
                }
                Err(error) => {
                    failures += 1;
                    tasks.retain(Job::is_listening);
                    if let Err(error) = self.note_failure(&tasks, &error, failures) {
                        tracing::warn!("{error:#}");
                    }
                    let first = interval.clamp(*FIRST_RETRY.start(), *FIRST_RETRY.end());
                    sleep(first.saturating_mul(2_u32.saturating_pow(failures - 1)).min(LONGEST_RETRY)).await;
                }
            }
        }
    }

    /// Polls the source that `tasks` share, notes its `interval`, and returns the time until the next poll.
    async fn poll_for(&self, tasks: &[Job], interval: &mut Duration) -> Result<Duration> {
        let Some(trigger) = tasks.first().and_then(Job::trigger) else { return Ok(SHORTEST_WAIT) };
        let source = self.services().sources().find(&trigger).await?;
        *interval = source.interval;
        let tasks = self.with_working_filters(&source, tasks)?;
        let wait = self.poll_from_each_position(&source, &tasks).await?;
        self.jobs().note_source_works(&tasks)?;
        Ok(wait)
    }

    /// Nobody has tried the filter of a task in the config. One that could never fit is told of, and its events stay
    /// unread until it is mended.
    fn with_working_filters(&self, source: &Source, tasks: &[Job]) -> Result<Vec<Job>> {
        let jobs = self.jobs();
        let mut working = Vec::new();
        for job in tasks {
            match source.check_filter(job.filter()) {
                Ok(()) => working.push(job.clone()),
                Err(_) if jobs.source_failure(job)?.is_some() => {}
                Err(error) => jobs.note_source_failure(std::slice::from_ref(job), &error.to_string())?,
            }
        }
        Ok(working)
    }

    async fn poll_from_each_position(&self, source: &Source, tasks: &[Job]) -> Result<Duration> {
        let jobs = self.jobs();
        let mut groups: Vec<(Position, Vec<&Job>)> = Vec::new();
        for job in tasks {
            let position = jobs.position(job)?;
            match groups.iter_mut().find(|(known, _)| *known == position) {
                Some((_, group)) => group.push(job),
                None => groups.push((position, vec![job])),
            }
        }

        let mut has_news = false;
        let mut least_wait = Duration::ZERO;
        for (position, group) in groups {
            let found = source.poll(&position).await?;
            least_wait = least_wait.max(found.wait);
            for job in group {
                has_news |= jobs.store_poll(job, &position, &found)?;
            }
        }
        let wait = if has_news && source.interval <= QUICK_INTERVAL { SHORTEST_WAIT } else { source.interval };
        Ok(wait.max(least_wait))
    }

    fn note_failure(&self, tasks: &[Job], error: &anyhow::Error, failures: u32) -> Result<()> {
        let why = self.redact(&format!("{error:#}"))?;
        if let (1, Some(job)) = (failures, tasks.first()) {
            tracing::warn!("the source of {} has failed: {}", job.title(), one_line(&why, 1000));
        }
        if failures < FAILURES_TO_REPORT { Ok(()) } else { self.jobs().note_source_failure(tasks, &why) }
    }
}
