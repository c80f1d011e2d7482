//! Records what event sources and channels do. They run every few seconds with no call, so a day's runs share a record
//! until one of them reaches a new host or is refused something new.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use toolkeep_core::time::{DAY_MS, MINUTE_MS};
use toolkeep_core::{Report, Status};
use toolkeep_setup::Setup;
use toolkeep_store::now_ms;

use super::holder::Holder;
use super::record::{Record, Touched};
use super::uses::NewUses;
use crate::principal::OWNER;

/// The times at which grants were last used may be this much too early.
const NOTE_USE_EVERY_MS: i64 = 10 * MINUTE_MS;
/// A plugin chooses its hosts, and could otherwise fill the log with them.
const MAX_NEWS_A_DAY: usize = 100;

/// One run of a callback.
pub struct CallbackRun<'a> {
    /// Its skill.
    pub skill: &'a str,
    /// The name of its source or its channel.
    pub name: &'a str,
    /// Which of those it is, in words.
    pub origin: &'static str,
    /// Whether it has given an answer.
    pub has_worked: bool,
    /// What it has reached, and was refused.
    pub report: &'a Report,
}

/// Knows what has been recorded of each callback, by its name.
#[derive(Default)]
pub struct CallbackLog(Arc<Mutex<HashMap<String, Recorded>>>);

#[derive(Default)]
struct Recorded {
    /// When the first record of its day was written.
    since: i64,
    /// The hosts and the refusals in that day's records.
    told: BTreeSet<String>,
    use_noted_at: i64,
}

/// What a run adds to the database.
#[derive(Debug, PartialEq)]
enum Addition {
    Nothing,
    TimeOfUse,
    Record,
}

impl CallbackLog {
    /// Notes `run` in the background, so that no chat waits for a busy database. If that fails, the next run is recorded.
    pub fn note(&self, setup: &Setup, run: &CallbackRun<'_>) {
        let now = now_ms();
        let addition = self.0.lock().entry(run.name.into()).or_default().add(run.report, now);
        if addition == Addition::Nothing {
            return;
        }
        let mut record = run.record(now);
        let setup = setup.clone();
        let recorded = self.0.clone();
        tokio::task::spawn_blocking(move || {
            if let Err(error) = write(&setup, &mut record, &addition) {
                tracing::debug!("a run of {} is not in the audit log: {error:#}", record.tool);
                recorded.lock().remove(&record.tool);
            }
        });
    }
}

impl CallbackRun<'_> {
    fn record(&self, now: i64) -> Record {
        let Report { hosts, denials, .. } = self.report;
        let status = if self.has_worked { Status::Ok } else { Status::Failed };
        Record {
            started_at: now,
            tool: self.name.into(),
            arguments: "{}".into(),
            origin: self.origin.into(),
            user: OWNER.into(),
            status: status.as_str().into(),
            touched: Touched { hosts: hosts.clone(), denials: denials.clone(), ..Touched::default() },
            holder: Some(Holder::Skill(self.skill.into())),
            ..Record::default()
        }
    }
}

impl Recorded {
    fn add(&mut self, report: &Report, now: i64) -> Addition {
        let mut is_news = !(0..DAY_MS).contains(&(now - self.since));
        if is_news {
            *self = Self { since: now, ..Self::default() };
        }
        for text in report.hosts.iter().chain(&report.denials) {
            is_news |= self.told.len() < MAX_NEWS_A_DAY && self.told.insert(text.clone());
        }
        if !is_news && now - self.use_noted_at < NOTE_USE_EVERY_MS {
            return Addition::Nothing;
        }
        self.use_noted_at = now;
        if is_news { Addition::Record } else { Addition::TimeOfUse }
    }
}

fn write(setup: &Setup, record: &mut Record, addition: &Addition) -> Result<()> {
    let redactor = setup.secrets.redactor()?;
    for denial in &mut record.touched.denials {
        *denial = redactor.redact(denial.as_str()).into_owned();
    }
    setup.store.write(|db| {
        let id = if *addition == Addition::Record { Some(record.write(db)?) } else { None };
        let mut uses = NewUses::default();
        uses.add(record, id);
        uses.write(db)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_has_one_record_and_one_more_for_each_new_host_up_to_a_limit() {
        let mut recorded = Recorded::default();
        let mut reach = |host: &str, after: i64| {
            recorded.add(&Report { hosts: [host.to_owned()].into(), ..Report::default() }, 9 * DAY_MS + after)
        };
        assert_eq!(reach("a", 0), Addition::Record);
        assert_eq!(reach("a", MINUTE_MS), Addition::Nothing);
        assert_eq!(reach("a", NOTE_USE_EVERY_MS), Addition::TimeOfUse);
        let news = (0..1000).filter(|host| reach(&host.to_string(), NOTE_USE_EVERY_MS) == Addition::Record);
        assert_eq!(news.count(), MAX_NEWS_A_DAY - 1);
        assert_eq!(reach("a", DAY_MS), Addition::Record);
    }
}
