//! Birthdays and other dates that come back each year.

use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::civil::Date;
use toolkeep_core::text::one_line;
use toolkeep_core::time::{MONTHS, month_named};

use crate::names::fold;
use crate::person::Fact;

const BIRTHDAY_NAMES: [&str; 7] = ["birthday", "birthdays", "birthdate", "birth date", "date of birth", "dob", "born"];
const OTHER_DATE_NAMES: [&str; 5] = ["anniversary", "date", "dates", "important date", "important dates"];
const FILLER_WORDS: [&str; 7] = ["st", "nd", "rd", "th", "of", "the", "on"];
const LEAP_YEAR: i16 = 2000;

/// A day of the year, and the year of the first one if that is known.
#[derive(Clone, Copy)]
pub struct Day {
    /// The year of the first occurrence, such as the year of birth.
    pub year: Option<i16>,
    month: i8,
    day: i8,
}

impl Day {
    fn parse(text: &str) -> Result<Self> {
        let plain = fold(text);
        let runs =
            plain.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit() && *a != b' ' && *b != b' ');
        let mut month = None;
        let mut year = None;
        let mut numbers = Vec::new();
        let mut is_iso = text.starts_with("--");
        for (index, word) in runs.map(String::from_utf8_lossy).filter(|word| word != " ").enumerate() {
            match (word.parse::<i16>(), month_named(&word)) {
                (Ok(number), _) if word.len() == 4 && year.is_none() => {
                    year = Some(number);
                    is_iso |= index == 0;
                }
                (Ok(number @ 0..=99), _) => numbers.push(number as i8),
                (_, Some(named)) if month.is_none() => month = Some(named),
                _ => ensure!(FILLER_WORDS.contains(&&*word), "\"{word}\" is no part of one"),
            }
        }
        let (month, day) = match (month, &numbers[..]) {
            (Some(month), &[day]) => (month, day),
            (None, &[month, day]) if is_iso || month == day || day > 12 => (month, day),
            (None, &[day, month]) if day > 12 => (month, day),
            (None, [_, _]) => bail!("it is ambiguous, since either number could be the month"),
            (Some(_), [_, _]) | (None, [_, _, _]) => bail!("it is ambiguous, since a year has four digits"),
            _ => bail!("it needs a day and a month"),
        };
        Date::new(year.unwrap_or(LEAP_YEAR), month, day).ok().context("the calendar has no such day")?;
        Ok(Self { year, month, day })
    }

    /// The next occurrence, from `today` on. Outside leap years, 29 February falls on the 28th.
    pub fn next(&self, today: Date) -> Option<Date> {
        let first = today.year().max(self.year.unwrap_or(0));
        let of = |year| Date::new(year, self.month, self.day).or_else(|_| Date::new(year, self.month, 28)).ok();
        (first..=first + 1).filter_map(of).find(|date| *date >= today)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.day, MONTHS[self.month as usize - 1])?;
        if let Some(year) = self.year {
            write!(f, " {year}")?;
        }
        Ok(())
    }
}

impl Fact {
    /// Whether the fact gives its person's own birthday.
    pub fn is_birthday(&self) -> bool {
        is_among(&self.key, &BIRTHDAY_NAMES)
            || (is_among(&self.category, &BIRTHDAY_NAMES) && is_among(&self.key, &["date", "day"]))
    }

    /// The fact's day, if it is a date. It is an error if the fact is named as a date and its value is none.
    pub fn day(&self) -> Result<Option<Day>> {
        let names = [&self.category, &self.key];
        let must_be_date = self.is_birthday() || names.iter().any(|name| is_among(name, &OTHER_DATE_NAMES));
        // A fact such as mother_birthday is a date, but one such as birthday/gift may hold anything.
        let may_be_date = names.iter().any(|name| fold(name).contains("birthday"));
        let has_only_numbers = !self.value.contains(char::is_alphabetic) && self.value.contains(['/', '-', '.']);
        match Day::parse(self.value.trim()) {
            Ok(day) => Ok((must_be_date || may_be_date).then_some(day)),
            Err(why) if must_be_date || (may_be_date && has_only_numbers) => Err(anyhow!(
                "\"{}\" is not a date: {why}. Write it as \"4 March\" or \"1990-03-04\"",
                one_line(&self.value, 60)
            )),
            Err(_) => Ok(None),
        }
    }
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.contains(&&*fold(name))
}
