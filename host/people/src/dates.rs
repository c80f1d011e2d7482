//! Birthdays and other dates that come back each year.

use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::civil::Date;
use toolkeep_core::text::one_line;

use crate::{Fact, fold};

const MONTHS: [&str; 12] = [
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
const BIRTHDAY: [&str; 7] = ["birthday", "birthdays", "birthdate", "birth date", "date of birth", "dob", "born"];
const OTHER: [&str; 5] = ["anniversary", "date", "dates", "important date", "important dates"];
const LEAP_YEAR: i16 = 2000;

/// A day of the year, and the year of the first one if that is known.
#[derive(Clone, Copy)]
pub struct Day {
    /// As in 1990.
    pub year: Option<i16>,
    month: i8,
    day: i8,
}

impl Day {
    fn parse(text: &str) -> Result<Self> {
        let plain = fold(text);
        let runs =
            plain.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit() && *a != b' ' && *b != b' ');
        let (mut month, mut year, mut numbers) = (None, None, Vec::new());
        for (place, word) in runs.map(String::from_utf8_lossy).filter(|word| word != " ").enumerate() {
            let named = MONTHS.iter().position(|name| word.len() >= 3 && name.to_lowercase().starts_with(&*word));
            match (word.parse::<i16>(), named) {
                (Ok(number), _) if word.len() == 4 && year.is_none() => year = Some((number, place)),
                (Ok(number @ 0..=99), _) => numbers.push(number as i8),
                (_, Some(named)) if month.is_none() => month = Some(named as i8 + 1),
                _ => ensure!(
                    ["st", "nd", "rd", "th", "of", "the", "on"].contains(&&*word),
                    "\"{word}\" is no part of one"
                ),
            }
        }
        let is_iso = year.is_some_and(|(_, place)| place == 0) || text.starts_with("--");
        let (month, day) = match (month, &numbers[..]) {
            (Some(month), &[day]) => (month, day),
            (None, &[month, day]) if is_iso || month == day || day > 12 => (month, day),
            (None, &[day, month]) if day > 12 => (month, day),
            (None, [_, _]) => bail!("it is ambiguous, since either number could be the month"),
            (Some(_), [_, _]) | (None, [_, _, _]) => bail!("it is ambiguous, since a year has four digits"),
            _ => bail!("it needs a day and a month"),
        };
        let year = year.map(|(year, _)| year);
        Date::new(year.unwrap_or(LEAP_YEAR), month, day).ok().context("the calendar has no such day")?;
        Ok(Self { year, month, day })
    }

    /// When it next comes, from `today` on. In other years 29 February is kept on the 28th.
    pub fn next(&self, today: Date) -> Option<Date> {
        let first = today.year().max(self.year.unwrap_or(0));
        let of = |year| Date::new(year, self.month, self.day).or_else(|_| Date::new(year, self.month, 28)).ok();
        (first..=first + 1).filter_map(of).find(|date| *date >= today)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.day, MONTHS[self.month as usize - 1])?;
        self.year.iter().try_for_each(|year| write!(f, " {year}"))
    }
}

impl Fact {
    fn is_named(&self, names: &[&str]) -> [bool; 2] {
        [&self.category, &self.key].map(|name| names.contains(&&*fold(name)))
    }

    /// Whether it gives its person's own birthday.
    pub fn is_birthday(&self) -> bool {
        let [by_category, by_key] = self.is_named(&BIRTHDAY);
        by_key || by_category && ["date", "day"].contains(&&*fold(&self.key))
    }

    /// Its day, if it is a date. An error for one that should be and is not.
    pub fn day(&self) -> Result<Option<Day>> {
        let is_meant = self.is_birthday() || self.is_named(&OTHER).contains(&true);
        // Such as birthday/gift, which may be anything, and mother_birthday.
        let may_be = [&self.category, &self.key].iter().any(|name| fold(name).contains("birthday"));
        let has_only_numbers = !self.value.contains(char::is_alphabetic) && self.value.contains(['/', '-', '.']);
        match Day::parse(self.value.trim()) {
            Ok(day) => Ok((is_meant || may_be).then_some(day)),
            Err(why) if is_meant || may_be && has_only_numbers => Err(anyhow!(
                "\"{}\" is not a date: {why}. Write it as \"4 March\" or \"1990-03-04\"",
                one_line(&self.value, 60)
            )),
            Err(_) => Ok(None),
        }
    }
}
