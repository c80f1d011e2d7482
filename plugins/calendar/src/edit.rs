//! Changes and deletes events. Both work on the version that was listed, and fail if there is a newer one.

use ical::jiff::SignedDuration;
use ical::jiff::tz::TimeZone;
use ical::{Component, Moment, Occurrence, Property, Zones};
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_sdk::Result;

use crate::account::{Account, Object};
use crate::create::given;
use crate::dav::{self, CHANGED_MEANWHILE, Expected};
use crate::entry::{Entries, Entry, minute_of};
use crate::fields::{Fields, Times, read_back, stamp};
use crate::times::{self, Notation, in_utc, owners_zone};

const SERIES_PROPERTIES: [&str; 4] = ["RRULE", "RDATE", "EXRULE", "EXDATE"];
/// What the host puts in place of a secret that it finds in an answer.
const REDACTED: &str = "[REDACTED]";

/// Change or move a calendar event. What is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Update {
    /// From calendar_list
    id: String,
    title: Option<String>,
    /// YYYY-MM-DD HH:MM, or YYYY-MM-DD. Without `end`, it keeps its length
    start: Option<String>,
    end: Option<String>,
    location: Option<String>,
    description: Option<String>,
    /// The mail addresses of all who are invited
    attendees: Option<Vec<String>>,
    /// Change every repeat, and not just this one
    series: Option<bool>,
}

/// Delete or cancel a calendar event.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Delete {
    /// From calendar_list
    id: String,
    /// Delete every repeat, and not just this one
    series: Option<bool>,
}

/// A copy of a listed event's object, to edit and write back.
struct Draft<'a> {
    object: &'a Object,
    occurrence: Occurrence<'a>,
    zones: Zones<'a>,
    root: Component,
}

pub(crate) fn calendar_update(args: Update) -> Result<String> {
    let Update { id, title, start, end, location, description, attendees, series } = args;
    let fields = Fields { title, location, description, attendees };
    if fields.is_empty() && given(&start).is_none() && given(&end).is_none() {
        return Err("nothing is to change; give at least one of the other arguments".into());
    }
    let zone = owners_zone();
    let minute = minute_of(&id)?;
    let server = Account::for_changing()?;
    let objects = server.objects(&minute)?;
    let mut draft = Draft::of(&id, &objects, &zone)?;
    let times = new_times(&draft.occurrence, given(&start), given(&end), &zone)?;

    let is_series = series == Some(true) && draft.occurrence.original_start.is_some();
    let edited = if is_series { draft.events() } else { vec![draft.event_of_its_own()] };
    match &times {
        Some(times) if is_series => draft.move_series(times)?,
        Some(times) => {
            let notation = draft.notation_of(edited[0]);
            times.write_to(&mut draft.root.components[edited[0]], &notation);
        }
        None => {}
    }
    for index in edited {
        fields.write_to(&mut draft.root.components[index], &server)?;
        revise(&mut draft.root.components[index]);
    }
    draft.save()?;

    let start = times.as_ref().map_or(&draft.occurrence.start, |times| &times.start);
    let shown = read_back(&server, &draft.occurrence.event.text("UID"), start, &zone);
    Ok(format!("Changed{}:\n{shown}", draft.extent(is_series)))
}

pub(crate) fn calendar_delete(Delete { id, series }: Delete) -> Result<String> {
    let zone = owners_zone();
    let minute = minute_of(&id)?;
    let objects = Account::for_changing()?.objects(&minute)?;
    let mut draft = Draft::of(&id, &objects, &zone)?;

    let is_series = series == Some(true);
    if let Some(original) = draft.occurrence.original_start.clone().filter(|_| !is_series) {
        draft.leave_out(&original);
    } else {
        draft.root.components.clear();
    }
    if draft.events().is_empty() {
        dav::delete(&draft.object.url, Expected::Version(&draft.object.tag))?;
    } else {
        draft.save()?;
    }
    Ok(format!("Deleted{}: {}", draft.extent(is_series), draft.occurrence.headline(&zone)))
}

fn new_times(old: &Occurrence<'_>, start: Option<&str>, end: Option<&str>, zone: &TimeZone) -> Result<Option<Times>> {
    let start = match start {
        Some(text) => times::parse("start", text, zone)?,
        None if end.is_some() => old.start.clone(),
        None => return Ok(None),
    };
    let length = match (start.is_day, old.start.is_day) {
        (true, true) => old.end.civil.duration_since(old.start.civil),
        (false, false) => old.end.instant().duration_since(old.start.instant()),
        _ => Times::usual_length(&start),
    };
    Times::new(start, end, length, zone).map(Some)
}

/// Tells other programs that this version supersedes the one that they have.
fn revise(event: &mut Component) {
    event.set(Property::new("SEQUENCE", event.sequence().saturating_add(1)));
    stamp(event);
}

impl<'a> Draft<'a> {
    fn of(id: &str, objects: &'a [Object], zone: &TimeZone) -> Result<Self> {
        let entries = Entries::within(objects, &minute_of(id)?, zone).found;
        let entry = entries.into_iter().find(|entry| entry.id(zone) == id.trim()).ok_or(CHANGED_MEANWHILE)?;
        entry.note_sender();
        let Entry { object, occurrence } = entry;
        let root = &object.calendar.root;
        Ok(Self { object, occurrence, zones: Zones::of(root, zone), root: root.clone() })
    }

    /// The places of the events among the components.
    fn events(&self) -> Vec<usize> {
        (0..self.root.components.len()).filter(|index| self.root.components[*index].name == "VEVENT").collect()
    }

    /// The place of the event that holds the series' rule.
    fn main(&self) -> Option<usize> {
        self.events().into_iter().find(|index| self.root.components[*index].get("RECURRENCE-ID").is_none())
    }

    fn start_of(&self, index: usize) -> Option<Moment> {
        let written = self.root.components[index].get("DTSTART")?;
        Moment::read(&written.value, written, &self.zones)
    }

    fn notation_of(&self, index: usize) -> Notation {
        let written = self.root.components[index].get("DTSTART");
        self.start_of(index).map_or(Notation::Utc, |start| Notation::of(&start, written))
    }

    /// Whether the occurrence comes from an event that stands for it alone.
    fn has_event_of_its_own(&self) -> bool {
        let replaced = self.occurrence.event.get("RECURRENCE-ID");
        let holds_onward = replaced.is_some_and(|id| id.parameter("RANGE").is_some());
        let is_first =
            || self.start_of(self.occurrence.index).is_some_and(|own| own.civil == self.occurrence.start.civil);
        self.occurrence.original_start.is_none() || (replaced.is_some() && (!holds_onward || is_first()))
    }

    /// The place of the event that stands for the occurrence alone, which is added if the series has none.
    fn event_of_its_own(&mut self) -> usize {
        let Occurrence { event, index, start, end, original_start, .. } = self.occurrence.clone();
        let Some(original) = original_start.filter(|_| !self.has_event_of_its_own()) else { return index };
        let mut own = event.clone();
        own.properties.retain(|property| !SERIES_PROPERTIES.iter().any(|name| property.is(name)));
        own.set(self.notation_of(self.main().unwrap_or(index)).property("RECURRENCE-ID", &original));
        Times { start, end }.write_to(&mut own, &self.notation_of(index));
        self.root.components.push(own);
        self.root.components.len() - 1
    }

    /// Takes the occurrence that was due at `original` out of its series.
    fn leave_out(&mut self, original: &Moment) {
        if let Some(main) = self.main() {
            let exception = self.notation_of(main).property("EXDATE", original);
            self.root.components[main].properties.push(exception);
            revise(&mut self.root.components[main]);
        }
        // A replacement with a range still holds for the later occurrences.
        if self.occurrence.event.get("RECURRENCE-ID").is_some_and(|id| id.parameter("RANGE").is_none()) {
            self.root.components.remove(self.occurrence.index);
        }
    }

    /// Gives every occurrence the time of day and the length of `times`. Those that were moved by themselves stay.
    fn move_series(&mut self, times: &Times) -> Result<()> {
        let main = self.main().ok_or("this calendar holds only some repeats of that series; leave `series` out")?;
        let first = self.start_of(main).ok_or("the series has no start")?;
        let start = times.start.in_zone(&first.zone);
        let keeps_day = start.civil.date() == self.occurrence.start.in_zone(&first.zone).civil.date();
        let names_hours = self.root.components[main].text("RRULE").contains("BYHOUR");
        if start.is_day != first.is_day || !keeps_day || names_hours {
            return Err(
                "a whole series can only move within its days. For other days, delete it and create it anew".into()
            );
        }

        let shift = start.civil.time().duration_since(first.civil.time());
        let length = times.end.in_zone(&first.zone).civil.duration_since(start.civil);
        for index in self.events() {
            if let Some(old) = self.start_unless_moved(index, &first) {
                let new = old.at(old.civil.saturating_add(shift));
                let end = new.at(new.civil.saturating_add(length));
                let notation = self.notation_of(index);
                Times { start: new, end }.write_to(&mut self.root.components[index], &notation);
            }
            for property in &mut self.root.components[index].properties {
                shift_references(property, shift, &first, &self.zones);
            }
        }
        Ok(())
    }

    /// The start of an event of the series that begins at `first`, in that one's zone. An occurrence also gets an event of
    /// its own for another place or an attendee's answer, and is then still at the series' time.
    fn start_unless_moved(&self, index: usize, first: &Moment) -> Option<Moment> {
        let start = self.start_of(index)?.in_zone(&first.zone);
        let Some(replaced) = self.root.components[index].get("RECURRENCE-ID") else { return Some(start) };
        let due = Moment::read_in(&replaced.value, replaced, &self.zones, &first.zone)?;
        (due.instant() == start.instant() && start.is_day == first.is_day).then_some(start)
    }

    fn save(&self) -> Result<()> {
        let text = self.root.to_string();
        if text.replace("\r\n ", "").contains(REDACTED) {
            return Err(
                "nothing was changed: the event holds your password, which toolkeep hides from this skill, so \
                saving would overwrite that. Change it in a calendar app"
                    .into(),
            );
        }
        dav::put(&self.object.url, Expected::Version(&self.object.tag), &text)
    }

    fn extent(&self, is_series: bool) -> &'static str {
        match self.occurrence.original_start {
            None => "",
            Some(_) if is_series => " the whole series",
            Some(_) => " this one of the series",
        }
    }
}

/// Moves the times by which `property` names occurrences, so that they still fit a series that has moved by `shift`.
fn shift_references(property: &mut Property, shift: SignedDuration, first: &Moment, zones: &Zones<'_>) {
    let shifted = |value: &str| {
        let Some(old) = Moment::read_in(value, property, zones, &first.zone).filter(|old| !old.is_day) else {
            return value.to_owned();
        };
        let new = old.at(old.civil.saturating_add(shift));
        if value.ends_with('Z') { in_utc(new.instant()) } else { new.value() }
    };
    if ["EXDATE", "RDATE", "RECURRENCE-ID"].iter().any(|name| property.is(name)) {
        property.value = property.value.split(',').map(shifted).collect::<Vec<_>>().join(",");
    } else if property.is("RRULE") {
        let parts = property.value.split(';').map(|part| match part.strip_prefix("UNTIL=") {
            Some(until) => format!("UNTIL={}", shifted(until)),
            None => part.to_owned(),
        });
        property.value = parts.collect::<Vec<_>>().join(";");
    }
}
