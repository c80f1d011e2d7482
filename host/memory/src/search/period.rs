//! Finds the days that a query names, in English or in ISO 8601: "last March", "4 May 2030", "two weeks ago".

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, ToSpan};
use toolkeep_core::time::{WEEKDAYS, month_named};

const NUMBERS: [&str; 10] = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
/// A month or a day with no year stands for itself in each of this many years.
const YEARS_BACK: i16 = 10;

pub(super) struct Period {
    /// Each stretch of days, without its end.
    days: Vec<Range<Date>>,
    /// The places of the query's words that only say when. A month's name is not among them, since a text may hold it too.
    pub(super) own_words: Range<usize>,
}

impl Period {
    pub(super) fn find(words: &[String], today: Date) -> Option<Self> {
        let lower: Vec<String> = words.iter().map(|word| word.to_lowercase()).collect();
        let words: Vec<&str> = lower.iter().map(String::as_str).collect();
        (0..words.len()).find_map(|start| {
            if let Some((days, count)) = relative(&words[start..], today) {
                return Some(Self { days: vec![days], own_words: start..start + count });
            }
            let before = start.checked_sub(1).map_or("", |place| words[place]);
            Some(Self { days: absolute(before, &words[start..], today)?, own_words: 0..0 })
        })
    }

    /// The days as milliseconds since 1970.
    pub(super) fn times(&self, zone: &TimeZone) -> Vec<Range<i64>> {
        let start_of = |day: Date| Some(zone.to_timestamp(day.at(0, 0, 0, 0)).ok()?.as_millisecond());
        self.days.iter().filter_map(|days| Some(start_of(days.start)?..start_of(days.end)?)).collect()
    }
}

/// The days that the first of `words` name by counting from today, and how many words those are.
fn relative(words: &[&str], today: Date) -> Option<(Range<Date>, usize)> {
    match words {
        ["today", ..] => Some((units_ago("day", 0, today)?, 1)),
        ["yesterday", ..] => Some((units_ago("day", 1, today)?, 1)),
        ["this", unit, ..] => Some((units_ago(unit, 0, today)?, 2)),
        ["past", unit, ..] => Some((today.checked_sub(length_of(unit)?).ok()?..today.tomorrow().ok()?, 2)),
        // Only a whole name counts, since "sun" and "sat" are words too.
        ["last" | "on", name, ..]
            if let Some(weekday) = WEEKDAYS.iter().position(|day| day.eq_ignore_ascii_case(name)) =>
        {
            let days_back = (i32::from(today.weekday().to_sunday_zero_offset()) - weekday as i32 + 6) % 7 + 1;
            Some((units_ago("day", days_back, today)?, 2))
        }
        // "The last week of May" does not count from today.
        ["last", _, "of" | "before", ..] => None,
        ["last", unit, ..] if length_of(unit).is_some() => Some((units_ago(unit, 1, today)?, 2)),
        [count, unit, "ago", ..] => {
            let spelt = NUMBERS.iter().position(|number| number == count).map(|place| place as i32 + 1);
            let count = if *count == "a" { 1 } else { spelt.or(count.parse::<u8>().ok().map(i32::from))? };
            Some((units_ago(unit, count, today)?, 3))
        }
        _ => None,
    }
}

/// The days that the first of `words` name by the calendar. `before` is the word before them.
fn absolute(before: &str, words: &[&str], today: Date) -> Option<Vec<Range<Date>>> {
    let word = |place: usize| words.get(place).copied().unwrap_or_default();
    let in_years = |year: Option<i16>, month: i8, day: Option<i8>| {
        let years = year.map_or(today.year() - YEARS_BACK..=today.year(), |year| year..=year);
        let length = if day.is_some() { 1.day() } else { 1.month() };
        Some(years.filter_map(|year| stretch(Date::new(year, month, day.unwrap_or(1)).ok()?, length)).collect())
    };
    let follows_preposition = ["in", "during", "of", "from", "early", "late", "mid"].contains(&before);

    if let Some(year) = year(word(0)) {
        return match word(1).parse().ok().filter(|month| (1..=12).contains(month)) {
            Some(month) => in_years(Some(year), month, day(word(2))),
            None if follows_preposition => Some(vec![stretch(Date::new(year, 1, 1).ok()?, 1.year())?]),
            None => None,
        };
    }
    if let Some(day) = day(word(0)) {
        let next = if word(1) == "of" { 2 } else { 1 };
        return in_years(year(word(next + 1)), month_named(word(next))?, Some(day));
    }
    let month = month_named(word(0))?;
    match (day(word(1)), year(word(1))) {
        (Some(day), _) => in_years(year(word(2)), month, Some(day)),
        (_, Some(year)) => in_years(Some(year), month, None),
        _ if before == "last" => in_years(Some(today.year() - i16::from(month >= today.month())), month, None),
        _ if before == "this" => in_years(Some(today.year()), month, None),
        _ if (word(1), word(2)) == ("last", "year") => in_years(Some(today.year() - 1), month, None),
        // "May", "April" and "March" are also names and verbs.
        _ if follows_preposition => in_years(None, month, None),
        _ => None,
    }
}

/// The calendar's day, week, month or year that lies `count` before today's.
fn units_ago(unit: &str, count: i32, today: Date) -> Option<Range<Date>> {
    let length = length_of(unit)?;
    let first = match unit.trim_end_matches('s') {
        "week" => today.checked_sub(i32::from(today.weekday().to_monday_zero_offset()).days()).ok()?,
        "month" => today.first_of_month(),
        "year" => today.first_of_year(),
        _ => today,
    };
    stretch(first.checked_sub(length.checked_mul(count.into()).ok()?).ok()?, length)
}

fn length_of(unit: &str) -> Option<Span> {
    match unit.trim_end_matches('s') {
        "day" | "night" | "morning" => Some(1.day()),
        "week" => Some(1.week()),
        "month" => Some(1.month()),
        "year" => Some(1.year()),
        _ => None,
    }
}

fn stretch(first: Date, length: Span) -> Option<Range<Date>> {
    Some(first..first.checked_add(length).ok()?)
}

fn year(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1970..2200).contains(year))
}

fn day(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
    digits.parse().ok().filter(|day| (1..=31).contains(day))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_days_as_people_name_them() {
        let wednesday = Date::constant(2030, 3, 6);
        let latest = |text: &str| {
            let days = Period::find(&crate::words::split(text), wednesday)?.days.pop()?;
            Some(format!("{} {}", days.start, days.end))
        };
        for (text, days) in [
            ("the trip last March", "2029-03-01 2029-04-01"),
            ("last February", "2030-02-01 2030-03-01"),
            ("in May last year", "2029-05-01 2029-06-01"),
            ("on the 4th of May, 2028", "2028-05-04 2028-05-05"),
            ("Sept 4, 2028", "2028-09-04 2028-09-05"),
            ("the last week of May 2028", "2028-05-01 2028-06-01"),
            ("2028-05-04", "2028-05-04 2028-05-05"),
            ("in 2027", "2027-01-01 2028-01-01"),
            ("yesterday", "2030-03-05 2030-03-06"),
            ("last Wednesday", "2030-02-27 2030-02-28"),
            ("two weeks ago", "2030-02-18 2030-02-25"),
        ] {
            assert_eq!(latest(text).as_deref(), Some(days), "{text}");
        }
        for text in ["May I ask", "what April said", "room 2027", "the last train"] {
            assert_eq!(latest(text), None, "{text}");
        }
    }
}
