//! Finds the time that no event takes up.

use std::ops::Range;

use ical::jiff::Timestamp;
use ical::jiff::civil::Time;
use ical::jiff::tz::TimeZone;
use ical::{Occurrence, Zone, day_and_time};
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_sdk::{Result, setting};

use crate::account::{Account, Contents};
use crate::entry::Entries;
use crate::times::{self, days, owners_zone};

const MAX_DAYS: i64 = 366;
const USUAL_MINUTES: u32 = 15;

/// Find free time in the calendar.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Free {
    /// YYYY-MM-DD, or with HH:MM
    from: String,
    /// Not included
    to: String,
    /// The shortest gap to show
    minutes: Option<u32>,
    /// Only this part of each day, as 09:00-17:00
    hours: Option<String>,
}

pub(crate) fn calendar_free(args: Free) -> Result<String> {
    let zone = owners_zone();
    let range = times::range(&args.from, &args.to, &zone)?;
    if range.end.duration_since(range.start) > days(MAX_DAYS) {
        return Err(format!("`from` and `to` may be {MAX_DAYS} days apart at most").into());
    }
    let windows = match args.hours.as_deref().filter(|hours| !hours.trim().is_empty()) {
        Some(hours) => daily_windows(hours, &range, &zone)?,
        None => vec![range.clone()],
    };
    let Contents { objects, refusals } = Account::open()?.contents(&range)?;
    let Entries { mut found, notes } = Entries::within(&objects, &range, &zone);
    found.retain(|entry| takes_up_time(&entry.occurrence));
    let busy: Vec<_> = found.iter().map(|one| one.occurrence.start.instant()..one.occurrence.end.instant()).collect();

    let minutes = args.minutes.unwrap_or(USUAL_MINUTES).max(1);
    let mut gaps: Vec<Range<Timestamp>> = windows.into_iter().flat_map(|window| gaps_in(window, &busy)).collect();
    gaps.retain(|gap| gap.end.duration_since(gap.start).as_mins() >= i64::from(minutes));

    let mut lines = vec![if gaps.is_empty() {
        format!("No {minutes} minutes are free in that range.")
    } else {
        format!("Free, in {}:", zone.iana_name().unwrap_or("UTC"))
    }];
    let show = |instant: Timestamp| day_and_time(zone.to_datetime(instant));
    lines.extend(gaps.iter().map(|gap| format!("{} to {}", show(gap.start), show(gap.end))));
    // A birthday that is marked as busy would otherwise hide a whole day with no reason given.
    for entry in found.iter().filter(|entry| entry.occurrence.start.is_day) {
        entry.note_sender();
        lines.push(format!("[Counted as busy: {}]", entry.occurrence.headline(&zone)));
    }
    lines.extend(refusals);
    lines.extend(notes);
    Ok(lines.join("\n"))
}

fn takes_up_time(occurrence: &Occurrence<'_>) -> bool {
    let user = setting("user").unwrap_or_default();
    let attendees = occurrence.attendees();
    let is_declined = attendees.iter().any(|one| one.address.eq_ignore_ascii_case(&user) && one.answer == "declined");
    let event = occurrence.event;
    let is_marked_free = event.has("TRANSP", "TRANSPARENT") || event.has("X-MICROSOFT-CDO-BUSYSTATUS", "FREE");
    !is_declined && !is_marked_free && occurrence.start.instant() < occurrence.end.instant()
}

/// The parts of `range` that lie within `hours` of a day.
fn daily_windows(hours: &str, range: &Range<Timestamp>, zone: &TimeZone) -> Result<Vec<Range<Timestamp>>> {
    let clock = |text: &str| match text.trim() {
        "24:00" => Some(Time::MAX),
        text => format!("{text:0>5}").parse::<Time>().ok(),
    };
    let read = hours.split_once(['-', '–']).and_then(|(start, end)| Some((clock(start)?, clock(end)?)));
    let (opens, closes) = read.filter(|(opens, closes)| opens < closes).ok_or("write `hours` as 09:00-17:00")?;

    let clocks = Zone::Known(zone.clone());
    let all_days = std::iter::successors(Some(zone.to_datetime(range.start).date()), |day| day.tomorrow().ok());
    let windows = all_days.map(|day| clocks.instant(day.to_datetime(opens))..clocks.instant(day.to_datetime(closes)));
    let within = windows.take_while(|window| window.start < range.end);
    Ok(within.map(|window| window.start.max(range.start)..window.end.min(range.end)).collect())
}

/// What is left of `window` beside `busy`, which is in the order of its starts. A gap may be empty.
fn gaps_in(window: Range<Timestamp>, busy: &[Range<Timestamp>]) -> Vec<Range<Timestamp>> {
    let mut gaps = Vec::new();
    let mut free_from = window.start;
    for taken in busy.iter().take_while(|taken| taken.start < window.end) {
        gaps.push(free_from..taken.start);
        free_from = free_from.max(taken.end);
    }
    gaps.push(free_from..window.end);
    gaps.retain(|gap| !gap.is_empty());
    gaps
}
