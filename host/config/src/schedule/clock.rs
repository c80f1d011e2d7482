//! Small steps between wall times, moments and cron patterns, which all the readers of schedules share.

use anyhow::{Context, Result};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Unit, ZonedDateTime};

/// How many days are searched for a date. 29 February comes at least this often.
pub(super) const SEARCHED_DAYS: usize = 8 * 366;

/// Parses a cron pattern. A job at fixed times runs once in a repeated hour, and straight after a skipped one.
pub(super) fn cron(pattern: &str) -> Result<Cron> {
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
    parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(pattern).ok().context(
        "cron's fields are minute 0-59, hour 0-23, day 1-31, month 1-12 and weekday 0-7, each with * , - and /",
    )
}

/// Parses an ISO 8601 time. One with neither an offset nor a zone of its own is read in `zone`.
pub fn exact_time(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    if let Ok(time) = text.parse::<Timestamp>() {
        return Some(time);
    }
    if let Ok(time) = text.parse::<ZonedDateTime>() {
        return Some(time.timestamp());
    }
    // A date alone would parse as its midnight.
    if !text.contains(['T', ':']) {
        return None;
    }
    zone.to_timestamp(text.parse().ok()?).ok()
}

/// The milliseconds since 1970 at which the clocks of `zone` show `wall`.
pub(super) fn instant(wall: DateTime, zone: &TimeZone) -> Option<i64> {
    zone.to_timestamp(wall).ok().map(Timestamp::as_millisecond)
}

pub(super) const fn o_clock(hour: i8) -> Time {
    Time::constant(hour, 0, 0, 0)
}

pub(super) fn span(count: i64, unit: Unit) -> Result<Span, jiff::Error> {
    match unit {
        Unit::Year => Span::new().try_years(count),
        Unit::Month => Span::new().try_months(count),
        Unit::Week => Span::new().try_weeks(count),
        _ => Span::new().try_days(count),
    }
}
