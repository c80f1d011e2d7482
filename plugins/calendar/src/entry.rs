//! An occurrence with the object that it is in, and the id by which a later call names it.

use std::collections::BTreeSet;
use std::ops::Range;

use ical::jiff::tz::TimeZone;
use ical::jiff::{SignedDuration, Timestamp};
use ical::{Detail, Occurrence, Occurrences};
use markup::{fingerprint, one_line};
use toolkeep_sdk::{Result, from_sender};

use crate::account::Object;
use crate::times::shifted;

const MAX_SLUG_CHARS: usize = 24;

pub(crate) struct Entry<'a> {
    pub(crate) object: &'a Object,
    pub(crate) occurrence: Occurrence<'a>,
}

pub(crate) struct Entries<'a> {
    /// They are in the order of their starts.
    pub(crate) found: Vec<Entry<'a>>,
    /// A line for each thing that could not be read.
    pub(crate) notes: Vec<String>,
}

impl<'a> Entries<'a> {
    pub(crate) fn within(objects: &'a [Object], range: &Range<Timestamp>, zone: &TimeZone) -> Self {
        let mut found = Vec::new();
        let mut problems = BTreeSet::new();
        for object in objects {
            let own = object.calendar.occurrences(range, zone, objects.len());
            found.extend(own.found.into_iter().map(|occurrence| Entry { object, occurrence }));
            problems.extend(own.problems);
        }
        found.sort_by_cached_key(|entry| entry.occurrence.start.instant());
        let mut notes = Occurrences { found: Vec::new(), problems }.notes();
        notes.extend(objects.iter().find_map(|object| object.note).map(str::to_owned));
        Self { found, notes }
    }
}

impl Entry<'_> {
    /// The id holds the title and the day, so that the owner knows what a question is about, and the start, by which the
    /// event is found again. Its last part stands for this version of the event, so it stops fitting once anyone edits that.
    pub(crate) fn id(&self, zone: &TimeZone) -> String {
        let Self { object, occurrence } = self;
        let title = occurrence.title().to_lowercase();
        let words: Vec<&str> = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let slug: String = words.join("-").chars().take(MAX_SLUG_CHARS).collect();
        let minute = occurrence.start.instant().as_second().div_euclid(60) as u32;
        let original = occurrence.original_start.as_ref().map(|start| start.value()).unwrap_or_default();
        let version = fingerprint(&format!("{} {original} {}", object.url, object.tag)) >> 24;
        format!("{}-{}_{minute:x}_{version:010x}", slug.trim_end_matches('-'), occurrence.start.day_as_word(zone))
    }

    /// Tells the host who wrote it, if that is an invitation's organiser.
    pub(crate) fn note_sender(&self) {
        if let Some(organiser) = self.occurrence.organiser() {
            from_sender(&organiser.address);
        }
    }

    pub(crate) fn show(&self, detail: Detail, zone: &TimeZone) -> String {
        self.note_sender();
        self.lines(detail, zone)
    }

    /// Its headline, its details and its id.
    pub(crate) fn lines(&self, detail: Detail, zone: &TimeZone) -> String {
        let mut lines = vec![self.occurrence.headline(zone)];
        lines.extend(self.occurrence.details(detail));
        let mut facts = Vec::new();
        facts.extend((!self.object.url.is_empty()).then(|| format!("id: {}", self.id(zone))));
        facts.extend(self.object.within.as_ref().map(|name| format!("in {name}")));
        facts.extend(self.occurrence.original_start.as_ref().map(|_| "repeats".to_owned()));
        if !facts.is_empty() {
            lines.push(format!("  [{}]", facts.join(", ")));
        }
        lines.join("\n")
    }
}

/// The minute in which the event with this `id` started when it was listed.
pub(crate) fn minute_of(id: &str) -> Result<Range<Timestamp>> {
    let minute = id.rsplit('_').nth(1).and_then(|digits| u32::from_str_radix(digits, 16).ok());
    match minute.and_then(|minute| Timestamp::from_second(i64::from(minute as i32) * 60).ok()) {
        Some(start) => Ok(start..shifted(start, SignedDuration::from_mins(1))),
        None => Err(format!("\"{}\" is not the id of an event; calendar_list gives those", one_line(id, 80)).into()),
    }
}
