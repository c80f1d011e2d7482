//! Moves the jobs that name no zone along with the owner's.

use anyhow::Result;
use jiff::tz::TimeZone;
use rusqlite::{Connection, params};
use toolkeep_config::Schedule;

use crate::clock;
use crate::configured::PEOPLE_ID;
use crate::job::Job;
use crate::jobs::{Jobs, save};
use crate::timing::zone_name;

impl Jobs {
    /// Does what [`follow_config`](Self::follow_config) does, but only if the owner's zone has changed since then.
    /// The machine's zone can change while the config stays the same.
    pub fn follow_zone(&self) -> Result<()> {
        let query = "SELECT EXISTS (SELECT 1 FROM jobs WHERE id = ? AND timing ->> 'zone' != ?)";
        let values = params![PEOPLE_ID, zone_name(&self.config.time_zone()?)];
        let has_changed = self.store.read(|db| db.prepare_cached(query)?.query_one(values, |row| row.get(0)))?;
        if has_changed { self.follow_config() } else { Ok(()) }
    }

    /// Moves the tasks and probes that were made by a call, and name no zone, to the owner's `zone`.
    pub(crate) fn move_to_owners_zone(&self, db: &Connection, zone: &TimeZone) -> rusqlite::Result<()> {
        let clause = "source = 'tool' AND timing ->> 'zone' != ? AND coalesce(work ->> '$.task.timezone', '') = ''";
        for mut job in self.select(db, clause, [zone_name(zone)])? {
            job.move_to_zone(db, zone)?;
            save(db, &mut job)?;
        }
        Ok(())
    }
}

impl Job {
    /// Keeps its wall times, which are now read on the clocks of `new`.
    pub(crate) fn move_to_zone(&mut self, db: &Connection, new: &TimeZone) -> rusqlite::Result<()> {
        let old = self.timing.time_zone();
        self.timing.zone = zone_name(new);
        let Some(next_at) = self.next_at else { return Ok(()) };
        let now = clock::now();
        let moved = same_wall_time(next_at, &old, new);

        match self.timing.schedule {
            Schedule::Every { .. } => {}
            // A wall time that is already over in the new zone keeps its moment, so it is neither lost nor run early.
            Schedule::Once(_) => {
                if Schedule::names_wall_time(&self.timing.text) && moved > now {
                    self.timing.schedule = Schedule::Once(moved);
                    self.next_at = Some(moved);
                }
            }
            // A run that was missed in both zones is still owed.
            _ if next_at <= now && moved <= now => self.next_at = Some(moved),
            _ => self.next_at = self.first_time_not_run(db, &old, new)?,
        }
        Ok(())
    }

    /// A move to the west repeats hours, as the end of summer time does. A fixed time that has run does not run again.
    fn first_time_not_run(&self, db: &Connection, old: &TimeZone, new: &TimeZone) -> rusqlite::Result<Option<i64>> {
        let mut runs = db.prepare_cached("SELECT 1 FROM runs WHERE job = ? AND due_at = ?")?;
        let mut next = self.timing.after(clock::now());
        while let Some(time) = next
            && self.timing.schedule.has_fixed_times()
            && runs.exists([self.id, same_wall_time(time, new, old)])?
        {
            next = self.timing.after(time);
        }
        Ok(next)
    }
}

/// The moment at which the clocks of `to` show what those of `from` show at `time`.
fn same_wall_time(time: i64, from: &TimeZone, to: &TimeZone) -> i64 {
    to.to_timestamp(clock::zoned(time, from).datetime()).map_or(time, |moved| moved.as_millisecond())
}
