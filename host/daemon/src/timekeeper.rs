//! Starts each task and probe at its time.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use toolkeep_agent::Event;
use toolkeep_channels::{Place, Services};
use toolkeep_core::{Answer, Caller};
use toolkeep_schedule::{Claim, Ended, Holder, Job, Jobs, Kind, Prober, Verdict, clock, take_turn};

use crate::questions::ChatApprover;
use crate::{Daemon, Role, TICK, backoff, warn_of};

const MAX_CHECKS_AT_ONCE: usize = 256;

#[derive(Default)]
pub(crate) struct Timekeeper {
    /// By job.
    running: Mutex<HashMap<i64, Run>>,
    /// A run has ended.
    wake: Notify,
}

struct Run {
    kind: Kind,
    chat: Option<String>,
    was_paused: bool,
    cancel: CancellationToken,
}

/// What runs are made with, under one config.
struct Shift {
    services: Arc<Services>,
    jobs: Jobs,
    prober: Prober,
}

impl Timekeeper {
    pub(crate) fn is_busy(&self) -> bool {
        !self.running.lock().is_empty()
    }

    /// Stops the scheduled turns that report to `chat`, and says whether there were any.
    pub(crate) fn stop_in(&self, chat: &str, is_owners_own: bool) -> bool {
        let running = self.running.lock();
        let turns = running
            .values()
            .filter(|run| run.kind == Kind::Turn && run.chat.as_ref().map_or(is_owners_own, |own| own == chat));
        turns.inspect(|run| run.cancel.cancel()).count() > 0
    }
}

impl Daemon {
    pub(crate) fn jobs(&self) -> Jobs {
        Jobs { store: self.store.clone(), config: self.config() }
    }

    /// Sleeps until the next due time, but a tick at most. So it notices another process's job, a changed clock and a
    /// wake from suspend, none of which a timer would.
    pub(crate) async fn keep_time(self: &Arc<Self>, holder: &Holder) {
        let (mut shift, mut last, mut failures) = (None, i64::MAX, 0);
        loop {
            let now = clock::now();
            match self.shift(&mut shift).and_then(|shift| self.start_due(shift, holder, now < last)) {
                Ok(next) => {
                    (last, failures) = (now, 0);
                    let wait = Duration::from_millis(next.saturating_sub(clock::now()).max(0) as u64);
                    let _ = timeout(wait.min(TICK), self.timekeeper.wake.notified()).await;
                }
                Err(error) => {
                    failures += 1;
                    tracing::warn!("tasks and probes must wait: {error:#}");
                    sleep(backoff(failures)).await;
                }
            }
        }
    }

    fn shift<'a>(&self, current: &'a mut Option<Arc<Shift>>) -> Result<&'a Arc<Shift>> {
        let services = self.live.services();
        let shift = match current.take().filter(|shift| Arc::ptr_eq(&shift.services, &services)) {
            Some(same) => same,
            None => {
                let jobs = Jobs { store: self.store.clone(), config: services.config.clone() };
                jobs.follow_config()?;
                Arc::new(Shift {
                    prober: Prober::new(&services.home, &services.config, &services.secrets),
                    services,
                    jobs,
                })
            }
        };
        Ok(current.insert(shift))
    }

    /// Returns when it is next needed.
    fn start_due(self: &Arc<Self>, shift: &Arc<Shift>, holder: &Holder, may_have_gone_back: bool) -> Result<i64> {
        let (jobs, mut next) = (&shift.jobs, i64::MAX);
        if may_have_gone_back {
            jobs.replan()?;
        }
        jobs.follow_zone()?;
        jobs.recover(holder)?;
        self.stop_unwanted(jobs)?;
        for kind in Kind::ALL.into_iter().filter(|kind| kind.is_on(&jobs.config)) {
            let most =
                if kind == Kind::Turn { jobs.config.scheduler.max_concurrent as usize } else { MAX_CHECKS_AT_ONCE };
            let room =
                || most.saturating_sub(self.timekeeper.running.lock().values().filter(|run| run.kind == kind).count());
            let mut due = jobs.next_due(kind)?.filter(|_| room() > 0);
            if due.is_some_and(|due| due <= clock::now()) {
                let count = match kind {
                    Kind::Reminder | Kind::People => jobs.tell_due(kind, holder)?,
                    Kind::Turn | Kind::Probe => {
                        jobs.claim(kind, room(), holder)?.into_iter().map(|claim| self.start(shift, claim)).count()
                    }
                };
                // What could not be claimed is looked at again after a tick, not at once.
                due = jobs.next_due(kind)?.filter(|next| room() > 0 && (count > 0 || Some(*next) != due));
            }
            next = next.min(due.unwrap_or(next));
        }
        Ok(if self.announce()? { 0 } else { next })
    }

    /// Ends the turns whose task has been deleted or paused.
    fn stop_unwanted(&self, jobs: &Jobs) -> Result<()> {
        for (id, run) in self.timekeeper.running.lock().iter().filter(|(_, run)| run.kind == Kind::Turn) {
            if jobs
                .get(*id)?
                .is_none_or(|job| job.is_paused && !run.was_paused || self.role_of(&job.maker.identity).is_none())
            {
                run.cancel.cancel();
            }
        }
        Ok(())
    }

    fn start(self: &Arc<Self>, shift: &Arc<Shift>, claim: Claim) {
        let (daemon, shift, job, cancel) = (self.clone(), shift.clone(), &claim.job, CancellationToken::new());
        let run = Run {
            kind: job.work.kind(),
            chat: job.maker.chat.clone(),
            was_paused: job.is_paused,
            cancel: cancel.clone(),
        };
        self.timekeeper.running.lock().insert(job.id, run);
        tokio::spawn(async move {
            let ended = AssertUnwindSafe(daemon.perform(&shift, &claim.job, cancel)).catch_unwind().await;
            let ended =
                ended.unwrap_or_else(|_| Ended::new(Verdict::Failed, "it crashed; this is a fault in toolkeep"));
            if ended.verdict == Verdict::Quiet {
                tracing::info!("{} has nothing to report", claim.job.title());
            }
            // With the newest config, which decides whether the job still exists.
            for failures in 1.. {
                let jobs = daemon.jobs();
                let finished = {
                    let mut running = daemon.timekeeper.running.lock();
                    jobs.finish(&claim, &ended).inspect(|()| _ = running.remove(&claim.job.id))
                };
                let Err(error) = finished else { break };
                tracing::warn!("the result of {} must wait: {error:#}", claim.job.title());
                sleep(backoff(failures)).await;
            }
            // If its chat has moved meanwhile, what it stored under the old id must follow.
            if let Some(old) = claim.job.maker.chat.filter(|chat| daemon.moves.destination(chat).is_some()) {
                daemon.wake_worker(old);
            }
            daemon.timekeeper.wake.notify_one();
        });
    }

    async fn perform(
        self: &Arc<Self>,
        Shift { services, jobs, prober }: &Shift,
        job: &Job,
        cancel: CancellationToken,
    ) -> Ended {
        // An owner's task has the owner's memory, which must not pass to them as a guest user.
        let still_fits = |role: &Role| *role == Role::Owner || job.maker.user != "owner";
        let Some(role) = self.role_of(&job.maker.identity).filter(still_fits) else {
            warn_of(jobs.set_paused(job.id, true).map(drop));
            return Ended::new(Verdict::Stopped, "whoever made it may no longer chat as they did, so it is paused");
        };
        let own = job.maker.chat.as_deref().and_then(Place::parse);
        let owners = own.clone().filter(|_| role == Role::Owner).or_else(|| self.owners_places().into_iter().next());
        let places = owners.map(|owners| (own.unwrap_or_else(|| owners.clone()), owners));
        let mut caller = Caller { cancel, ..Caller::owner(Arc::new(Answer::Nobody)) };
        caller.guest = job.maker.identity.as_deref().filter(|_| role == Role::Guest).map(Into::into);
        // A probe that keeps failing must not keep asking.
        if let Some((waiting_in, asked_in)) = places.clone().filter(|_| job.failures() == 0) {
            caller.approver =
                Arc::new(ChatApprover { daemon: self.clone(), asked_in, waiting_in, about: Some(job.title()) });
        }
        if job.work.kind() == Kind::Probe {
            return prober.check(job, services.gate.clone(), &caller).await;
        }
        let observe = |event: Event<'_>| {
            if let (Event::Called(_, outcome), Some((own, owners))) = (event, &places) {
                warn_of(self.pass_on(&outcome.report, own, owners));
            }
        };
        take_turn(&services.agent, jobs, job, caller, &observe).await
    }
}
