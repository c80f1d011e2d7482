//! The events that share a UID: one that may repeat, and those that replace some of its occurrences.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use jiff::Timestamp;
use jiff::civil::{Date, Time};

use crate::budget::Budget;
use crate::component::Property;
use crate::event::{Event, Occurrence};
use crate::moment::{Length, Moment, add_days};
use crate::pattern::{Pattern, Starts};
use crate::zone::Zones;

/// One series gives no more than this, so that it cannot crowd the others out of a list.
const MAX_ON_A_DAY: usize = 100;
const MAX_BYTES_SHOWN: usize = 32 << 20;

pub(crate) struct Series<'a, 'z> {
    zones: &'z Zones<'a>,
    budget: Budget,
    pub(crate) main: Option<Event<'a>>,
    /// The replacements, by the start of the occurrence that each replaces.
    pub(crate) replacements: BTreeMap<Timestamp, Replacement<'a>>,
}

pub(crate) struct Replacement<'a> {
    pub(crate) event: Event<'a>,
    original_start: Moment,
    /// Whether it also moves and changes all later occurrences.
    holds_onward: bool,
}

/// What an `EXDATE` or an `EXRULE` takes out of a series.
#[derive(Default)]
struct Exceptions {
    instants: BTreeSet<Timestamp>,
    days: BTreeSet<Date>,
}

/// Sorts `events` into series, and drops the versions that newer ones have superseded.
pub(crate) fn group<'a, 'z>(events: Vec<Event<'a>>, zones: &'z Zones<'a>, budget: Budget) -> Vec<Series<'a, 'z>> {
    let budget = budget.share(events.iter().filter(|event| event.repeats).count());
    let new = |main| Series { zones, budget, main, replacements: BTreeMap::new() };
    let mut by_uid: BTreeMap<(String, usize), Vec<Event<'a>>> = BTreeMap::new();
    for event in events {
        let uid = event.component.text("UID");
        let apart = if uid.is_empty() { event.index } else { 0 };
        by_uid.entry((uid, apart)).or_default().push(event);
    }

    let mut all = Vec::new();
    for mut versions in by_uid.into_values() {
        versions.sort_by(|a, b| a.revision.cmp(&b.revision));
        let (replacements, mut mains): (Vec<_>, Vec<_>) =
            versions.into_iter().partition(|event| event.component.get("RECURRENCE-ID").is_some());
        let mut series = new(mains.pop());
        // Careless exports give many events one UID. None of those is newer than another, so all are kept.
        if let Some(newest) = &series.main {
            let mut starts = BTreeSet::from([newest.start.instant()]);
            mains.retain(|other| other.revision == newest.revision && starts.insert(other.start.instant()));
        }
        all.extend(mains.into_iter().map(Some).map(new));
        for event in replacements {
            series.add_replacement(event);
        }
        all.push(series);
    }
    all
}

impl<'a> Series<'a, '_> {
    fn add_replacement(&mut self, event: Event<'a>) {
        let id = event.component.get("RECURRENCE-ID");
        let original_start = id.and_then(|id| self.start_named(&id.value, id)).unwrap_or_else(|| event.start.clone());
        let range = id.and_then(|id| id.parameter("RANGE")).unwrap_or_default();
        let holds_onward = range.eq_ignore_ascii_case("THISANDFUTURE");
        self.replacements.insert(original_start.instant(), Replacement { event, original_start, holds_onward });
    }

    /// The start that `text` names. Programs write a day for a time, a time for a day, and leave the zone out.
    fn start_named(&self, text: &str, property: &Property) -> Option<Moment> {
        let Some(Event { start: first, .. }) = &self.main else { return Moment::read(text, property, self.zones) };
        let named = Moment::read_in(text, property, self.zones, &first.zone)?;
        if !named.is_day && !first.is_day {
            return Some(named.in_zone(&first.zone));
        }
        let is_midnight_elsewhere = text.trim().ends_with('Z') && named.civil.time() != Time::midnight();
        let local = named.in_zone(&self.zones.floating).civil;
        let civil = if is_midnight_elsewhere && local.time() == Time::midnight() { local } else { named.civil };
        Some(first.at(civil.date().to_datetime(first.civil.time())))
    }

    /// The occurrences that overlap `range` and are not cancelled, in order. What could not be worked out adds to
    /// `problems`.
    pub(crate) fn occurrences(&self, range: &Range<Timestamp>, problems: &mut BTreeSet<String>) -> Vec<Occurrence<'a>> {
        let is_wanted = |Occurrence { start, end, is_cancelled, .. }: &Occurrence<'_>| {
            let starts_in_time = start.instant() < range.end;
            !is_cancelled && starts_in_time && (start.instant() >= range.start || end.instant() > range.start)
        };
        let replaced = self.replacements.values().map(|one| (one, one.occurrence()));
        let replaced = replaced.filter(|(_, occurrence)| is_wanted(occurrence));
        let mut found = Vec::new();
        let mut is_cut = false;
        if let Some(main) = &self.main {
            let days = self.days_to_expand(main, range);
            let mut pattern = Pattern::new(main, self.listed_starts(main), self.budget, problems);
            let starts = pattern.starts(&days);
            let mut exceptions = self.listed_exceptions(main);
            exceptions.instants.extend(pattern.excluded(&days));
            for (instant, (start, length)) in starts {
                if !exceptions.cover(&start) && !self.replacements.contains_key(&instant) {
                    found.extend(Some(self.occurrence(main, start, length)).filter(is_wanted));
                }
            }
            for (Replacement { event, original_start, .. }, occurrence) in replaced {
                // A later revision of the series may no longer have the occurrence that this one replaces.
                let is_outdated = event.revision.0 < main.revision.0 && pattern.lacks(original_start);
                found.extend((!is_outdated && !exceptions.cover(original_start)).then_some(occurrence));
            }
            is_cut = pattern.is_cut;
        } else {
            found.extend(replaced.map(|(_, occurrence)| occurrence));
        }

        is_cut |= thin_out(&mut found);
        let named = self.main.as_ref().or_else(|| Some(&self.replacements.values().next()?.event));
        if is_cut && let Some(event) = named {
            problems
                .insert(format!("\"{}\" repeats too often, or in too involved a way, to list in full.", event.title()));
        }
        found
    }

    /// The days on which an occurrence may have been due, if it is to overlap `range` once it has been moved.
    fn days_to_expand(&self, main: &Event<'a>, range: &Range<Timestamp>) -> RangeInclusive<Date> {
        let mut before = main.length.days();
        let mut after = 0;
        for Replacement { event, original_start, .. } in self.replacements.values().filter(|one| one.holds_onward) {
            let moved_days = event.start.civil.duration_since(original_start.civil).as_hours() / 24;
            before = before.max(moved_days + event.length.days() + 2);
            after = after.max(2 - moved_days);
        }
        let day = |instant, shift| add_days(main.start.zone.civil(instant), shift).date();
        day(range.start, -before)..=day(range.end, after)
    }

    /// The starts in the `RDATE`s of `main`.
    fn listed_starts(&self, main: &Event<'a>) -> Starts {
        let mut starts = Starts::new();
        for (property, value) in values_of(main, "RDATE") {
            let (start, end) = value.split_once('/').unwrap_or((value, ""));
            let Some(start) = self.start_named(start, property) else { continue };
            let end_time = Moment::read_in(end, property, self.zones, &main.start.zone);
            let length = end_time.map(|end| Length::between(&start, &end)).or(Length::parse(end));
            starts.insert(start.instant(), (start, length));
        }
        starts
    }

    fn listed_exceptions(&self, main: &Event<'a>) -> Exceptions {
        let mut exceptions = Exceptions::default();
        for (property, value) in values_of(main, "EXDATE") {
            let Some(start) = self.start_named(value, property) else { continue };
            exceptions.instants.insert(start.instant());
            if !value.contains(['T', 't']) {
                exceptions.days.insert(start.civil.date());
            }
        }
        exceptions
    }

    fn occurrence(&self, main: &Event<'a>, start: Moment, length: Option<Length>) -> Occurrence<'a> {
        let mut earlier = self.replacements.range(..start.instant()).rev().map(|(_, replacement)| replacement);
        if let Some(Replacement { event, original_start, .. }) = earlier.find(|replacement| replacement.holds_onward) {
            let moved = event.start.civil.saturating_add(start.civil.duration_since(original_start.civil));
            return event.at(event.start.at(moved), Some(start));
        }
        let mut occurrence = main.at(start.clone(), main.repeats.then(|| start.clone()));
        if let Some(length) = length {
            occurrence.end = start.after(length);
        }
        occurrence
    }
}

impl<'a> Replacement<'a> {
    fn occurrence(&self) -> Occurrence<'a> {
        self.event.at(self.event.start.clone(), Some(self.original_start.clone()))
    }
}

impl Exceptions {
    fn cover(&self, start: &Moment) -> bool {
        self.instants.contains(&start.instant()) || self.days.contains(&start.civil.date())
    }
}

fn values_of<'a>(event: &Event<'a>, name: &'a str) -> impl Iterator<Item = (&'a Property, &'a str)> + use<'a> {
    event.component.all(name).flat_map(|property| property.value.split(',').map(move |value| (property, value)))
}

/// Sorts the occurrences of one series, and drops those past its limits. Says whether there were any.
fn thin_out(found: &mut Vec<Occurrence<'_>>) -> bool {
    found.sort_by_cached_key(|occurrence| occurrence.start.instant());
    let count = found.len();
    let mut by_day: BTreeMap<Date, usize> = BTreeMap::new();
    let mut bytes = 0;
    found.retain(|occurrence| {
        let on_its_day = by_day.entry(occurrence.start.civil.date()).or_default();
        let has_room = *on_its_day < MAX_ON_A_DAY && bytes < MAX_BYTES_SHOWN;
        if has_room {
            *on_its_day += 1;
            bytes += occurrence.bytes;
        }
        has_room
    });
    found.len() < count
}
