//! `usage`, `/cost` and `audit --since`.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};
use toolkeep_config::{parse_since, time_zone};

use crate::support::guests::repository;
use crate::support::model::{delta, events};
use crate::support::{Home, Model, Text};

/// Each request uses 1,000 tokens in, of which 400 are cached, and 100 out. The model `reporting` gives its own cost.
fn metered() -> Model {
    Model::new(|request| {
        let mut usage =
            json!({"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}});
        if request["model"] == "reporting" {
            usage["cost"] = json!(0.5);
        }
        let end = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage});
        events(&[delta(json!({"content": "ok"})), end, json!("[DONE]")])
    })
}

fn report(home: &Home, flags: &str) -> Value {
    home.run(&format!("usage --json {flags}")).json()
}

#[test]
fn when_takes_what_people_type_in_the_owners_zone() {
    // A Thursday, at 00:30 in Berlin.
    let now =
        "2026-05-06T22:30:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(time_zone("Europe/Berlin").unwrap());
    for (texts, expected) in [
        ("today|Thursday| TODAY ", "2026-05-07 00:00"),
        ("yesterday|wed|since yesterday", "2026-05-06 00:00"),
        ("week|2026-05-01|1 May|May 1st, 2026|may|this month", "2026-05-01 00:00"),
        ("month", "2026-04-08 00:00"),
        ("monday|last Monday|this week", "2026-05-04 00:00"),
        ("last thursday", "2026-04-30 00:00"),
        ("7d|a week ago|last 7 days|1w", "2026-04-30 00:30"),
        ("3 days ago|three days|72h", "2026-05-04 00:30"),
        ("90m|1h30m|1.5 hours ago", "2026-05-06 23:00"),
        ("14:00|yesterday at 2pm|2026-05-06T14:00|2026-05-06 14:00|2026-05-06T12:00:00Z", "2026-05-06 14:00"),
        ("24 December", "2025-12-24 00:00"),
    ] {
        for text in texts.split('|') {
            assert_eq!(parse_since(text, &now).unwrap().strftime("%F %H:%M").to_string(), expected, "{text}");
        }
    }
    for (text, why) in [
        ("03/04", "swapped"),
        ("7", "needs a unit"),
        ("1M", "minutes or months"),
        ("last week", "could mean"),
        ("tomorrow", "future"),
        ("in 3 days", "future"),
        ("2030-01-01", "future"),
        ("30 February", "no such date"),
        ("monday 1 may", "is a Friday"),
        ("999999 years", "too long ago"),
        ("daily", "repeats"),
        ("soon", "\"soon\""),
    ] {
        parse_since(text, &now).unwrap_err().to_string().has(why).has("These work");
    }
}

#[test]
fn money_comes_from_the_provider_or_the_config_and_a_part_is_never_shown_as_the_sum() {
    let model = metered();
    let home = model.home("");
    home.run("ask hi").ok();
    home.run("usage").ok().has("1100 tokens").has("[prices.\"scripted\"]").lacks("$");

    home.feed("chat", "/model reporting\nhi\n/cost\n").ok().has("out), $0.5000\n").has("at least $0.5000");
    let total = &report(&home, "")["total"];
    assert_eq!(
        [&total["cost"], &total["known_cost"], &total["unpriced_requests"]],
        [&json!(null), &json!(0.5), &json!(1)]
    );

    let prices = "[prices.reporting]\ninput = 99\noutput = 99\n[prices.Scripted]\ninput = 2.5\noutput = 10\n";
    home.config(&model.config(prices));
    home.run("usage").ok().has("at least $0.5025");
    home.config(&model.config(&format!("{prices}cached_input = 0.25")));
    home.run("usage").ok().has("$0.5026").has("$0.0026").lacks("at least").lacks("missing");
    assert_eq!(report(&home, "")["total"]["cost"], 0.5026);
    assert_eq!(home.run("ask hi --json").json()["usage"]["cost"], 0.0026);

    let price = json!({"action": "set", "key": "prices.\"gpt-4.1\"", "value": "{ input = 1, output = 2.5 }"});
    home.feed("tool call manage_config - --yes", price.to_string()).ok();
    for (price, why) in
        [("input = -1\noutput = 1", "from 0"), ("input = \"$2\"\noutput = 1", "2.5"), ("input = 1", "`output`")]
    {
        home.config(&format!("[prices.m]\n{price}"));
        home.run("usage").fails().has(why);
    }
}

#[test]
fn periods_count_only_their_own_requests_and_calls() {
    let model = metered();
    let home = model.home("");
    let now = Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC);
    for days in [40, 20, 3, 1, 0] {
        home.feed(&format!("chat --session {days}"), "hi\n/call calculate {\"expression\":\"1\"}\n").ok();
        let then = now.checked_sub(days.days()).unwrap();
        let (day, at, session) = (then.date().to_string(), then.timestamp().as_millisecond(), days.to_string());
        home.database().execute("UPDATE usage SET day = ?, at = ? WHERE session = ?", (day, at, &session)).unwrap();
        home.database().execute("UPDATE audit SET started_at = ? WHERE session = ?", (at, &session)).unwrap();
    }
    for (since, count) in [("month", 4), ("week", 3), ("yesterday", 2), ("25h", 2), ("24h", 1)] {
        assert_eq!(report(&home, &format!("--since {since}"))["total"]["requests"], count, "{since}");
        assert_eq!(home.run(&format!("audit --json --since {since}")).json().as_array().unwrap().len(), count);
    }
    assert_eq!(report(&home, "")["days"].as_array().unwrap().len(), 5);
    home.feed("chat", "/cost Yesterday\n").ok().has("Yesterday, ").has("1100 tokens").lacks("2200");
    home.feed("chat", "/cost week\n/cost month\n").ok().has("3300 tokens").has("4400 tokens");
    home.run("audit --since 03/04").fails().has("swapped");
}

#[test]
fn a_task_keeps_its_name_after_it_is_deleted_but_not_after_a_purge_of_whom_it_names() {
    let model = metered();
    let home = model.home("");
    let act = |tool: &str, args: Value| home.feed(&format!("tool call {tool} - --yes"), args.to_string()).ok();
    home.schedule(json!({"name": "News for Ann Lee", "schedule": "daily", "prompt": "go"}));
    for action in ["run", "run", "delete"] {
        act("scheduler", json!({"action": action, "id": 1}));
    }
    home.run("ask hi").ok();
    home.run("usage").ok().has("In all: 3300 tokens").has("News for Ann Lee (task 1): 2200 tokens");

    for action in ["add", "purge"] {
        act("manage_people", json!({"action": action, "name": "Ann Lee"}));
    }
    home.run("usage").ok().has("task 1: 2200 tokens").lacks("Ann");
}

#[test]
fn what_0_1_0_counted_is_reported_with_its_tasks() {
    let home = Home::new();
    home.config("");
    let dump = std::fs::read_to_string(repository().join("tests/releases/0.1.0/toolkeep.sql")).unwrap();
    home.database().execute_batch(&dump).unwrap();
    let rows = "INSERT INTO usage VALUES ('2026-12-27', 'task:1', 'm', 1, 5, 0, 1, 0), ('2026-12-27', 'task:9', 'm', 1, 6, 0, 1, 0)";
    home.database().execute(rows, []).unwrap();
    home.run("usage").ok().has("scripted: 30 tokens").has("Morning check (task 1): 6 tokens").has("task 9: 7 tokens");
}
