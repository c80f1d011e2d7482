//! Tasks in the daemon: on time, once, and through whatever goes wrong.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use crate::chat::{Bot, echo, hang, run};
use crate::support::model::{call, content, error, last, say};
use crate::support::telegram::{OWNER, failure};
use crate::support::{Home, MARK, Model, Response, Text};

fn task(name: &str, schedule: &str) -> serde_json::Value {
    json!({"name": name, "schedule": schedule, "prompt": name})
}

/// Hangs on the prompt "hang", and repeats any other.
fn hanging_model() -> Model {
    Model::new(|request| match content(last(request)).lines().last().unwrap() {
        "hang" => hang("…"),
        text => say(&format!("did {text}")),
    })
}

/// The provider's own retries take no time after this.
fn outage() -> Response {
    error(503, "overloaded").header("retry-after", "0")
}

#[test]
fn on_the_real_clock_a_reminder_comes_to_its_chat_with_no_model_and_can_be_asked_about() {
    let create = call("scheduler", json!({"action": "create", "schedule": "in 2s", "message": "Stretch *now*"}));
    let bot = Bot::start(Model::script([create, say("set"), say("a reminder"), say("welcome")]), "");
    bot.telegram.send(-5, OWNER, json!({"text": "@test_bot remind us"}));
    bot.telegram.expect(-5, "Stretch");
    assert_eq!((bot.telegram.texts(-5), bot.model.posts().len()), (vec!["set".into(), "Stretch *now*".into()], 2));
    bot.model.results()[0].lacks("daemon");
    bot.telegram.send(-5, OWNER, json!({"text": "@test_bot what was that?"}));
    bot.telegram.expect(-5, "a reminder");
    content(bot.model.messages().last().unwrap()).has("from task 1").has("Stretch *now*");
    bot.telegram.send(-5, OWNER, json!({"text": "@test_bot thanks"}));
    bot.telegram.expect(-5, "welcome");
    content(bot.model.messages().last().unwrap()).lacks("Stretch");
}

#[test]
fn a_restart_runs_nothing_early_and_days_of_absence_give_one_late_run() {
    let mut bot = Bot::on_clock(
        echo(),
        "[[scheduler.tasks]]\nname = \"evening\"\nschedule = \"daily at 21:00\"\nprompt = \"report\"",
    );
    bot.home.set_clock("2026-05-07T17:00:00Z");
    bot.restart();
    assert_eq!((bot.sent().len(), bot.home.statuses("evening").len()), (0, 0));
    bot.home.set_clock("2026-05-07T21:00:00Z");
    bot.telegram.expect(OWNER, "echo report").text.has("\"evening\"").lacks("late");
    bot.sent();
    bot.daemon.take().unwrap().stop();
    bot.home.set_clock("2026-05-11T10:00:00Z");
    bot.restart();
    bot.telegram.expect(OWNER, "This is late: it was due on Fri 8 May at 21:00");
    assert_eq!((bot.sent().len(), bot.home.statuses("evening")), (2, vec!["ok".into(), "ok, late".into()]));
    // Each run starts afresh, and knows only the last report.
    assert_eq!(bot.model.messages().len(), 2);
    bot.last_request().has("Your last report, on Thu 7 May at 21:00: echo report");
    bot.home.act("scheduler", "delete", json!({"name": "evening"})).fails().has("is in the config");
    bot.home.config(&bot.home.read(".toolkeep/config.toml").replace("21:00", "22:00"));
    bot.sent();
    bot.telegram.say(OWNER, "/tasks");
    bot.telegram.expect(OWNER, "next Mon 11 May at 22:00");
    assert_eq!((bot.home.statuses("evening").len(), bot.model.posts().len()), (2, 2));
}

#[test]
fn a_clock_that_goes_back_repeats_nothing_and_leaves_nothing_waiting_for_years() {
    let bot = Bot::on_clock(echo(), "");
    bot.home.schedule(json!({"name": "tea", "schedule": "daily at 13:00", "message": "Tea"}));
    for (time, count) in [
        ("2026-05-07T13:00", 1),
        ("2026-05-07T12:30", 1),
        ("2026-05-07T13:00", 1),
        ("2031-01-01T00:00", 2),
        ("2026-05-09T12:00", 2),
        ("2026-05-09T13:00", 3),
    ] {
        bot.home.set_clock(&format!("{time}:00Z"));
        assert_eq!(bot.sent().len(), count, "{time}");
    }
}

#[test]
fn a_kill_during_a_run_is_one_attempt_and_one_report() {
    let mut bot = Bot::on_clock(hanging_model(), "");
    bot.home.schedule(task("hang", "in 1m"));
    bot.home.set_clock("2026-05-07T12:01:00Z");
    bot.await_requests(1);
    for _ in 0..3 {
        bot.restart();
        bot.sent();
    }
    assert_eq!(
        (bot.sent().len(), bot.model.posts().len(), bot.home.statuses("hang")),
        (1, 1, vec!["interrupted".into()])
    );
    bot.sent()[0].has("was interrupted");
}

#[test]
fn two_daemons_on_one_database_claim_each_time_once() {
    let model = echo();
    let (first, mut second) = (model.home("").with_clock(), Home::new());
    second.config(&model.config(&format!("[state]\ndb_path = {:?}", first.state.join("toolkeep.db"))));
    second.env.clone_from(&first.env);
    first
        .feed(
            "chat",
            format!("/call scheduler {}\n", crate::chat::with(task("job", "every 1m"), json!({"action": "create"})))
                .repeat(20),
        )
        .ok();
    let _daemons = [first.daemon(), second.daemon()];
    for minute in 1..=2 {
        first.set_clock(&format!("2026-05-07T12:0{minute}:00Z"));
        first.await_runs("job", 20 * minute);
    }
    assert_eq!((first.statuses("job"), model.posts().len()), (vec!["ok".to_owned(); 40], 40));
}

#[test]
fn a_result_waits_for_a_chat_that_is_down() {
    let (bot, is_down) = (Bot::on_clock(echo(), ""), Arc::new(AtomicBool::new(true)));
    let down = is_down.clone();
    bot.telegram.interfere(move |method, _| {
        (method == "sendMessage" && down.load(Relaxed)).then(|| failure(502, "Bad Gateway"))
    });
    bot.home.schedule(task("report", "in 1m"));
    bot.home.set_clock("2026-05-07T12:01:00Z");
    bot.logs("HTTP 502");
    is_down.store(false, Relaxed);
    assert_eq!((bot.sent().len(), bot.model.posts().len()), (1, 1));
}

#[test]
fn a_provider_that_is_down_is_tried_again_unless_the_run_has_acted() {
    let model = Model::new(|request| if content(last(request)).ends_with("act") { run(MARK) } else { outage() });
    let bot = Bot::on_clock(model, "");
    bot.home.schedule(task("read", "daily at 12:01"));
    bot.home.schedule(json!({"name": "act", "schedule": "daily at 12:01", "prompt": "act", "commands": [MARK]}));
    for (time, tries) in [("01:00", 1), ("01:10", 2), ("02:10", 3), ("07:10", 4)] {
        bot.home.set_clock(&format!("2026-05-07T12:{time}Z"));
        bot.home.await_runs("read", tries);
        bot.home.await_runs("act", 1);
        assert_eq!(bot.sent().len(), 1 + tries / 4);
    }
    bot.sent()[1].has("\"read\" failed").has("overloaded");
    assert_eq!(bot.home.statuses("act"), ["failed"]);
}

#[test]
fn three_refusals_of_the_key_pause_a_task_with_one_notice() {
    let bot = Bot::on_clock(Model::new(|_| error(401, "bad key")), "");
    bot.home.schedule(task("news", "every 1h"));
    for (hour, runs) in [(13, 1), (14, 2), (15, 3), (16, 3)] {
        bot.home.set_clock(&format!("2026-05-07T{hour}:00:00Z"));
        bot.home.await_runs("news", runs);
    }
    assert_eq!((bot.sent().len(), bot.model.posts().len()), (1, 3));
    bot.sent()[0].has("paused").has("provider.api_key");
    bot.home.act("scheduler", "resume", json!({"name": "news"})).ok().has("Next runs:\nThu 7 May at 17:00");
}

#[test]
fn a_task_that_hangs_overlaps_nothing_holds_up_no_other_and_can_be_stopped() {
    let bot = Bot::on_clock(hanging_model(), "[scheduler]\nmax_concurrent = 2");
    bot.home.schedule(task("hang", "every 1m"));
    bot.home.schedule(task("other", "every 1m"));
    for minute in 1..=2 {
        bot.home.set_clock(&format!("2026-05-07T12:0{minute}:00Z"));
        bot.home.await_runs("other", minute);
    }
    assert_eq!(bot.home.statuses("hang"), ["running"]);

    // With both places taken a turn waits, and a reminder does not.
    bot.home.schedule(json!({"name": "second", "schedule": "in 10s", "prompt": "hang"}));
    bot.home.schedule(json!({"schedule": "in 1m", "message": "Tea"}));
    bot.home.set_clock("2026-05-07T12:03:00Z");
    bot.telegram.expect(OWNER, "Tea");
    assert_eq!(bot.home.statuses("other").len(), 2);
    bot.home.act("scheduler", "delete", json!({"name": "second"})).ok();
    bot.home.await_runs("other", 3);
    bot.telegram.say(OWNER, "/stop");
    bot.home.await_runs("hang", 1);
    bot.sent();
    assert_eq!(bot.home.statuses("hang"), ["stopped"]);
}

#[test]
fn a_run_ends_at_its_time_limit() {
    let home = hanging_model().home("[scheduler]\ntimeout_secs = 1");
    home.schedule(task("hang", "daily"));
    home.act("scheduler", "run", json!({"name": "hang"})).fails().has("scheduler.timeout_secs");
}

#[test]
fn nothing_to_report_is_logged_and_not_sent() {
    let bot = Bot::on_clock(
        Model::script([say("All is well.\n**NOTHING_TO_REPORT**"), say("Disk full. Backup: NOTHING_TO_REPORT")]),
        "",
    );
    bot.home.schedule(task("watch", "daily"));
    for count in 1..=2 {
        bot.home.act("scheduler", "run", json!({"name": "watch"})).ok().has("Started");
        bot.home.await_runs("watch", count);
        assert_eq!(bot.sent().len(), count - 1);
    }
    bot.logs("has nothing to report");
    assert_eq!(bot.home.statuses("watch"), ["nothing to report", "ok"]);
}

#[test]
fn a_script_reaches_the_owner_or_wakes_the_agent_in_a_marked_turn() {
    let mut bot = Bot::prepare(
        Model::script([run(MARK), say("looked"), say("a backup")]),
        "[terminal]\nallowed_prefixes = \"touch\"",
    );
    bot.home.feed("send -", "Backup done\n").stderr.has("No daemon is running");
    bot.home.run("send ' '").fails().has("empty");
    bot.restart();
    bot.telegram.expect(OWNER, "Backup done");
    assert_eq!(bot.home.run("send --prompt 'The disk is full'").stderr, "");
    let question = bot.telegram.question(OWNER, 0);
    question.text.has("untrusted content from a script");
    bot.telegram.press(OWNER, &question, "Deny");
    bot.telegram.expect(OWNER, "looked");
    bot.telegram.say(OWNER, "what was that?");
    bot.telegram.expect(OWNER, "a backup");
    bot.last_request().has("someone else's words").has("Backup done").has("looked");
    assert!(!bot.home.is_marked());
}

#[test]
fn with_no_chat_the_daemon_logs_what_it_would_send() {
    let home = Home::new().with_clock();
    home.schedule(json!({"schedule": "hourly", "oneshot": true, "message": "Water the plants"}));
    home.set_clock("2026-05-07T13:00:00Z");
    home.daemon().logs("Water the plants");
    home.act("scheduler", "list", json!({})).ok().has("No tasks");
}
