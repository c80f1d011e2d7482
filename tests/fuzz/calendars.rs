//! Invitations, a CalDAV server's answers, and feeds.

use std::sync::Arc;

use serde_json::json;
use toolkeep_protocol::events::Poll;

use super::guest::{Guest, SITE, World};
use super::{BREAK, fuzz, parts};
use crate::calendar::{calendar, event};
use crate::support::Text;

/// Their lines have `|` between them.
pub const EVENTS: [&str; 4] = [
    "BEGIN:VEVENT|UID:a|SUMMARY:Stand\\, up|DTSTART;TZID=Europe/Berlin:20300101T093000|DURATION:P1DT2H|\
     RRULE:FREQ=WEEKLY;INTERVAL=1;BYDAY=MO,WE;WKST=SU;COUNT=40|EXDATE:20300306|RDATE:20300305T100000Z/PT1H|END:VEVENT|\
     BEGIN:VEVENT|UID:a|RECURRENCE-ID;RANGE=THISANDFUTURE:20300204T093000|DTSTART:20300205T110000|SEQUENCE:1|END:VEVENT",
    "BEGIN:VTIMEZONE|TZID:Own|BEGIN:DAYLIGHT|DTSTART:16010101T020000|TZOFFSETFROM:+0100|TZOFFSETTO:+0200|\
     RRULE:FREQ=YEARLY;BYMONTH=3;BYDAY=-1SU|END:DAYLIGHT|END:VTIMEZONE|BEGIN:VEVENT|DTSTART;TZID=\"Own\":20300304T023000|\
     RRULE:FREQ=MONTHLY;BYMONTHDAY=4,-1;BYSETPOS=1;UNTIL=20310101T000000Z|DESCRIPTION:<b>é</b> fol| ded|END:VEVENT",
    "BEGIN:VEVENT|DTSTART;VALUE=DATE:20300304|DTEND:20300306|RRULE:FREQ=YEARLY;BYWEEKNO=10;BYYEARDAY=63|\
     EXRULE:FREQ=DAILY;INTERVAL=2|ATTENDEE;CN=\"A: B\";PARTSTAT=DECLINED:mailto:a@b.test|END:VEVENT|\
     BEGIN:VTODO|DUE:20300304|END:VTODO",
    "BEGIN:VEVENT|DTSTART;TZID=UTC+05:30:20300304T000000|RRULE:FREQ=HOURLY;INTERVAL=5;BYMINUTE=0,30;BYSECOND=60|\
     X-A:SECONDLY MINUTELY|END:VEVENT",
];

pub const FEEDS: [&str; 3] = [
    r#"<?xml version="1.0" encoding="utf-8"?><rss><channel><title>A &amp; B&nbsp;</title><link>https://example.test/a/</link><item><guid isPermaLink="false">1</guid><link>../b c</link><enclosure url="d.mp3"/><description><![CDATA[<p>é<script>x</script><!-- y --> Vec<T>&#233;]]></description></item></channel></rss>"#,
    r#"<feed xml:base="//example.test/"><entry><id>https://example.test/1</id><title type="xhtml"><div>日本</div></title><link rel="alternate" href="?a=1#b"/><author><name>A</name></author><media:group><media:description>d</media:description></media:group></entry></feed>"#,
    r#"{"version": "https://jsonfeed.org/version/1.1", "title": "A", "items": [{"id": 1, "url": "/a", "content_html": "<b>é", "authors": [{"name": "B"}]}]}"#,
];

const COLLECTION: &str = r#"<d:multistatus xmlns:d="DAV:"><d:response><d:href>https://inner.test/dav/own/</d:href><d:prop><d:resourcetype><c:calendar/></d:resourcetype><d:displayname>Own é</d:displayname><c:comp name="VEVENT"/><d:privilege><d:write/></d:privilege><c:calendar-home-set><d:href>/dav/</d:href></c:calendar-home-set><d:current-user-principal><d:href>../me</d:href></d:current-user-principal></d:prop></d:response></d:multistatus>"#;

/// A server's answer with an object for each of `objects`.
fn report(objects: &[&str]) -> String {
    let response = |(index, events): (usize, &&str)| {
        let data = calendar(events).replace('&', "&amp;").replace('<', "&lt;").replace('\r', "&#13;");
        format!(
            "<response><href>{index}.ics</href><getetag>\"1\"</getetag><calendar-data>{data}</calendar-data></response>"
        )
    };
    format!("<multistatus>{}</multistatus>", objects.iter().enumerate().map(response).collect::<String>())
}

fn account() -> Guest {
    Guest::bundled("calendar", &[("url", &format!("{SITE}/dav/")), ("user", "ann@example.com")])
}

fn list(guest: &Guest, world: &Arc<World>) -> Result<String, String> {
    guest.call("calendar_list", &json!({"from": "2030-03-04", "to": "2030-03-11"}), world)
}

/// Invitations that each took minutes or all memory to expand, or pushed every other event out of the list.
fn costly_invitations() -> Vec<String> {
    let all = |count: u32| (0..count).map(|number| number.to_string()).collect::<Vec<_>>().join(",");
    let every_second = format!("BYHOUR={};BYMINUTE={};BYSECOND={}", all(24), all(60), all(60));
    let never = "FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30;COUNT=2";
    let from_long_ago = |lines: &str| event("x", &format!("DTSTART:19000101T000000Z|SEQUENCE:1|{lines}"));
    let replaced = |second| event("x", &format!("RECURRENCE-ID:20300305T0000{second:02}Z"));
    let observance = format!("BEGIN:STANDARD|DTSTART:19000101T000000|TZOFFSETTO:+0100|RRULE:{never}|END:STANDARD|");
    vec![
        from_long_ago(&format!("RRULE:FREQ=DAILY;{every_second};BYMONTH=2;BYMONTHDAY=30;COUNT=2")),
        from_long_ago(&vec![format!("RRULE:{never}"); 500].join("|")),
        from_long_ago(&format!("RRULE:{never}")) + "|" + &(0..60).map(replaced).collect::<Vec<_>>().join("|"),
        format!("BEGIN:VTIMEZONE|TZID:Z|{}END:VTIMEZONE|", observance.repeat(500))
            + &event("x", "DTSTART;TZID=Z:20300304T000000"),
        from_long_ago("RRULE:FREQ=MINUTELY"),
    ]
}

#[test]
fn no_invitation_hides_the_owners_events() {
    let guest = account();
    let own = event("own", "SUMMARY:Dentist|DTSTART:20200310T230000Z|RRULE:FREQ=YEARLY;COUNT=20");
    let found = costly_invitations();
    let found: Vec<&str> = found.iter().map(String::as_str).collect();
    fuzz("invitations", &EVENTS, &found, 300, |invitation| {
        let world = World::serving(&[("PROPFIND", 207, COLLECTION), ("REPORT", 207, &report(&[invitation, &own]))]);
        let listed = list(&guest, &world).unwrap();
        listed.has("2030-03-10 23:00 (Sun) Dentist");
        !listed.starts_with("1 event")
    });
}

#[test]
fn a_servers_answer_is_read_or_refused() {
    let guest = account();
    let seeds = [format!("{COLLECTION}{BREAK}{}", report(&EVENTS[..1]))];
    let free = json!({"from": "2030-03-04", "to": "2030-03-06"});
    fuzz("CalDAV answers", &seeds, &[], 150, |answers| {
        let [collection, report] = parts(answers);
        let world = World::serving(&[("PROPFIND", 207, collection), ("REPORT", 207, report)]);
        guest.call("calendar_free", &free, &world).is_ok() && list(&guest, &world).is_ok()
    });
}

#[test]
fn a_feed_or_its_page_is_read_or_refused() {
    let guest = Guest::bundled("feeds", &[]);
    let page =
        r#"<html><base href="/a/"><link rel=alternate type="application/rss+xml" href='../own.rss'><a href="own.rss">"#;
    let url = format!("{SITE}/start");
    let poll = Poll { cursor: None, options: [("url".to_owned(), url.clone())].into() };
    fuzz("feeds", &[&FEEDS[..], &[page]].concat(), &[], 200, |text| {
        let world = World::serving(&[("/start", 200, text), ("/own.rss", 200, FEEDS[0])]);
        guest.poll("new", &poll, &world).is_ok() && guest.call("feed_read", &json!({"url": url}), &world).is_ok()
    });
}
