use super::{Bot, run};
use crate::support::model::say;
use crate::support::telegram::{GUEST, OWNER, STRANGER, failure};
use crate::support::{MARK, Model, Text, eventually};

#[test]
fn only_an_owners_first_press_counts() {
    let command = format!("echo ran >> log # {} a\u{202e}b <b>", "x".repeat(5000));
    let bot = Bot::start(Model::script([run(&command), say("finished")]), "");
    let telegram = &bot.telegram;
    telegram.say(OWNER, "work");
    let question = telegram.question(OWNER, 0);
    assert_eq!(question.labels(), ["Allow once", "Deny", "Allow for the rest of this turn", "Always for this command"]);
    telegram.texts(OWNER).concat().has(&command.replace('\u{202e}', "\\u{202e}"));

    telegram.press_unanswered(STRANGER, &question, "Allow");
    telegram.press(GUEST, &question, "Allow").has("Only an owner");
    assert_eq!((bot.model.posts().len(), telegram.calls("answerCallbackQuery").len()), (1, 1));
    (0..2).for_each(|_| drop(telegram.press_unanswered(OWNER, &question, "Allow")));
    telegram.expect(OWNER, "finished");
    assert_eq!(bot.home.read(".toolkeep/workspace/log"), "ran\n");
    assert!(telegram.expect(OWNER, "Answered: Allow").request.get("reply_markup").is_none());
    telegram.press(OWNER, &question, "Always").has("expired");
    assert_eq!(telegram.texts(OWNER).last().unwrap(), "finished");
}

#[test]
fn deny_refuses_and_always_lasts() {
    let bot = Bot::start(Model::script([run(MARK), run(MARK), run("touch other"), say("finished")]), "");
    bot.telegram.say(OWNER, "work");
    let first = bot.telegram.question(OWNER, 0);
    bot.telegram.press(OWNER, &first, "Deny");
    let second = bot.telegram.question(OWNER, first.id);
    second.text.has(": From now on, allow any `touch`");
    assert!(!bot.home.is_marked());
    bot.ask(OWNER, OWNER, "/tasks", "once an owner has answered my question");
    bot.telegram.press(OWNER, &second, "Always");
    let finished = bot.telegram.expect(OWNER, "finished");
    eventually("the list of tasks", || bot.telegram.shown(OWNER).iter().any(|sent| sent.id > finished.id));
    assert!(bot.home.workspace().join("other").exists());
}

#[test]
fn a_question_expires_counted_from_its_delivery() {
    let bot = Bot::start(Model::script([run(MARK), say("finished")]), "[approvals]\ntimeout_secs = 2");
    let mut outage = vec![failure(500, "Internal Server Error"); 2];
    bot.telegram.interfere(move |_, args| outage.pop_if(|_| args.get("reply_markup").is_some()));
    bot.telegram.say(OWNER, "work");
    bot.telegram.expect(OWNER, "Expired.");
    bot.telegram.expect(OWNER, "finished");
    bot.model.results()[0].has("no answer came within 2 s");
}

#[test]
fn a_question_that_cannot_be_delivered_is_denied_and_stop_withdraws_one() {
    let bot = Bot::start(Model::script([run(MARK), say("could not"), run(MARK)]), "");
    bot.telegram.interfere(|_, args| {
        (args["chat_id"] == OWNER).then(|| failure(403, "Forbidden: bot was blocked by the user"))
    });
    bot.telegram.say(GUEST, "work");
    bot.telegram.expect(GUEST, "could not");
    bot.model.results()[0].has("nobody to ask");

    bot.telegram.interfere(|_, _| None);
    bot.telegram.say(OWNER, "work");
    let question = bot.telegram.question(OWNER, 0);
    bot.telegram.say(OWNER, "/stop");
    bot.telegram.expect(OWNER, "Withdrawn.");
    bot.telegram.press(OWNER, &question, "Allow").has("expired");
    assert!(!bot.home.is_marked());
}
