//! Recurrence rules. They work on what the clocks show, so an event keeps its hour when summer time begins.

use std::ops::RangeInclusive;
use std::str::FromStr;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, Weekday};

use crate::budget::Budget;
use crate::moment::{Written, add_days, parse_civil};
use crate::zone::Zone;

/// One rule gives no more starts than this for one range.
const MAX_STARTS: usize = 5000;
/// A month has no more than five of each weekday to name.
const MAX_WEEKDAYS: usize = 35;
/// What a rule, one of its periods and a start that is kept cost, beside the days and times that are tried.
const STEPS_OF_A_RULE: usize = 20;
const STEPS_OF_A_PERIOD: usize = 3;
const STEPS_OF_A_START: usize = 5;
const WEEKDAYS: [&str; 7] = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"];

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Frequency {
    Secondly,
    Minutely,
    Hourly,
    #[default]
    Daily,
    Weekly,
    Monthly,
    Yearly,
}

#[derive(Clone, Default)]
pub struct Rule {
    frequency: Frequency,
    interval: i64,
    count: Option<usize>,
    until: Option<Written>,
    week_start: Option<Weekday>,
    months: Vec<i16>,
    weeks: Vec<i16>,
    days_of_year: Vec<i16>,
    days_of_month: Vec<i16>,
    /// Each with its place in the month or the year, or 0 for every one.
    weekdays: Vec<(i16, Weekday)>,
    hours: Vec<i16>,
    minutes: Vec<i16>,
    seconds: Vec<i16>,
    positions: Vec<i16>,
}

pub(crate) struct Starts {
    pub(crate) times: Vec<DateTime>,
    /// Whether a limit was reached, so that there may be more.
    pub(crate) is_cut: bool,
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_uppercase().replace([' ', '\\'], "");
        let mut rule = Self { interval: 1, ..Self::default() };
        for (key, value) in text.split(';').filter_map(|part| part.split_once('=')) {
            rule.set(key, value).ok_or_else(|| format!("{key}={value} is not understood"))?;
        }
        if text.contains("FREQ=") { Ok(rule) } else { Err("it has no FREQ".into()) }
    }
}

impl Rule {
    fn set(&mut self, key: &str, value: &str) -> Option<()> {
        let items = || value.split(',').filter(|item| !item.is_empty());
        let numbers = |range: RangeInclusive<i16>| {
            let read = items().map(|item| item.parse().ok().filter(|number| range.contains(number)));
            let mut numbers = read.collect::<Option<Vec<i16>>>()?;
            numbers.sort_unstable();
            numbers.dedup();
            Some(numbers)
        };
        match key {
            "FREQ" => self.frequency = frequency(value)?,
            _ if value.is_empty() => {}
            "INTERVAL" => self.interval = i64::from(value.parse::<u32>().ok()?.max(1)),
            // Some programs write 0 or -1 for a series with no end.
            "COUNT" => self.count = usize::try_from(value.parse::<i64>().ok()?).ok().filter(|count| *count > 0),
            "UNTIL" => self.until = Some(parse_civil(value)?),
            "WKST" => self.week_start = Some(weekday(value)?.1),
            "BYMONTH" => self.months = numbers(1..=12)?,
            "BYWEEKNO" => self.weeks = numbers(-53..=53)?,
            "BYYEARDAY" => self.days_of_year = numbers(-366..=366)?,
            "BYMONTHDAY" => self.days_of_month = numbers(-31..=31)?,
            "BYDAY" if items().count() <= MAX_WEEKDAYS => {
                self.weekdays = items().map(weekday).collect::<Option<_>>()?
            }
            "BYHOUR" => self.hours = numbers(0..=23)?,
            "BYMINUTE" => self.minutes = numbers(0..=59)?,
            "BYSECOND" => self.seconds = numbers(0..=60)?,
            "BYSETPOS" => self.positions = numbers(-366..=366)?,
            "RSCALE" if value == "GREGORIAN" => {}
            "SKIP" if value == "OMIT" => {}
            _ if key.starts_with("X-") => {}
            _ => return None,
        }
        Some(())
    }

    /// The rule for a series of whole days, which must end on the same day wherever its owner is. Outlook gives the last
    /// day's start in UTC, and others its last second, both for a zone that they do not name.
    pub(crate) fn for_whole_days(mut self) -> Self {
        if let Some(until) = self.until.as_mut().filter(|until| until.is_utc && !until.is_day) {
            let days_off = match (until.civil.hour(), until.civil.minute(), until.civil.second()) {
                // This is a midnight east of Greenwich, where the next day has begun.
                (11.., 0 | 15 | 30 | 45, 0) => 1,
                // This is the last second of the day before, west of Greenwich.
                (..=9, 29 | 59, 59) => -1,
                _ => 0,
            };
            *until = Written { civil: add_days(until.civil, days_off), is_day: true, is_utc: false };
        }
        self
    }

    /// Whether the series has ended by the time that the clocks of `zone` show `civil`.
    pub(crate) fn has_ended_by(&self, civil: DateTime, zone: &Zone) -> bool {
        match self.until {
            None => false,
            Some(until) if until.is_day => civil.date() > until.civil.date(),
            Some(until) if until.is_utc => zone.instant(civil) > Zone::UTC.instant(until.civil),
            Some(until) => civil > until.civil,
        }
    }

    /// The starts on `days` of a series that begins at `first` in `zone`.
    pub(crate) fn starts(
        &self,
        first: DateTime,
        zone: &Zone,
        days: RangeInclusive<Date>,
        budget: &mut Budget,
    ) -> Starts {
        let mut times = Vec::new();
        if !budget.spend(STEPS_OF_A_RULE) {
            return Starts { times, is_cut: true };
        }
        let rule = self.with_defaults_from(first);
        // Only a rule that counts has to be followed from its beginning.
        let skipped = if rule.count.is_some() { 0 } else { rule.periods_before(first, *days.start()) };
        let mut counted = 0;
        for (period, length) in (skipped..).map_while(|index| rule.period(first, index)) {
            if period.date() > *days.end() || rule.has_ended_by(add_days(period, -1), zone) {
                break;
            }
            let Some(candidates) = rule.candidates(period, length, budget) else {
                return Starts { times, is_cut: true };
            };
            for time in rule.at_positions(candidates).into_iter().filter(|time| *time >= first) {
                if rule.count == Some(counted) || rule.has_ended_by(time, zone) {
                    return Starts { times, is_cut: false };
                }
                counted += 1;
                if !days.contains(&time.date()) {
                    continue;
                }
                if times.len() == MAX_STARTS || !budget.spend(STEPS_OF_A_START) {
                    return Starts { times, is_cut: true };
                }
                times.push(time);
            }
        }
        Starts { times, is_cut: false }
    }

    /// What a rule leaves open is as in the first start.
    fn with_defaults_from(&self, first: DateTime) -> Self {
        let mut rule = self.clone();
        let fill = |list: &mut Vec<i16>, own: i8| {
            if list.is_empty() {
                list.push(own.into());
            }
        };
        if rule.days_of_year.is_empty() && rule.days_of_month.is_empty() && rule.weekdays.is_empty() {
            if rule.frequency == Frequency::Weekly || !rule.weeks.is_empty() {
                rule.weekdays.push((0, first.weekday()));
            } else if rule.frequency >= Frequency::Monthly {
                fill(&mut rule.days_of_month, first.day());
                if rule.frequency == Frequency::Yearly {
                    fill(&mut rule.months, first.month());
                }
            }
        }
        for (list, unit, own) in [
            (&mut rule.hours, Frequency::Hourly, first.hour()),
            (&mut rule.minutes, Frequency::Minutely, first.minute()),
            (&mut rule.seconds, Frequency::Secondly, first.second()),
        ] {
            if self.frequency > unit {
                fill(list, own);
            }
        }
        rule
    }

    /// The most seconds that one step can take.
    fn step_seconds(&self) -> i64 {
        let unit = match self.frequency {
            Frequency::Secondly => 1,
            Frequency::Minutely => 60,
            Frequency::Hourly => 3600,
            Frequency::Daily => 86_400,
            Frequency::Weekly => 7 * 86_400,
            Frequency::Monthly => 31 * 86_400,
            Frequency::Yearly => 366 * 86_400,
        };
        unit * self.interval
    }

    /// How many periods are surely over before `day`.
    fn periods_before(&self, first: DateTime, day: Date) -> i64 {
        (day.to_datetime(Time::midnight()).duration_since(first).as_secs() / self.step_seconds() - 1).max(0)
    }

    /// The start of the period with this `index`, and the number of its days.
    fn period(&self, first: DateTime, index: i64) -> Option<(DateTime, i16)> {
        let month = |months: i64| {
            let total = i64::from(first.year()) * 12 + months;
            Date::new(i16::try_from(total / 12).ok()?, (total % 12) as i8 + 1, 1).ok()
        };
        let stepped = || first.checked_add(SignedDuration::from_secs(self.step_seconds().checked_mul(index)?)).ok();
        Some(match self.frequency {
            Frequency::Yearly => {
                let day = month(12 * index * self.interval)?;
                (day.to_datetime(first.time()), day.days_in_year())
            }
            Frequency::Monthly => {
                let day = month(i64::from(first.month()) - 1 + index * self.interval)?;
                (day.to_datetime(first.time()), day.days_in_month().into())
            }
            Frequency::Weekly => (add_days(stepped()?, -self.days_into_week(first.date())), 7),
            _ => (stepped()?, 1),
        })
    }

    fn days_into_week(&self, day: Date) -> i64 {
        day.weekday().since(self.week_start.unwrap_or(Weekday::Monday)).into()
    }

    /// The times in one period that fit, in order. Returns `None` if they are past the `budget`.
    fn candidates(&self, period: DateTime, length: i16, budget: &mut Budget) -> Option<Vec<DateTime>> {
        let values = |list: &[i16], unit: Frequency, own: i8| -> Vec<i8> {
            if self.frequency > unit {
                return list.iter().map(|value| *value as i8).collect();
            }
            if list.is_empty() || list.binary_search(&own.into()).is_ok() { vec![own] } else { Vec::new() }
        };
        let hours = values(&self.hours, Frequency::Hourly, period.hour());
        let minutes = values(&self.minutes, Frequency::Minutely, period.minute());
        let seconds = values(&self.seconds, Frequency::Secondly, period.second());
        let mut days = self.days_to_try(period, length);
        let tried = days.len();
        days.retain(|day| self.fits(*day));
        if !budget.spend(STEPS_OF_A_PERIOD + tried + days.len() * hours.len() * minutes.len() * seconds.len()) {
            return None;
        }

        let mut times = Vec::new();
        for day in days {
            for hour in &hours {
                for minute in &minutes {
                    let clocks = seconds.iter().flat_map(|second| Time::new(*hour, *minute, *second, 0));
                    times.extend(clocks.map(|clock| day.to_datetime(clock)));
                }
            }
        }
        Some(times)
    }

    /// The days of one period. A month that the rule leaves out is passed in one step.
    fn days_to_try(&self, period: DateTime, length: i16) -> Vec<Date> {
        let last = add_days(period, i64::from(length) - 1).date();
        let next = |day: &Date| {
            let passed = if is_listed(&self.months, (day.month().into(), 12)) { *day } else { day.last_of_month() };
            passed.tomorrow().ok()
        };
        std::iter::successors(Some(period.date()), next).take_while(|day| *day <= last).collect()
    }

    fn fits(&self, day: Date) -> bool {
        let in_month = (i16::from(day.day()), i16::from(day.days_in_month()));
        let in_year = (day.day_of_year(), day.days_in_year());
        let own_weekday = day.weekday();
        let is_weekday = |(place, weekday): &(i16, Weekday)| {
            let counts_in_year = self.frequency == Frequency::Yearly && self.months.is_empty();
            let is_any = *place == 0 || self.frequency < Frequency::Monthly;
            let among = if counts_in_year { in_year } else { in_month };
            own_weekday == *weekday && (is_any || is_listed(&[*place], weekly(among)))
        };
        // A week belongs to the year that its fourth day is in.
        let week = || {
            let fourth = add_days(day.to_datetime(Time::midnight()), 3 - self.days_into_week(day));
            weekly((fourth.day_of_year(), fourth.days_in_year()))
        };
        is_listed(&self.months, (day.month().into(), 12))
            && is_listed(&self.days_of_month, in_month)
            && is_listed(&self.days_of_year, in_year)
            && (self.weekdays.is_empty() || self.weekdays.iter().any(is_weekday))
            && (self.weeks.is_empty() || is_listed(&self.weeks, week()))
    }

    fn at_positions(&self, candidates: Vec<DateTime>) -> Vec<DateTime> {
        let total = candidates.len() as i64;
        let is_named =
            |place: i64| i16::try_from(place).is_ok_and(|place| self.positions.binary_search(&place).is_ok());
        let is_wanted = |place: i64| self.positions.is_empty() || is_named(place) || is_named(place - total - 1);
        (1..).zip(candidates).filter(|(place, _)| is_wanted(*place)).map(|(_, time)| time).collect()
    }
}

/// Whether the sorted `list` is empty or has this place, counted from the start or, if negative, from the end.
fn is_listed(list: &[i16], (place, total): (i16, i16)) -> bool {
    list.is_empty() || [place, place - total - 1].iter().any(|place| list.binary_search(place).is_ok())
}

/// Turns a day's place among all days into its place among those of its weekday.
fn weekly((place, total): (i16, i16)) -> (i16, i16) {
    let own = (place - 1) / 7 + 1;
    (own, own + (total - place) / 7)
}

fn frequency(name: &str) -> Option<Frequency> {
    Some(match name {
        "SECONDLY" => Frequency::Secondly,
        "MINUTELY" => Frequency::Minutely,
        "HOURLY" => Frequency::Hourly,
        "DAILY" => Frequency::Daily,
        "WEEKLY" => Frequency::Weekly,
        "MONTHLY" => Frequency::Monthly,
        "YEARLY" => Frequency::Yearly,
        _ => return None,
    })
}

/// Reads `MO` or `-1SU`.
fn weekday(text: &str) -> Option<(i16, Weekday)> {
    let (place, name) = text.split_at_checked(text.len().checked_sub(2)?)?;
    let offset = WEEKDAYS.iter().position(|known| *known == name)?;
    let place = if place.is_empty() { 0 } else { place.parse().ok()? };
    Some((place, Weekday::from_monday_zero_offset(offset as i8).ok()?))
}
