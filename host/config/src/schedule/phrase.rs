//! What the [`Words`] of a phrase mean together.

use anyhow::{Context, Result, bail, ensure};
use jiff::civil::{Date, DateTime, Time};
use jiff::{ToSpan, Unit, ZonedDateTime};

use super::clock::{SEARCHED_DAYS, instant, o_clock, span};
use super::recurrence::Schedule;
use super::words::{LAST, Words};

/// The time of day that is meant when a phrase names one day and no time.
const MORNING: Time = o_clock(9);

const MAX_MILLIS: f64 = 100.0 * 366.0 * 86_400_000.0;

impl Words {
    pub(super) fn schedule(mut self, now: &ZonedDateTime) -> Result<Schedule> {
        self.weekdays.sort_unstable();
        self.weekdays.dedup();
        if self.is_alternate {
            self.amounts.push((2.0, self.period.take().unwrap_or(Unit::Week)));
        }
        ensure!(
            self.weekdays.len() < 2 || !(self.is_this || self.is_next),
            "it names several days; make a task for each"
        );
        if self.repeats || self.weekdays.len() > 1 { self.repeating(now) } else { self.once(now) }
    }

    fn repeating(&mut self, now: &ZonedDateTime) -> Result<Schedule> {
        ensure!(self.year.is_none() && self.days_ahead.is_none(), "it names both one day and a repetition");
        let times = self.times();
        let start = now.timestamp().as_millisecond();
        let is_bare = times.is_empty() && !self.has_days();
        match (&self.amounts[..], self.period) {
            ([], Some(Unit::Hour)) if is_bare => return Ok(Schedule::Cron(vec!["0 * * * *".into()])),
            ([], Some(unit)) if unit < Unit::Day => self.amounts.push((1.0, unit)),
            (&[(1.0, unit)], _) if unit > Unit::Week || unit >= Unit::Day && !is_bare => {
                self.period = Some(unit);
                self.amounts.clear();
            }
            _ => {}
        }
        match (&self.amounts[..], &times[..]) {
            ([], _) => self.cron(&times),
            _ if is_bare => Ok(Schedule::Every { from: start, millis: self.millis()? }),
            (&[(count, unit @ (Unit::Day | Unit::Week))], [] | [_])
                if count.fract() == 0.0 && self.weekdays.len() < 2 && self.days.is_empty() =>
            {
                let time = times.first().copied().unwrap_or_default();
                let first = self.first_day(now, time)?.to_datetime(time).to_string();
                Ok(Schedule::Days { first, days: count as i32 * if unit == Unit::Week { 7 } else { 1 } })
            }
            _ => bail!("an interval on some days or at some times takes cron, as in \"*/15 9-17 * * 1-5\""),
        }
    }

    fn cron(&self, times: &[Time]) -> Result<Schedule> {
        ensure!(self.period.is_some() || self.has_days() || !times.is_empty(), "it does not say how often");
        ensure!(self.weekdays.is_empty() || self.days.is_empty(), "it names both weekdays and days of the month");
        ensure!(times.iter().all(|time| time.second() == 0), "a time that repeats has no seconds");
        let in_cron = |value: &i8| if *value == LAST { "L".into() } else { value.to_string() };
        let field = |values: &[i8], default: &str| match values {
            [] => default.to_owned(),
            _ => values.iter().map(in_cron).collect::<Vec<_>>().join(","),
        };
        let period = self.period.unwrap_or(Unit::Day);
        let has_no_day = self.weekdays.is_empty() && self.days.is_empty();
        let is_clear = period <= Unit::Week || self.weekdays.is_empty() || self.nth.is_some();
        ensure!(is_clear, "it does not say which of the month's, as in \"first Monday\"");
        let days = field(&self.days, if has_no_day && period > Unit::Week { "1" } else { "*" });
        let months = field(self.month.as_slice(), if period == Unit::Year { "1" } else { "*" });
        let weekdays = field(&self.weekdays, if has_no_day && period == Unit::Week { "0" } else { "*" });
        let weekdays = match self.nth {
            None => weekdays,
            Some(_) if self.weekdays.len() > 1 => bail!("it counts several weekdays; make a task for each"),
            Some(LAST) => format!("{weekdays}L"),
            Some(nth) => format!("{weekdays}#{nth}"),
        };
        let pattern = |time: &Time| format!("{} {} {days} {months} {weekdays}", time.minute(), time.hour());
        Ok(Schedule::Cron(if times.is_empty() {
            vec![pattern(&Time::midnight())]
        } else {
            times.iter().map(pattern).collect()
        }))
    }

    fn once(&mut self, now: &ZonedDateTime) -> Result<Schedule> {
        let times = self.times();
        ensure!(times.len() < 2, "it names several times; add \"daily\", or make a task for each");
        ensure!(self.period.is_none() || self.is_next && !self.has_days(), "it does not say which day, or how often");
        if let Some(unit) = self.period {
            self.amounts.push((1.0, unit));
        }
        if !self.amounts.is_empty() {
            return self.after_wait(now, times.first().copied());
        }
        ensure!(self.has_days() || !times.is_empty(), "it does not say when");
        let time = times.first().copied().unwrap_or(MORNING);
        once_at(self.first_day(now, time)?.to_datetime(time), now)
    }

    /// The end of a wait, as in "in 2 hours" and "in 3 days at 9". Whole days are counted on the calendar.
    fn after_wait(&mut self, now: &ZonedDateTime, time: Option<Time>) -> Result<Schedule> {
        ensure!(!self.has_days(), "it names both a day and a wait");
        let mut later = now.clone();
        for (count, unit) in self.amounts.extract_if(.., |(count, unit)| *unit >= Unit::Day && count.fract() == 0.0) {
            later = later.checked_add(span(count as i64, unit)?)?;
        }
        if let Some(time) = time {
            ensure!(self.amounts.is_empty(), "it names both a time and a wait");
            return once_at(later.date().to_datetime(time), now);
        }
        let rest = if self.amounts.is_empty() { 0 } else { self.millis()? };
        Ok(Schedule::Once(later.timestamp().as_millisecond() + rest))
    }

    /// The first day that fits, on which `time` is still to come unless no other day can be meant.
    pub(super) fn first_day(&self, now: &ZonedDateTime, time: Time) -> Result<Date> {
        ensure!(self.days.len() < 2, "it names several days; add \"monthly\", or make a task for each");
        ensure!(self.nth.is_none(), "a weekday within the month must repeat, as in \"first Monday of every month\"");
        let (start, most) = match (self.days_ahead, self.year) {
            (Some(days), _) => (now.date().checked_add(days.days())?, 1),
            (None, Some(year)) => (Date::new(year, 1, 1)?, 366),
            (None, None) if self.is_next || now.time() >= time => (now.date().tomorrow()?, SEARCHED_DAYS),
            (None, None) => (now.date(), SEARCHED_DAYS),
        };
        let fits_date = |date: &Date| {
            let is_day = |day: &i8| *day == date.day() || *day == LAST && *date == date.last_of_month();
            self.days.iter().all(is_day) && self.month.is_none_or(|month| month == date.month())
        };
        let fits_weekday = |date: &Date| self.weekdays.iter().all(|day| *day == date.weekday().to_sunday_zero_offset());
        let mut dates = start.series(1.day()).take(most).filter(fits_date);
        // A date with the wrong weekday is a mistake, not one in some later year.
        let date = if self.days.is_empty() { dates.find(fits_weekday) } else { dates.next() };
        let date =
            date.filter(|date| self.year.is_none_or(|year| year == date.year())).context("there is no such date")?;
        ensure!(fits_weekday(&date), "that date is a {}", date.strftime("%A"));
        Ok(date)
    }

    fn millis(&self) -> Result<i64> {
        let mut total = 0.0;
        for (count, unit) in &self.amounts {
            let seconds = match unit {
                Unit::Second => 1.0,
                Unit::Minute => 60.0,
                Unit::Hour => 3600.0,
                Unit::Day => 86_400.0,
                Unit::Week => 604_800.0,
                _ => bail!("months differ in length, so that takes cron"),
            };
            total += count * seconds * 1000.0;
        }
        ensure!((1000.0..=MAX_MILLIS).contains(&total), "an interval is from a second to a hundred years");
        Ok(total.round() as i64)
    }
}

fn once_at(wall: DateTime, now: &ZonedDateTime) -> Result<Schedule> {
    instant(wall, now.time_zone()).map(Schedule::Once).context("that is too far off")
}
