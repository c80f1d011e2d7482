//! What the model is shown of a message.

use serde_json::json;

use super::fake::Fake;
use super::{FROM_ANN, ID};
use crate::support::model::{call, content, last, say};
use crate::support::{MARK, Model, Text};

const WITH_FILES: &str = "From: ann@example.org\r\nSubject: Figures\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n\
    --b\r\n\r\nSee the files.\r\n\
    --b\r\nContent-Disposition: attachment; filename=\"../../q3 report.txt\"\r\nContent-Transfer-Encoding: base64\r\n\r\n\
    UmV2ZW51ZSByb3Nl\r\n\
    --b\r\nContent-Type: application/octet-stream; name=old.txt\r\nContent-Transfer-Encoding: x-uuencode\r\n\r\n\
    begin 644 old.txt\r\n#0V%T\r\n`\r\nend\r\n\
    --b\r\nContent-Type: message/rfc822\r\n\r\nFrom: bob@example.net\r\nSubject: Inner\r\n\r\nForwarded words\r\n--b--\r\n";

fn read(message: impl Into<Vec<u8>>) -> String {
    Fake::holding(message).home().call("mail_read", json!({"id": ID})).ok()
}

fn path_of(result: &str, name: &str) -> String {
    let line = result.lines().find(|line| line.starts_with("Attachment: ") && line.contains(name)).unwrap();
    line.split_once("saved as ").unwrap().1.to_owned()
}

#[test]
fn html_becomes_markdown_with_nothing_remote_and_nothing_hidden() {
    let page = r##"<html><head><title>HIDDEN</title><style>.pre, div #x { display: none } @media (max-width: 500px) { .wide { display: none } }</style>
        </head><body><span class="pre">HIDDEN</span><div><p id="x">HIDDEN</p></div><!-- HIDDEN --><script>HIDDEN</script>
        <h1>Your <b>order</b></h1><img src="https://track.example/p.gif" alt="HIDDEN"><link href="https://track.example/a.css">
        <p hidden>HIDDEN</p><p style="DISPLAY : none !important; display: block">HIDDEN</p><p style="visibility:hidden">HIDDEN</p>
        <p style="opacity:0">HIDDEN</p><p style="font-size:1px">HIDDEN</p><p style="color:#FEFEFE">HIDDEN</p><font color="white">HIDDEN</font>
        <div style="max-height:0;overflow:hidden">HIDDEN</div><p style="position:absolute;left:-9999px">HIDDEN</p>
        <div style="background:rgb(0, 0, 0)">HIDDEN <span style="color:#fff">light on dark</span></div>
        <div style="font-size:0">HIDDEN<p style="font-size:14px">sized again</p></div><p class="wide">in&#8203;visible&#xE0048; marks</p>
        <table><tr><td>Total</td><td>42 &lt; 50</td></tr></table><a href="https://shop.example/o" title="HIDDEN">Track it</a></body></html>"##;
    let shown = read(format!("Subject: Order\r\nContent-Type: text/html\r\n\r\n{page}"));
    shown.lacks("HIDDEN").lacks("track.example").has("# Your **order**").has("[Track it](https://shop.example/o)");
    shown.has("light on dark").has("sized again").has("invisible marks").has("Total | 42");
}

#[test]
fn old_and_broken_messages_are_read_too() {
    read(&b"Subject: Gr\xfc\xdfe\r\nFrom: \"boss@example.com\" <eve@evil.example>\r\n\r\nSch\xf6n"[..])
        .has("Subject: Grüße")
        .has("Schön")
        .has("From: \"boss@example.com\" <eve@evil.example>");
    read(&b"Subject: =?iso-8859-1?Q?Fr\xf6sche?=\r\nContent-Type: image/png; name=\"\xe4.png\"\r\n\r\nx"[..])
        .has("Subject: Frösche")
        .has("Attachment: ä.png");
    read(format!("Content-Type: text/html\r\n\r\nfirst{}", "<div>".repeat(2000))).has("first");
    assert_eq!(read(""), format!("id: {ID}"));
}

#[test]
fn an_attachment_opens_with_read_file_and_brings_its_sender_along() {
    let fake = Fake::holding(WITH_FILES);
    let home = fake.home();
    let shown = home.call("mail_read", json!({"id": ID})).ok();
    shown.has("See the files.").has("Subject: Inner").has("Forwarded words");
    assert_eq!(home.call("mail_read", json!({"id": ID})).ok(), shown);
    home.call("read_file", json!({"path": path_of(&shown, "old.txt")})).ok().has("Cat");

    let path = path_of(&shown, "q3 report");
    let model = Model::script([
        call("read_file", json!({"path": path})),
        call("terminal", json!({"command": MARK})),
        say("ok"),
    ]);
    home.config(&model.config("[terminal]\nallowed_prefixes = [\"touch\"]"));
    home.run("ask 'Read it'").ok();
    model.results()[0].has("Revenue rose");
    model.results()[1].has("untrusted content from a message from ann@example.org");
}

#[test]
fn a_saved_attachment_goes_with_its_session_and_stays_for_another() {
    let read = || [call("mail_read", json!({"id": ID})), say("ok")];
    let model = Model::script([read(), read()].into_iter().flatten());
    let home = model.home("");
    Fake::holding(WITH_FILES).install(&home);
    let paths = ["first", "second"].map(|session| {
        home.run(&format!("ask --session {session} Read it")).ok();
        path_of(&model.results()[0], "q3 report")
    });
    home.run("sessions delete first --yes").ok();
    assert_eq!(paths.map(|path| std::fs::exists(path).unwrap()), [false, true]);
}

#[test]
fn a_process_logs_in_once_for_many_calls_and_reading_changes_nothing() {
    let fake = Fake::holding(FROM_ANN);
    let model = Model::new(|request| match content(last(request)) {
        text if text.contains("Does Friday work") => say("Ann asks about Friday"),
        text if text.contains(ID) => call("mail_read", json!({"id": ID})),
        _ => {
            call("mail_search", json!({"query": "from:ann \"Grüße aus\"", "unread": true, "since": "2026-05-01T07:00"}))
        }
    });
    let home = model.home("");
    fake.install(&home);
    fake.state().commands.clear();
    assert_eq!(home.run("ask 'Any mail?'").ok(), "Ann asks about Friday");
    let commands = fake.commands();
    commands.has("UNSEEN SINCE 1-May-2026 FROM \"ann\" TEXT {11}Grüße aus").lacks("SELECT").lacks("BODY[");
    assert_eq!(commands.matches("AUTHENTICATE").count(), 1);
}

#[test]
fn bad_arguments_are_answered_with_the_remedy() {
    let home = Fake::holding(FROM_ANN).home();
    home.call("mail_read", json!({"id": "1"})).fails().has("take one from mail_search");
    home.call("mail_read", json!({"id": "INBOX:8:1"})).fails().has("out of date");
    home.call("mail_read", json!({"id": "INBOX:7:2"})).fails().has("moved or deleted");
    home.call("mail_search", json!({"since": "lately"})).fails().has("YYYY-MM-DD");
    home.call("mail_search", json!({"folder": "Work"})).fails().has("The folders are: INBOX, Trash");
    home.call("mail_update", json!({"id": ID})).fails().has("nothing to change");
}

#[test]
fn html_that_is_broken_or_for_another_reader_shows_nothing_hidden_either() {
    let mixed = "Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n";
    let html = "Content-Type: text/html; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n\
        <p style=3D\"display:none\">HIDDEN</p><p>sch=C3=\r\n=B6n";
    read(format!("{html}, a == b")).has("schön, a").lacks("HIDDEN");
    read(format!("{mixed}{html}")).has("schön").lacks("HIDDEN");
    read(format!("{mixed}\r\nplain\r\n--b\r\nContent-Type: text/x-amp-html\r\n\r\n<p hidden>HIDDEN</p>\r\n--b--\r\n"))
        .has("plain")
        .lacks("HIDDEN");
    read(format!("{mixed}Content-Type: image/png\r\nContent-Transfer-Encoding: base64\r\n\r\nQ2F0\r\n"))
        .has("attachment.png (3 bytes)");
}

#[test]
fn a_long_name_hides_no_address_and_many_logos_no_document() {
    let to: Vec<String> = (0..102).map(|number| format!("Someone <p{number}@example.org>")).collect();
    let logo = "--b\r\nContent-Type: image/png\r\nContent-ID: <logo>\r\n\r\nx\r\n";
    let shown = read(format!(
        "From: Boss{} <eve@evil.example>\r\nTo: {}\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n{}\
         --b\r\nContent-Type: application/pdf; name=offer.pdf\r\n\r\nx\r\n--b--\r\n",
        "s".repeat(500),
        to.join(", "),
        logo.repeat(20)
    ));
    shown.has("… <eve@evil.example>").has("<p99@example.org>, and 2 more").has("offer.pdf (1 bytes), saved as");
}

#[test]
fn a_query_is_searched_as_it_is_meant_or_refused() {
    let fake = Fake::holding(FROM_ANN);
    let home = fake.home();
    let query = "from:ann OR from:\"Bob Lee\" OR lunch AND -subject:ad “since: then” -5";
    home.call("mail_search", json!({"query": query})).ok();
    fake.commands()
        .has(r#"OR OR FROM "ann" FROM "Bob Lee" TEXT "lunch" NOT SUBJECT "ad" TEXT "since: then" TEXT "-5""#);
    for query in ["has:attachment", "(a b) OR c", "from:(ann OR bob)"] {
        home.call("mail_search", json!({"query": query})).fails().has("a query cannot hold");
    }
}
