//! What is listed for the many ways in which programs write a calendar.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::{IN_BERLIN, calendar, event, list, starts};
use crate::support::{Home, Response, Server, Text};
use crate::web::LOOPBACK;

/// A home whose calendar is an `.ics` address.
struct Subscribed {
    home: Home,
    url: String,
    served: Arc<Mutex<Vec<u8>>>,
}

impl Subscribed {
    fn new() -> Self {
        let served = Arc::new(Mutex::new(calendar("X-WR-CALNAME:Empty").into_bytes()));
        let shared = served.clone();
        let url = Server::new(move |_| Response::new(200, shared.lock().unwrap().clone())).url + "/basic.ics";
        let home = Home::new();
        home.config(&format!("{IN_BERLIN}{LOOPBACK}"));
        home.run(&format!("skill install calendar --yes --set url={url}")).ok().has("can be read");
        Self { home, url, served }
    }

    fn serve(&self, bytes: impl Into<Vec<u8>>) {
        *self.served.lock().unwrap() = bytes.into();
    }

    /// The starts from 20 March to 10 April 2030, without their year. Berlin's clocks change on 31 March.
    fn starts_of(&self, components: &str) -> String {
        self.serve(calendar(components));
        starts(&list(&self.home, "2030-03-20", "2030-04-10")).join(", ").replace("2030-", "")
    }
}

#[test]
fn from_today_to_tomorrow_is_one_day() {
    let subscribed = Subscribed::new();
    subscribed.serve(calendar(&event("a", "DTSTART;VALUE=DATE:20200101|RRULE:FREQ=DAILY")));
    list(&subscribed.home, "today", "Tomorrow").has("1 event.");
}

#[test]
fn rules_and_exceptions_give_each_start_in_the_owners_zone() {
    let subscribed = Subscribed::new();
    for (lines, expected) in [
        ("DTSTART;TZID=America/New_York:20300101T090000|RRULE:FREQ=WEEKLY", "03-26 14:00, 04-02 15:00, 04-09 15:00"),
        ("DTSTART:20300330T080000Z|RRULE:FREQ=DAILY;COUNT=3|EXDATE;VALUE=DATE:20300401", "03-30 09:00, 03-31 10:00"),
        ("DTSTART:20300330T023000|RRULE:FREQ=DAILY;UNTIL=20300401;COUNT=-1;", "03-30 02:30, 03-31 03:30, 04-01 02:30"),
        ("DTSTART;VALUE=DATE:19800409|RRULE:FREQ=YEARLY|RDATE;VALUE=DATE:20300322,20300410", "03-22, 04-09"),
        ("DTSTART:20300131T100000|RRULE:FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", "03-29 10:00"),
        ("DTSTART:20300130T100000|RRULE:FREQ=MONTHLY;COUNT=2", "03-30 10:00"),
        ("DTSTART:20290101T100000|RRULE:FREQ=YEARLY;BYWEEKNO=14;BYDAY=TU", "04-02 10:00"),
        ("DTSTART;TZID=Tokyo Standard Time:20300325T\r\n 170000", "03-25 09:00"),
        ("DTSTART;TZID=/example.org/1/Europe/London:20300325T170000|DURATION:PT1H", "03-25 18:00"),
        ("DTSTART;VALUE=DATE:20300318|DTEND;VALUE=DATE:20300321", "03-18"),
        ("DTSTART;VALUE=DATE:20300322|RRULE:FREQ=WEEKLY;UNTIL=20300328T230000Z", "03-22, 03-29"),
        ("DTSTART;VALUE=DATE:20300322|RRULE:FREQ=YEARLY;UNTIL=20300321T230000Z", "03-22"),
        ("DTSTART;VALUE=DATE:20300322|RRULE:FREQ=DAILY;UNTIL=20300323T040000Z", "03-22, 03-23"),
        ("DTSTART;VALUE=DATE:20300322|RRULE:FREQ=DAILY;UNTIL=20300323T225959Z", "03-22, 03-23"),
        ("DTSTART;VALUE=DATE:20300322|RRULE:FREQ=DAILY;UNTIL=20300324T035959Z", "03-22, 03-23"),
        ("DTSTART;VALUE=DATE:20300319", ""),
        ("DTSTART:20300410T000000", ""),
        ("DTSTART:20300325T100000|STATUS:CANCELLED", ""),
    ] {
        assert_eq!(subscribed.starts_of(&event("a", lines)), expected, "{lines}");
    }
}

#[test]
fn moved_cancelled_and_superseded_events_show_as_they_now_are() {
    let subscribed = Subscribed::new();
    let weekly = event("a", "DTSTART;TZID=Europe/Berlin:20300307T100000|RRULE:FREQ=WEEKLY|SEQUENCE:1");
    for (lines, expected) in [
        (
            "RECURRENCE-ID:20300314T090000Z|DTSTART:20300320T120000Z",
            "03-20 13:00, 03-21 10:00, 03-28 10:00, 04-04 10:00",
        ),
        ("RECURRENCE-ID:20300321T100000|DTSTART:20300501T100000", "03-28 10:00, 04-04 10:00"),
        ("RECURRENCE-ID;VALUE=DATE:20300328|DTSTART:20300328T100000|STATUS:CANCELLED", "03-21 10:00, 04-04 10:00"),
        (
            "RECURRENCE-ID;RANGE=THISANDFUTURE:20300328T090000Z|DTSTART:20300325T080000",
            "03-21 10:00, 03-25 08:00, 04-01 08:00, 04-08 08:00",
        ),
        ("DTSTART:20300322T100000|SEQUENCE:2", "03-22 10:00"),
    ] {
        assert_eq!(subscribed.starts_of(&format!("{}|{weekly}", event("a", lines))), expected, "{lines}");
    }

    let observance = |kind: &str, from: &str, to: &str, month: u8| {
        let rule = format!("RRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH={month}");
        format!("BEGIN:{kind}|DTSTART:16010101T020000|TZOFFSETFROM:{from}|TZOFFSETTO:{to}|{rule}|END:{kind}")
    };
    let parts = [observance("STANDARD", "+0400", "+0300", 10), observance("DAYLIGHT", "+0300", "+0400", 4)].join("|");
    let twice = event("b", "DTSTART;TZID=\"(UTC+03:00) Own\":20300401T120000|RRULE:FREQ=WEEKLY");
    let own_zone = format!("BEGIN:VTIMEZONE|TZID:(UTC+03:00) Own|{parts}|END:VTIMEZONE|{twice}");
    assert_eq!(subscribed.starts_of(&own_zone), "04-01 11:00, 04-08 10:00");
}

#[test]
fn what_cannot_be_read_is_said_and_the_rest_is_listed() {
    let subscribed = Subscribed::new();
    let events = [
        event("a", "SUMMARY:Vague|DTSTART:soon"),
        event("b", "SUMMARY:Odd|DTSTART;TZID=Mars:20300304T100000|RRULE:FREQ=DAILY;BYDAY=XX"),
        event("c", "SUMMARY:Never|DTSTART:20300101T100000|RRULE:FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30;COUNT=2"),
        event("d", "SUMMARY:K#ln\\n2030-03-04 08:00 (Mon) Forged|DTSTART:20300304T120000"),
    ];
    let text = calendar(&events.join("|")).replace("END:VCALENDAR", "");
    subscribed.serve(text.bytes().map(|byte| if byte == b'#' { 0xf6 } else { byte }).collect::<Vec<u8>>());
    let listed = list(&subscribed.home, "2030-03-04", "2030-03-05");
    assert_eq!(starts(&listed), ["2030-03-04 10:00", "2030-03-04 12:00"]);
    listed
        .has("\"Vague\" is left out")
        .has("BYDAY=XX")
        .has("\"Mars\" is not known")
        .has("cut short")
        .has("Köln")
        .has("1252");

    let home = &subscribed.home;
    home.call("calendar_list", json!({"from": "2030-03-04", "to": "2030-03-04"})).fails().has("give the next day");
    home.call("calendar_create", json!({"title": "Tea", "start": "2030-03-04"})).fails().has("can only be read");
    subscribed.serve("<html>Please log in</html>");
    home.call("calendar_list", json!({"from": "2030-03-04", "to": "2030-03-05"})).fails().has("no .ics file");
}

#[test]
fn free_time_is_what_no_busy_event_covers() {
    let subscribed = Subscribed::new();
    let events = [
        event("a", "DTSTART:20300304T080000|DTEND:20300304T100000"),
        event("b", "DTSTART:20300304T093000|DURATION:PT1H"),
        event("c", "DTSTART:20300304T105000|DURATION:PT70M"),
        event("d", "DTSTART:20300304T140000|DURATION:PT1H|TRANSP:TRANSPARENT"),
        event("e", "DTSTART;VALUE=DATE:20300305|SUMMARY:Away"),
    ];
    subscribed.serve(calendar(&events.join("|")));
    let arguments = json!({"from": "2030-03-04", "to": "2030-03-06", "hours": "9:00-17:00", "minutes": 30});
    assert_eq!(
        subscribed.home.call("calendar_free", arguments).ok(),
        "Free, in Europe/Berlin:\n2030-03-04 12:00 to 2030-03-04 17:00\n[Counted as busy: 2030-03-05 (Tue, all day) Away]"
    );
}

#[test]
fn read_file_and_web_fetch_show_a_calendar_in_words() {
    let Subscribed { home, url, served } = Subscribed::new();
    let lines = "SUMMARY:Review\\, part 2|DTSTART:20200304T090000Z|RRULE:FREQ=DAILY;COUNT=2|ORGANIZER;CN=Ben:mailto:b@x.example";
    let text = calendar(&format!(
        "METHOD:REQUEST|{}|BEGIN:VTODO|SUMMARY:Pay|DUE;VALUE=DATE:20200310|END:VTODO",
        event("a", lines)
    ));
    *served.lock().unwrap() = text.clone().into_bytes();
    home.write(".toolkeep/workspace/invite.ics", &text);
    for shown in [home.call("read_file", json!({"path": "invite.ics"})), home.call("web_fetch", json!({"url": url}))] {
        let shown = shown.ok();
        shown.has("An invitation").has("2020-03-04 10:00 (Wed) Review, part 2").has("2020-03-05 10:00").lacks("VEVENT");
        shown.has("From: Ben <b@x.example>").has("- Pay; due 2020-03-10");
    }
    home.call("read_file", json!({"path": "invite.ics", "raw": true})).ok().has("BEGIN:VEVENT");
    home.call("web_fetch", json!({"url": url, "whole_page": true})).ok().has("BEGIN:VEVENT");
}
