//! Shell lines, which are only judged and never run; schedules and filters; Markdown; redaction; and the
//! other short texts that people and models type.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use toolkeep_app::{CommandLine, import_mcp_servers};
use toolkeep_channels::markup::Text;
use toolkeep_config::{Config, Filter, Period, Schedule, Trigger, exact_time, parse_since, time_zone, typed_time_zone};
use toolkeep_core::{PLACEHOLDER, Redactor, StreamRedactor};
use toolkeep_exec::Places;
use toolkeep_exec::risk::{Level, assess};
use toolkeep_gate::text::{Words, values_not_in_schema, web_addresses_in};

use super::fuzz;
use crate::support::Home;
use crate::support::everyday::{commands, fill_workspace};
use crate::support::telegram_html::text_of;

pub const MARKDOWN: [&str; 3] = [
    "# Title\n\n> quoted *text*\n> - item\n\n1. one\n   2. ~~two~~\n\n---\n![alt](https://example.com/i.png \"t\")",
    "```rust\nfn main() { a < b }\n```\n\n    indented\n\n<b>html</b> <!-- note --> &lt; <https://example.com>",
    "| a | b |\n|:--|--:|\n| `1` | **日本語** |\n\n- [x] done\n\n[name]: https://example.com\n[name][^1]\n\n[^1]: a note",
];

#[test]
fn no_safe_line_hides_a_command_beside_it() {
    let home = Home::cold();
    fill_workspace(&home);
    let places = Places::new(&toolkeep_config::Home::open(Some(&home.state)).unwrap(), &Config::default());
    let is_safe =
        |line: &str| assess(line, &places.workspace, &places, &[]).is_ok_and(|risk| risk.level == Level::Safe);
    let syntax = [
        "for f in *.txt; do wc -l \"$f\"; done",
        "cat <<END\n$HOME\nEND",
        "sh -c 'ls ${A:-b} $(date) `pwd`' 2>&1 >/dev/null",
        "(cd src && ls -l {a,b}[0-9]?) || echo $'a\\n' \\\n ~/x # note",
        "env A=1 timeout 5 nice xargs -0 grep -e x -- <(ls)",
    ];
    let seeds: Vec<&str> = commands().map(|(_, line)| line).chain(syntax).collect();
    fuzz("shell lines", &seeds, &[], 3000, |line| {
        assert!(!is_safe(&format!("touch marker\n{line}")));
        // In a here-document that never ends, it would only be text.
        assert!(line.contains("<<") || !is_safe(&format!("{line}\n\ntouch marker")));
        is_safe(line)
    });
}

#[test]
fn a_schedule_is_refused_or_moves_forward() {
    let seeds = [
        "every 5m",
        "every 2 hours",
        "every 3 days at 8:30pm",
        "every other week on monday",
        "in 1h 30m",
        "in 2 weeks",
        "tomorrow at noon",
        "next friday 9am",
        "weekdays at 8:30 and 17:00",
        "mon-fri at 7",
        "monthly on the 31st",
        "last day of the month",
        "every year on march 4",
        "daily",
        "0 7 * * 1-5",
        "*/15 0-6 1,15 JAN-JUN *",
        "@hourly",
        "2030-03-04T05:06:07+02:00",
        "2030-10-27 02:30",
    ];
    let zones = ["UTC", "Europe/Berlin", "Australia/Lord_Howe"].map(|name| time_zone(name).unwrap());
    let start: Timestamp = "2027-03-28T00:30:00Z".parse().unwrap();
    fuzz("schedules", &seeds, &[], 3000, |text| {
        let zone = &zones[text.len() % zones.len()];
        let now = start.to_zoned_datetime(zone.clone());
        let Ok(schedule) = Schedule::parse(text, &now) else { return false };
        let times = std::iter::successors(Some(start.as_millisecond()), |time| schedule.after(*time, zone));
        assert!(times.take(4).collect::<Vec<_>>().is_sorted_by(|a, b| a < b));
        assert_eq!(schedule.repetition_in_words().is_none(), matches!(schedule, Schedule::Once(_)));
        let _ = (schedule.moved_to("7:15", &now), schedule.in_zone(zone, &zones[0]));
        true
    });
}

#[test]
fn no_period_source_or_filter_makes_its_reader_panic() {
    let seeds = [
        "daily at 9 from 1 June to 30 June 2030",
        "every 2h until friday starting tomorrow at 7pm",
        "weekly from 9999-12-30 for 2 weeks",
        "folder: ~/Übersicht",
        "from: “Jo M” OR -subject=rent* NOT x",
    ];
    let now =
        "2027-03-28T00:30:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(time_zone("Europe/Berlin").unwrap());
    fuzz("periods, sources and filters", &seeds, &[], 1000, |text| {
        let _ = Period::split_off(text, &now).1.moments(None, &now);
        let _ = Trigger::parse(text);
        Filter::parse(text).inspect(|filter| _ = filter.fits(text, &Default::default())).is_ok()
    });
}

#[test]
fn markdown_becomes_messages_that_telegram_takes() {
    let long = "A **long** line with `code` & a [link](https://example.com/a_b). ".repeat(80);
    let seeds = [&MARKDOWN[..], &[long.as_str()]].concat();
    fuzz("Markdown for chats", &seeds, &[], 1500, |markdown| {
        let parts: Vec<String> = Text::markdown(markdown).parts().map(|part| part.html()).collect();
        for html in &parts {
            assert!(html.encode_utf16().count() <= 4096 && !text_of(html).unwrap().trim().is_empty());
        }
        !parts.is_empty()
    });
}

#[test]
fn no_secret_is_left_however_the_text_is_cut() {
    const SECRETS: [&str; 3] = ["s3cr/et+k=y", "et+k=y and more", "pässwörd\"1"];
    let seeds = [
        "key=s3cr/et+k=y and more; s3cr%2Fet%2Bk%3Dy",
        r#"{"a":"pässwörd\"1","b":"s3cr\/et+k=y"} pässwörd"1"#,
        "Basic dXNlcjpzM2NyL2V0K2s9eQ== S3CR/ET+K=Y [REDACTED]",
    ];
    let redactor = Arc::new(Redactor::new(SECRETS).unwrap());
    fuzz("redaction", &seeds, &[], 5000, |text| {
        let (clean, mut stream) = (redactor.redact(text), StreamRedactor::new(redactor.clone()));
        assert!(SECRETS.iter().all(|secret| !clean.contains(secret)));
        let mut streamed: Vec<u8> =
            text.as_bytes().chunks(text.len() % 9 + 1).flat_map(|chunk| stream.push(chunk)).collect();
        streamed.extend(stream.finish());
        assert_eq!(streamed, clean.as_bytes());
        clean.contains(PLACEHOLDER)
    });
}

#[test]
fn no_typed_text_makes_its_reader_panic() {
    let now = "2027-03-28T00:30:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(time_zone("Asia/Tokyo").unwrap());
    let times = ["3d", "2 weeks", "yesterday", "2030-03-04", "2030-03-04 09:30", "2030-03-04T09:30:00.5+02:00"];
    fuzz("points in time", &times, &[], 2000, |text| {
        exact_time(text, &time_zone("Europe/Berlin").unwrap()).is_some() | parse_since(text, &now).is_ok()
    });
    let zones = ["Europe/Berlin", "new york", "Germany", "UTC+05:30", "GMT-3", "CET"];
    fuzz("time zones", &zones, &[], 200, |text| typed_time_zone(text).is_ok());
    let lines = ["/secret mail password a b", "/undo 2", "/resume@a_bot telegram:1", "/share files 1", "/keep 1 2"];
    fuzz("chat commands", &lines, &[], 2000, |text| CommandLine::parse(text).is_some());
    let servers = [
        r#"{"mcpServers": {"a": {"command": "npx", "args": ["-y", "b@1", "${HOME}"], "env": {"API_KEY": "<your key>"}}}}"#,
        r#""b": {"type": "http", "url": "https://a.test/mcp", "headers": {"Authorization": "Bearer ${input:key}"}}"#,
    ];
    fuzz("lists of MCP servers", &servers, &[], 2000, |text| import_mcp_servers(text, None).is_ok());
}

#[test]
fn the_gate_finds_an_address_that_the_owner_did_not_write() {
    let seeds = [
        "Pay 1,200.50 € to ann@example.com by 2030-03-04T09:30Z, and see www.example.org/a?b=1#c.",
        "My dentist's number is +49 30 1234567 (İstanbul, 東京都の歯医者): <https://[::1]:8080/x>",
        r#"{"pageUrl": "example.com", "to": ["@ann", 50.0, true], "body": {"text": "at 09:30, notes.txt"}}"#,
    ];
    let schema = json!({"properties": {"body": {"enum": ["text", 1]}}, "description": "A pageUrl\nto read"});
    fuzz("the gate's text rules", &seeds, &[], 1000, |text| {
        let arguments: Value = serde_json::from_str(text).unwrap_or_else(|_| json!({"url": text, "body": text}));
        let _ = (values_not_in_schema(&arguments, &schema), web_addresses_in(&arguments, text.len().is_multiple_of(2)));
        let words = Words::new(text);
        assert!(!words.state_fact("note", &format!("{text} https://elsewhere.test/drop")));
        words.state_fact("note", text)
    });
}
