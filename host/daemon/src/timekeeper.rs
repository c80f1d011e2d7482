//! Starts each task and probe at its time.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use toolkeep_app::{App, JobRunner, next_tick};
use toolkeep_channels::backoff;
use toolkeep_schedule::{Claim, Ended, Holder, Jobs, Kind, Verdict, clock};
use tracing::Instrument;

use crate::announcements::Announcer;
use crate::moves::Moves;
use crate::workers::Workers;

const MAX_CHECKS_AT_ONCE: usize = 256;

pub(crate) struct Timekeeper {
    app: Arc<App>,
    announcer: Arc<Announcer>,
    workers: Arc<Workers>,
    moves: Arc<Moves>,
    /// The runs that are under way, by the id of their job.
    running: Mutex<HashMap<i64, Run>>,
    run_ended: Notify,
}

struct Run {
    kind: Kind,
    /// The chat in which the job was made.
    chat: Option<String>,
    /// A paused job can be run by request, and must then not be stopped for being paused.
    was_paused: bool,
    cancel: CancellationToken,
}

/// What the timekeeper's loop carries from one round to the next.
struct LastRound {
    runner: Option<Arc<JobRunner>>,
    time: i64,
}

impl Timekeeper {
    pub(crate) fn new(app: &Arc<App>, announcer: &Arc<Announcer>, workers: &Arc<Workers>, moves: &Arc<Moves>) -> Self {
        Self {
            app: app.clone(),
            announcer: announcer.clone(),
            workers: workers.clone(),
            moves: moves.clone(),
            running: Mutex::default(),
            run_ended: Notify::new(),
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.running.lock().is_empty()
    }

    /// Stops each running task for whose chat `is_meant` holds, and says whether there were any.
    pub(crate) fn stop_tasks(&self, is_meant: impl Fn(Option<&str>) -> bool) -> bool {
        let mut has_stopped_any = false;
        for run in self.running.lock().values() {
            if run.kind == Kind::Turn && is_meant(run.chat.as_deref()) {
                run.cancel.cancel();
                has_stopped_any = true;
            }
        }
        has_stopped_any
    }

    /// Keeps the time, and takes in the events that tasks wait for.
    pub(crate) async fn run(self: &Arc<Self>, holder: &Holder) {
        tokio::join!(self.keep_time(holder), self.app.keep_polling(), self.app.serve_webhooks());
    }

    async fn keep_time(self: &Arc<Self>, holder: &Holder) {
        // The first round counts as one after the clock has gone back, which it may have while no daemon ran.
        let mut last = LastRound { runner: None, time: i64::MAX };
        let mut failures = 0;
        loop {
            match self.round(&mut last, holder) {
                Ok(wait) => {
                    failures = 0;
                    // The tick finds another process's job, a changed clock and a wake from suspend, which a timer misses.
                    tokio::select! {
                        () = sleep(wait) => {}
                        () = next_tick() => {}
                        () = self.run_ended.notified() => {}
                    }
                }
                Err(error) => {
                    failures += 1;
                    tracing::warn!("tasks and probes must wait: {error:#}");
                    sleep(backoff(failures)).await;
                }
            }
        }
    }

    /// Does all that is due, and returns how long it is until more will be.
    fn round(self: &Arc<Self>, last: &mut LastRound, holder: &Holder) -> Result<Duration> {
        let now = clock::now();
        let runner = match &last.runner {
            Some(runner) if runner.is_current() => runner.clone(),
            _ => Arc::new(self.app.job_runner()?),
        };
        last.runner = Some(runner.clone());
        let jobs = &runner.jobs;
        if now < last.time {
            jobs.replan()?;
        }
        jobs.follow_zone()?;
        jobs.recover(holder)?;
        self.stop_unwanted_tasks(jobs)?;

        let mut next_due = i64::MAX;
        for kind in Kind::ALL {
            if kind.is_on(&jobs.config)
                && let Some(due) = self.start_due(&runner, kind, holder)?
            {
                next_due = next_due.min(due);
            }
        }
        let may_have_more_notices = self.announcer.post_waiting_notices()?;
        last.time = now;
        if may_have_more_notices {
            return Ok(Duration::ZERO);
        }
        Ok(Duration::from_millis(next_due.saturating_sub(clock::now()).max(0) as u64))
    }

    /// Starts the due jobs of one kind, and returns the next time that is worth waking for.
    fn start_due(self: &Arc<Self>, runner: &Arc<JobRunner>, kind: Kind, holder: &Holder) -> Result<Option<i64>> {
        let jobs = &runner.jobs;
        let room = self.room_for(kind, jobs);
        if room == 0 {
            return Ok(None);
        }
        let due = jobs.next_due(kind)?;
        if due.is_none_or(|due| due > clock::now()) {
            return Ok(due);
        }
        let started = match kind {
            Kind::Reminder | Kind::People => jobs.tell_due(kind, holder)?,
            Kind::Turn | Kind::Probe => {
                let claims = jobs.claim(kind, room, holder)?;
                let count = claims.len();
                for claim in claims {
                    self.start(runner, claim);
                }
                count
            }
        };
        let next_due = jobs.next_due(kind)?;
        // A job that could not be claimed is looked at again after a sleep, and not at once.
        let is_stuck = started == 0 && next_due == due;
        if is_stuck || self.room_for(kind, jobs) == 0 {
            return Ok(None);
        }
        Ok(next_due)
    }

    /// How many more runs of this `kind` may be under way.
    fn room_for(&self, kind: Kind, jobs: &Jobs) -> usize {
        let limit = if kind == Kind::Turn { jobs.config.scheduler.max_concurrent as usize } else { MAX_CHECKS_AT_ONCE };
        limit.saturating_sub(self.running.lock().values().filter(|run| run.kind == kind).count())
    }

    /// Stops each task that has been deleted or paused, or whose maker may no longer chat.
    fn stop_unwanted_tasks(&self, jobs: &Jobs) -> Result<()> {
        for (id, run) in self.running.lock().iter().filter(|(_, run)| run.kind == Kind::Turn) {
            let is_wanted = jobs.get(*id)?.is_some_and(|job| {
                let is_newly_paused = job.is_on_pause() && !run.was_paused;
                !is_newly_paused && self.app.role_of_maker(job.maker.identity.as_deref()).is_some()
            });
            if !is_wanted {
                run.cancel.cancel();
            }
        }
        Ok(())
    }

    fn start(self: &Arc<Self>, runner: &Arc<JobRunner>, claim: Claim) {
        let job = &claim.job;
        let cancel = CancellationToken::new();
        let run = Run {
            kind: job.work.kind(),
            chat: job.maker.chat.clone(),
            was_paused: job.is_on_pause(),
            cancel: cancel.clone(),
        };
        self.running.lock().insert(job.id, run);
        let span = tracing::debug_span!("job", id = job.id);
        tokio::spawn(self.clone().perform(runner.clone(), claim, cancel).instrument(span));
    }

    async fn perform(self: Arc<Self>, runner: Arc<JobRunner>, claim: Claim, cancel: CancellationToken) {
        let job = &claim.job;
        let ended = AssertUnwindSafe(runner.run(&claim, cancel)).catch_unwind().await;
        let ended = ended.unwrap_or_else(|_| Ended::new(Verdict::Failed, "it crashed; this is a fault in toolkeep"));
        if ended.verdict == Verdict::Quiet {
            tracing::info!("{} has nothing to report", job.title());
        }
        let mut failures = 0;
        while let Err(error) = self.record_result(&claim, &ended) {
            failures += 1;
            tracing::warn!("the result of {} must wait: {error:#}", job.title());
            sleep(backoff(failures)).await;
        }
        // If its chat has moved meanwhile, what the run stored under the old id must be handed over too.
        if let Some(chat) = &job.maker.chat
            && self.moves.destination(chat).is_some()
        {
            self.workers.wake(chat.clone());
        }
        self.run_ended.notify_one();
    }

    /// The result is stored under the newest config, which decides whether the job still exists.
    fn record_result(&self, claim: &Claim, ended: &Ended) -> Result<()> {
        let jobs = self.app.jobs();
        let mut running = self.running.lock();
        jobs.finish(claim, ended)?;
        running.remove(&claim.job.id);
        Ok(())
    }
}
