//! Days, times and lengths, as properties hold them.

use jiff::civil::{Date, DateTime, Time};
use jiff::{SignedDuration, Timestamp};

use crate::component::Property;
use crate::zone::{Zone, Zones};

/// The parts of a longer duration could add up to more than a number holds.
const MAX_DURATION_BYTES: usize = 64;

/// A whole day, or what the clocks of some zone show.
#[derive(Clone)]
pub struct Moment {
    pub civil: DateTime,
    pub zone: Zone,
    pub is_day: bool,
}

/// A value before its zone is looked up.
#[derive(Clone, Copy)]
pub(crate) struct Written {
    pub(crate) civil: DateTime,
    pub(crate) is_day: bool,
    pub(crate) is_utc: bool,
}

/// How long an event lasts. A day need not have 24 hours.
#[derive(Clone, Copy, Default)]
pub(crate) struct Length {
    days: i64,
    exact: SignedDuration,
}

/// Reads `20300102`, `20300102T093000` or that with a `Z`. ISO 8601's separators, and a time without seconds, pass too.
pub(crate) fn parse_civil(text: &str) -> Option<Written> {
    let text = text.trim().to_ascii_uppercase().replace(['-', ':'], "");
    let (day, time) = text.trim_end_matches('Z').split_once('T').unwrap_or((text.trim_end_matches('Z'), ""));
    let is_well_formed = day.len() == 8 && [0, 4, 6].contains(&time.len());
    let digits = format!("{day}{time:0<6}");
    if !is_well_formed || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let two = |start: usize| digits[start..start + 2].parse::<i8>().ok();
    let date = Date::new(digits[..4].parse().ok()?, two(4)?, two(6)?).ok()?;
    // A leap second is written as second 60.
    let clock = Time::new(two(8)?, two(10)?, two(12)?.min(59), 0).ok()?;
    Some(Written { civil: date.to_datetime(clock), is_day: time.is_empty(), is_utc: text.ends_with('Z') })
}

pub(crate) fn add_days(civil: DateTime, days: i64) -> DateTime {
    civil.saturating_add(SignedDuration::from_secs(days.saturating_mul(86_400)))
}

impl Moment {
    /// Reads `text`, which is the value of `property` or one of its values.
    pub fn read(text: &str, property: &Property, zones: &Zones<'_>) -> Option<Self> {
        Self::read_in(text, property, zones, &zones.floating)
    }

    /// As [`read`](Self::read), where a time that names no zone is in `floating`.
    pub fn read_in(text: &str, property: &Property, zones: &Zones<'_>, floating: &Zone) -> Option<Self> {
        let Written { civil, is_day, is_utc } = parse_civil(text)?;
        let zone = if is_day {
            Zone::Known(zones.owners.clone())
        } else if is_utc {
            Zone::UTC
        } else {
            property.parameter("TZID").and_then(|id| zones.get(id)).unwrap_or_else(|| floating.clone())
        };
        Some(Self { civil, zone, is_day })
    }

    pub fn instant(&self) -> Timestamp {
        self.zone.instant(self.civil)
    }

    /// Another day or time of the same kind, in the same zone.
    pub fn at(&self, civil: DateTime) -> Self {
        Self { civil, ..self.clone() }
    }

    /// The same instant in `zone`. A day stays as it is.
    pub fn in_zone(&self, zone: &Zone) -> Self {
        if self.is_day {
            return self.clone();
        }
        Self { civil: zone.civil(self.instant()), zone: zone.clone(), is_day: false }
    }

    /// Its value in a property, without the `Z` that a time in UTC needs.
    pub fn value(&self) -> String {
        let day = format!("{:04}{:02}{:02}", self.civil.year(), self.civil.month(), self.civil.day());
        if self.is_day {
            return day;
        }
        format!("{day}T{:02}{:02}{:02}", self.civil.hour(), self.civil.minute(), self.civil.second())
    }

    pub(crate) fn after(&self, length: Length) -> Self {
        let later = self.at(add_days(self.civil, length.days));
        if self.is_day {
            return later;
        }
        let end = later.instant().checked_add(length.exact).unwrap_or(Timestamp::MAX);
        // An hour that occurs twice could not be told apart in the event's own zone.
        Self { civil: Zone::UTC.civil(end), zone: Zone::UTC, is_day: false }
    }
}

impl Length {
    pub(crate) fn between(start: &Moment, end: &Moment) -> Self {
        if start.is_day {
            let days = end.civil.date().duration_since(start.civil.date()).as_hours() / 24;
            // Some programs end a whole day on that same day, or at 23:59.
            let has_part_of_a_day = end.civil.time() != Time::midnight();
            return Self { days: (days + i64::from(has_part_of_a_day)).max(1), ..Self::default() };
        }
        Self { days: 0, exact: end.instant().duration_since(start.instant()) }
    }

    /// Reads a duration such as `P1DT2H30M`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_uppercase();
        if text.len() > MAX_DURATION_BYTES {
            return None;
        }
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let mut length = Self::default();
        for part in text.trim_start_matches(['+', '-']).strip_prefix('P')?.split_inclusive(['W', 'D', 'H', 'M', 'S']) {
            let (number, unit) = part.split_at_checked(part.len() - 1)?;
            let number = sign * i64::from(number.trim_start_matches('T').parse::<u32>().ok()?);
            match unit {
                "W" => length.days += 7 * number,
                "D" => length.days += number,
                "H" => length.exact += SignedDuration::from_hours(number),
                "M" => length.exact += SignedDuration::from_mins(number),
                "S" => length.exact += SignedDuration::from_secs(number),
                _ => return None,
            }
        }
        Some(length)
    }

    /// Its length in whole days, rounded up.
    pub(crate) fn days(self) -> i64 {
        self.days + (self.exact.as_secs() + 86_399) / 86_400
    }

    pub(crate) fn in_whole_days(self) -> Self {
        Self { days: self.days().max(1), ..Self::default() }
    }
}
