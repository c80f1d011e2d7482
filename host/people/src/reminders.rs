//! What the owner is told on a morning.

use jiff::ZonedDateTime;
use jiff::civil::Date;
use rusqlite::{Connection, params};
use toolkeep_config::People;

use crate::{Fact, Person, everyone, is_enabled};

const NOTICE_DAYS: i32 = 7;
/// A whole book that was entered on one day falls due on one day.
const MAX_NUDGES: u32 = 3;
const DAY_MS: i64 = 86_400_000;

/// Each date of `people` when it next comes, the soonest first, with a line that tells of it.
pub fn upcoming(people: &[Person], today: Date) -> Vec<(Date, &Fact, String)> {
    let facts = people.iter().flat_map(|person| person.facts.iter().map(move |fact| (person, fact)));
    let dated = facts.filter_map(|(person, fact)| {
        let day = fact.day().ok()??;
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
        let years = day.year.map(|year| date.year() - year).filter(|years| *years > 0);
        let years = years
            .map(|years| if fact.is_birthday() { format!(" (turning {years})") } else { format!(" ({years} years)") });
        Some((date, fact, format!("{}'s {what} is {when}{}.", person.name, years.unwrap_or_default())))
    });
    let mut dated: Vec<_> = dated.collect();
    dated.sort_by_key(|(date, ..)| *date);
    dated
}

/// The lines that are due and have not been told, which now count as told. One that a day's absence missed is made up.
pub fn reminders(db: &Connection, settings: &People, now: &ZonedDateTime) -> rusqlite::Result<Vec<String>> {
    let mut lines = Vec::new();
    if !is_enabled(db, settings)? {
        return Ok(lines);
    }
    let (people, today) = (everyone(db)?, now.date());
    for (date, fact, line) in
        upcoming(&people, today).into_iter().take_while(|(date, ..)| (*date - today).get_days() <= NOTICE_DAYS)
    {
        let stage = format!("{date} {}", if date == today { "day" } else { "week" });
        let is_new = db.execute(
            "UPDATE people_facts SET reminded = ?1 WHERE id = ?2 AND reminded != ?1",
            params![stage, fact.id],
        )? > 0;
        lines.extend(is_new.then_some(line));
    }
    let mut nudge = db.prepare(
        "UPDATE people SET nudged_at = ?1 WHERE id IN (
             SELECT id FROM people WHERE ?2 > 0 AND max(heard_at, nudged_at) <= ?1 - ?2 ORDER BY nudged_at, heard_at LIMIT ?3
         ) RETURNING name, heard_at",
    )?;
    let (now, gap) = (now.timestamp().as_millisecond(), i64::from(settings.reconnect_reminder_days) * DAY_MS);
    for row in nudge.query_map(params![now, gap, MAX_NUDGES], |row| row.try_into())? {
        let (name, heard_at): (String, i64) = row?;
        lines.push(format!(
            "There has been no news of {name} for {} days. Time to reconnect?",
            (now - heard_at) / DAY_MS
        ));
    }
    Ok(lines)
}
