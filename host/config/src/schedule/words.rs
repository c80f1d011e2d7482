//! Collects what the words of a phrase say, in whatever order they come.

use anyhow::{Context, Result, bail, ensure};
use jiff::Unit;
use jiff::civil::{Date, Time};
use toolkeep_core::time::{month_named, weekday_named};

use super::clock::o_clock;

/// The longest text that is read as a time or a schedule.
pub(super) const MAX_CHARS: usize = 200;
const FILLERS: &str = "at on the of and o clock oclock";
const NUMBERS: &str = "one two three four five six seven eight nine ten eleven twelve";
const UNITS: [(Unit, &str, &str); 7] = [
    (Unit::Second, "s sec secs second seconds", ""),
    (Unit::Minute, "m min mins minute minutes", "minutely"),
    (Unit::Hour, "h hr hrs hour hours", "hourly"),
    (Unit::Day, "d day days", "daily everyday"),
    (Unit::Week, "w wk wks week weeks", "weekly"),
    (Unit::Month, "mo month months", "monthly"),
    (Unit::Year, "y yr year years", "yearly annually"),
];
const PARTS_OF_DAY: [(i8, &str); 4] =
    [(9, "morning mornings"), (15, "afternoon afternoons"), (19, "evening evenings"), (NIGHT, "night nights tonight")];
const SYNONYMS: [(&str, &str); 10] = [
    ("a.m", "am"),
    ("p.m", "pm"),
    ("–", "-"),
    ("half an hour", "30m"),
    ("fortnight", "2w"),
    ("from now", ""),
    ("once an ", "every "),
    ("once a ", "every "),
    ("once per ", "every "),
    ("nightly", "every night"),
];
const ORDINALS: &str = "st nd rd th";
/// This stands for the last day of a month, and for a weekday's last place in it.
pub(super) const LAST: i8 = -1;
const PLACES: [(&str, i8); 5] = [("first", 1), ("second", 2), ("third", 3), ("fourth", 4), ("last", LAST)];
const NIGHT: i8 = 21;
const MAX_COUNT: f64 = 1e6;

#[derive(Default)]
pub(super) struct Words {
    pub(super) repeats: bool,
    /// The lengths of time that the phrase names, as in "2 hours".
    pub(super) amounts: Vec<(f64, Unit)>,
    /// A unit with no number, as in "hourly" and "next week".
    pub(super) period: Option<Unit>,
    /// Whether the phrase says "every other".
    pub(super) is_alternate: bool,
    pub(super) is_next: bool,
    pub(super) is_this: bool,
    /// The weekdays, counted from 0 for Sunday.
    pub(super) weekdays: Vec<i8>,
    /// The days of the month, among which [`LAST`] may be.
    pub(super) days: Vec<i8>,
    /// The weekday's place in the month, as in "first Monday". It may be [`LAST`].
    pub(super) nth: Option<i8>,
    pub(super) month: Option<i8>,
    pub(super) year: Option<i16>,
    /// How many days from now, as in "today" and "tomorrow".
    pub(super) days_ahead: Option<i32>,
    /// The times of day, each with whether it could be either am or pm.
    times: Vec<(Time, bool)>,
    part_of_day: Option<i8>,
}

/// The index of `word` in `list`, whose words are parted by spaces.
fn index_in(word: &str, list: &str) -> Option<i8> {
    list.split(' ').position(|own| own == word).map(|place| place as i8)
}

fn place_named(word: &str) -> Option<i8> {
    PLACES.iter().find(|(name, _)| *name == word).map(|(_, place)| *place)
}

fn unit(word: &str) -> Option<Unit> {
    UNITS.iter().find(|(_, names, _)| index_in(word, names).is_some()).map(|(unit, ..)| *unit)
}

impl Words {
    pub(super) fn read(text: &str) -> Result<Self> {
        let mut text = text.to_lowercase();
        for (said, plain) in SYNONYMS {
            text = text.replace(said, plain);
        }
        let class = |c: char| (c.is_alphabetic(), c.is_ascii_digit() || ":./-*".contains(c));
        let chars: Vec<char> = text.chars().collect();
        let runs = chars.chunk_by(|a, b| class(*a) == class(*b)).filter(|run| class(run[0]) != (false, false));
        let runs: Vec<String> = runs.map(String::from_iter).collect();
        let words: Vec<&str> =
            runs.iter().map(|run| run.trim_end_matches('.')).filter(|word| !word.is_empty()).collect();

        let mut read = Self::default();
        let mut at = 0;
        while let Some(word) = words.get(at) {
            let before = if at > 0 { words[at - 1] } else { "" };
            let next = words.get(at + 1).copied().unwrap_or_default();
            let spelt = index_in(word, NUMBERS).map(|place| (place + 1).to_string());
            let took_next = match spelt.as_deref().unwrap_or(word) {
                "a" | "an" if unit(next).is_some() => read.number("1", before, next)?,
                number if number.starts_with(|c: char| c.is_ascii_digit()) => read.number(number, before, next)?,
                word => {
                    read.word(word, before, next)?;
                    false
                }
            };
            at += 1 + usize::from(took_next);
        }
        Ok(read)
    }

    /// Notes what a word that is no number says, between its neighbours `before` and `next`.
    fn word(&mut self, word: &str, before: &str, next: &str) -> Result<()> {
        let adverb = UNITS.iter().find(|(.., adverbs)| index_in(word, adverbs).is_some());
        let part = PARTS_OF_DAY.iter().find(|(_, names)| index_in(word, names).is_some());
        let range = weekday_named(before).zip(weekday_named(next));
        match (word, range) {
            ("after", _) if before == "day" && next != "tomorrow" => bail!("name the day itself"),
            ("every" | "each", _) => self.repeats = true,
            ("from" | "starting" | "until", _) if weekday_named(next).is_none() || self.repeats => {
                bail!(
                    "only a repetition takes a start or an end, each with its day, as in \"daily at 9 until 4 March\""
                )
            }
            ("in" | "after" | "once" | "later" | "from", _) => {}
            ("other" | "second", _) if word == "other" || unit(next).is_some() => self.is_alternate = true,
            ("this", _) => self.is_this = true,
            ("next", _) => self.is_next = true,
            ("today", _) => self.days_ahead = Some(0),
            ("tomorrow", _) => self.days_ahead = Some(if before == "after" { 2 } else { 1 }),
            ("day", _) if next == "after" || next == "of" || self.days == [LAST] => {}
            ("day", _) if index_in(before, ORDINALS).is_some() && self.days.len() == 1 => {
                // "Every 3rd day" is an interval, and no day of the month.
                self.amounts.push((self.days.remove(0).into(), Unit::Day))
            }
            ("noon" | "midday", _) => self.times.push((o_clock(12), false)),
            ("midnight", _) => self.times.push((Time::midnight(), false)),
            _ if let Some(place) = place_named(word)
                && (matches!(word, "first" | "last") || weekday_named(next).is_some()) =>
            {
                self.days.push(place)
            }
            ("weekday" | "weekdays" | "workday" | "workdays", _) => self.weekdays.extend(1..=5),
            ("weekend" | "weekends", _) => self.weekdays.extend([6, 0]),
            ("-" | "to" | "through", Some((first, last))) => {
                self.weekdays.extend((first..=first + (last - first).rem_euclid(7)).map(|day| day % 7))
            }
            _ if let Some((unit, ..)) = adverb => {
                self.repeats = true;
                self.period = Some(*unit);
            }
            _ if let Some(unit) = unit(word) => self.period = Some(unit),
            _ if let Some(day) = weekday_named(word) => {
                self.repeats |= word.ends_with("days");
                self.weekdays.push(day);
                if index_in(before, ORDINALS).is_some() || place_named(before).is_some() {
                    self.nth = self.days.pop();
                }
            }
            _ if let Some(month) = month_named(word) => {
                ensure!(self.month.replace(month).is_none(), "it names two months, which takes cron")
            }
            _ if let Some((hour, _)) = part => {
                self.repeats |= word.ends_with('s');
                ensure!(self.part_of_day.replace(*hour).is_none(), "give its times as in \"9am and 5pm\"");
            }
            _ if index_in(word, FILLERS).is_some() => {}
            _ => bail!("I do not know \"{word}\" there"),
        }
        Ok(())
    }

    /// Notes a number as a date, a length of time, a year, a day or a time of day. Says whether it used up `next` too.
    fn number(&mut self, text: &str, before: &str, next: &str) -> Result<bool> {
        let has_am_pm = matches!(next, "am" | "pm");
        if let Ok(date) = text.parse::<Date>() {
            self.year = Some(date.year());
            self.month = Some(date.month());
            self.days = vec![date.day()];
        } else if text.contains(['/', '-']) || text.matches('.').count() > 1 {
            bail!("{text} is no date, or one whose day and month could be swapped; name the month")
        } else if before != "at"
            && let Ok(count) = text.parse::<f64>()
            && let Some(unit) = unit(next)
        {
            ensure!(count > 0.0 && count <= MAX_COUNT, "a number is above 0 and at most {MAX_COUNT}");
            self.amounts.push((count, unit));
            return Ok(true);
        } else if before != "at"
            && text.len() == 4
            && self.month.is_some()
            && let Ok(year) = text.parse()
        {
            self.year = Some(year);
        } else if before != "at"
            && !has_am_pm
            && let Ok(day) = text.parse()
            && (index_in(next, ORDINALS).is_some()
                || matches!(before, "on" | "the")
                || [before, next].iter().any(|word| month_named(word).is_some()) && self.days.is_empty())
        {
            ensure!((1..=31).contains(&day), "no month has a day {day}");
            self.days.push(day);
            return Ok(index_in(next, ORDINALS).is_some());
        } else {
            let is_time = has_am_pm
                || text.contains(':')
                || before == "at"
                || !self.times.is_empty()
                || !self.expects_count(before);
            ensure!(is_time, "{text} needs a unit, such as minutes");
            self.times.push((time(text, next).with_context(|| format!("{text} is no time of day"))?, !has_am_pm));
            return Ok(has_am_pm);
        }
        Ok(false)
    }

    /// Whether a number after `before` would count something.
    fn expects_count(&self, before: &str) -> bool {
        matches!(before, "" | "every" | "each" | "in" | "after") || !self.amounts.is_empty()
    }

    /// The times of day that it names.
    pub(super) fn times(&self) -> Vec<Time> {
        let is_other_half = |time: &Time| match self.part_of_day {
            Some(NIGHT) => (6..=12).contains(&time.hour()),
            part => part > Some(12) && (1..12).contains(&time.hour()),
        };
        if self.times.is_empty() {
            return self.part_of_day.map(o_clock).into_iter().collect();
        }
        let mut times = Vec::new();
        for &(time, is_ambiguous) in &self.times {
            let shift = if is_ambiguous && is_other_half(&time) { 12 } else { 0 };
            times.push(time.wrapping_add(jiff::SignedDuration::from_hours(shift)));
        }
        times
    }

    /// Whether it names days of the calendar.
    pub(super) fn has_days(&self) -> bool {
        !self.weekdays.is_empty() || !self.days.is_empty() || self.month.is_some() || self.days_ahead.is_some()
    }

    /// Its time of day, if that is all that it says.
    pub(super) fn lone_time(&self) -> Option<Time> {
        let is_lone = !self.repeats && !self.has_days() && self.amounts.is_empty() && self.period.is_none();
        if !is_lone || self.times.len() != 1 || self.part_of_day.is_some() {
            return None;
        }
        self.times().pop()
    }
}

/// Parses a time such as 9, 8:30, 8.30 or 14:30:00. `half` is the word after it, which may be am or pm.
fn time(text: &str, half: &str) -> Option<Time> {
    let fields: Vec<&str> = text.split([':', '.']).collect();
    if fields.len() > 3 || fields[1..].iter().any(|field| field.len() != 2) {
        return None;
    }
    let parts: Vec<i8> = fields.iter().map(|field| field.parse().ok()).collect::<Option<_>>()?;
    let hour = match (half, parts[0]) {
        ("am", hour @ 0..=12) => hour % 12,
        ("pm", hour @ 1..=12) => hour % 12 + 12,
        ("am", _) => return None,
        (_, hour) => hour,
    };
    Time::new(hour, parts.get(1).copied().unwrap_or(0), parts.get(2).copied().unwrap_or(0), 0).ok()
}
