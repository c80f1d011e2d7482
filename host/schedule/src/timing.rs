//! When a job runs. The serialised form is part of the database's format.

use anyhow::Result;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use toolkeep_config::{Config, Schedule, time_zone};
use toolkeep_core::text::squeeze;

use crate::clock;

/// When a job runs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The schedule as it was written.
    pub text: String,
    /// What that meant.
    pub schedule: Schedule,
    /// An IANA name, or empty for a system's zone that has none.
    pub zone: String,
}

impl Timing {
    /// What `text` means now, in `zone` or else in the owner's.
    pub fn new(text: &str, zone: &str, config: &Config) -> Result<Self> {
        let zone = if zone.is_empty() { config.time_zone() } else { time_zone(zone) }?;
        let schedule = Schedule::parse(text, &clock::zoned(clock::now(), &zone))?;
        let text = squeeze(text);
        Ok(Self { text, schedule, zone: zone_name(&zone) })
    }

    /// The same with another `text` or `zone`, where an empty zone is the owner's. A lone time of day keeps its days.
    pub fn changed(&self, text: Option<&str>, zone: Option<&str>, config: &Config) -> Result<Self> {
        if text.is_none() && zone.is_none() {
            return Ok(self.clone());
        }
        let new_text = text.filter(|text| *text != self.text || matches!(self.schedule, Schedule::Once(_)));
        let mut new = Self::new(new_text.unwrap_or(&self.text), zone.unwrap_or(&self.zone), config)?;
        let Some(new_text) = new_text else {
            new.schedule = self.schedule.in_zone(&self.time_zone(), &new.time_zone());
            return Ok(new);
        };

        let next = self.after(clock::now()).or(new.after(clock::now())).unwrap_or_default();
        let next_wall_time = new.time_zone().to_zoned_datetime(clock::zoned(next, &self.time_zone()).datetime())?;
        if let Some(moved) = self.schedule.moved_to(new_text, &next_wall_time)? {
            if let Schedule::Cron(patterns) = &moved {
                new.text.clone_from(&patterns[0]);
            } else if let Schedule::Days { days, .. } = &moved {
                new.text = format!("every {days} days at {}", new.text.trim_start_matches("at "));
            }
            new.schedule = moved;
        }
        Ok(new)
    }

    /// As in "every weekday at 07:00" and "once, on Fri 8 May at 19:00".
    pub fn in_words(&self) -> String {
        match self.schedule {
            Schedule::Once(at) => format!("once, on {}", clock::show(at, &self.time_zone())),
            _ => self.schedule.repetition_in_words().unwrap_or_else(|| self.text.clone()),
        }
    }

    /// The name of its zone, for a sentence.
    pub fn zone_in_words(&self) -> &str {
        if self.zone.is_empty() { "the machine's time zone" } else { &self.zone }
    }

    /// Its zone, or the system's if that has lost it.
    pub fn time_zone(&self) -> TimeZone {
        time_zone(&self.zone).unwrap_or_else(|_| TimeZone::system())
    }

    /// Its first time later than `time`.
    pub fn after(&self, time: i64) -> Option<i64> {
        let is_exact = matches!(self.schedule, Schedule::Once(_) | Schedule::Every { .. });
        self.schedule.after(time, &if is_exact { TimeZone::UTC } else { self.time_zone() })
    }
}

/// The name of `zone` as [`Timing::zone`] holds it.
pub(crate) fn zone_name(zone: &TimeZone) -> String {
    zone.iana_name().unwrap_or_default().into()
}
