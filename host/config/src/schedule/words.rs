//! Collects what the words of a phrase say, in whatever order they come.

use anyhow::{Context, Result, bail, ensure};
use jiff::Unit;
use jiff::civil::{Date, Time};

const FILLERS: &str = "at on the of and o clock oclock";
const NUMBERS: &str = "one two three four five six seven eight nine ten eleven twelve";
const WEEKDAYS: &str = "sundays mondays tuesdays wednesdays thursdays fridays saturdays";
const MONTHS: &str = "january february march april may june july august september october november december";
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
const SAME: [(&str, &str); 10] = [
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
const NIGHT: i8 = 21;
const MAX_COUNT: f64 = 1e6;

#[derive(Default)]
pub(super) struct Words {
    pub(super) repeats: bool,
    /// As in "2 hours".
    pub(super) amounts: Vec<(f64, Unit)>,
    /// A unit with no number, as in "hourly" and "next week".
    pub(super) period: Option<Unit>,
    /// As in "every other".
    pub(super) is_alternate: bool,
    pub(super) is_next: bool,
    pub(super) is_this: bool,
    /// From 0 for Sunday.
    pub(super) weekdays: Vec<i8>,
    /// Of the month, with -1 for its last.
    pub(super) days: Vec<i8>,
    /// Which of that weekday in the month, likewise.
    pub(super) nth: Option<i8>,
    pub(super) month: Option<i8>,
    pub(super) year: Option<i16>,
    /// As in "today" and "tomorrow".
    pub(super) days_ahead: Option<i32>,
    /// Each with whether it could be either am or pm.
    times: Vec<(Time, bool)>,
    part_of_day: Option<i8>,
}

fn place(word: &str, list: &str) -> Option<i8> {
    list.split(' ').position(|own| own == word).map(|place| place as i8)
}

/// Of the name that `word` is, or is short for.
fn named(word: &str, list: &str) -> Option<i8> {
    list.split(' ').position(|name| word.len() >= 3 && name.starts_with(word)).map(|place| place as i8)
}

fn unit(word: &str) -> Option<Unit> {
    UNITS.iter().find(|(_, names, _)| place(word, names).is_some()).map(|(unit, ..)| *unit)
}

impl Words {
    pub(super) fn read(text: &str) -> Result<Self> {
        let mut text = text.to_lowercase();
        for (said, plain) in SAME {
            text = text.replace(said, plain);
        }
        let class = |c: char| (c.is_alphabetic(), c.is_ascii_digit() || ":./-*".contains(c));
        let chars: Vec<char> = text.chars().collect();
        let runs = chars.chunk_by(|a, b| class(*a) == class(*b)).filter(|run| class(run[0]) != (false, false));
        let runs: Vec<String> = runs.map(String::from_iter).collect();
        let words: Vec<&str> =
            runs.iter().map(|run| run.trim_end_matches('.')).filter(|word| !word.is_empty()).collect();

        let (mut read, mut at) = (Self::default(), 0);
        while let Some(word) = words.get(at) {
            let (before, next) =
                (if at > 0 { words[at - 1] } else { "" }, words.get(at + 1).copied().unwrap_or_default());
            let spelt = place(word, NUMBERS).map(|place| (place + 1).to_string());
            let took_next = match spelt.as_deref().unwrap_or(word) {
                "a" | "an" if unit(next).is_some() => read.number("1", before, next)?,
                number if number.starts_with(|c: char| c.is_ascii_digit()) => read.number(number, before, next)?,
                word => read.word(word, before, next)?,
            };
            at += 1 + usize::from(took_next);
        }
        Ok(read)
    }

    /// Whether it took `next` too.
    fn word(&mut self, word: &str, before: &str, next: &str) -> Result<bool> {
        let adverb = UNITS.iter().find(|(.., adverbs)| place(word, adverbs).is_some());
        let part = PARTS_OF_DAY.iter().find(|(_, names)| place(word, names).is_some());
        let range = named(before, WEEKDAYS).zip(named(next, WEEKDAYS));
        match (word, range) {
            ("after", _) if before == "day" && next != "tomorrow" => bail!("name the day itself"),
            ("every" | "each", _) => self.repeats = true,
            ("from" | "starting" | "until", _) if named(next, WEEKDAYS).is_none() || self.repeats => {
                bail!("a schedule has no start or end")
            }
            ("in" | "after" | "once" | "later" | "from", _) => {}
            ("other" | "second", _) if word == "other" || unit(next).is_some() => self.is_alternate = true,
            ("this", _) => self.is_this = true,
            ("next", _) => self.is_next = true,
            ("today", _) => self.days_ahead = Some(0),
            ("tomorrow", _) => self.days_ahead = Some(if before == "after" { 2 } else { 1 }),
            ("day", _) if next == "after" || next == "of" || self.days == [-1] => {}
            ("day", _) if place(before, ORDINALS).is_some() && self.days.len() == 1 => {
                self.amounts.extend(self.days.pop().map(|count| (count.into(), Unit::Day)))
            }
            ("noon" | "midday", _) => self.times.push((super::o_clock(12), false)),
            ("midnight", _) => self.times.push((Time::midnight(), false)),
            _ if let Some(nth) = place(word, "last  first second third fourth")
                && (nth < 3 || named(next, WEEKDAYS).is_some()) =>
            {
                self.days.push(nth - 1)
            }
            ("weekday" | "weekdays" | "workday" | "workdays", _) => self.weekdays.extend(1..=5),
            ("weekend" | "weekends", _) => self.weekdays.extend([6, 0]),
            ("-" | "to" | "through", Some((first, last))) => {
                self.weekdays.extend((first..=first + (last - first).rem_euclid(7)).map(|day| day % 7))
            }
            _ if let Some((unit, ..)) = adverb => (self.repeats, self.period) = (true, Some(*unit)),
            _ if let Some(unit) = unit(word) => self.period = Some(unit),
            _ if let Some(day) = named(word, WEEKDAYS) => {
                self.repeats |= word.ends_with("days");
                self.weekdays.push(day);
                if place(before, "st nd rd th last first second third fourth").is_some() {
                    self.nth = self.days.pop();
                }
            }
            _ if let Some(month) = named(word, MONTHS) => {
                ensure!(self.month.replace(month + 1).is_none(), "it names two months, which takes cron")
            }
            _ if let Some((hour, _)) = part => {
                self.repeats |= word.ends_with('s');
                ensure!(self.part_of_day.replace(*hour).is_none(), "give its times as in \"9am and 5pm\"");
            }
            _ if place(word, FILLERS).is_some() => {}
            _ => bail!("I do not know \"{word}\" there"),
        }
        Ok(false)
    }

    /// Whether it took `next` too.
    fn number(&mut self, text: &str, before: &str, next: &str) -> Result<bool> {
        let is_half = matches!(next, "am" | "pm");
        if let Ok(date) = text.parse::<Date>() {
            (self.year, self.month, self.days) = (Some(date.year()), Some(date.month()), vec![date.day()]);
        } else if text.contains(['/', '-']) || text.matches('.').count() > 1 {
            bail!("{text} is no date, or one whose day and month could be swapped; name the month")
        } else if let Some((count, unit)) = text.parse::<f64>().ok().zip(unit(next)).filter(|_| before != "at") {
            ensure!(count > 0.0 && count <= MAX_COUNT, "a number is above 0 and at most {MAX_COUNT}");
            self.amounts.push((count, unit));
            return Ok(true);
        } else if let Some(year) =
            text.parse().ok().filter(|_| text.len() == 4 && self.month.is_some() && before != "at")
        {
            self.year = Some(year);
        } else if let Some(day) = text.parse().ok().filter(|_| !is_half && before != "at")
            && (place(next, ORDINALS).is_some()
                || matches!(before, "on" | "the")
                || [before, next].iter().any(|word| named(word, MONTHS).is_some()) && self.days.is_empty())
        {
            ensure!((1..=31).contains(&day), "no month has a day {day}");
            self.days.push(day);
            return Ok(place(next, ORDINALS).is_some());
        } else {
            let is_time = is_half
                || text.contains(':')
                || before == "at"
                || !self.times.is_empty()
                || !self.expects_count(before);
            ensure!(is_time, "{text} needs a unit, such as minutes");
            self.times.push((time(text, next).with_context(|| format!("{text} is no time of day"))?, !is_half));
            return Ok(is_half);
        }
        Ok(false)
    }

    /// Whether a number after `before` would count something.
    fn expects_count(&self, before: &str) -> bool {
        place(before, " every each in after").is_some() || !self.amounts.is_empty()
    }

    /// The times of day that it names.
    pub(super) fn times(&self) -> Vec<Time> {
        let is_other_half = |time: &Time| match self.part_of_day {
            Some(NIGHT) => (6..=12).contains(&time.hour()),
            part => part > Some(12) && (1..12).contains(&time.hour()),
        };
        let times = self.times.iter().map(|(time, is_open)| match *is_open && is_other_half(time) {
            true => time.wrapping_add(jiff::SignedDuration::from_hours(12)),
            false => *time,
        });
        let mut times: Vec<Time> = times.collect();
        times.extend(self.part_of_day.filter(|_| times.is_empty()).map(super::o_clock));
        times
    }

    /// Whether it names days of the calendar.
    pub(super) fn has_days(&self) -> bool {
        !self.weekdays.is_empty() || !self.days.is_empty() || self.month.is_some() || self.days_ahead.is_some()
    }

    /// Its time of day, if that is all that it says.
    pub(super) fn lone_time(&self) -> Option<Time> {
        let is_lone = !self.repeats && !self.has_days() && self.amounts.is_empty() && self.period.is_none();
        self.times().pop().filter(|_| is_lone && self.times.len() == 1 && self.part_of_day.is_none())
    }
}

/// As in 9, 8:30, 8.30 and 14:30:00, with `half` as am, pm or anything else.
fn time(text: &str, half: &str) -> Option<Time> {
    let parts = text
        .split([':', '.'])
        .enumerate()
        .map(|(place, part)| part.parse().ok().filter(|_| place == 0 || part.len() == 2));
    let parts: Vec<i8> = parts.collect::<Option<_>>().filter(|parts: &Vec<_>| parts.len() <= 3)?;
    let hour = match (half, parts[0]) {
        ("am", hour @ 0..=12) => hour % 12,
        ("pm", hour @ 1..=12) => hour % 12 + 12,
        ("am", _) => return None,
        (_, hour) => hour,
    };
    Time::new(hour, parts.get(1).copied().unwrap_or(0), parts.get(2).copied().unwrap_or(0), 0).ok()
}
