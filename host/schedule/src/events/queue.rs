//! The stored events of a task: taking each in once, gathering a burst, and handing them to one run.

use anyhow::Result;
use rusqlite::{Connection, Row, params};
use toolkeep_config::Filter;
use toolkeep_core::text::shorten;
use toolkeep_core::time::{DAY_MS, HOUR_MS};
use toolkeep_core::{Labels, sha256};
use toolkeep_webhooks::Receipt;

use super::event::{Event, StoredEvent};
use super::shown::{MAX_EVENT_CHARS, fitting_one_turn};
use super::streaks::Streaks;
use crate::clock;
use crate::ended::{Ended, Verdict};
use crate::job::{Job, Kind};
use crate::jobs::{Jobs, save};
use crate::notices::{self, Notice};

/// With this many events waiting, a task takes no more: its poll stays where it is, and a webhook refuses.
const MAX_WAITING: u32 = 1000;
/// A run starts once no event has come for this long, or its first event has waited for `MAX_GATHER_MS`.
const QUIET_MS: i64 = 2000;
const MAX_GATHER_MS: i64 = 5000;
/// The events of a run that failed before it changed anything are tried this much later, for a day.
const RETRY_MS: i64 = HOUR_MS;
/// A key is kept for this long after its source last reported it, among the newest `KEPT_KEYS` of its task.
const KEPT_MS: i64 = 30 * DAY_MS;
const KEPT_KEYS: i64 = 50_000;

impl Jobs {
    /// Stores the `events` of one delivery for the task `id`, so that they survive a power cut.
    pub fn store_delivery(&self, id: i64, events: &[Event]) -> Result<Receipt> {
        self.store.write_synced(|db| {
            let Some(mut job) = self.get_in(db, id)?.filter(Job::is_listening) else { return Ok(Receipt::Unwanted) };
            if is_full(db, &job)? {
                return Ok(Receipt::Full);
            }
            Ok(if add(db, &mut job, events, false)? { Receipt::Stored } else { Receipt::NothingNew })
        })
    }

    /// How many events wait for a run of `job`.
    pub fn count_waiting_events(&self, job: &Job) -> Result<u32> {
        self.store.read(|db| count_waiting(db, job))
    }

    /// Notes `key` as seen, so that its event will not start `job`.
    pub(crate) fn ignore_event(&self, job: &Job, key: &str) -> Result<()> {
        self.store.write(|db| note_key(db, job, key).map(drop))
    }

    /// Drops old keys, and the rows of the tasks whose end has passed.
    pub(crate) fn prune_events(&self) -> Result<()> {
        let surplus = "DELETE FROM events WHERE job = ?1 AND text IS NULL AND id IN
                       (SELECT id FROM events WHERE job = ?1 ORDER BY seen_at DESC LIMIT -1 OFFSET ?2)";
        self.store.write(|db| {
            db.execute("DELETE FROM events WHERE seen_at < ?", [clock::now() - KEPT_MS])?;
            for job in self.select(db, "id IN (SELECT job FROM listeners)", [])? {
                db.execute(surplus, [job.id, KEPT_KEYS])?;
                if !job.awaits_events() {
                    super::listeners::follow(db, &job)?;
                }
            }
            Ok(())
        })
    }
}

fn count_waiting(db: &Connection, job: &Job) -> rusqlite::Result<u32> {
    let query = "SELECT count(*) FROM events INDEXED BY open_events WHERE job = ? AND text IS NOT NULL AND run IS NULL";
    db.prepare_cached(query)?.query_one([job.id], |row| row.get(0))
}

pub(super) fn is_full(db: &Connection, job: &Job) -> rusqlite::Result<bool> {
    Ok(count_waiting(db, job)? >= MAX_WAITING)
}

/// Notes the keys of `events`, and keeps those that are new and fit the filter. Returns whether there were any.
pub(super) fn add(db: &Connection, job: &mut Job, events: &[Event], is_past: bool) -> rusqlite::Result<bool> {
    let filter = Filter::parse(job.filter()).unwrap_or_default();
    let mut has_kept_any = false;
    for event in events {
        let Some(id) = note_key(db, job, &event.key)? else { continue };
        if !is_past && filter.fits(&event.text, &event.fields) {
            let row = params![shorten(&event.text, MAX_EVENT_CHARS), event.labels.to_column(), id];
            db.prepare_cached("UPDATE events SET text = ?, mark = ? WHERE id = ?")?.execute(row)?;
            has_kept_any = true;
        }
    }
    if has_kept_any {
        if !job.is_running && !job.is_paused {
            let others = if job.state.streaks.held_until().is_some() { other_streaks(db, job)? } else { Vec::new() };
            job.state.streaks.note_event(clock::now(), &others);
        }
        plan_run(db, job)?;
        save(db, job)?;
    }
    Ok(has_kept_any)
}

/// The streaks of all the tasks but `job` that wait for events.
fn other_streaks(db: &Connection, job: &Job) -> rusqlite::Result<Vec<Streaks>> {
    let query = "SELECT coalesce(state -> '$.streaks', '{}'), holder IS NOT NULL FROM jobs
                 WHERE id != ? AND id IN (SELECT job FROM listeners)";
    let read = |row: &Row<'_>| {
        let (stored, is_running): (String, bool) = row.try_into()?;
        let streaks: Streaks = serde_json::from_str(&stored).unwrap_or_default();
        Ok(if is_running { streaks.running_at(clock::now()) } else { streaks })
    };
    db.prepare_cached(query)?.query_map([job.id], read)?.collect()
}

/// Returns the new row, or `None` if the key is known.
fn note_key(db: &Connection, job: &Job, key: &str) -> rusqlite::Result<Option<i64>> {
    let digest = sha256(format!("{} {key}", job.source_digest()));
    let row = params![job.id, &digest[..32], clock::now()];
    if db.prepare_cached("INSERT OR IGNORE INTO events (job, key, seen_at) VALUES (?, ?, ?)")?.execute(row)? > 0 {
        return Ok(Some(db.last_insert_rowid()));
    }
    // A source may list the same things at every poll, and their keys must outlast that.
    let refresh = format!(
        "UPDATE events SET seen_at = ?3 WHERE job = ?1 AND key = ?2 AND text IS NULL AND seen_at < ?3 - {DAY_MS}"
    );
    db.prepare_cached(&refresh)?.execute(row).map(|_| None)
}

/// Asks for a run of `job` if events wait for one, or pauses it if it keeps waking itself.
pub(crate) fn plan_run(db: &Connection, job: &mut Job) -> rusqlite::Result<()> {
    let awaits_retry = job.state.retries > 0 && job.wanted_at.is_some();
    if job.on().is_empty() || job.is_running || job.is_paused || awaits_retry {
        return Ok(());
    }
    let query = "SELECT min(seen_at) FROM events INDEXED BY open_events WHERE job = ? AND text IS NOT NULL";
    let Some(oldest) = db.prepare_cached(query)?.query_one([job.id], |row| row.get::<_, Option<i64>>(0))? else {
        return Ok(());
    };
    if job.state.streaks.is_endless() {
        job.is_paused = true;
        job.wanted_at = None;
        let text = format!(
            "I have paused {}, since it seems to wake itself: each of its runs is followed by an event, and none comes \
             while it waits. Give it a filter or a prompt that avoids this, and then ask me to resume it. Its events \
             are kept.",
            job.title()
        );
        return notices::add(db, &Notice { labels: job.maker.labels.clone(), ..Notice::of(job, text) });
    }
    let gathered = (clock::now() + QUIET_MS).min(oldest + MAX_GATHER_MS);
    job.wanted_at = Some(gathered).max(job.state.streaks.held_until()).max(job.timing.paused_until);
    Ok(())
}

/// The oldest of the events that wait for `job`, as many as one run takes.
pub(crate) fn next_batch(db: &Connection, job: &Job) -> rusqlite::Result<Vec<StoredEvent>> {
    if job.on().is_empty() {
        return Ok(Vec::new());
    }
    let mut events = select(db, job, None)?;
    if job.work.kind() == Kind::Turn {
        events.truncate(fitting_one_turn(&events));
    }
    Ok(events)
}

/// Gives `events` to `run`, so that no other run gets them.
pub(crate) fn claim(db: &Connection, events: &[StoredEvent], run: i64) -> rusqlite::Result<()> {
    for event in events {
        db.prepare_cached("UPDATE events SET run = ? WHERE id = ?")?.execute([run, event.id])?;
    }
    Ok(())
}

fn select(db: &Connection, job: &Job, run: Option<i64>) -> rusqlite::Result<Vec<StoredEvent>> {
    let query = "SELECT id, seen_at, text, mark FROM events INDEXED BY open_events
                 WHERE job = ? AND text IS NOT NULL AND run IS ? ORDER BY id";
    let read = |row: &Row<'_>| {
        let (id, seen_at, text, labels) = row.try_into()?;
        Ok(StoredEvent { id, seen_at, text, labels: Labels::from_column(labels) })
    };
    db.prepare_cached(query)?.query_map(params![job.id, run], read)?.collect()
}

/// What has become of the events of a run.
#[derive(Default)]
pub(crate) struct Settled {
    /// Those that no run will get again, although this one did not finish.
    pub(crate) given_up: Vec<StoredEvent>,
    /// Whether some wait for another try.
    has_returned_any: bool,
}

/// Ends the claim of `run`. If it failed or was paused before it changed anything, its events wait again.
pub(crate) fn settle(
    db: &Connection,
    job: &mut Job,
    run: i64,
    ended: &Ended,
    is_put_off: bool,
) -> rusqlite::Result<Settled> {
    if job.work.kind() == Kind::Probe {
        return Ok(Settled::default());
    }
    let events = select(db, job, Some(run))?;
    let Some(newest) = events.last().map(|event| event.id) else { return Ok(Settled::default()) };
    let now = clock::now();
    let has_failed = matches!(ended.verdict, Verdict::ProviderDown | Verdict::Unauthorized | Verdict::Failed);
    let is_cut_off_by_pause = ended.verdict == Verdict::Stopped && job.is_on_pause();
    let mut settled = Settled::default();
    for event in events {
        let is_worth_a_try = is_cut_off_by_pause || has_failed && now - event.seen_at < DAY_MS;
        if is_put_off || ended.may_repeat && is_worth_a_try {
            db.prepare_cached("UPDATE events SET run = NULL WHERE id = ?")?.execute([event.id])?;
            settled.has_returned_any = true;
            continue;
        }
        db.prepare_cached("UPDATE events SET text = NULL, mark = NULL WHERE id = ?")?.execute([event.id])?;
        if has_failed || ended.verdict == Verdict::Interrupted {
            settled.given_up.push(event);
        }
    }
    if settled.has_returned_any {
        return Ok(settled);
    }
    // A run that has neither said nor done anything has found that these were not the events that it waits for.
    let has_passed_them_over = ended.verdict == Verdict::Quiet && ended.may_repeat;
    if job.is_once() && !has_passed_them_over {
        job.state.has_had_event = true;
        db.execute("UPDATE events SET text = NULL, mark = NULL WHERE job = ?", [job.id])?;
    }
    let newest_waiting = select(db, job, None)?.last().map(|event| event.id);
    let has_changed_anything = job.work.kind() == Kind::Turn && !ended.may_repeat;
    job.state.streaks.note_run(now, has_changed_anything, newest, newest_waiting);
    Ok(settled)
}

impl Settled {
    /// Asks for the next run of `job`, if events wait for one and nothing else has asked.
    pub(crate) fn plan_next_run(&self, db: &Connection, job: &mut Job) -> rusqlite::Result<()> {
        if job.wanted_at.is_some() {
            return Ok(());
        }
        if self.has_returned_any && !job.is_on_pause() {
            job.wanted_at = Some(clock::now() + RETRY_MS);
            return Ok(());
        }
        plan_run(db, job)
    }
}
