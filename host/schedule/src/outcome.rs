//! What comes of a run: its line in the history, another try, a pause, and what its chat is told.

use anyhow::Result;
use rusqlite::{Connection, params};

use toolkeep_core::text::shorten;
use toolkeep_core::time::HOUR_MS;

use crate::clock;
use crate::ended::{Ended, Verdict};
use crate::events::{StoredEvent, queue, shown};
use crate::job::{Job, Kind, Source, Work};
use crate::jobs::{Jobs, remove, save};
use crate::notices::{self, Notice};

/// The waits before each new try of a run that the provider failed before anything was changed.
const RETRY_MS: [i64; 3] = [10_000, 60_000, 300_000];
pub(crate) const MAX_REFUSALS: u32 = 3;
/// A task that keeps failing says so this often at most.
const RETELL_MS: i64 = 6 * HOUR_MS;
const KEPT_RUNS: u32 = 100;
const KEPT_CHARS: usize = 1000;

impl Jobs {
    /// Records a check of the probe `id` that was made by hand. It counts as any other does.
    pub fn record_check(&self, id: i64, ended: &Ended) -> Result<()> {
        self.store.write(|db| {
            db.execute("INSERT INTO runs (job, started_at) SELECT id, ? FROM jobs WHERE id = ?", [clock::now(), id])?;
            let run = db.last_insert_rowid();
            let Some(job) = self.get_in(db, id)? else { return Ok(()) };
            conclude(db, job, run, ended)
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
    let Ended { verdict, text, labels, took, .. } = ended;
    let is_late = job.state.late_for.is_some() && job.work.kind() != Kind::Probe;
    let is_put_off = job.wait_if_needed(ended);
    let settled = queue::settle(db, &mut job, run, ended, is_put_off)?;
    let word = if is_put_off { "waiting for a sign-in" } else { verdict.as_str() };
    let status = format!("{}{}", word, if is_late { ", late" } else { "" });
    let row = params![status, shorten(text, KEPT_CHARS), labels.to_column(), took.as_micros() as i64, run];
    db.prepare_cached("UPDATE runs SET status = ?, text = ?, mark = ?, micros = ? WHERE id = ?")?.execute(row)?;

    let notice = if let Work::Probe(probe) = &job.work {
        let alert = job.state.health.count(probe, ended, clock::now());
        alert.map(|text| Notice { chats: alert_chats(&job), labels: labels.clone(), ..Notice::of(&job, text) })
    } else {
        let older = "DELETE FROM runs WHERE job = ?1 AND id <= (SELECT id FROM runs WHERE job = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
        db.prepare_cached(older)?.execute(params![job.id, KEPT_RUNS])?;
        if ended.is_seen || is_put_off { None } else { report(&mut job, ended, &settled.given_up) }
    };
    if let Some(notice) = &notice {
        notices::add(db, notice)?;
    }
    settled.plan_next_run(db, &mut job)?;
    if job.source == Source::Send && job.wanted_at.is_none() { remove(db, job.id) } else { save(db, &mut job) }
}

fn alert_chats(job: &Job) -> Vec<String> {
    match &job.work {
        Work::Probe(probe) if !probe.alert_session_ids.is_empty() => probe.alert_session_ids.clone(),
        _ => Vec::from_iter(job.maker.chat.clone()),
    }
}

/// What the chat of a task is told, if anything. It always learns of the events that are `given_up`.
fn report(job: &mut Job, ended: &Ended, given_up: &[StoredEvent]) -> Option<Notice> {
    let Ended { verdict, text, labels, may_repeat, .. } = ended;
    let title = job.title();
    let now = clock::now();
    let state = &mut job.state;
    let tried = std::mem::take(&mut state.retries);
    state.refusals = if *verdict == Verdict::Unauthorized { state.refusals + 1 } else { 0 };
    let why = text.trim_end_matches('.');
    let retry_wait = if *may_repeat && !job.is_paused && given_up.is_empty() { RETRY_MS.get(tried) } else { None };
    let said = match (verdict, retry_wait) {
        (Verdict::Ok, _) => {
            state.told_at = None;
            text.clone()
        }
        (Verdict::Quiet | Verdict::Stopped, _) => {
            state.told_at = None;
            return None;
        }
        (Verdict::Unauthorized, _) if state.refusals >= MAX_REFUSALS && job.source != Source::Send => {
            job.is_paused = true;
            format!(
                "I have paused {title}, since the provider refused the key {MAX_REFUSALS} times in a row: {why}. Then ask me to resume it."
            )
        }
        (Verdict::ProviderDown | Verdict::Unauthorized, Some(wait)) => {
            state.retries = tried + 1;
            job.wanted_at = Some(now + wait);
            return None;
        }
        (Verdict::Interrupted, _) => format!("The run of {title} was interrupted: {why}."),
        _ if given_up.is_empty() && state.told_at.is_some_and(|at| (0..RETELL_MS).contains(&(now - at))) => {
            return None;
        }
        _ => {
            state.told_at = Some(now);
            format!("The run of {title} failed: {why}.")
        }
    };
    let is_answer = *verdict == Verdict::Ok && job.work.kind() == Kind::Turn;
    let mut aside = Vec::new();
    if is_answer {
        aside.push(format!("From {title}."));
    }
    if let Some(due) = job.state.late_for {
        aside.push(format!("This is late: it was due on {}.", clock::tell(due, &job.timing.time_zone())));
    }
    let recipient = if *verdict == Verdict::Ok { job.maker.recipient.clone() } else { None };
    let said = if given_up.is_empty() { said } else { shown::with_headlines(&format!("{said} It was for:"), given_up) };
    let labels = shown::with_labels(labels, given_up);
    Some(Notice { recipient, aside: aside.join(" "), is_answer, labels, ..Notice::of(job, said) })
}
