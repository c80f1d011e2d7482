//! Reads the start of a period that ends now, as `--since` and `/cost` take it.

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::civil::{Date, Time};
use jiff::{SignedDuration, ToSpan, Unit, ZonedDateTime};
use toolkeep_core::text::one_line;

use super::clock::{SEARCHED_DAYS, exact_time, span};
use super::words::{MAX_CHARS, Words};

const EXAMPLES: &str = "These work: today, yesterday, week, month, 7d, \"3 days ago\", monday, \"4 March\", \
    2026-03-04, or an ISO 8601 time";

/// The moment in the past that `text` names, in the zone of `now`.
pub fn parse_since(text: &str, now: &ZonedDateTime) -> Result<ZonedDateTime> {
    read(text.trim(), now)
        .map_err(|why| anyhow!("\"{}\" is not a time to start from: {why:#}. {EXAMPLES}", one_line(text, 60)))
}

fn read(text: &str, now: &ZonedDateTime) -> Result<ZonedDateTime> {
    ensure!((1..=MAX_CHARS).contains(&text.chars().count()), "it must have 1 to {MAX_CHARS} characters");
    let start = match exact_time(&text.to_uppercase(), now.time_zone()) {
        Some(time) => time.to_zoned_datetime(now.time_zone().clone()),
        None => read_phrase(text, now)?,
    };
    ensure!(start <= *now, "it is in the future");
    Ok(start)
}

fn read_phrase(text: &str, now: &ZonedDateTime) -> Result<ZonedDateTime> {
    ensure!(text.parse::<f64>().is_err(), "a number needs a unit, such as days");
    let has_capital_m = text.strip_suffix('M').is_some_and(|count| count.trim().parse::<f64>().is_ok());
    ensure!(!has_capital_m, "M could be minutes or months; write min or mo");

    let lowercase = text.to_lowercase();
    let mut words: Vec<&str> = lowercase.split_whitespace().collect();
    ensure!(!words.iter().any(|word| ["in", "next", "after", "later"].contains(word)), "it is in the future");
    let says_last = words.contains(&"last");
    let says_yesterday = words.contains(&"yesterday");
    words.retain(|word| !["since", "last", "past", "ago"].contains(word));
    let words = Words::read(&words.join(" ").replace("yesterday", "today"))?;
    ensure!(!words.repeats && !words.is_alternate && words.nth.is_none(), "it repeats");

    let times = words.times();
    ensure!(times.len() < 2 && words.weekdays.len() < 2 && words.days.len() < 2, "it names several days or times");
    let time = times.first().copied();
    let day = if let Some(unit) = words.period {
        ensure!(!words.has_days() && words.amounts.is_empty(), "it names two starts");
        if unit < Unit::Day {
            return go_back(now, &[(1.0, unit)]);
        }
        ensure!(!says_last, "it could mean the calendar's or the one that ends today");
        first_day_of(unit, words.is_this, now.date())?
    } else if !words.amounts.is_empty() {
        ensure!(!words.has_days(), "it names two starts");
        let start = go_back(now, &words.amounts)?;
        if time.is_none() {
            return Ok(start);
        }
        start.date()
    } else {
        ensure!(words.has_days() || time.is_some(), "it does not say when");
        let is_still_to_come = time > Some(now.time()) && words.days_ahead.is_none();
        let is_before_today = says_yesterday || says_last || is_still_to_come;
        latest_day(&words, if is_before_today { now.date().yesterday()? } else { now.date() })?
    };
    Ok(now.time_zone().to_zoned_datetime(day.to_datetime(time.unwrap_or(Time::midnight())))?)
}

/// "This week" is the calendar's, from Monday on, and "week" is the seven days that end today.
fn first_day_of(unit: Unit, is_calendars: bool, today: Date) -> Result<Date> {
    let days_back: i32 = match (unit, is_calendars) {
        (Unit::Week, true) => today.weekday().to_monday_zero_offset().into(),
        (Unit::Month, true) => i32::from(today.day()) - 1,
        (Unit::Year, true) => i32::from(today.day_of_year()) - 1,
        (Unit::Week, false) => 6,
        (Unit::Month, false) => 29,
        (Unit::Year, false) => 364,
        _ => 0,
    };
    Ok(today.checked_sub(days_back.days())?)
}

fn go_back(now: &ZonedDateTime, amounts: &[(f64, Unit)]) -> Result<ZonedDateTime> {
    let mut start = now.clone();
    for &(count, unit) in amounts {
        let seconds = |length: f64| SignedDuration::from_secs_f64(count * length);
        let earlier = match unit {
            Unit::Second => start.checked_sub(seconds(1.0)),
            Unit::Minute => start.checked_sub(seconds(60.0)),
            Unit::Hour => start.checked_sub(seconds(3600.0)),
            _ if count.fract() != 0.0 => bail!("days, weeks, months and years are counted in whole numbers"),
            _ => span(count as i64, unit).and_then(|span| start.checked_sub(span)),
        };
        start = earlier.ok().context("that is too long ago")?;
    }
    Ok(start)
}

/// The last day up to `latest` that fits `words`. A month alone stands for its first day.
fn latest_day(words: &Words, latest: Date) -> Result<Date> {
    let latest = match (words.year, words.days_ahead) {
        (Some(year), _) => Date::new(year, 12, 31)?,
        (None, days) => latest.checked_add(days.unwrap_or(0).days())?,
    };
    let day_of_month = words.days.first().copied().or(words.month.map(|_| 1));
    let fits_date = |date: &Date| {
        day_of_month.is_none_or(|day| day == date.day())
            && words.month.is_none_or(|month| month == date.month())
            && words.year.is_none_or(|year| year == date.year())
    };
    let fits_weekday = |date: &Date| words.weekdays.iter().all(|day| *day == date.weekday().to_sunday_zero_offset());

    let mut dates = latest.series(-1.day()).take(SEARCHED_DAYS).filter(fits_date);
    let names_a_date = day_of_month.is_some() || words.days_ahead.is_some();
    let date = if names_a_date { dates.next() } else { dates.find(fits_weekday) };
    let date = date.context("there is no such date")?;
    ensure!(fits_weekday(&date), "that date is a {}", date.strftime("%A"));
    Ok(date)
}
