//! Reads when a schedule starts and ends, and when a pause is over.

use anyhow::{Context, Result, anyhow, ensure};
use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use toolkeep_core::text::{one_line, squeeze};
use toolkeep_core::time::DAY_MS;

use super::clock::{exact_time, instant};
use super::recurrence::Schedule;
use super::words::{MAX_CHARS, Words};

const EXAMPLES: &str = "These work: tomorrow, friday, \"4 March\", \"4 March at 9\", \"in 2 weeks\", 2030-03-04, or an \
    ISO 8601 time";
const START_WORDS: [&str; 5] = ["from", "starting", "beginning", "since", "between"];
const END_WORDS: [&str; 4] = ["until", "till", "ending", "for"];
/// These lead to an end only after a start's date.
const RANGE_WORDS: [&str; 5] = ["to", "through", "and", "-", "–"];
/// A start with no year and no end that has passed this recently is not next year's.
const RECENT_MS: i64 = 60 * DAY_MS;

/// What a date marks. This decides which moment is meant when it has no time of day.
#[derive(Clone, Copy, PartialEq)]
pub enum Boundary {
    /// The start of its day, which may be today.
    Start,
    /// The end of its day, which may be today.
    End,
    /// The start of its day, which is still to come.
    Resume,
}

/// The start and the end of a schedule as they were written. Each is empty if there is none.
#[derive(Clone, Default)]
pub struct Period {
    /// As in "1 June".
    pub start: String,
    /// As in "30 June" and "for 2 weeks".
    pub end: String,
}

impl Boundary {
    /// The moment that `text` names if it is written at `now`, in milliseconds since 1970.
    pub fn parse(self, text: &str, now: &ZonedDateTime) -> Result<i64> {
        self.read(text.trim(), now)
            .map_err(|why| anyhow!("\"{}\" is not a date: {why:#}. {EXAMPLES}", one_line(text, 60)))
    }

    fn read(self, text: &str, now: &ZonedDateTime) -> Result<i64> {
        ensure!((1..=MAX_CHARS).contains(&text.chars().count()), "it must have 1 to {MAX_CHARS} characters");
        if let Some(time) = exact_time(&text.to_uppercase(), now.time_zone()) {
            return Ok(time.as_millisecond());
        }
        let lowercase = text.to_lowercase();
        let is_lead_in = |word: &&str| START_WORDS.contains(word) || END_WORDS.contains(word);
        let rest: Vec<&str> = lowercase.split_whitespace().skip_while(is_lead_in).collect();
        if rest == ["now"] {
            return Ok(now.timestamp().as_millisecond());
        }
        let words = Words::read(&rest.join(" "))?;
        ensure!(!words.repeats && !words.is_alternate && words.weekdays.len() < 2, "it names more than one day");

        let is_whole_day = words.has_days() && words.times().is_empty() && words.amounts.is_empty();
        if !is_whole_day {
            return words.schedule(now)?.after(i64::MIN, now.time_zone()).context("it repeats");
        }
        let day = words.first_day(now, if self == Self::Resume { Time::midnight() } else { Time::MAX })?;
        let moment = match self {
            Self::Start | Self::Resume => instant(day.to_datetime(Time::midnight()), now.time_zone()),
            Self::End => instant(day.tomorrow()?.to_datetime(Time::midnight()), now.time_zone()).map(|next| next - 1),
        };
        moment.context("that is too far off")
    }
}

impl Period {
    /// Takes the period off a schedule such as "daily at 9 from 1 June until 30 June", and returns both.
    pub fn split_off(text: &str, now: &ZonedDateTime) -> (String, Self) {
        let text = squeeze(text);
        let words: Vec<&str> = text.split(' ').collect();
        let find = |among: &[&str]| words.iter().position(|word| among.contains(&&*word.to_lowercase()));
        let start_at = find(&START_WORDS);
        // "From Monday to Friday" names weekdays, and "from 1 June to 30 June" a period.
        let has_date_before = |to: &usize| {
            start_at.is_some_and(|from| from < *to && words[from..*to].concat().contains(char::is_numeric))
        };
        let is_range_word = |at: &usize| RANGE_WORDS.contains(&&*words[*at].to_lowercase());
        let end_at = find(&END_WORDS).or((0..words.len()).filter(is_range_word).find(has_date_before));

        let Some(first) = start_at.into_iter().chain(end_at).min() else { return (text, Self::default()) };
        let part = |own: Option<usize>, other: Option<usize>| {
            let Some(own) = own else { return String::new() };
            let stop = other.filter(|other| *other > own).unwrap_or(words.len());
            words[own + usize::from(is_range_word(&own))..stop].join(" ")
        };
        let period = Self { start: part(start_at, end_at), end: part(end_at, start_at) };
        let schedule = words[..first].join(" ");
        let repeats = Schedule::parse(&schedule, now).is_ok_and(|parsed| !matches!(parsed, Schedule::Once(_)));
        if repeats && !period.starts_at_a_time_of_day() { (schedule, period) } else { (text, Self::default()) }
    }

    /// "Every hour from 9 until 17" means those hours of each day, which takes cron.
    fn starts_at_a_time_of_day(&self) -> bool {
        let rest = self.start.split_once(' ').map_or("", |(_, rest)| rest);
        !self.end.is_empty() && Words::read(&format!("at {rest}")).is_ok_and(|words| words.lone_time().is_some())
    }

    /// Whether its end is before its start on whichever day it is read, as only dates with a year can be.
    pub(crate) fn is_reversed(&self) -> bool {
        let long_ago = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
        matches!(self.moments(None, &long_ago), Ok((Some(start), Some(end))) if end < start)
    }

    /// Its first and its last moment, if it is written at `now`. `known_start` counts where it has no start of its own.
    pub fn moments(&self, known_start: Option<i64>, now: &ZonedDateTime) -> Result<(Option<i64>, Option<i64>)> {
        let start = if self.start.is_empty() { known_start } else { Some(Boundary::Start.parse(&self.start, now)?) };
        let now_ms = now.timestamp().as_millisecond();
        if self.end.is_empty() {
            let is_next_years = !self.start.is_empty() && start > Some(now_ms + 365 * DAY_MS - RECENT_MS);
            let recently = Timestamp::from_millisecond(now_ms - RECENT_MS)?.to_zoned_datetime(now.time_zone().clone());
            let recent = Boundary::Start.parse(&self.start, &recently).ok().filter(|at| is_next_years && *at <= now_ms);
            return Ok((recent.or(start), None));
        }
        let end = Boundary::End.parse(&self.end, now)?;
        let Some(later) = start.filter(|start| *start > now_ms) else { return Ok((start, Some(end))) };
        let is_length = self.end.to_lowercase().starts_with("for ");
        if later <= end && !is_length {
            return Ok((start, Some(end)));
        }

        let at_start = Timestamp::from_millisecond(later)?.to_zoned_datetime(now.time_zone().clone());
        let end_after_start = Boundary::End.parse(&self.end, &at_start)?;
        // On 10 June, "from 1 June until 30 June" has begun already. On a Wednesday, "from Monday until Friday" has not.
        let has_begun = !is_length && !self.start.is_empty() && end_after_start != end && later - now_ms > 183 * DAY_MS;
        Ok(if has_begun { (None, Some(end)) } else { (start, Some(end_after_start)) })
    }
}
