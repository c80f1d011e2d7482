//! Lengths of time in milliseconds, as the database counts them, and the English names of months and weekdays.

/// One minute.
pub const MINUTE_MS: i64 = 60_000;
/// One hour.
pub const HOUR_MS: i64 = 60 * MINUTE_MS;
/// Twenty-four hours. A day on the calendar can be an hour longer or shorter.
pub const DAY_MS: i64 = 24 * HOUR_MS;

/// The months, from January on.
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The weekdays, from Sunday on, as cron counts them.
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// The number of the month that `word` names, where January is 1. The first three letters are enough.
pub fn month_named(word: &str) -> Option<i8> {
    MONTHS.iter().position(|name| is_short_for(word, name)).map(|place| place as i8 + 1)
}

/// The number of the weekday that `word` names, where Sunday is 0. It may be short or plural, as in "mon" and "Mondays".
pub fn weekday_named(word: &str) -> Option<i8> {
    WEEKDAYS.iter().position(|name| is_short_for(word, &format!("{name}s"))).map(|place| place as i8)
}

fn is_short_for(word: &str, name: &str) -> bool {
    word.len() >= 3 && name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}
