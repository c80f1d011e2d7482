//! Reads a schedule from what a person wrote: five-field cron, an ISO 8601 time, or a phrase.

use anyhow::{Context, Result, anyhow, ensure};
use jiff::{Timestamp, ZonedDateTime};
use toolkeep_core::text::{one_line, squeeze};
use toolkeep_core::time::DAY_MS;

use super::clock::{cron, exact_time, instant};
use super::recurrence::Schedule;
use super::words::{MAX_CHARS, Words};

const EXAMPLES: &str = "These work: \"in 30m\", \"tomorrow at 7pm\", \"4 March at 9\", \"every 2 hours\", \
    \"weekdays at 8:30\", \"0 7 * * 1-5\", or an ISO 8601 time";

impl Schedule {
    /// What `text` means if it is written at `now`, in that zone. A time that has passed is no error.
    pub fn parse(text: &str, now: &ZonedDateTime) -> Result<Self> {
        let text = squeeze(text);
        Self::read(&text, now)
            .map_err(|why| anyhow!("\"{}\" is not a schedule: {why:#}. {EXAMPLES}", one_line(&text, 60)))
    }

    fn read(text: &str, now: &ZonedDateTime) -> Result<Self> {
        ensure!((1..=MAX_CHARS).contains(&text.chars().count()), "`schedule` has 1 to {MAX_CHARS} characters");
        if let Some(time) = exact_time(&text.to_uppercase(), now.time_zone()) {
            return Ok(Self::Once(time.as_millisecond()));
        }

        let fields: Vec<&str> = text.split(' ').collect();
        let is_numeric = |field: &str| field.chars().all(|c| c.is_ascii_digit() || "*,/-".contains(c));
        let numeric_fields = fields.iter().take_while(|field| is_numeric(field)).count();
        let schedule = if text.starts_with('@') || numeric_fields >= 3 {
            ensure!(matches!(fields.len(), 1 | 5), "cron has five fields: minute, hour, day, month and weekday");
            cron(text)?;
            Self::Cron(vec![text.into()])
        } else if fields.len() == 5 && numeric_fields == 2 {
            // The day of the month may be a letter, as in "0 9 L * *".
            Self::Cron(vec![text.into()])
        } else {
            Words::read(text)?.schedule(now)?
        };

        let next = schedule.after(now.timestamp().as_millisecond(), now.time_zone());
        ensure!(next.is_some() || matches!(schedule, Self::Once(_)), "no date ever fits it");
        Ok(schedule)
    }

    /// The same days at another time of day, if `text` gives no more than that. `next` is its next time.
    pub fn moved_to(&self, text: &str, next: &ZonedDateTime) -> Result<Option<Self>> {
        let Some(time) = Words::read(text).ok().and_then(|words| words.lone_time()) else { return Ok(None) };
        let first = next.date().to_datetime(time);
        let moved = match self {
            Self::OnEvent => return Ok(None),
            Self::Once(_) => instant(first, next.time_zone()).map(Self::Once),
            Self::Every { millis, .. } => {
                (millis % DAY_MS == 0).then(|| Self::Days { first: first.to_string(), days: (millis / DAY_MS) as i32 })
            }
            Self::Days { days, .. } => Some(Self::Days { first: first.to_string(), days: *days }),
            Self::Cron(patterns) => {
                let fields: Vec<&str> = patterns[0].splitn(3, ' ').collect();
                let has_one_time = patterns.len() == 1
                    && fields.len() == 3
                    && fields[..2].iter().all(|field| field.parse::<u8>().is_ok());
                has_one_time.then(|| Self::Cron(vec![format!("{} {} {}", time.minute(), time.hour(), fields[2])]))
            }
        };
        moved.map(Some).context("it has no one time of day to move; give the whole schedule, as in \"daily at 8:00\"")
    }

    /// Whether the single time that `text` gives is read off the wall clock, as "tomorrow at 7pm" is. A wait such as
    /// "in 30m", and a time with an offset, are the same moment in every zone.
    pub fn names_wall_time(text: &str) -> bool {
        let uppercase = text.to_uppercase();
        if uppercase.parse::<Timestamp>().is_ok() || uppercase.parse::<ZonedDateTime>().is_ok() {
            return false;
        }
        let is_wait = Words::read(text).is_ok_and(|words| !words.has_days() && words.times().is_empty());
        !is_wait
    }
}
