//! Puts cron patterns into words. It describes the values that a pattern matches, not how the pattern was written,
//! because a step can mislead: `*/40` runs at 0 and 40 minutes past the hour, and not every 40 minutes.

use croner::CronPattern;
use toolkeep_core::time::{MONTHS, WEEKDAYS};

/// The flags with which croner stores `L`, `W` and `#`. Its accessors take them, but it does not export them.
const LAST: u8 = 1 << 6;
const NEAREST_WEEKDAY: u8 = 1 << 7;
const PLACES_IN_MONTH: [(u8, &str); 6] =
    [(1 << 1, "first"), (1 << 2, "second"), (1 << 3, "third"), (1 << 4, "fourth"), (1 << 5, "fifth"), (LAST, "last")];
/// More times of day than this are described by their rhythm.
const MAX_LISTED_TIMES: usize = 4;
const EVERY_DAY: &str = "every day";

/// Several patterns come from one phrase, such as "daily at 9 and 17:30", and so differ only in their times.
pub(super) fn describe(patterns: &[CronPattern]) -> Option<String> {
    let first = patterns.first()?;
    let days = days(first);
    if let [only] = patterns
        && let Some(rhythm) = rhythm(&only.hours.values(), &only.minutes.values())
    {
        return Some(if days == EVERY_DAY { rhythm } else { format!("{rhythm}, {days}") });
    }
    let mut times = Vec::new();
    for pattern in patterns {
        for hour in pattern.hours.values() {
            times.extend(pattern.minutes.values().into_iter().map(|minute| time(hour, minute)));
        }
    }
    times.sort();
    times.dedup();
    Some(format!("{days} at {}", join(&times, "and")))
}

/// How the times repeat within a day. `None` if they are better listed.
fn rhythm(hours: &[u16], minutes: &[u16]) -> Option<String> {
    if hours.len() * minutes.len() <= MAX_LISTED_TIMES {
        return None;
    }
    if let [minute] = *minutes
        && hours.len() < 24
    {
        let interval = match step(hours)? {
            1 => "every hour".into(),
            step => format!("every {step} hours"),
        };
        return Some(format!("{interval} from {} to {}", time(hours[0], minute), time(*hours.last()?, minute)));
    }

    let even_step = step(minutes).filter(|step| usize::from(*step) * minutes.len() == 60 && minutes[0] == 0);
    let within_hour = match (minutes, even_step) {
        ([0], _) => "every hour on the hour".into(),
        ([1], _) => "every hour at 1 minute past".into(),
        (_, Some(1)) => "every minute".into(),
        (_, Some(step)) => format!("every {step} minutes"),
        _ => format!("every hour at {} minutes past", join(&ranges(minutes, |minute| minute.to_string()), "and")),
    };
    if hours.len() == 24 {
        return Some(within_hour);
    }
    let first_minute = minutes[0];
    let last_minute = minutes[minutes.len() - 1];
    let stretch =
        |run: &[u16]| format!("from {} to {}", time(run[0], first_minute), time(run[run.len() - 1], last_minute));
    let stretches: Vec<String> = runs(hours).map(stretch).collect();
    Some(format!("{within_hour} {}", join(&stretches, "and")))
}

/// The days on which `pattern` runs, as in "every weekday" and "on the 1st of every month".
fn days(pattern: &CronPattern) -> String {
    let months = pattern.months.values();
    let month_names = join(&ranges(&months, month_name), "and");
    let of_months = if months.len() == 12 { "of every month".into() } else { format!("of {month_names}") };
    let in_months = if months.len() == 12 { String::new() } else { format!(" in {month_names}") };

    let is_any_date = pattern.days.values().len() == 31;
    let is_any_weekday = pattern.days_of_week.values().len() == 7;
    // Where both fields are given, cron runs on a day that fits either, unless the weekdays begin with `+`.
    let either_suffices = !pattern.is_dom_wildcard() && !pattern.is_dow_wildcard() && !pattern.matches_dom_and_dow();
    if is_any_date && is_any_weekday || either_suffices && (is_any_date || is_any_weekday) {
        return format!("{EVERY_DAY}{in_months}");
    }

    let on_dates = format!("on {} {of_months}", join(&dates(pattern), "and"));
    if is_any_weekday {
        return on_dates;
    }
    let weekly = weekly_days(pattern);
    let monthly = weekdays_by_place(pattern);
    if !is_any_date && !either_suffices {
        let conditions: Vec<String> = weekly.iter().map(|day| format!("a {day}")).chain(monthly).collect();
        return format!("{on_dates}, if that is {},", join(&conditions, "or"));
    }
    let mut parts = Vec::new();
    if !is_any_date {
        parts.push(on_dates);
    }
    if !weekly.is_empty() {
        parts.push(format!("every {}{in_months}", join(&weekly, "and")));
    }
    if !monthly.is_empty() {
        parts.push(format!("on {} {of_months}", join(&monthly, "and")));
    }
    parts.join(" and also ")
}

/// The days of the month, as in "the 1st to the 7th" and "the last day".
fn dates(pattern: &CronPattern) -> Vec<String> {
    let mut dates = ranges(&pattern.days.values(), ordinal);
    for day in pattern.days.get_set_values(NEAREST_WEEKDAY) {
        dates.push(format!("the weekday nearest {}", ordinal(day)));
    }
    if pattern.days.is_feature_enabled(NEAREST_WEEKDAY) {
        dates.push("the last weekday".into());
    }
    if pattern.days.is_feature_enabled(LAST) {
        dates.push("the last day".into());
    }
    dates
}

/// The days that fit in every week, from Monday on.
fn weekly_days(pattern: &CronPattern) -> Vec<String> {
    let mut days = pattern.days_of_week.values();
    if days == [1, 2, 3, 4, 5] {
        return vec!["weekday".into()];
    }
    days.sort_by_key(|day| (day + 6) % 7);
    days.into_iter().map(|day| WEEKDAYS[usize::from(day % 7)].to_owned()).collect()
}

/// The weekdays that fit once a month, as in "the first Monday".
fn weekdays_by_place(pattern: &CronPattern) -> Vec<String> {
    let mut found = Vec::new();
    for (flag, place) in PLACES_IN_MONTH {
        for day in pattern.days_of_week.get_set_values(flag) {
            found.push(format!("the {place} {}", WEEKDAYS[usize::from(day % 7)]));
        }
    }
    found
}

/// Names each value, and three or more in a row as "a to c".
fn ranges(values: &[u16], name: fn(u16) -> String) -> Vec<String> {
    let mut names = Vec::new();
    for run in runs(values) {
        match *run {
            [first, _, .., last] => names.push(format!("{} to {}", name(first), name(last))),
            _ => names.extend(run.iter().copied().map(name)),
        }
    }
    names
}

fn runs(values: &[u16]) -> impl Iterator<Item = &[u16]> {
    values.chunk_by(|a, b| a + 1 == *b)
}

/// The distance between neighbouring values, if it is the same throughout.
fn step(values: &[u16]) -> Option<u16> {
    let step = values.get(1)? - values[0];
    values.windows(2).all(|pair| pair[1] - pair[0] == step).then_some(step)
}

fn time(hour: u16, minute: u16) -> String {
    format!("{hour:02}:{minute:02}")
}

fn month_name(month: u16) -> String {
    MONTHS[usize::from(month) - 1].into()
}

fn ordinal(day: u16) -> String {
    let ending = match day {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    };
    format!("the {day}{ending}")
}

/// Joins `items` as in "a, b and c".
pub(super) fn join(items: &[String], conjunction: &str) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} {conjunction} {last}", others.join(", ")),
    }
}
