//! Lists the events in a range of time.

use ical::Detail;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_sdk::Result;

use crate::account::{Account, Contents};
use crate::entry::Entries;
use crate::times::{self, owners_zone};

const MAX_EVENTS: usize = 1000;
/// The events of one list share this much description, and this many attendees.
const DESCRIPTION_CHARS: usize = 6000;
const ATTENDEES: usize = 100;
/// Less of a description than this says nothing.
const FEWEST_CHARS: usize = 60;

/// List the calendar's events, meetings and appointments. Times are in the user's zone.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct List {
    /// YYYY-MM-DD, or with HH:MM
    from: String,
    /// Not included: for one day, the next day
    to: String,
}

pub(crate) fn calendar_list(List { from, to }: List) -> Result<String> {
    let zone = owners_zone();
    let range = times::range(&from, &to, &zone)?;
    let Contents { objects, refusals } = Account::open()?.contents(&range)?;
    let Entries { found, notes } = Entries::within(&objects, &range, &zone);

    let count = found.len();
    let detail = detail_for(count);
    let zone_name = zone.iana_name().unwrap_or("UTC");
    let mut lines = vec![match count {
        0 => "No events in that range.".into(),
        1 => format!("1 event. Times are in {zone_name}."),
        _ => format!("{count} events. Times are in {zone_name}."),
    }];
    lines.extend(refusals);
    lines.extend(notes);
    lines.extend(found.iter().take(MAX_EVENTS).map(|entry| entry.show(detail, &zone)));
    if count > MAX_EVENTS {
        lines.push(format!("[Only the first {MAX_EVENTS} are shown. Ask for the rest with a later `from`.]"));
    }
    Ok(lines.join("\n"))
}

/// The fewer events there are, the more is shown of each.
pub(crate) fn detail_for(events: usize) -> Detail {
    let chars = DESCRIPTION_CHARS / events.max(1);
    Detail {
        description_chars: if chars < FEWEST_CHARS { 0 } else { chars },
        attendees: (ATTENDEES / events.max(1)).max(3),
    }
}
