//! A whole calendar, and what takes place in it within a range of time.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use markup::one_line;

use crate::budget::Budget;
use crate::component::{self, Component};
use crate::event::{Event, Occurrence};
use crate::series::{self, Series};
use crate::zone::Zones;

/// How far into a file its kind must show.
const START_BYTES: usize = 1024;
const MAX_PROBLEMS: usize = 10;

pub struct Calendar {
    /// The `VCALENDAR`. Where a file has several, this holds the components of them all.
    pub root: Component,
    /// Whether its text ended too early.
    pub is_cut: bool,
}

#[derive(Default)]
pub struct Occurrences<'a> {
    /// They are in the order of their starts.
    pub found: Vec<Occurrence<'a>>,
    /// A sentence for each thing that could not be read, and so may be missing or wrong.
    pub problems: BTreeSet<String>,
}

/// Whether a file starts as a calendar does, in any encoding.
pub fn is_calendar(bytes: &[u8]) -> bool {
    let ascii = bytes.iter().take(START_BYTES).filter(|byte| byte.is_ascii_graphic());
    ascii.map(u8::to_ascii_uppercase).take(15).eq(*b"BEGIN:VCALENDAR")
}

/// Joins the lines that were folded in the middle of a character, which has to be done before they are decoded.
pub fn unfold(bytes: &[u8]) -> Vec<u8> {
    let mut joined = Vec::with_capacity(bytes.len());
    let mut rest = bytes;
    loop {
        rest = match rest {
            [b'\r', b'\n', b' ' | b'\t', 0x80..0xc0, ..] => &rest[3..],
            [b'\n', b' ' | b'\t', 0x80..0xc0, ..] => &rest[2..],
            [byte, later @ ..] => {
                joined.push(*byte);
                later
            }
            [] => return joined,
        }
    }
}

impl Calendar {
    /// Returns `None` if `text` holds no calendar.
    pub fn parse(text: &str) -> Option<Self> {
        let (components, is_cut) = component::parse(text);
        let (calendars, mut loose): (Vec<_>, Vec<_>) = components.into_iter().partition(|one| one.name == "VCALENDAR");
        loose.retain(|component| component.name == "VEVENT");
        let mut calendars = calendars.into_iter();
        let mut root = calendars.next().or_else(|| (!loose.is_empty()).then(|| Component::new("VCALENDAR")))?;
        root.components.extend(calendars.flat_map(|calendar| calendar.components).chain(loose));
        Some(Self { root, is_cut })
    }

    /// What overlaps `range` and is not cancelled. `owners` is the zone in which whole days begin. The work
    /// of one call is shared among all the `calendars` that it reads.
    pub fn occurrences(&self, range: &Range<Timestamp>, owners: &TimeZone, calendars: usize) -> Occurrences<'_> {
        let budget = Budget::among(calendars);
        let zones = Zones::within(&self.root, owners, budget);
        let mut all = Occurrences::default();
        for series in self.series(&zones, budget, &mut all.problems) {
            all.found.extend(series.occurrences(range, &mut all.problems));
        }
        all.found.sort_by_cached_key(|occurrence| (occurrence.start.instant(), occurrence.index));
        all
    }

    pub(crate) fn series<'a, 'z>(
        &'a self,
        zones: &'z Zones<'a>,
        budget: Budget,
        problems: &mut BTreeSet<String>,
    ) -> Vec<Series<'a, 'z>> {
        let mut events = Vec::new();
        for (index, component) in self.root.components.iter().enumerate().filter(|(_, one)| one.name == "VEVENT") {
            match Event::read(component, index, zones) {
                Some(event) => events.push(event),
                None => {
                    let [title, start] = ["SUMMARY", "DTSTART"].map(|name| one_line(&component.text(name), 80));
                    problems.insert(format!("\"{title}\" is left out, since its start (\"{start}\") is no date."));
                }
            }
        }
        for id in zones.unknown() {
            problems
                .insert(format!("The zone \"{}\" is not known, so its times are taken as local.", one_line(&id, 80)));
        }
        if self.is_cut {
            problems.insert("The calendar is cut short, so events may be missing.".into());
        }
        series::group(events, zones, budget)
    }
}

impl Occurrences<'_> {
    /// The first few problems, each as a line in brackets.
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.problems.iter().take(MAX_PROBLEMS).map(|one| format!("[{one}]")).collect();
        if self.problems.len() > MAX_PROBLEMS {
            notes.push(format!("[There are {} more such problems.]", self.problems.len() - MAX_PROBLEMS));
        }
        notes
    }
}
