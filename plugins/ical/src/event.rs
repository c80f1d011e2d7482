//! One `VEVENT` with its times read, and one time that it takes place.

use markup::one_line;

use crate::component::{Component, Property};
use crate::moment::{Length, Moment};
use crate::zone::Zones;

pub(crate) struct Event<'a> {
    pub(crate) component: &'a Component,
    /// Its place among the components of its calendar.
    pub(crate) index: usize,
    pub(crate) start: Moment,
    pub(crate) length: Length,
    /// Of two versions of an event, the one for which this is greater is the newer.
    pub(crate) revision: (i64, String),
    pub(crate) repeats: bool,
    is_cancelled: bool,
    /// How much has to be read each time that it is shown.
    bytes: usize,
}

/// One time that an event takes place.
#[derive(Clone)]
pub struct Occurrence<'a> {
    /// The event whose title and other properties it has.
    pub event: &'a Component,
    /// That event's place among the components of its calendar.
    pub index: usize,
    pub start: Moment,
    /// For whole days, this is the day after the last.
    pub end: Moment,
    /// If it is one of a series: the start that the series gives it, wherever it has been moved to since.
    pub original_start: Option<Moment>,
    pub(crate) is_cancelled: bool,
    /// As in its event.
    pub(crate) bytes: usize,
}

/// An organiser or an attendee.
pub struct Person {
    pub name: String,
    pub address: String,
    /// Their answer in lower case, such as "declined". It is empty while they have given none.
    pub answer: String,
}

impl<'a> Event<'a> {
    /// Returns `None` if it has no start that can be read.
    pub(crate) fn read(component: &'a Component, index: usize, zones: &Zones<'_>) -> Option<Self> {
        let written = component.get("DTSTART").or(component.get("RECURRENCE-ID"))?;
        let start = Moment::read(&written.value, written, zones)?;
        let stated_end = component.get("DTEND").and_then(|end| Moment::read_in(&end.value, end, zones, &start.zone));
        let duration = Length::parse(&component.text("DURATION")).unwrap_or_default();
        let end =
            stated_end.unwrap_or_else(|| start.after(if start.is_day { duration.in_whole_days() } else { duration }));
        // An event that ends before it starts still takes up the time between the two.
        let is_reversed = end.instant() < start.instant() && end.is_day == start.is_day;
        let (start, end) = if is_reversed { (end.in_zone(&start.zone), start) } else { (start, end) };
        let mut repetitions = component.all("RRULE").chain(component.all("RDATE"));
        let read = component.properties.iter().filter(|property| !property.is("ATTACH"));
        Some(Self {
            component,
            index,
            length: Length::between(&start, &end),
            start,
            revision: (component.sequence(), component.text("DTSTAMP")),
            repeats: repetitions.any(|property| !property.value.trim().is_empty()),
            is_cancelled: component.has("STATUS", "CANCELLED"),
            bytes: size_of_val(&component.properties[..])
                + read.map(|one| one.head.len() + one.value.len()).sum::<usize>(),
        })
    }

    pub(crate) fn at(&self, start: Moment, original_start: Option<Moment>) -> Occurrence<'a> {
        let Self { component: event, index, is_cancelled, bytes, .. } = *self;
        Occurrence { event, index, end: start.after(self.length), start, original_start, is_cancelled, bytes }
    }

    pub(crate) fn title(&self) -> String {
        one_line(&self.component.text("SUMMARY"), 80)
    }
}

impl Occurrence<'_> {
    pub fn organiser(&self) -> Option<Person> {
        self.event.get("ORGANIZER").map(Person::of)
    }

    pub fn attendees(&self) -> Vec<Person> {
        self.event.all("ATTENDEE").map(Person::of).collect()
    }
}

impl Person {
    pub fn of(property: &Property) -> Self {
        let value = property.value.trim();
        let mail = value.split_at_checked(7).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("mailto:"));
        let address = mail.map(|(_, address)| address).or(property.parameter("EMAIL")).unwrap_or(value);
        let answer = property.parameter("PARTSTAT").unwrap_or_default().to_ascii_lowercase();
        Self {
            name: property.parameter("CN").unwrap_or_default().into(),
            address: address.into(),
            answer: if answer == "needs-action" { String::new() } else { answer },
        }
    }
}
