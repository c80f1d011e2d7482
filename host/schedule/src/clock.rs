//! The time that schedules go by.

use std::ffi::OsString;
use std::sync::LazyLock;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// Names a file that holds the time, for tests.
static INJECTED: LazyLock<Option<OsString>> = LazyLock::new(|| std::env::var_os("TOOLKEEP_CLOCK"));

/// In milliseconds since 1970.
pub fn now() -> i64 {
    let injected = INJECTED.as_ref().and_then(|path| std::fs::read_to_string(path).ok()?.trim().parse().ok());
    injected.unwrap_or_else(Timestamp::now).as_millisecond()
}

/// `time` on the clocks of `zone`.
pub fn zoned(time: i64, zone: &TimeZone) -> ZonedDateTime {
    Timestamp::from_millisecond(time).unwrap_or_default().to_zoned_datetime(zone.clone())
}

/// `time` as its weekday and RFC 3339, with the offset of `zone`.
pub fn show(time: i64, zone: &TimeZone) -> String {
    zoned(time, zone).strftime("%a %Y-%m-%dT%H:%M:%S%:z").to_string()
}

/// `time` for a person in `zone`.
pub fn tell(time: i64, zone: &TimeZone) -> String {
    zoned(time, zone).strftime("%a %-d %b at %H:%M").to_string()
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
