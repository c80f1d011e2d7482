//! The past runs of a task or a probe, and a probe's uptime over time.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use toolkeep_schedule::{Job, Run, Uptime, clock};

use crate::app::App;

const MAX_BUCKETS: u32 = 500;

/// One run.
#[derive(Serialize, JsonSchema)]
pub struct RunInfo {
    /// When it began.
    pub started_at: i64,
    /// How long it took.
    pub millis: f64,
    /// How it ended, or "running".
    pub status: String,
    /// The start of its result.
    pub text: String,
    /// Whether that follows untrusted content.
    pub is_untrusted: bool,
}

/// How a probe's checks went over some time. The latencies are those of the checks that passed.
#[derive(Serialize, JsonSchema)]
pub struct ProbeHistory {
    /// How many checks there were.
    pub checks: u32,
    /// How many of them passed.
    pub passed: u32,
    /// Their share.
    pub uptime_percent: Option<f64>,
    /// The median latency.
    pub p50_ms: Option<f64>,
    /// The latency that 95 in a hundred kept to.
    pub p95_ms: Option<f64>,
    /// The latency that 99 in a hundred kept to.
    pub p99_ms: Option<f64>,
    /// The time in equal parts, oldest first.
    pub buckets: Vec<ProbeBucket>,
}

/// One part of a [`ProbeHistory`].
#[derive(Serialize, JsonSchema)]
pub struct ProbeBucket {
    /// When it begins.
    pub from: i64,
    /// How many checks it holds.
    pub checks: u32,
    /// How many of them passed.
    pub passed: u32,
    /// Their median latency.
    pub median_ms: Option<f64>,
    /// Their longest latency.
    pub max_ms: Option<f64>,
}

impl App {
    /// Up to `limit` runs of the task or the probe `id` after the first `offset`, the newest first.
    pub fn job_runs(&self, id: i64, offset: u32, limit: u32) -> Result<Vec<RunInfo>> {
        let jobs = self.jobs();
        let Some(job) = jobs.get(id)? else { return Ok(Vec::new()) };
        jobs.runs_after(&job, offset, limit)?.into_iter().map(|run| self.run_info(run)).collect()
    }

    /// The checks of the probe `id` from `since` until now, in `buckets` equal parts.
    pub fn probe_history(&self, id: i64, since: i64, buckets: u32) -> Result<ProbeHistory> {
        let jobs = self.jobs();
        let now = clock::now();
        let since = since.clamp(0, now);
        let checks = jobs.get(id)?.map(|job| jobs.checks(&job, since)).transpose()?.unwrap_or_default();

        let count = i64::from(buckets.clamp(1, MAX_BUCKETS));
        let start_of = |index: i64| since + (now + 1 - since) * index / count;
        let position_of = |index: i64| checks.partition_point(|check| check.started_at < start_of(index));
        let bucket = |index: i64| {
            let part = Uptime::of(&checks[position_of(index)..position_of(index + 1)]);
            ProbeBucket {
                from: start_of(index),
                checks: part.checks as u32,
                passed: part.latencies.len() as u32,
                median_ms: part.percentile(50),
                max_ms: part.percentile(100),
            }
        };
        let whole = Uptime::of(&checks);
        Ok(ProbeHistory {
            checks: whole.checks as u32,
            passed: whole.latencies.len() as u32,
            uptime_percent: whole.percent(),
            p50_ms: whole.percentile(50),
            p95_ms: whole.percentile(95),
            p99_ms: whole.percentile(99),
            buckets: (0..count).map(bucket).collect(),
        })
    }

    /// The newest run of `job` that has ended.
    pub(super) fn last_run(&self, job: &Job) -> Result<Option<RunInfo>> {
        let last = self.jobs().runs(job, 2)?.into_iter().find(|run| run.status != "running");
        last.map(|run| self.run_info(run)).transpose()
    }

    fn run_info(&self, Run { started_at, millis, status, text, labels }: Run) -> Result<RunInfo> {
        Ok(RunInfo { started_at, millis, status, text: self.redact(&text)?, is_untrusted: labels.is_marked() })
    }
}
