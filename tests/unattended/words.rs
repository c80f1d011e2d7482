//! How schedules and times are shown.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;
use toolkeep_config::Schedule;

use super::NOON;
use crate::support::{Home, Text};

#[test]
fn a_schedule_is_described_by_what_it_matches() {
    let now = NOON.parse::<Timestamp>().unwrap().to_zoned_datetime(TimeZone::UTC);
    for (text, words) in [
        ("0 7 * * 1-5", "every weekday at 07:00"),
        ("@weekly", "every Sunday at 00:00"),
        ("0 10 * * 7,6", "every Saturday and Sunday at 10:00"),
        ("daily at 5:30pm and 9am", "every day at 09:00 and 17:30"),
        ("hourly", "every hour on the hour"),
        ("* * * * *", "every minute"),
        ("*/15 9-17 * * MON-FRI", "every 15 minutes from 09:00 to 17:45, every weekday"),
        ("*/30 22-23,0-1 * * *", "every 30 minutes from 00:00 to 01:30 and from 22:00 to 23:30"),
        ("*/40 * * * *", "every hour at 0 and 40 minutes past"),
        ("5/20 * * * *", "every hour at 5, 25 and 45 minutes past"),
        ("30 */5 * * *", "every 5 hours from 00:30 to 20:30"),
        ("0 1,2,4,8,16 * * *", "every day at 01:00, 02:00, 04:00, 08:00 and 16:00"),
        ("0 0 */10 * *", "on the 1st, the 11th, the 21st and the 31st of every month at 00:00"),
        ("0 9 4 3 *", "on the 4th of March at 09:00"),
        ("0 9 * 6-8 *", "every day in June to August at 09:00"),
        ("0 9 1-7 * 1", "on the 1st to the 7th of every month and also every Monday at 09:00"),
        ("0 9 1-31 * 1", "every day at 09:00"),
        ("0 9 13 * +5", "on the 13th of every month, if that is a Friday, at 09:00"),
        ("0 9 L * ?", "on the last day of every month at 09:00"),
        ("0 9 15W,LW * *", "on the weekday nearest the 15th and the last weekday of every month at 09:00"),
        ("0 9 * 1,7 1#2,5L", "on the second Monday and the last Friday of January and July at 09:00"),
        ("every 90m", "every 1 hour and 30 minutes"),
        ("every 24h", "every day"),
        ("every 10 days", "every 10 days"),
        ("every 1.5s", "every 1.5 seconds"),
        ("every other monday at 9", "every 2 weeks on Monday at 09:00"),
    ] {
        assert_eq!(Schedule::parse(text, &now).unwrap().repetition_in_words().unwrap(), words, "{text}");
    }
}

#[test]
fn answers_lists_and_histories_hold_neither_cron_nor_iso() {
    let home = Home::new().with_clock();
    let shown = [
        home.schedule(json!({"name": "a", "schedule": "0 7 * * 1-5", "message": "x"})),
        home.schedule(json!({"schedule": "2027-03-04T09:00:00Z", "message": "x"})),
        home.act("scheduler", "update", json!({"id": 1, "schedule": "8:00"})).ok(),
        home.act("scheduler", "run", json!({"id": 1})).ok(),
        home.act("scheduler", "history", json!({"id": 1})).ok(),
        home.act("health_probe", "create", json!({"probe_type": "file", "target": ".", "schedule": "*/5 * * * *"}))
            .ok(),
        home.feed("chat", "/tasks\n/probes\n").ok(),
    ];
    shown[1].has("once, on Thu 4 Mar 2027 at 09:00");
    shown[4].has("Thu 7 May at 12:00 ok");
    shown[6].has("every weekday at 08:00; next Fri 8 May at 08:00").has("every 5 minutes");
    shown.join("\n").lacks("*").lacks("-0");
}

#[test]
fn an_approval_gives_the_schedule_in_words() {
    let home = Home::new().with_clock();
    home.config("");
    let mut chat = home.terminal("chat");
    let task = json!({"action": "create", "schedule": "0 7 * * 1", "prompt": "p", "trusted": true});
    chat.answer("> ", &format!("/call scheduler {task}"));
    chat.answer("[y/N]", "n").has("every Monday at 07:00 (UTC)");
    let probe = json!({"action": "create", "probe_type": "command", "target": "touch x", "schedule": "0 * * * *"});
    chat.answer("> ", &format!("/call health_probe {probe}"));
    chat.answer("[y/N]", "n").has("schedule: every hour on the hour");
}
