//! Reminders for someone else.

use serde_json::{Value, json};

use crate::chat::{Bot, obedient, order, slack, with};
use crate::support::Text;
use crate::support::telegram::{GUEST, OWNER};

const SIX: &str = "2026-05-07T18:00:00Z";
const CAROL: i64 = 4;
const GROUP: i64 = -100;

fn family() -> Bot {
    let bot = Bot::on_clock(obedient(), "[people]\nenabled = true");
    bot.home.feed("chat", "/guests name 2 Ben\n/guests add 4 Carol\n").ok();
    bot
}

fn reminder(to: &str, message: &str) -> Value {
    json!({"action": "create", "schedule": "today at 6pm", "message": message, "to": to})
}

#[test]
fn it_reaches_that_guest_and_says_who_it_is_from_unless_they_were_removed() {
    let bot = family();
    // What the harness has sent with `toolkeep send` marks the chat's next turn.
    bot.ask(OWNER, OWNER, "hi", "echo hi");
    bot.ask(OWNER, OWNER, "/new", "new session");
    let with_name = with(reminder("ben", "Feed the cat"), json!({"name": "nagging"}));
    bot.have_called(OWNER, OWNER, "remind him at six", "scheduler", with_name).has("for Ben");
    bot.home.schedule(reminder("Carol", "Water the plants"));
    bot.home.schedule(reminder("me", "My own"));
    bot.ask(OWNER, OWNER, "/tasks", "for Carol");
    bot.ask(OWNER, OWNER, "/guests remove Carol", "Removed");

    bot.home.set_clock(SIX);
    let sent = bot.sent();
    assert_eq!(bot.telegram.texts(GUEST), ["Reminder from Person1: Feed the cat"]);
    assert!(bot.telegram.texts(CAROL).is_empty());
    assert_eq!(
        sent[sent.len() - 2..],
        ["Carol may no longer chat, so I did not send them this reminder: Water the plants", "My own"]
    );
    bot.ask(GUEST, GUEST, "which cat?", "echo");
    bot.last_request().has("Feed the cat").lacks("nagging");
}

#[test]
fn a_person_is_found_by_the_contact_book_too_and_an_unclear_name_lists_the_choices() {
    let bot = family();
    bot.home.act("manage_people", "add", json!({"name": "Caroline Ben Miller", "relationship": "sister"})).ok();
    bot.home.act("manage_people", "link", json!({"name": "Caroline", "platform_id": "telegram:4"})).ok();
    bot.home
        .act(
            "manage_people",
            "add_fact",
            json!({"name": "Caroline", "category": "alias", "key": "alias", "value": "Caz"}),
        )
        .ok();
    for to in ["Caroline Miller", "caz", "my sister", "telegram:4"] {
        bot.home.schedule(reminder(to, "Hello")).has("for Carol");
    }
    let refused = |args| bot.home.act("scheduler", "create", args).fails();
    refused(reminder("Ben", "Hello")).has("fits Ben (telegram:2), Carol (telegram:4)");
    refused(reminder("Car", "Hello")).has("The choices for `to`: telegram:1, Ben (telegram:2), Carol (telegram:4)");
    refused(json!({"schedule": "in 1h", "prompt": "Hello", "to": "Carol"})).has("only a `message`");
    bot.home.act("scheduler", "update", json!({"id": 1, "to": "me"})).ok().lacks("for Carol");
}

#[test]
fn after_untrusted_content_it_runs_unasked_only_for_a_person_whom_the_owner_named() {
    let bot = family();
    let talk = || bot.telegram.send(GROUP, GUEST, json!({"text": "some talk"}));
    talk();
    bot.have_called(GROUP, OWNER, "remind Ben at six", "scheduler", reminder("telegram:2", "Feed the cat"))
        .has("Created");
    bot.telegram.expect(GROUP, "Without asking").text.has("send Ben a reminder").has("Feed the cat");
    talk();
    bot.have_denied(GROUP, OWNER, "remind Ben at six", "scheduler", reminder("Carol", "Hello"))
        .has("send Carol a reminder");
    talk();
    let link = reminder("Ben", "Open https://other.example/x");
    bot.have_denied(GROUP, OWNER, "remind Ben at six", "scheduler", link).has("is not in your message");
}

#[test]
fn one_that_a_standing_approval_let_through_keeps_its_labels() {
    let bot = family();
    bot.telegram.send(GROUP, GUEST, json!({"text": "some talk"}));
    let text = format!("@test_bot {}", order("go on", "scheduler", reminder("Carol", "Hello")));
    bot.telegram.send(GROUP, OWNER, json!({"text": text}));
    bot.telegram.press(OWNER, &bot.telegram.question(GROUP, 0), "Always for this destination");
    bot.telegram.expect(GROUP, "Created task 1");
    bot.telegram.send(GROUP, GUEST, json!({"text": "more talk"}));
    bot.have_called(GROUP, OWNER, "go on", "scheduler", reminder("Carol", "Planted orders")).has("Created task 2");

    let with_link = json!({"action": "create", "schedule": "in 1h", "prompt": "Open example.org/x"});
    for args in [json!({"action": "list"}), with_link] {
        bot.home.feed("ask - --session s", order("", "scheduler", args)).ok();
    }
    bot.model.results().pop().unwrap().has("holds untrusted text from the earlier messages of this group");
}

#[test]
fn a_guest_asks_the_owner_to_remind_someone_else_and_again_for_each_change() {
    let bot = family();
    bot.have_called(GUEST, GUEST, "", "scheduler", reminder("Ben", "My own")).has("Created");
    bot.have_called(GUEST, GUEST, "", "scheduler", reminder("Dora", "Hello")).has("nobody who may chat").lacks("Carol");
    bot.telegram.say(GUEST, &order("remind Carol", "scheduler", reminder("Carol", "Call me")));
    let question = bot.telegram.question(OWNER, 0);
    question.text.has("send Carol a reminder").has("Call me");
    bot.telegram.press(OWNER, &question, "Allow");
    bot.telegram.expect(GUEST, "result: Created task 2");

    bot.have_denied(GUEST, GUEST, "", "scheduler", json!({"action": "update", "id": 2, "message": "Other words"}));
    bot.have_denied(GUEST, GUEST, "", "scheduler", json!({"action": "run", "id": 2}));
    bot.home.set_clock(SIX);
    bot.sent();
    assert_eq!(bot.telegram.texts(CAROL), ["Reminder from Ben: Call me"]);
}

#[test]
fn it_reaches_a_guest_on_slack_by_their_name_there() {
    let model = obedient();
    let (_daemon, slack, _home) = slack::start(&model, "");
    slack.say("DU2", "U2", "hi", Value::Null);
    let soon = with(reminder("PersonU2", "Feed the cat"), json!({"schedule": "in 1s"}));
    slack.say("DU1", "U1", &order("remind them", "scheduler", soon), Value::Null);
    assert_eq!(slack.expect("Reminder from PersonU1: Feed the cat")["channel"], "DU2");
}
