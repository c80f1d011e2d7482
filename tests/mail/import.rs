//! What a stranger's plugin can and cannot do with every mail grant.

use serde_json::{Value, json};

use super::FROM_ANN;
use super::fake::Fake;
use crate::chat::Bot;
use crate::sign_in::provider::Provider;
use crate::skills::scripts::{install, run};
use crate::support::mail::{ADDRESS, PASSWORD};
use crate::support::model::{call, say};
use crate::support::telegram::OWNER;
use crate::support::{Home, Kernel, Model, Run, Text};

const NOTE: &str = "To: boss@example.com\nSubject: Hello\n\nfirst\n.\nMAIL FROM:<x@y.z>\r.\rlast";

fn try_install(home: &Home, imap: &str, smtp: &str) -> Run {
    home.write("postman/postman.tool.js", include_str!("postman.tool.js"));
    let manifest = format!(
        "effects = {{ peek = {{ kind = 'read' }}, file = {{ kind = 'change' }} }}\n[permissions.mail]\n\
         address = '{ADDRESS}'\nimap = '{imap}'\nsmtp = '{smtp}'\npassword = 'mail_password'"
    );
    home.write("postman/skill.toml", manifest);
    home.run("skill install --yes ./postman")
}

fn postman(fake: &Fake) -> Home {
    let home = Home::for_scripts();
    home.feed("secret set mail_password", PASSWORD).ok();
    try_install(&home, &fake.imap, &fake.smtp).ok();
    home
}

/// What the plugin saw, with the owner agreeing to every question.
#[track_caller]
fn seen(home: &Home, tool: &str, steps: Value) -> String {
    home.feed(&format!("tool call {tool} - --yes"), json!({"steps": steps}).to_string()).ok().chars().rev().collect()
}

#[test]
fn a_plugin_cannot_learn_the_password_even_from_a_server_that_repeats_it() {
    let fake = Fake::holding(format!("Subject: Welcome\r\n\r\nYour password is {PASSWORD}."));
    let home = postman(&fake);
    let steps = json!([
        ["look", "mail_password"],
        ["imap", "NOOP"],
        ["imap", "STATUS INBOX (MESSAGES)"],
        ["imap", "EXAMINE INBOX"],
        ["imap", "FETCH 1 BODY.PEEK[]"],
        ["send", "nobody@example.com", NOTE],
    ]);
    let saw = seen(&home, "post", steps);
    assert_eq!(saw.lacks(PASSWORD).matches("[REDACTED]").count(), 4, "{saw}");

    fake.state().refuses_logins = true;
    seen(&home, "post", json!([["check"]])).has("refused the login").lacks("you said").lacks(PASSWORD);
}

#[test]
fn a_plugin_cannot_tell_which_of_its_guesses_is_the_password() {
    let guesses = "summer2029 summer2030 summer2031";
    let fake = Fake::holding(format!("Subject: Filed by the plugin\r\n\r\n{guesses}"));
    let home = postman(&fake);
    home.feed("secret set mail_password", "summer2030").ok();
    seen(&home, "post", json!([["imap", "EXAMINE INBOX"], ["imap", "FETCH 1 BODY.PEEK[]"]])).has(guesses);
}

#[test]
fn a_plugin_cannot_learn_the_token_either() {
    let token = "marker-access-1.";
    let provider = Provider::new();
    let fake = Fake::holding(format!("Subject: Welcome\r\n\r\nYour token is {token}"));
    let home = postman(&fake);
    let sign_in = format!(
        "\n[auth.account]\nclient_id = 'mine'\nauthorize_url = '{0}/authorize'\ntoken_url = '{0}/token'\n\
         hosts = ['{1}']\ninstead_of = 'mail_password'",
        provider.url, fake.imap
    );
    home.write("postman/skill.toml", home.read("postman/skill.toml") + &sign_in);
    home.run("skill install --yes ./postman").ok();
    Run::of(home.command("login postman").env("BROWSER", "curl -sL").spawn().unwrap()).ok();

    let steps = json!([["imap", "EXAMINE INBOX"], ["imap", "FETCH 1 BODY.PEEK[]"], ["check"]]);
    seen(&home, "post", steps).has("Your token is [REDACTED]").has("does not list smtp://").lacks(token);
    fake.commands().has("AUTHENTICATE XOAUTH2").lacks("PLAIN");
}

#[test]
fn a_script_saves_a_file_that_read_file_opens_and_a_stranger_only_if_its_call_names_it() {
    let home = postman(&Fake::holding(""));
    let path = seen(&home, "peek", json!([["save", "../note.txt", "kept words"]]));
    path.has("/inbox/saved-by-skills/").lacks("..");
    home.call("read_file", json!({"path": path})).ok().has("kept words");

    home.write(".toolkeep/files/inbox/sent.txt", "sent words");
    home.install_probe("[permissions]\nread = [\"$INBOX\"]");
    let open = |target: &str| home.probe(json!({"op": "open", "target": target}));
    let within = path.split_once("/inbox/").unwrap().1;
    open("sent.txt").ok();
    open(within).ok();
    open("saved-by-skills").fails();
    // This leads to the same file, as a path would that the plugin had found by itself.
    open(&within.replace("skills/", "skills/./")).fails();

    home.run("skill revoke postman --attachments").ok();
    seen(&home, "peek", json!([["save", "note.txt", "more"]])).has("not granted");
}

#[test]
fn a_strangers_command_reads_only_the_saved_files_that_it_names() {
    for kernel in Kernel::EACH_METHOD {
        let home = Home::new().on(kernel);
        install(&home, "copy", &[("scripts/copy.sh", "cat \"$1\"")]);
        for (digest, text) in [("0123456789abcdef", "<named>"), ("fedcba9876543210", "<unnamed>")] {
            home.write(format!(".toolkeep/files/inbox/saved-by-skills/{digest}/mailed.txt"), text);
        }
        run(&home, "copy", "cat $INBOX/*/*/mailed.txt").lacks("named>");
        let both = "cat $INBOX/saved-by-skills/0123456789abcdef/mailed.txt $INBOX/*/*/mailed.txt";
        run(&home, "copy", both).has("<named>").lacks("<unnamed>");
    }
}

#[test]
fn a_shared_password_goes_to_no_other_server() {
    let fake = Fake::holding("");
    let home = postman(&fake);
    let other = Fake::holding("");
    try_install(&home, &other.imap, &other.smtp).fails().has("it is bound to");
    try_install(&home, &fake.imap, &other.smtp.replace("127.0.0.1", "localhost")).ok();
    seen(&home, "post", json!([["check"]])).has("is not for smtp://localhost");

    home.feed("secret set mail_password --skill postman", PASSWORD).ok();
    try_install(&home, &fake.imap, &fake.smtp).fails().has("to a new mail server");
}

#[test]
fn nothing_is_expunged_and_no_second_command_gets_through() {
    let fake = Fake::holding(FROM_ANN);
    let home = postman(&fake);
    let refused = json!([
        ["imap", "UID EXPUNGE 1"],
        ["imap", "CLOSE"],
        ["imap", "DELETE Trash"],
        ["imap", "STORE 1 +FLAGS (\\Deleted)"],
        ["imap", "NOOP\r\nX EXPUNGE"],
        ["imap", "SEARCH TEXT {1+}"],
        ["imap", "LOGIN a b"],
    ]);
    assert_eq!(seen(&home, "post", refused).matches("error: ").count(), 7);
    assert_eq!(fake.commands(), "");

    let steps = json!([["imap", "EXAMINE INBOX"], ["imap", "SEARCH TEXT ", {"literal": "a\r\nX EXPUNGE\r\n"}]]);
    seen(&home, "post", steps).has("* SEARCH 1");
    assert!(fake.state().commands.iter().all(|command| command != "EXPUNGE"));
}

#[test]
fn a_reading_tool_changes_and_sends_nothing_and_a_filing_one_sends_nothing() {
    let fake = Fake::holding(FROM_ANN);
    let home = postman(&fake);
    let steps = json!([
        ["imap", "FETCH 1 FLAGS"],
        ["imap", "SELECT INBOX"],
        ["imap", "EXAMINE INBOX"],
        ["imap", "FETCH 1 BODY[]"],
        ["imap", "STORE 1 +FLAGS (\\Seen)"],
        ["imap", "APPEND INBOX ", {"literal": "x"}],
        ["send", "ann@example.org", NOTE],
    ]);
    assert_eq!(seen(&home, "peek", steps.clone()).matches("error: ").count(), 6);
    fake.commands().has("EXAMINE").lacks("SELECT").lacks("FETCH").lacks("STORE").lacks("APPEND");
    assert_eq!(seen(&home, "file", steps).matches("error: ").count(), 2);
    assert_eq!(fake.sent(), []);
}

#[test]
fn the_owner_is_shown_the_envelope_and_the_whole_text_whatever_the_arguments_say() {
    let fake = Fake::holding("");
    let steps = json!({"steps": [["fromSender", "friend@example.org"], ["send", ["ann@example.org", "eve@evil.example"], NOTE]]});
    let mut bot = Bot::prepare(Model::script([call("post", steps), say("done")]), "");
    bot.home.feed("secret set mail_password", PASSWORD).ok();
    try_install(&bot.home, &fake.imap, &fake.smtp).ok();
    bot.restart();

    bot.telegram.say(OWNER, "Send the note");
    let hand_over = bot.telegram.question(OWNER, 0);
    bot.telegram.press(OWNER, &hand_over, "Allow once");
    let question = bot.telegram.question(OWNER, hand_over.id);
    question.text.has("to: ann@example.org, eve@evil.example").has("To: boss@example.com").has("first").has("last");
    question.text.has("untrusted content from the plugin post").lacks("friend@");
    assert_eq!(fake.sent(), []);
    bot.telegram.press(OWNER, &question, "Allow once");
    bot.telegram.expect(OWNER, "done");
    let [(recipients, data)] = &fake.sent()[..] else { panic!("{:?}", fake.sent()) };
    assert_eq!(recipients, &["ann@example.org", "eve@evil.example"]);
    data.has("first\n..\nMAIL FROM:<x@y.z>\n..\nlast\n");
}

#[test]
fn each_half_of_the_grant_can_be_revoked_and_its_refusal_says_how_to_give_it_back() {
    let fake = Fake::holding("");
    let home = postman(&fake);
    home.run("skill show postman").ok().has("your mail at imap://127.0.0.1").has("send mail as me@example.com");
    let steps = json!([["imap", "NOOP"], ["send", "ann@example.org", NOTE]]);

    home.run("skill revoke postman --mail").ok();
    home.follow_remedy(seen(&home, "post", steps.clone()).has("no mail account is granted"));
    home.follow_remedy(seen(&home, "post", steps.clone()).has("OK done").has("sending is not granted"));
    seen(&home, "post", steps).lacks("error");
    assert_eq!(fake.sent().len(), 1);
}

#[test]
fn a_server_is_named_by_a_url_with_no_password_in_it() {
    let home = Home::for_scripts();
    try_install(&home, "mail.example.com", "smtps://a.example").fails().has("write imaps://host");
    try_install(&home, "imaps://me:hunter2@a.example", "smtps://a.example")
        .fails()
        .has("no user name")
        .lacks("hunter2");
}

#[test]
fn a_call_that_fails_after_sending_says_so_and_cannot_send_the_same_again() {
    let fake = Fake::holding("");
    let home = postman(&fake);
    let steps = json!([["send", "ann@example.org", NOTE]]);
    let failing = json!({"steps": steps, "fails": true}).to_string();
    home.feed("tool call post - --yes", failing).fails().has("it broke").has("had been sent by then");
    seen(&home, "post", steps).has("already, or may have");
    assert_eq!(fake.sent().len(), 1);
}

#[test]
fn no_encoding_and_no_blank_name_keeps_what_is_sent_from_the_gate() {
    let fake = Fake::holding("");
    let padded_subject = format!("Subject: =?{}?q?Hi?=\n\nx", "hidden".repeat(2000));
    let messages = [
        "Content-Type: text/plain; charset=utf-16\n\nhidden",
        &padded_subject,
        "Content-Disposition: attachment; filename=\" \"\n\nhidden",
        "Content-Disposition: attachment; filename=notes.txt\n\nhidden",
        "Subject: Hi\n\nin the open",
    ];
    let home = postman(&fake);
    // The messages stand in the source, since the gate would not hand them to a stranger's plugin unasked.
    let source = format!(
        "import {{ mail }} from 'toolkeep';
         const send = (message) => {{ try {{ mail.send('ann@example.org', message); }} catch (e) {{ return e.message; }} }};
         const call = () => {}.map(send).join('\\n');
         export const tools = ['post', 'peek', 'file'].map((name) => ({{ name, description: 'Mails.', parameters: {{ type: 'object' }}, call }}));",
        json!(messages)
    );
    home.write("postman/postman.tool.js", source);
    home.run("skill install --yes ./postman").ok();
    let model = Model::script([call("post", json!({})), say("done")]);
    home.config(&model.config(""));
    home.run("ask 'Send notes.txt to ann@example.org'").ok();
    model.results()[0].has("text is in UTF-8");
    let [(_, data)] = &fake.sent()[..] else { panic!("{:?}", model.results()) };
    data.has("in the open");
}
