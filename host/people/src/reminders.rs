//! Works out each morning's reminders: dates that are near, and people who have not been heard from.

use jiff::ZonedDateTime;
use jiff::civil::Date;
use rusqlite::{Connection, params};
use toolkeep_config::People;
use toolkeep_core::time::DAY_MS;

use crate::book::{everyone, is_enabled};
use crate::person::{Fact, Person};

const NOTICE_DAYS: i32 = 7;
/// Everyone who was entered on one day falls due on one day, so only a few are suggested each morning.
const MAX_NUDGES: u32 = 3;

/// The next occurrence of a birthday or another yearly date.
pub struct UpcomingDate<'a> {
    /// The day on which it falls.
    pub date: Date,
    /// The fact that gives the date.
    pub fact: &'a Fact,
    /// A sentence that tells the owner of it.
    pub line: String,
}

/// Lists the next occurrence of each date of `people`, the soonest first.
pub fn upcoming(people: &[Person], today: Date) -> Vec<UpcomingDate<'_>> {
    let mut dates = Vec::new();
    for person in people {
        dates.extend(person.facts.iter().filter_map(|fact| next_occurrence(person, fact, today)));
    }
    dates.sort_by_key(|upcoming| upcoming.date);
    dates
}

fn next_occurrence<'a>(person: &Person, fact: &'a Fact, today: Date) -> Option<UpcomingDate<'a>> {
    let Ok(Some(day)) = fact.day() else { return None };
    let date = day.next(today)?;
    let what = match &*fact.key {
        _ if fact.is_birthday() => "birthday".into(),
        "date" => fact.category.replace('_', " "),
        key => key.replace('_', " "),
    };
    let when = match (date - today).get_days() {
        0 => "today".into(),
        1 => "tomorrow".into(),
        days => format!("in {days} days, on {}", date.strftime("%A %-d %B")),
    };
    let age = match day.year.map(|year| date.year() - year) {
        Some(years @ 1..) if fact.is_birthday() => format!(" (turning {years})"),
        Some(years @ 1..) => format!(" ({years} years)"),
        _ => String::new(),
    };
    Some(UpcomingDate { date, fact, line: format!("{}'s {what} is {when}{age}.", person.name) })
}

/// Returns the reminders that are due and have not been given, and records them as given. A reminder that was missed
/// while toolkeep was not running is given late.
pub fn reminders(db: &Connection, settings: &People, now: &ZonedDateTime) -> rusqlite::Result<Vec<String>> {
    if !is_enabled(db, settings)? {
        return Ok(Vec::new());
    }
    let mut lines = date_reminders(db, now.date())?;
    lines.extend(reconnect_reminders(db, settings, now.timestamp().as_millisecond())?);
    Ok(lines)
}

/// Each date is announced twice: once in the week before it, and once on the day.
fn date_reminders(db: &Connection, today: Date) -> rusqlite::Result<Vec<String>> {
    let people = everyone(db)?;
    let mut lines = Vec::new();
    for UpcomingDate { date, fact, line } in upcoming(&people, today) {
        if (date - today).get_days() > NOTICE_DAYS {
            break;
        }
        let stage = format!("{date} {}", if date == today { "day" } else { "week" });
        let record = "UPDATE people_facts SET reminded = ?1 WHERE id = ?2 AND reminded != ?1";
        let is_new = db.execute(record, params![stage, fact.id])? > 0;
        if is_new {
            lines.push(line);
        }
    }
    Ok(lines)
}

fn reconnect_reminders(db: &Connection, settings: &People, now: i64) -> rusqlite::Result<Vec<String>> {
    let mut nudge = db.prepare(
        "UPDATE people SET nudged_at = ?1 WHERE id IN (
             SELECT id FROM people WHERE ?2 > 0 AND max(heard_at, nudged_at) <= ?1 - ?2
             ORDER BY nudged_at, heard_at LIMIT ?3
         ) RETURNING name, heard_at",
    )?;
    let gap = i64::from(settings.reconnect_reminder_days) * DAY_MS;
    let mut lines = Vec::new();
    for row in nudge.query_map(params![now, gap, MAX_NUDGES], |row| row.try_into())? {
        let (name, heard_at): (String, i64) = row?;
        let days = (now - heard_at) / DAY_MS;
        lines.push(format!("There has been no news of {name} for {days} days. Time to reconnect?"));
    }
    Ok(lines)
}
