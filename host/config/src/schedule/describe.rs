//! Puts schedules and dates into words.

use jiff::civil::{Date, DateTime};
use toolkeep_core::time::{DAY_MS, HOUR_MS, MINUTE_MS};

use super::clock::cron;
use super::cron_words::{self, join};
use super::recurrence::Schedule;

const INTERVAL_UNITS: [(i64, &str); 5] =
    [(7 * DAY_MS, "week"), (DAY_MS, "day"), (HOUR_MS, "hour"), (MINUTE_MS, "minute"), (1000, "second")];

impl Schedule {
    /// How it repeats, as in "every weekday at 07:00". `None` for one that does not.
    pub fn repetition_in_words(&self) -> Option<String> {
        match self {
            Self::Once(_) | Self::OnEvent => None,
            Self::Every { millis, .. } => Some(every(*millis)),
            Self::Cron(patterns) => {
                let parsed = patterns.iter().filter_map(|pattern| cron(pattern).ok());
                cron_words::describe(&parsed.map(|cron| cron.pattern).collect::<Vec<_>>())
            }
            Self::Days { first, days } => {
                let first: DateTime = first.parse().ok()?;
                let interval = every(i64::from(*days) * DAY_MS);
                let weekday = if days % 7 == 0 { first.strftime(" on %A").to_string() } else { String::new() };
                Some(format!("{interval}{weekday} at {}", first.strftime("%H:%M")))
            }
        }
    }
}

/// A date as in "Fri 8 May", with its year if that is not the year of `today`.
pub fn date_in_words(date: Date, today: Date) -> String {
    let format = if date.year() == today.year() { "%a %-d %b" } else { "%a %-d %b %Y" };
    date.strftime(format).to_string()
}

/// An interval in words, as in "every hour", "every 10 days" and "every 1 hour and 30 minutes".
fn every(millis: i64) -> String {
    if let Some((_, unit)) = INTERVAL_UNITS.iter().find(|(length, _)| *length == millis) {
        return format!("every {unit}");
    }
    let mut parts = Vec::new();
    let mut left = millis;
    for (length, unit) in INTERVAL_UNITS {
        let count = match unit {
            "week" if left % length != 0 => continue,
            "second" => left as f64 / 1000.0,
            _ => (left / length) as f64,
        };
        if count > 0.0 {
            parts.push(format!("{count} {unit}{}", if count == 1.0 { "" } else { "s" }));
        }
        left %= length;
    }
    format!("every {}", join(&parts, "and"))
}
