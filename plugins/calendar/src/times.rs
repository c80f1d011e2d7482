//! The owner's zone, and the days and times that a call names.

use std::ops::Range;

use ical::jiff::civil::DateTime;
use ical::jiff::tz::TimeZone;
use ical::jiff::{SignedDuration, Timestamp};
use ical::{Moment, Property, Zone, named_zone};
use markup::one_line;
use toolkeep_sdk::{Result, setting};

const MAX_RANGE_YEARS: i64 = 100;
const DATE_CHARS: usize = "2030-01-02".len();

pub(crate) fn owners_zone() -> TimeZone {
    setting("toolkeep:zone").and_then(|name| named_zone(&name)).unwrap_or(TimeZone::UTC)
}

pub(crate) fn now() -> Timestamp {
    Timestamp::from_second(toolkeep_sdk::now().as_secs() as i64).unwrap_or(Timestamp::UNIX_EPOCH)
}

/// Reads the argument `name`: a day, or a time that is in the owner's `zone` unless it has an offset.
pub(crate) fn parse(name: &str, text: &str, zone: &TimeZone) -> Result<Moment> {
    let text = text.trim();
    // A task's prompt names its days in these words, and a model may pass them on as they are.
    let today = zone.to_datetime(now()).date();
    let civil = match text.to_lowercase().as_str() {
        "today" => Ok(today.into()),
        "tomorrow" => today.tomorrow().map(DateTime::from),
        _ => text.parse::<Timestamp>().map(|instant| zone.to_datetime(instant)).or_else(|_| text.parse()),
    };
    match civil {
        Ok(civil) if civil.year() > 0 => {
            Ok(Moment { civil, zone: Zone::Known(zone.clone()), is_day: text.len() <= DATE_CHARS })
        }
        _ => Err(format!(
            "`{name}` is \"{}\"; write a day as YYYY-MM-DD, or a time as YYYY-MM-DD HH:MM",
            one_line(text, 40)
        )
        .into()),
    }
}

pub(crate) fn range(from: &str, to: &str, zone: &TimeZone) -> Result<Range<Timestamp>> {
    let range = parse("from", from, zone)?.instant()..parse("to", to, zone)?.instant();
    if range.is_empty() {
        return Err(
            "`to` must be after `from`, since it is not included. For one day, give the next day as `to`".into()
        );
    }
    if range.end.duration_since(range.start) > days(366 * MAX_RANGE_YEARS) {
        return Err(format!("`from` and `to` may be {MAX_RANGE_YEARS} years apart at most").into());
    }
    Ok(range)
}

pub(crate) fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}

pub(crate) fn shifted(instant: Timestamp, by: SignedDuration) -> Timestamp {
    instant.checked_add(by).unwrap_or(instant)
}

/// `instant` as iCalendar and CalDAV write a time in UTC.
pub(crate) fn in_utc(instant: Timestamp) -> String {
    format!("{}Z", Moment { civil: Zone::UTC.civil(instant), zone: Zone::UTC, is_day: false }.value())
}

/// How an event writes its times.
pub(crate) enum Notation {
    Utc,
    /// As the clocks of a zone show them, which has this `TZID` unless the times are floating.
    Local(Zone, Option<String>),
}

impl Notation {
    /// That of `start`, which was read from `property`.
    pub(crate) fn of(start: &Moment, property: Option<&Property>) -> Self {
        match property {
            Some(written) if !start.is_day && !written.value.trim().ends_with('Z') => {
                Self::Local(start.zone.clone(), written.parameter("TZID").map(str::to_owned))
            }
            _ => Self::Utc,
        }
    }

    pub(crate) fn property(&self, name: &str, moment: &Moment) -> Property {
        match self {
            _ if moment.is_day => Property::new(&format!("{name};VALUE=DATE"), moment.value()),
            Self::Utc => Property::new(name, in_utc(moment.instant())),
            Self::Local(zone, None) => Property::new(name, moment.in_zone(zone).value()),
            Self::Local(zone, Some(id)) => {
                let quote = if id.contains([':', ';', ',']) { "\"" } else { "" };
                Property::new(&format!("{name};TZID={quote}{id}{quote}"), moment.in_zone(zone).value())
            }
        }
    }
}
