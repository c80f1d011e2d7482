//! Which tasks wait for events, and how far each has read its source.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use toolkeep_config::Trigger;
use toolkeep_core::sha256;

use super::event::Found;
use super::queue;
use crate::clock;
use crate::job::Job;
use crate::jobs::Jobs;

/// How far a task has read its source. Tasks that are equally far share a poll.
#[derive(Clone, Default, PartialEq)]
pub struct Position {
    pub(crate) has_begun: bool,
    pub(crate) cursor: Option<String>,
}

impl Job {
    /// The events that it waits for as they were written, or an empty text if it has a schedule.
    pub fn on(&self) -> &str {
        self.task().map_or("", |task| &task.on)
    }

    /// Which of its events start it, as that was written.
    pub fn filter(&self) -> &str {
        self.task().map_or("", |task| &task.filter)
    }

    /// The events that it waits for, unless it has a schedule.
    pub fn trigger(&self) -> Option<Trigger> {
        Trigger::parse(self.on()).ok()
    }

    /// Whether an event could start it, now or later.
    pub fn awaits_events(&self) -> bool {
        let has_run_once = self.is_once() && self.state.has_had_event;
        !self.on().is_empty() && !has_run_once && self.timing.end.is_none_or(|end| clock::now() <= end)
    }

    /// Whether it keeps its place in its source. It does so before its start and in a pause until a date too, since no
    /// daemon may be running to find that place when the time comes.
    pub fn follows_source(&self) -> bool {
        self.awaits_events() && (!self.is_paused || self.is_set_aside())
    }

    /// Whether the events of this moment are for it. They still are while toolkeep itself has paused it.
    pub fn is_listening(&self) -> bool {
        let has_started = self.timing.start.max(self.timing.paused_until).is_none_or(|start| start <= clock::now());
        self.follows_source() && has_started
    }

    /// Lets a task that was for one event wait for another.
    pub fn listen_again(&mut self) {
        self.state.has_had_event = false;
    }

    /// Another spelling of the same source gives the same digest, and so keeps the task's place and its keys.
    pub(crate) fn source_digest(&self) -> String {
        sha256(self.trigger().map(|trigger| trigger.to_string()).unwrap_or_default())
    }
}

impl Jobs {
    /// The tasks whose source is to be followed at this moment, oldest first.
    pub fn following(&self) -> Result<Vec<Job>> {
        let mut jobs = self.awaiting_events()?;
        jobs.retain(Job::follows_source);
        Ok(jobs)
    }

    /// The tasks that an event could start, now or later, oldest first.
    pub fn awaiting_events(&self) -> Result<Vec<Job>> {
        let mut jobs = self.store.read(|db| self.select(db, "id IN (SELECT job FROM listeners) ORDER BY id", []))?;
        jobs.retain(Job::awaits_events);
        Ok(jobs)
    }

    /// How far `job` has read its source.
    pub fn position(&self, job: &Job) -> Result<Position> {
        Ok(self.store.read(|db| position(db, job))?.unwrap_or_default())
    }

    /// Stores what a poll `from` a position has found for `job`, in one commit with the new cursor, so that a kill loses
    /// nothing. Returns whether that will start the task.
    pub fn store_poll(&self, job: &Job, from: &Position, found: &Found) -> Result<bool> {
        let next = Position { has_begun: true, cursor: found.cursor.clone().or_else(|| from.cursor.clone()) };
        if found.events.is_empty() && next == *from {
            return Ok(false);
        }
        self.store.write(|db| {
            // The task may have been changed during the poll, or polled by another process.
            let is_same = |now: &Job| now.on() == job.on() && now.follows_source();
            let Some(mut job) = self.get_in(db, job.id)?.filter(is_same) else { return Ok(false) };
            // The config may have given it this source so recently that its row is still that of the old one.
            follow(db, &job)?;
            if position(db, &job)?.as_ref() != Some(from) || queue::is_full(db, &job)? {
                return Ok(false);
            }
            if next != *from {
                let update = "UPDATE listeners SET has_begun = 1, cursor = ? WHERE job = ?";
                db.prepare_cached(update)?.execute(params![next.cursor, job.id])?;
            }
            match (job.is_listening(), found.reports_present) {
                // These may still be so when it begins to listen, and must then be new to it.
                (false, true) => Ok(false),
                (false, false) => queue::add(db, &mut job, &found.events, true),
                (true, is_present) => queue::add(db, &mut job, &found.events, !from.has_begun && !is_present),
            }
        })
    }
}

fn position(db: &Connection, job: &Job) -> rusqlite::Result<Option<Position>> {
    let read = |row: &rusqlite::Row<'_>| Ok(Position { has_begun: row.get(0)?, cursor: row.get(1)? });
    let mut query = db.prepare_cached("SELECT has_begun, cursor FROM listeners WHERE job = ? AND source = ?")?;
    query.query_one(params![job.id, job.source_digest()], read).optional()
}

/// Makes the row of `job` agree with it. A task starts anew with another source, and after a pause with no date.
pub(crate) fn follow(db: &Connection, job: &Job) -> rusqlite::Result<()> {
    if !job.awaits_events() {
        // A task that is over is kept for a while, counted from now.
        if db.prepare_cached("DELETE FROM listeners WHERE job = ?")?.execute([job.id])? > 0 {
            db.execute("UPDATE jobs SET planned_at = ? WHERE id = ?", [clock::now(), job.id])?;
        }
        return Ok(());
    }
    let upsert = "INSERT INTO listeners (job, source) VALUES (?1, ?2)
                  ON CONFLICT DO UPDATE SET source = ?2, has_begun = 0, cursor = NULL, failure = NULL, is_told = 0
                  WHERE source != ?2 OR NOT ?3";
    db.prepare_cached(upsert)?.execute(params![job.id, job.source_digest(), job.follows_source()]).map(drop)
}
