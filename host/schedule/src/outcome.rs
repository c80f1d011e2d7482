//! What comes of a run: its line in the history, another try, a pause, and what its chat is told.

use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, params};
use toolkeep_core::Mark;
use toolkeep_core::text::shorten;

use crate::jobs::{remove, save};
use crate::notices::{self, Notice};
use crate::{Claim, Job, Jobs, Kind, Source, Work, clock};

/// After a run that the provider failed before it had changed anything.
const RETRY_MS: [i64; 3] = [10_000, 60_000, 300_000];
const MAX_REFUSALS: u32 = 3;
/// A task that keeps failing says so this often at most.
const RETELL_MS: i64 = 6 * 3_600_000;
const KEPT_RUNS: u32 = 100;
const KEPT_CHARS: usize = 1000;

/// How a run ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// With something to say, or for a probe with a healthy target.
    Ok,
    /// With nothing to report.
    Quiet,
    /// Someone stopped it.
    Stopped,
    /// Its process ended.
    Interrupted,
    /// The provider gave no answer.
    ProviderDown,
    /// The provider refused the key.
    Unauthorized,
    /// In any other way.
    Failed,
}

/// A run that has ended.
pub struct Ended {
    /// How.
    pub verdict: Verdict,
    /// Its result, or why it has none.
    pub text: String,
    /// Set if that follows untrusted content.
    pub mark: Option<Mark>,
    /// How long it took.
    pub took: Duration,
    /// Whether it could be run again without doing anything twice.
    pub may_repeat: bool,
    /// Whether whoever asked for it has its result, so that no chat is told.
    pub is_seen: bool,
}

impl Verdict {
    /// The word for it in the history.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Quiet => "nothing to report",
            Self::Stopped => "stopped",
            Self::Interrupted => "interrupted",
            Self::ProviderDown | Self::Unauthorized | Self::Failed => "failed",
        }
    }
}

impl Ended {
    /// With no more to it than this.
    pub fn new(verdict: Verdict, text: impl Into<String>) -> Self {
        Self { verdict, text: text.into(), mark: None, took: Duration::ZERO, may_repeat: false, is_seen: false }
    }
}

impl Jobs {
    /// Records how the run of `claim` ended, in one commit with what that gives to tell.
    pub fn finish(&self, claim: &Claim, ended: &Ended) -> Result<()> {
        self.store.write(|db| self.finish_in(db, claim.job.id, claim.run, ended))
    }

    /// Records a check of the probe `id` that was made by hand. It counts as any other does.
    pub fn record_check(&self, id: i64, ended: &Ended) -> Result<()> {
        self.store.write(|db| {
            db.execute("INSERT INTO runs (job, started_at) SELECT id, ? FROM jobs WHERE id = ?", [clock::now(), id])?;
            let run = db.last_insert_rowid();
            self.get_in(db, id)?.into_iter().try_for_each(|job| conclude(db, job, run, ended))
        })
    }

    pub(crate) fn finish_in(&self, db: &Connection, id: i64, run: i64, ended: &Ended) -> rusqlite::Result<()> {
        db.prepare_cached("UPDATE jobs SET holder = NULL WHERE id = ?")?.execute([id])?;
        let Some(mut job) = self.get_in(db, id)? else { return Ok(()) };
        // The times that came while it ran are left out, so that it never runs back to back.
        if !job.is_once() && job.next_at.is_some_and(|next| next <= clock::now()) {
            job.next_at = job.timing.after(clock::now());
        }
        conclude(db, job, run, ended)
    }
}

fn conclude(db: &Connection, mut job: Job, run: i64, ended: &Ended) -> rusqlite::Result<()> {
    let Ended { verdict, text, mark, took, .. } = ended;
    let is_late = job.state.late_for.is_some() && job.work.kind() != Kind::Probe;
    let status = format!("{}{}", verdict.as_str(), if is_late { ", late" } else { "" });
    let row =
        params![status, shorten(text, KEPT_CHARS), mark.as_ref().map(Mark::to_string), took.as_micros() as i64, run];
    db.prepare_cached("UPDATE runs SET status = ?, text = ?, mark = ?, micros = ? WHERE id = ?")?.execute(row)?;

    let notice = if let Work::Probe(probe) = &job.work {
        let alert = job.state.health.count(probe, ended, clock::now());
        alert.map(|text| Notice { chats: alert_chats(&job), mark: mark.clone(), ..Notice::of(&job, text) })
    } else {
        let older = "DELETE FROM runs WHERE job = ?1 AND id <= (SELECT id FROM runs WHERE job = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
        db.prepare_cached(older)?.execute(params![job.id, KEPT_RUNS])?;
        if ended.is_seen { None } else { report(&mut job, ended) }
    };
    notice.iter().try_for_each(|notice| notices::add(db, notice))?;
    if job.source == Source::Send && job.wanted_at.is_none() { remove(db, job.id) } else { save(db, &mut job) }
}

fn alert_chats(job: &Job) -> Vec<String> {
    match &job.work {
        Work::Probe(probe) if !probe.alert_session_ids.is_empty() => probe.alert_session_ids.clone(),
        _ => Vec::from_iter(job.maker.chat.clone()),
    }
}

/// What the chat of a task is told, if anything.
fn report(job: &mut Job, Ended { verdict, text, mark, may_repeat, .. }: &Ended) -> Option<Notice> {
    let (title, now, state) = (job.title(), clock::now(), &mut job.state);
    let tried = std::mem::take(&mut state.retries);
    state.refusals = if *verdict == Verdict::Unauthorized { state.refusals + 1 } else { 0 };
    let why = text.trim_end_matches('.');
    let said = match (verdict, RETRY_MS.get(tried).filter(|_| *may_repeat && !job.is_paused)) {
        (Verdict::Ok | Verdict::Quiet | Verdict::Stopped, _) => {
            state.told_at = None;
            (*verdict == Verdict::Ok).then(|| text.clone())?
        }
        (Verdict::Unauthorized, _) if state.refusals >= MAX_REFUSALS && job.source != Source::Send => {
            job.is_paused = true;
            format!(
                "I have paused {title}, since the provider refused the key {MAX_REFUSALS} times in a row: {why}. Then ask me to resume it."
            )
        }
        (Verdict::ProviderDown | Verdict::Unauthorized, Some(wait)) => {
            (state.retries, job.wanted_at) = (tried + 1, Some(now + wait));
            return None;
        }
        (Verdict::Interrupted, _) => format!("The run of {title} was interrupted: {why}."),
        _ if state.told_at.is_some_and(|at| (0..RETELL_MS).contains(&(now - at))) => return None,
        _ => {
            state.told_at = Some(now);
            format!("The run of {title} failed: {why}.")
        }
    };
    let is_answer = *verdict == Verdict::Ok && job.work.kind() == Kind::Turn;
    let late = job
        .state
        .late_for
        .map(|due| format!("This is late: it was due on {}.", clock::tell(due, &job.timing.time_zone())));
    let aside = is_answer.then(|| format!("From {title}.")).into_iter().chain(late).collect::<Vec<_>>().join(" ");
    Some(Notice { aside, is_answer, mark: mark.clone(), ..Notice::of(job, said) })
}
