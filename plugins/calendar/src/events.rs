//! The source `soon`: each appointment that is about to begin.
//!
//! Every poll reads the calendar as it is now, so a cancelled appointment is never reported. The key holds the start, so
//! each time of a series is an event of its own, and one that is moved is reported again before its new time.

use ical::jiff::tz::TimeZone;
use ical::jiff::{SignedDuration, Timestamp};
use markup::{fingerprint, one_line};
use toolkeep_sdk::events::{Batch, Event, Poll};
use toolkeep_sdk::{Result, setting};

use crate::account::Account;
use crate::entry::{Entries, Entry};
use crate::list::detail_for;
use crate::times::{days, now, owners_zone, shifted};

/// An appointment that has begun this recently still counts, so that none falls between two polls.
const GRACE: SignedDuration = SignedDuration::from_mins(2);
const MAX_DAYS_BEFORE: i64 = 31;
const MAX_EVENTS: usize = 1000;
/// Each is shown as fully as in a list of this many.
const DETAIL_AS_AMONG: usize = 4;

pub(crate) fn soon(poll: Poll) -> Result<Batch> {
    let option = |name: &str| poll.options.get(name).map(|value| value.trim().to_lowercase()).unwrap_or_default();
    let before = notice_time(&option("before"))?;
    let wants_whole_days = matches!(option("whole_days").as_str(), "yes" | "true");

    let zone = owners_zone();
    let now = now();
    let range = shifted(now, -GRACE)..shifted(now, before + SignedDuration::from_secs(1));
    let objects = Account::open()?.contents(&range)?.objects;
    let is_due = |entry: &&Entry<'_>| {
        let start = &entry.occurrence.start;
        range.contains(&start.instant()) && (wants_whole_days || !start.is_day) && !is_declined(entry)
    };
    let entries = Entries::within(&objects, &range, &zone).found;
    let due = entries.iter().filter(is_due).take(MAX_EVENTS);
    Ok(due.map(|entry| event_of(entry, now, &zone)).collect::<Vec<_>>().into())
}

/// Reads "10m", "2 hours before", "1d" and a number of minutes.
fn notice_time(typed: &str) -> Result<SignedDuration> {
    let text = typed.trim_end_matches("before").trim();
    let in_days = ["days", "day", "d"].iter().find_map(|unit| text.strip_suffix(unit)?.trim().parse::<u8>().ok());
    let in_minutes = text.parse::<u16>().ok().map(|minutes| SignedDuration::from_mins(minutes.into()));
    let time = in_days.map(|count| days(count.into())).or(in_minutes).or_else(|| text.parse().ok());
    time.filter(|time| (SignedDuration::ZERO..=days(MAX_DAYS_BEFORE)).contains(time)).ok_or_else(|| {
        let typed = one_line(typed, 40);
        format!("\"{typed}\" is no time of up to {MAX_DAYS_BEFORE} days; write it as in calendar:10m, 2h or 1d").into()
    })
}

fn is_declined(entry: &Entry<'_>) -> bool {
    let Some(user) = setting("user") else { return false };
    let attendees = entry.occurrence.attendees();
    attendees.iter().any(|person| person.answer == "declined" && person.address.eq_ignore_ascii_case(&user))
}

fn event_of(entry: &Entry<'_>, now: Timestamp, zone: &TimeZone) -> Event {
    let occurrence = &entry.occurrence;
    let start = occurrence.start.instant();
    let uid = occurrence.event.text("UID");
    let identity = if uid.is_empty() { occurrence.title() } else { uid };
    let minutes = (start.duration_since(now).as_secs().max(0) + 30) / 60;
    let text = format!("{}\nIt begins in {minutes} min.", entry.lines(detail_for(DETAIL_AS_AMONG), zone));

    let organiser = occurrence.organiser();
    let people = organiser.iter().map(|person| format!("{} <{}>", person.name, person.address));
    let attendees = occurrence.attendees().into_iter().map(|person| format!("{} <{}>", person.name, person.address));
    let event = Event::new(format!("{:016x} {}", fingerprint(&identity), start.as_second()), text)
        .field("title", occurrence.title())
        .field("location", occurrence.event.text("LOCATION"))
        .field("calendar", entry.object.within.clone().unwrap_or_default())
        .field("with", people.chain(attendees).collect::<Vec<_>>().join("\n"));
    Event { sender: organiser.map(|person| person.address), ..event }
}
