//! The time that schedules go by.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use toolkeep_config::date_in_words;

/// The present time, in milliseconds since 1970.
pub fn now() -> i64 {
    test_time().unwrap_or_else(Timestamp::now).as_millisecond()
}

/// Tests set the time of an unoptimised build through the file that `TOOLKEEP_CLOCK` names.
#[cfg(debug_assertions)]
fn test_time() -> Option<Timestamp> {
    let path = std::env::var_os("TOOLKEEP_CLOCK")?;
    std::fs::read_to_string(path).ok()?.trim().parse().ok()
}

#[cfg(not(debug_assertions))]
fn test_time() -> Option<Timestamp> {
    None
}

/// `time` on the clocks of `zone`.
pub fn zoned(time: i64, zone: &TimeZone) -> ZonedDateTime {
    Timestamp::from_millisecond(time).unwrap_or_default().to_zoned_datetime(zone.clone())
}

/// As [`tell`], and exact: with its seconds if it has any, and with the zone's abbreviation in an hour that repeats.
pub fn show(time: i64, zone: &TimeZone) -> String {
    let zoned = zoned(time, zone);
    let mut shown = tell(time, zone);
    if zoned.second() != 0 {
        shown += &zoned.strftime(":%S").to_string();
    }
    if zone.to_ambiguous_timestamp(zoned.datetime()).is_ambiguous() {
        shown += &zoned.strftime(" %Z").to_string();
    }
    shown
}

/// `time` for a person in `zone`, as in "Fri 8 May at 21:00".
pub fn tell(time: i64, zone: &TimeZone) -> String {
    let today = zoned(now(), zone).date();
    let time = zoned(time, zone);
    format!("{} at {}", date_in_words(time.date(), today), time.strftime("%H:%M"))
}

/// A length of time, roughly.
pub fn span(millis: i64) -> String {
    match millis / 1000 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
