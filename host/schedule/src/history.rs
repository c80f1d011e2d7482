//! Past runs.

use anyhow::Result;
use rusqlite::params;
use toolkeep_core::Labels;
use toolkeep_core::time::DAY_MS;

use crate::clock;
use crate::ended::Verdict;
use crate::job::Job;
use crate::jobs::{Jobs, remove};

/// A task with no runs to come is kept this long, for its history and to be set again.
const DONE_KEPT_MS: i64 = 30 * DAY_MS;

/// One run.
pub struct Run {
    /// When it began.
    pub started_at: i64,
    /// How long it took, in milliseconds.
    pub millis: f64,
    /// How it ended.
    pub status: String,
    /// The start of its result.
    pub text: String,
    /// The untrusted content that the result follows.
    pub labels: Labels,
}

/// One check of a probe.
pub struct Check {
    /// When it began.
    pub started_at: i64,
    /// Its milliseconds, if it passed.
    pub latency: Option<f64>,
}

/// How some checks went.
pub struct Uptime {
    /// How many there were.
    pub checks: usize,
    /// The milliseconds of those that passed, the shortest first.
    pub latencies: Vec<f64>,
}

impl Uptime {
    /// Sums up `checks`.
    pub fn of(checks: &[Check]) -> Self {
        let mut latencies: Vec<f64> = checks.iter().filter_map(|check| check.latency).collect();
        latencies.sort_by(f64::total_cmp);
        Self { checks: checks.len(), latencies }
    }

    /// The share that passed. It is rounded down, so that no failure is hidden in 100%.
    pub fn percent(&self) -> Option<f64> {
        (self.latencies.len() * 1000).checked_div(self.checks).map(|tenths| tenths as f64 / 10.0)
    }

    /// The latency that `share` in a hundred of the checks that passed kept to.
    pub fn percentile(&self, share: usize) -> Option<f64> {
        self.latencies.get((self.latencies.len() * share).div_ceil(100).checked_sub(1)?).copied()
    }
}

impl Jobs {
    /// The last `count` runs of `job`, the newest first.
    pub fn runs(&self, job: &Job, count: u32) -> Result<Vec<Run>> {
        self.runs_after(job, 0, count)
    }

    /// As [`runs`](Self::runs), without the newest `skipped`.
    pub fn runs_after(&self, job: &Job, skipped: u32, count: u32) -> Result<Vec<Run>> {
        let query = "SELECT started_at, micros / 1000.0, status, text, mark FROM runs
                     WHERE id IN (SELECT id FROM runs WHERE job = ? ORDER BY id DESC LIMIT ? OFFSET ?) ORDER BY id DESC";
        let read = |row: &rusqlite::Row<'_>| {
            let (started_at, millis, status, text, labels) = row.try_into()?;
            Ok(Run { started_at, millis, status, text, labels: Labels::from_column(labels) })
        };
        self.store.read(|db| db.prepare_cached(query)?.query_map(params![job.id, count, skipped], read)?.collect())
    }

    /// The checks of `job` that are kept and began at `since` or later, oldest first.
    pub fn checks(&self, job: &Job, since: i64) -> Result<Vec<Check>> {
        let query = "SELECT started_at, iif(status = ?2, micros / 1000.0, NULL) FROM runs
                     WHERE job = ?1 AND status IN (?2, ?3) AND started_at >= ?4 ORDER BY started_at, id";
        let values = params![job.id, Verdict::Ok.as_str(), Verdict::Failed.as_str(), since];
        let read = |row: &rusqlite::Row<'_>| Ok(Check { started_at: row.get(0)?, latency: row.get(1)? });
        self.store.read(|db| db.prepare(query)?.query_map(values, read)?.collect())
    }

    /// Drops old checks and events, and the tasks that are long over. Each probe gets a commit of its own, so that no due task waits long.
    pub fn prune(&self) -> Result<()> {
        let ids = |query: &str, values: &[i64]| -> Result<Vec<i64>> {
            self.store.read(|db| {
                db.prepare(query)?.query_map(rusqlite::params_from_iter(values), |row| row.get(0))?.collect()
            })
        };
        let now = clock::now();
        let kept = i64::from(self.config.health.result_retention_days) * DAY_MS;
        let old = "DELETE FROM runs WHERE job = ?1 AND (due_at < ?2 OR due_at IS NULL) AND started_at < ?2 AND status != 'running'";
        for id in ids("SELECT id FROM jobs WHERE kind = 'probe'", &[])? {
            self.store.write(|db| db.prepare_cached(old)?.execute([id, now - kept]))?;
        }
        self.prune_events()?;
        let done = "SELECT id FROM jobs WHERE source = 'tool' AND coalesce(next_at, wanted_at, holder) IS NULL
                    AND planned_at < ? AND id NOT IN (SELECT job FROM listeners)";
        for id in ids(done, &[now - DONE_KEPT_MS])? {
            self.store.write(|db| remove(db, id))?;
        }
        Ok(())
    }
}
