//! The jobs that the config holds. Their rows keep only their times, state and history.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::clock;
use crate::job::{Job, Kind, Maker, Source, Work};
use crate::jobs::{Jobs, remove, save};
use crate::timing::Timing;

/// The contact book's job has this id, so that the owner's first task is number 1.
pub(crate) const PEOPLE_ID: i64 = -1;
const PEOPLE_SCHEDULE: &str = "0 9 * * *";

impl Jobs {
    pub(crate) fn configured(&self, kind: &str, name: &str) -> Option<Work> {
        if kind == Kind::People.as_str() {
            Some(Work::People)
        } else if kind == Kind::Probe.as_str() {
            self.config.health.probes.iter().find(|probe| probe.name == name).cloned().map(Work::Probe)
        } else {
            self.config.scheduler.tasks.iter().find(|task| task.name == name).cloned().map(Work::Task)
        }
    }

    /// Makes the rows agree with the config and its time zone. A job of the config is known by its name, and keeps its
    /// next time unless its schedule or zone changed.
    pub fn follow_config(&self) -> Result<()> {
        let config = &*self.config;
        let tasks = config.scheduler.tasks.iter().map(|task| (Work::Task(task.clone()), Timing::of_task(task, config)));
        let probes = config.health.probes.iter();
        let probes = probes.map(|probe| (Work::Probe(probe.clone()), Timing::new(&probe.schedule, "", config)));
        let all = tasks.chain(probes).chain([(Work::People, Timing::new(PEOPLE_SCHEDULE, "", config))]);
        let wanted = all.map(|(work, timing)| {
            let maker = Maker { is_approved: true, ..Maker::owner() };
            Ok(Job::new(Source::Config, work, timing?, maker))
        });
        let wanted: Vec<Job> = wanted.collect::<Result<_>>()?;
        let owners_zone = config.time_zone()?;
        self.store.write(|db| {
            self.move_to_owners_zone(db, &owners_zone)?;
            let key = |job: &Job| (job.work.kind(), job.name().to_owned());
            let stored = self.select(db, "source = 'config'", [])?;
            let mut stored: HashMap<_, _> = stored.into_iter().map(|job| (key(&job), job)).collect();
            let mut kept = HashSet::new();
            for new in wanted {
                let mut job = match stored.remove(&key(&new)) {
                    Some(mut old) if old.timing.is_written_as(&new.timing) => {
                        if old.timing.zone != new.timing.zone {
                            old.move_to_zone(db, &new.timing.time_zone())?;
                        }
                        old
                    }
                    Some(old) => {
                        let mut timing = new.timing;
                        timing.paused_until = old.timing.paused_until;
                        Job { next_at: timing.after(clock::now()), timing, ..old }
                    }
                    None if new.work == Work::People => Job { id: PEOPLE_ID, ..new },
                    None => new,
                };
                // A task that has had its one run gets a next time if the config has taken its `oneshot` away.
                if job.next_at.is_none() && !job.is_once() {
                    job.next_at = job.timing.after(clock::now());
                }
                save(db, &mut job)?;
                kept.insert(job.id);
            }
            let mut ids = db.prepare("SELECT id FROM jobs WHERE source = 'config'")?;
            let ids: Vec<i64> = ids.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
            ids.into_iter().filter(|id| !kept.contains(id)).try_for_each(|id| remove(db, id))
        })
    }
}
