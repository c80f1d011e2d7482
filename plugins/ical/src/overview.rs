//! A whole calendar as Markdown, for a reader who has named no range of days.

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use markup::one_line;

use crate::budget::Budget;
use crate::calendar::{Calendar, Occurrences};
use crate::component::Component;
use crate::moment::Moment;
use crate::series::Series;
use crate::show::Detail;
use crate::zone::Zones;

const DETAIL: Detail = Detail { description_chars: 4000, attendees: 100 };
const COMING_DAYS: i64 = 31;
const MAX_COMING: usize = 200;
/// A series is shown with its first starts, up to this many and within these days.
const MAX_STARTS_SHOWN: usize = 20;
const DAYS_OF_A_SERIES: i64 = 3 * 366;

impl Calendar {
    /// What comes soon after `now`, then each event once, then the tasks and journal entries. Times are in `owners`.
    pub fn markdown(&self, now: Timestamp, owners: &TimeZone) -> String {
        let zones = Zones::of(&self.root, owners);
        let mut problems = BTreeSet::new();
        let all = self.series(&zones, Budget::among(1), &mut problems);
        let mut events: Vec<_> = all.iter().flat_map(|series| series.blocks(owners, &mut problems)).collect();
        events.sort_by_key(|(start, _)| *start);

        let mut blocks = vec![self.heading(owners)];
        blocks.extend(Occurrences { found: Vec::new(), problems }.notes());
        let coming = self.occurrences(&(now..days_after(now, COMING_DAYS)), owners, 1).found;
        let has_series = coming.iter().any(|occurrence| occurrence.original_start.is_some());
        if has_series || (!coming.is_empty() && coming.len() < events.len()) {
            let mut lines: Vec<String> = coming.iter().take(MAX_COMING).map(|one| one.headline(owners)).collect();
            lines.extend((coming.len() > MAX_COMING).then(|| format!("[And {} more]", coming.len() - MAX_COMING)));
            blocks.extend([format!("## The next {COMING_DAYS} days"), lines.join("\n")]);
        }
        blocks.push(if events.is_empty() { "It has no events." } else { "## All events" }.into());
        blocks.extend(events.into_iter().map(|(_, block)| block));

        for (kind, title) in [("VTODO", "## Tasks"), ("VJOURNAL", "## Journal")] {
            let of_kind = self.root.components.iter().filter(|component| component.name == kind);
            let lines: Vec<String> = of_kind.map(|component| item_line(component, &zones)).collect();
            if !lines.is_empty() {
                blocks.extend([title.into(), lines.join("\n")]);
            }
        }
        blocks.join("\n\n")
    }

    fn heading(&self, owners: &TimeZone) -> String {
        let name = self.root.get("X-WR-CALNAME").or(self.root.get("NAME")).map(|name| one_line(&name.text(), 200));
        let kind = match self.root.text("METHOD").to_ascii_uppercase().as_str() {
            "REQUEST" => "An invitation",
            "REPLY" => "An answer to an invitation",
            "CANCEL" => "A cancellation",
            _ => "A calendar",
        };
        let title = name.filter(|name| !name.is_empty()).map(|name| format!(": {name}")).unwrap_or_default();
        format!("# {kind}{title}\n\nTimes are in {}.", owners.iana_name().unwrap_or("UTC"))
    }
}

impl Series<'_, '_> {
    /// A block of lines for each of its events, with that event's start.
    fn blocks(&self, owners: &TimeZone, problems: &mut BTreeSet<String>) -> Vec<(Timestamp, String)> {
        let mut blocks = Vec::new();
        for event in self.main.iter().chain(self.replacements.values().map(|replacement| &replacement.event)) {
            let first = event.at(event.start.clone(), None);
            let start = first.start.instant();
            let mut lines = vec![first.headline(owners)];
            if event.component.get("RECURRENCE-ID").is_some() {
                lines.push("  This changes a part of a series.".into());
            } else if event.repeats {
                lines
                    .extend(event.component.all("RRULE").map(|rule| format!("  Rule: {}", one_line(&rule.value, 200))));
                lines.push(self.first_starts(start, owners, problems));
            }
            lines.extend(first.details(DETAIL));
            blocks.push((start, lines.join("\n")));
        }
        blocks
    }

    fn first_starts(&self, first: Timestamp, owners: &TimeZone, problems: &mut BTreeSet<String>) -> String {
        let found = self.occurrences(&(first..days_after(first, DAYS_OF_A_SERIES)), problems);
        let mut starts: Vec<String> = found.iter().take(MAX_STARTS_SHOWN).map(|one| one.start.show(owners)).collect();
        starts.extend((found.len() > MAX_STARTS_SHOWN).then(|| "…".into()));
        format!(
            "  First dates, after moves and exceptions: {}",
            if starts.is_empty() { "none".into() } else { starts.join(", ") }
        )
    }
}

fn days_after(instant: Timestamp, days: i64) -> Timestamp {
    instant.checked_add(SignedDuration::from_hours(24 * days)).unwrap_or(Timestamp::MAX)
}

/// A task or a journal entry.
fn item_line(component: &Component, zones: &Zones<'_>) -> String {
    let time = |name: &str, word: &str| {
        let property = component.get(name)?;
        Some(format!("{word} {}", Moment::read(&property.value, property, zones)?.show(&zones.owners)))
    };
    let text = |name: &str| one_line(&component.text(name), DETAIL.description_chars);
    let parts = [
        text("SUMMARY"),
        time("DTSTART", "on").unwrap_or_default(),
        time("DUE", "due").unwrap_or_default(),
        text("RRULE"),
        text("STATUS").to_lowercase(),
        text("DESCRIPTION"),
    ];
    format!("- {}", parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; "))
}
