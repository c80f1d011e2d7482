//! Taking each due time once, whatever becomes of the process or of the clock.

use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::{Connection, params};
use toolkeep_agent::SessionId;
use toolkeep_config::Home;
use toolkeep_config::files::Lock;

use crate::clock;
use crate::ended::{Ended, Verdict};
use crate::events::{StoredEvent, queue, shown};
use crate::job::{Job, Kind, Work};
use crate::jobs::{Jobs, save};
use crate::notices::{self, Notice};

/// A run that starts later than this says so.
const LATE_MS: i64 = 60_000;
/// At most this many jobs are claimed in one commit, so that other work gets its turn.
const BATCH: usize = 64;

/// Shows other processes that the runs which name it are still under way.
pub struct Holder {
    path: String,
    _lock: Lock,
}

/// The right to make one run.
pub struct Claim {
    /// The job as it was when it was claimed.
    pub job: Job,
    pub(crate) run: i64,
    /// The events that the run is for, which no other run gets.
    pub(crate) events: Vec<StoredEvent>,
}

impl Holder {
    /// A holder that no run names yet.
    pub fn new(home: &Home) -> Result<Self> {
        let path = home.lock(&format!("runs-{}", SessionId::fresh()));
        Ok(Self { _lock: Lock::wait(&path)?, path: path.to_string_lossy().into() })
    }
}

impl Claim {
    /// The run of a task that only sends `message`. What its events say is for its maker alone.
    pub fn reminder(&self, message: &str) -> Ended {
        let events = if self.job.maker.recipient.is_none() { &self.events[..] } else { &[] };
        let labels = shown::with_labels(&self.job.maker.labels, events);
        Ended { labels, ..Ended::new(Verdict::Ok, shown::with_headlines(message, events)) }
    }
}

impl Jobs {
    /// When the next job of `kind` is due.
    pub fn next_due(&self, kind: Kind) -> Result<Option<i64>> {
        let query = "SELECT min(due_at) FROM jobs WHERE kind = ? AND due_at IS NOT NULL";
        self.store.read(|db| db.prepare_cached(query)?.query_one([kind.as_str()], |row| row.get(0)))
    }

    /// Claims up to `most` of the jobs of `kind` that are due.
    pub fn claim(&self, kind: Kind, most: usize, holder: &Holder) -> Result<Vec<Claim>> {
        self.store.write(|db| self.claim_due(db, kind, most, holder))
    }

    /// Records how the run of `claim` ended, in one commit with what that gives to tell.
    pub fn finish(&self, claim: &Claim, ended: &Ended) -> Result<()> {
        self.store.write(|db| self.finish_in(db, claim.job.id, claim.run, ended))
    }

    /// Claims the job `id` for a run outside its schedule.
    pub fn claim_now(&self, id: i64, holder: &Holder) -> Result<Claim> {
        let claim = self.store.write(|db| match self.get_in(db, id)?.filter(|job| !job.is_running) {
            Some(job) => take(db, Job { wanted_at: Some(clock::now()), ..job }, holder),
            None => Ok(None),
        });
        claim?.context("it is running already")
    }

    /// Runs the jobs of a `kind` that only tells something. Claim and notice are one commit, so none is lost or doubled.
    /// Returns how many there were.
    pub fn tell_due(&self, kind: Kind, holder: &Holder) -> Result<usize> {
        self.store.write(|db| {
            let claims = self.claim_due(db, kind, BATCH, holder)?;
            for claim in &claims {
                let Claim { job, run, .. } = claim;
                let ended = match &job.work {
                    Work::Task(task) => claim.reminder(&task.message),
                    _ => {
                        let now = clock::zoned(clock::now(), &job.timing.time_zone());
                        let lines = toolkeep_people::reminders(db, &self.config.people, &now)?.join("\n");
                        // The names go only into the notice. In the history of runs they would remain after a purge.
                        if !lines.is_empty() {
                            notices::add(db, &Notice::of(job, lines))?;
                        }
                        Ended::new(Verdict::Quiet, "")
                    }
                };
                self.finish_in(db, job.id, *run, &ended)?;
            }
            Ok(claims.len())
        })
    }

    fn claim_due(&self, db: &Connection, kind: Kind, most: usize, holder: &Holder) -> rusqlite::Result<Vec<Claim>> {
        let clause = "kind = ? AND due_at <= ? ORDER BY due_at, id LIMIT ?";
        let due = self.select(db, clause, params![kind.as_str(), clock::now(), most.min(BATCH) as i64])?;
        due.into_iter().filter_map(|job| take(db, job, holder).transpose()).collect()
    }

    /// Ends the runs of processes that have gone. They may have acted, so none is repeated.
    pub fn recover(&self, own: &Holder) -> Result<()> {
        let query = "SELECT holder, id FROM jobs WHERE holder IS NOT NULL AND holder != ?";
        let held: Vec<(String, i64)> =
            self.store.read(|db| db.prepare_cached(query)?.query_map([&own.path], |row| row.try_into())?.collect())?;
        for (holder, id) in held {
            if Path::new(&holder).exists() && Lock::try_take(holder.as_ref())?.is_none() {
                continue;
            }
            let ended = Ended::new(
                Verdict::Interrupted,
                "toolkeep ended during the run. It may have acted, so it is not repeated",
            );
            let last = "SELECT max(runs.id) FROM runs JOIN jobs ON jobs.id = job WHERE job = ? AND holder = ? AND status = 'running'";
            self.store.write(|db| {
                let run: Option<i64> = db.query_one(last, params![id, holder], |row| row.get(0))?;
                let Some(run) = run else { return Ok(()) };
                self.finish_in(db, id, run, &ended)
            })?;
        }
        Ok(())
    }

    /// Works out anew the next times that were planned before the clock went back. A time that has run stays claimed.
    pub fn replan(&self) -> Result<()> {
        self.store.write(|db| {
            let mut ahead = self.select(db, "planned_at > ? AND next_at IS NOT NULL", [clock::now()])?;
            for job in ahead.iter_mut().filter(|job| !job.is_once()) {
                job.next_at = job.timing.after(clock::now());
                job.wanted_at = job.wanted_at.map(|_| clock::now());
                save(db, job)?;
            }
            Ok(())
        })
    }
}

/// Moves `job` on past all the times that were missed. `None` if this one has been run before.
fn take(db: &Connection, mut job: Job, holder: &Holder) -> rusqlite::Result<Option<Claim>> {
    let now = clock::now();
    let due_at = job.next_at.filter(|due| *due <= now && !job.is_paused);
    if due_at.is_some() {
        job.next_at = if job.is_once() { None } else { job.timing.after(now) };
    }
    if job.state.retries == 0 {
        job.state.late_for = due_at.filter(|due| now - due > LATE_MS);
    }
    job.wanted_at = None;
    let events = queue::next_batch(db, &job)?;
    save(db, &mut job)?;
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO runs (job, due_at, started_at) VALUES (?, ?, ?)")?;
    if insert.execute(params![job.id, due_at, now])? == 0 {
        return Ok(None);
    }
    let run = db.last_insert_rowid();
    db.prepare_cached("UPDATE jobs SET holder = ? WHERE id = ?")?.execute(params![holder.path, job.id])?;
    queue::claim(db, &events, run)?;
    Ok(Some(Claim { job, run, events }))
}
