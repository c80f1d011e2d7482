//! The events of the bundled mail, feeds and calendar.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::calendar::{calendar, event};
use crate::chat::Bot;
use crate::support::mail::{MailServers, PASSWORD, Security};
use crate::support::model::say;
use crate::support::telegram::OWNER;
use crate::support::{Home, Model, Response, Server, Text, eventually};
use crate::web::LOOPBACK;

/// A server whose one document a test can change. An empty one is a failure.
pub(super) fn changing_server(first: String) -> (Server, impl Fn(String)) {
    let document = Arc::new(Mutex::new(first));
    let served = document.clone();
    let server = Server::new(move |_| match served.lock().unwrap().clone() {
        none if none.is_empty() => Response::new(503, ""),
        text => Response::new(200, text),
    });
    (server, move |text| *document.lock().unwrap() = text)
}

pub(super) fn rss(stories: &[&str], date: &str) -> String {
    let item = |story: &&str| {
        format!(
            "<item><title>{story}</title><guid>{story}</guid><pubDate>{date}</pubDate><link>http://news.example/{story}</link></item>"
        )
    };
    format!("<rss><channel><title>News</title>{}</channel></rss>", stories.iter().map(item).collect::<String>())
}

#[test]
fn a_feed_reports_only_new_entries_and_its_failure_once() {
    let (site, publish) = changing_server(rss(&["two", "one"], "Monday"));
    let mut bot = Bot::prepare(Model::new(|_| say("unused")), &format!("{LOOPBACK}\n[scheduler.poll_secs]\nfeeds = 1"));
    let home = &bot.home;
    let on = format!("feeds:{}/feed.xml", site.url);
    home.act("scheduler", "create", json!({"on": on, "message": "x"})).fails().has("install");
    home.run("skill install feeds --yes").ok();
    home.act("scheduler", "create", json!({"on": "feeds", "message": "x"})).fails().has("no feed is followed");
    home.schedule(json!({"name": "news", "on": on, "filter": "-title:sport", "message": "Read:"}));
    home.call("feed_read", json!({"url": format!("{}/feed.xml", site.url), "only_new": true})).ok();
    home.schedule(json!({"name": "followed", "on": "Feeds", "message": "Once:", "oneshot": true}));
    assert_eq!(home.run_task("news"), "Read:");

    publish(rss(&["one", "two"], "Tuesday"));
    assert_eq!(home.run_task("news"), "Read:");
    publish(rss(&["four", "sport", "three"], "Tuesday"));
    assert_eq!(home.run_task("news"), "Read:\n• News: three\n• News: four");
    home.run_task("followed").has("sport").lacks("two");
    home.act("scheduler", "list", json!({})).ok().lacks("followed");
    publish(rss(&["one", "four"], "Wednesday"));
    assert_eq!(home.run_task("news"), "Read:");

    publish(String::new());
    bot.restart();
    bot.telegram.expect(OWNER, "No events reach task 1").text.has("503");
    bot.home.act("scheduler", "list", json!({})).ok().has("Its source fails");
    bot.home.run("doctor").stdout.has("\"news\": ").has("503");
    publish(rss(&["five", "four"], "Thursday"));
    bot.restart();
    bot.telegram.expect(OWNER, "Events reach task 1 \"news\" again");
    bot.telegram.expect(OWNER, "News: five");
    assert_eq!(bot.telegram.texts(OWNER).len(), 3);
    eventually("a poll's record", || {
        bot.home.audit().iter().any(|record| record["origin"] == "event source" && record["hosts"] == json!([site.url]))
    });
}

#[test]
fn each_time_of_an_appointment_is_reported_once_shortly_before_it() {
    let now = Timestamp::now();
    let at = |minutes: i64| (now + SignedDuration::from_mins(minutes)).strftime("%Y%m%dT%H%M%SZ").to_string();
    let appointments = |dentist: i64, lunch: &str| {
        let all = [
            event("a", &format!("SUMMARY:Dentist|DTSTART:{}", at(dentist))),
            event("b", &format!("SUMMARY:Standup|DTSTART:{}|RRULE:FREQ=DAILY", at(20 - 24 * 60))),
            event(
                "c",
                &format!("SUMMARY:Lunch|DTSTART:{}|STATUS:{lunch}", at(if lunch == "CANCELLED" { 25 } else { 90 })),
            ),
            event("d", &format!("SUMMARY:Begun|DTSTART:{}|DURATION:PT2H", at(-30))),
            event("e", &format!("SUMMARY:Holiday|DTSTART;VALUE=DATE:{}", &at(30)[..8])),
        ];
        calendar(&all.join("|"))
    };
    let (site, publish) = changing_server(appointments(15, "CONFIRMED"));
    let home = Home::new();
    home.run(&format!("skill install calendar --yes --set url={}/mine.ics", site.url)).ok();
    home.act("scheduler", "create", json!({"on": "calendar:soonish", "message": "x"})).fails().has("calendar:10m");
    home.schedule(json!({"name": "next", "on": "calendar: 30 minutes", "message": "Soon:"}));

    let reported = home.run_task("next");
    assert_eq!(reported.has("Dentist").has("Standup").lines().count(), 3, "{reported}");
    assert_eq!(home.run_task("next"), "Soon:");
    publish(appointments(28, "CANCELLED"));
    assert_eq!(home.run_task("next").has("Dentist").lines().count(), 2);
}

fn letter(from: &str, subject: &str) -> String {
    format!("From: {from}\r\nTo: me@example.com\r\nSubject: {subject}\r\n\r\nAbout the {subject}.\r\n")
}

#[test]
#[ignore = "needs Dovecot and aiosmtpd"]
fn new_mail_reaches_the_chat_once_with_the_real_servers() {
    const LANDLORD: &str = "Jo Landlord <jo@flats.example>";
    let servers = MailServers::start(PASSWORD);
    servers.deliver(1, letter(LANDLORD, "deposit"));
    let mut bot = Bot::prepare(Model::new(|_| say("The landlord wrote.")), &servers.trust());
    servers.install(&bot.home, Security::Tls);
    bot.home.act("scheduler", "create", json!({"on": "mail:Absent", "message": "x"})).fails().has("The folders are");
    bot.home.schedule(json!({"name": "rent", "on": "mail", "filter": "from:landlord", "prompt": "Tell me"}));

    // A server gives the time of arrival in whole seconds.
    std::thread::sleep(Duration::from_millis(1100));
    servers.deliver(2, letter(LANDLORD, "heating"));
    servers.renumber();
    bot.restart();
    bot.telegram.expect(OWNER, "The landlord wrote.");
    bot.turns()[0]
        .has("1 event")
        .has("Jo Landlord <jo@flats.example>: heating")
        .has("INBOX:77:")
        .has("About the heating");

    let logins = || servers.logs("Login:").matches("Login:").count();
    let logins_so_far = logins();
    servers.deliver(3, letter("news@example.net", "offers"));
    servers.deliver(4, letter(LANDLORD, "keys"));
    eventually("the second turn", || bot.turns().len() == 2);
    bot.turns()[1].has("1 event").has("keys");
    assert_eq!(logins(), logins_so_far);
    assert!(servers.stored("").iter().all(|(flags, _)| flags.is_empty()));
    bot.home.await_runs("rent", 2);
    let labels: String = bot.home.database().query_one("SELECT max(mark) FROM runs", [], |row| row.get(0)).unwrap();
    labels.has(r#"{"sender":"jo@flats.example"}"#);
}
