//! Messages and their HTML, and both sides of IMAP and SMTP.

use std::io::Write;
use std::net::{Shutdown, TcpListener};
use std::sync::{Arc, Mutex};

use serde_json::json;
use toolkeep_core::ImapPart;
use toolkeep_mail::{Command, Credential, Endpoint, Login, Outgoing, Protocol, Server, Session, Submission};
use toolkeep_net::{Net, Reach};
use toolkeep_protocol::events::Poll;

use super::guest::{Guest, World};
use super::{BREAK, fuzz, runtime};

pub const MESSAGES: [&str; 3] = [
    "From: =?utf-8?Q?J=C3=B6?= <jo@example.com>\nTo: a@example.com, \"B, c\" <b@example.com>\nSubject: é\n folded\n\
     Date: Mon, 4 Mar 2030 09:30:00 +0100\nMessage-ID: <1@example.com>\nContent-Transfer-Encoding: quoted-printable\n\n\
     a=E9=\nb = c\n",
    "Subject: a\nContent-Type: multipart/mixed; boundary=\"b\"\n\npreamble\n--b\nContent-Type: text/html; charset=utf-8\n\n\
     <p>a</p>\n--b\nContent-Type: image/png; name*0*=utf-8''%C3%A9; name*1=.png\nContent-ID: <a>\n\
     Content-Transfer-Encoding: base64\n\nYWJj\n--b\nContent-Type: message/rfc822\n\nSubject: inner\n\ntext\n--b--\n",
    "Subject: =?iso-2022-jp?B?GyRCRnxLXBsoQg==?=\nContent-Type: application/octet-stream\n\
     Content-Transfer-Encoding: x-uuencode\n\nbegin 644 a\n#86)C\n`\nend\n",
];

pub const PAGES: [&str; 2] = [
    "<style><!-- /* a */ td.a#b > p, .c { color: #fff !important; font: 0/1 a } @media (max-width: 9px) { * { display: none } }\
     --></style><table bgcolor=\"rgba(0, 0, 0, 0.5)\"><tr><td class=\"a\" id=b><p>é<td colspan=\"2\">2<tr><td>3<td>4</table>",
    "<h1 style=\"font-size: 50%; margin-left: -9em; max-height: 1px\">a</h1><ol start=\"3\"><li><b>b</b><ul><li>c</ul></ol>\
     <blockquote><a href=\"https://example.com/a\"><font color=white>d&nbsp;</a><pre>`e</pre><img src=\"data:a\">",
];

/// Pages that each took a minute, all memory or the whole stack. A poll that fails on one never gets past it.
pub fn costly_pages() -> Vec<String> {
    let unclosed: String = (0..5000).map(|number| format!("<b a={number}>")).collect();
    vec![
        format!("<p>{unclosed}{}", "<p>x".repeat(18_000)),
        "<div>".repeat(1000),
        format!(
            "<style>{}{{color:red}}</style>{}{}",
            ["q br"; 500].join(","),
            "<div>".repeat(190),
            "<br>".repeat(4000)
        ),
    ]
}

/// What a server with one `message` says to any command.
fn mailbox(message: &str) -> Arc<World> {
    let text = |text: &str| ImapPart::Text(text.into());
    let start = text(r#"* 1 FETCH (UID 7 INTERNALDATE "4-Mar-2030 09:30:00 +0100" BODY[]<0> "#);
    let imap = vec![vec![text("* OK [UIDVALIDITY 1]")], vec![start, ImapPart::Literal(message.into()), text(")")]];
    Arc::new(World { imap, ..World::default() })
}

fn after_first_poll() -> Poll {
    Poll { cursor: Some(json!({"validity": 1, "last_uid": 6, "last_arrival": 0}).to_string()), ..Poll::default() }
}

/// Texts and literals in turn, with a break between them.
fn parts_of(line: &str) -> Vec<ImapPart> {
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => ImapPart::Text(part.into()),
        _ => ImapPart::Literal(part.into()),
    };
    line.split(BREAK).enumerate().map(part).collect()
}

#[test]
fn every_message_is_reported_and_can_be_read() {
    let guest = Guest::bundled("mail", &[]);
    let is_reported =
        |message: &str| guest.poll("new", &after_first_poll(), &mailbox(message)).unwrap().events.len() == 1;
    fuzz("messages", &MESSAGES, &[], 200, |message| {
        assert!(is_reported(message));
        guest.call("mail_read", &json!({"id": "INBOX:1:7"}), &mailbox(message)).unwrap().contains("Subject: ")
    });
    let found = costly_pages();
    fuzz("HTML in mail", &PAGES, &found.iter().map(String::as_str).collect::<Vec<_>>(), 300, |page| {
        assert!(is_reported(&format!("Content-Type: text/html\n\n{page}")));
        true
    });
}

#[test]
fn the_plugin_reads_or_refuses_responses_and_queries() {
    let guest = Guest::bundled("mail", &[]);
    let responses = "* CAPABILITY IMAP4rev1 ESEARCH\n* LIST (\\Sent) \"/\" \"A/Entw&APw-rfe \\\"1\\\"\"\n\
        * OK [UIDVALIDITY 1] so\n* OK [UIDNEXT 9]\n* SEARCH 7 8\n* ESEARCH (TAG \"T1\") UID ALL 1:5,7\n\
        * 1 FETCH (UID 7 FLAGS (\\Seen) INTERNALDATE \" 4-Mar-2030 09:30:00 +0100\" BODY[HEADER.FIELDS (TO)] \u{1e}To: é\u{1e})";
    let saying = |text: &str| Arc::new(World { imap: text.lines().map(parts_of).collect(), ..World::default() });
    fuzz("IMAP responses in the plugin", &[responses], &[], 200, |text| {
        let _ = guest.poll("new", &after_first_poll(), &saying(text));
        guest.call("mail_search", &json!({"folder": "sent"}), &saying(text)).is_ok()
    });
    let queries =
        ["from:ann OR -subject:\"é b\" is:unread older:9", "since:2030-01-31 before:3d “a” AND newer_than:2w"];
    fuzz("mail queries", &queries, &[], 200, |query| {
        guest.call("mail_search", &json!({"query": query}), &saying(responses)).is_ok()
    });
}

#[test]
fn the_host_checks_commands_messages_and_addresses() {
    let commands = [
        "UID FETCH 1:* (UID BODY.PEEK[]<0.9>)",
        "uid store 7 +FLAGS.SILENT (\\Seen)",
        "APPEND \"A \\\"b\\\"\" (\\Draft) \u{1e}EXPUNGE\r\n\u{1e}",
        "UID MOVE 7 \"{3}\"",
    ];
    fuzz("IMAP commands", &commands, &[], 3000, |text| {
        let is_one_line = text.split(BREAK).step_by(2).all(|text| !text.contains(['\r', '\n']));
        let is_accepted = Command::parse(parts_of(text)).inspect(|command| _ = command.changes()).is_ok();
        assert!(is_one_line || !is_accepted);
        is_accepted
    });
    fuzz("messages to send", &MESSAGES, &[], 1000, |text| {
        outgoing(text).inspect(|sent| _ = sent.fingerprint()).is_some()
    });
    let addresses = ["imaps://mail.example.com:993/", "imap://[::1]:143", "IMAPS://bücher.example"];
    fuzz("mail servers' addresses", &addresses, &[], 1000, |text| Server::parse(text, Protocol::Imap).is_ok());
}

fn outgoing(message: &str) -> Option<Outgoing> {
    Outgoing::new("jo@example.com", &["a@example.com".to_owned()], message.as_bytes()).ok()
}

#[test]
fn the_host_reads_or_refuses_what_a_server_says() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let script = Arc::new(Mutex::new(String::new()));
    let said = script.clone();
    // The server says all at once, and then only listens.
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let text = said.lock().unwrap().replace('\n', "\r\n");
            let _ = client.write_all(text.as_bytes()).and_then(|()| client.shutdown(Shutdown::Write));
            let _ = std::io::copy(&mut client, &mut std::io::sink());
        }
    });
    let endpoint = |scheme: &str, protocol| Endpoint {
        server: Server::parse(&format!("{scheme}://{address}"), protocol).unwrap(),
        reach: Reach::Private,
        net: Arc::new(Net::new(Vec::new())),
    };
    let login = Login { user: "jo".into(), credential: Credential::Password("a-password-to-be-hidden".into()) };
    let runtime = runtime();

    let imap = endpoint("imap", Protocol::Imap);
    let seed = "* OK ready\n* CAPABILITY IMAP4rev1 AUTH=PLAIN\nT1 OK\n+ \nT2 OK in\n* CAPABILITY MOVE\nT3 OK\n\
        * OK [ALERT] not {5}\n* LIST () \"/\" {2}\né {0}\n\n* LIST () NIL a-password-to-be-hidden\nT4 OK done\n";
    let list = Command::parse(parts_of("LIST \"\" *")).unwrap();
    fuzz("IMAP responses in the host", &[seed], &[], 200, |text| {
        *script.lock().unwrap() = text.into();
        runtime.block_on(async { Session::open(&imap, &login).await?.run(&list, 1 << 20).await }).is_ok()
    });

    let smtp = endpoint("smtp", Protocol::Smtp);
    let seed =
        "220 ready\n250-é\n250-8BITMIME\n250 AUTH LOGIN PLAIN\n334 \n235 in\n250 from\n250 to\n354 go on\n250 queued\n";
    let message = outgoing(MESSAGES[0]).unwrap();
    fuzz("SMTP replies", &[seed], &[], 200, |text| {
        *script.lock().unwrap() = text.into();
        let send = async {
            let mut submission = Submission::open(&smtp, &login).await?;
            submission.transmit(&message).await?;
            submission.commit().await
        };
        runtime.block_on(send).is_ok()
    });
}
