//! A message that a plugin wants sent, and all that it says. The owner is shown this, and not the plugin's account of it.

use std::ops::Range;

use mail_parser::{Header, HeaderName, Message, MessageParser, MessagePart, MimeHeaders, PartType};
use toolkeep_core::sha256;
use toolkeep_core::text::{one_line, squeeze};

use crate::error::{Error, Result};

const MAX_RECIPIENTS: usize = 100;
const MAX_ADDRESS_BYTES: usize = 254;
const MAX_MESSAGE_BYTES: usize = 40 << 20;
/// The owner could not judge more text than this.
const MAX_TEXT_BYTES: usize = 256 << 10;
const MAX_PARTS: usize = 100;
const BEGINNING_BYTES: usize = 4 << 10;
/// The headers that date, thread and encode a message are left unshown until they add up to this.
const MAX_ROUTINE_BYTES: usize = 8 << 10;

/// A message and its envelope, which have been checked.
#[derive(Debug, Default)]
pub struct Outgoing {
    /// The account's address.
    pub sender: String,
    /// Everyone who gets it, whatever its headers say.
    pub recipients: Vec<String>,
    /// Its subject.
    pub subject: String,
    /// Each header that says more than the envelope and the subject do.
    pub headers: Vec<String>,
    /// All its text outside attachments, with HTML as its source.
    pub text: String,
    /// All its parts that are not text.
    pub attachments: Vec<Attached>,
    /// What is sent, in lines that end in CRLF.
    pub(crate) bytes: Vec<u8>,
}

/// One attachment of an outgoing message.
#[derive(Debug)]
pub struct Attached {
    /// The name that the message gives it.
    pub name: String,
    /// Its size in bytes.
    pub size: usize,
    /// Its first few kilobytes, if those are text.
    pub beginning: Option<String>,
    digest: String,
}

impl Attached {
    /// Whether it holds just what a file with these `bytes` does.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        // The parser reads an attached text as UTF-8, whatever it is.
        sha256(bytes) == self.digest || sha256(String::from_utf8_lossy(bytes).as_bytes()) == self.digest
    }
}

impl Outgoing {
    /// Checks the addresses and reads `message`.
    pub fn new(sender: &str, recipients: &[String], message: &[u8]) -> Result<Self> {
        let refuse = |why: String| Err(Error::NotAllowed(why));
        if !(1..=MAX_RECIPIENTS).contains(&recipients.len()) {
            return refuse(format!("a message has 1 to {MAX_RECIPIENTS} recipients"));
        }
        if let Some(address) =
            recipients.iter().map(String::as_str).chain([sender]).find(|address| !is_address(address))
        {
            return refuse(format!(
                "\"{}\" is not a mail address in ASCII, such as ann@example.com",
                one_line(address, 100)
            ));
        }
        if message.len() > MAX_MESSAGE_BYTES || message.contains(&0) {
            return refuse(format!("a message is at most {} MiB, and holds no zero byte", MAX_MESSAGE_BYTES >> 20));
        }

        let bytes = with_crlf(message);
        let mut outgoing = Self { sender: sender.into(), ..Self::default() };
        for recipient in recipients {
            if !outgoing.recipients.iter().any(|known| known.eq_ignore_ascii_case(recipient)) {
                outgoing.recipients.push(recipient.clone());
            }
        }
        match MessageParser::default().parse(&bytes) {
            Some(parsed) if parsed.parts.iter().any(is_text_in_another_charset) => {
                return refuse("a message's text is in UTF-8".into());
            }
            Some(parsed) if parsed.parts.len() <= MAX_PARTS => outgoing.read(&parsed, &bytes),
            _ => return refuse(format!("a message starts with headers, and has at most {MAX_PARTS} parts")),
        }
        if outgoing.subject.len() + outgoing.text.len() + outgoing.headers.concat().len() > MAX_TEXT_BYTES {
            return refuse(format!(
                "a message has at most {} KiB of text; attach the rest as a file",
                MAX_TEXT_BYTES >> 10
            ));
        }
        outgoing.bytes = bytes;
        Ok(outgoing)
    }

    /// Is the same for two messages that say the same to the same people, whatever their dates and ids are.
    pub fn fingerprint(&self) -> String {
        let mut recipients: Vec<String> = self.recipients.iter().map(|address| address.to_ascii_lowercase()).collect();
        recipients.sort();
        let Self { sender, subject, text, attachments, .. } = self;
        let attachment_digests: Vec<&String> = attachments.iter().map(|attached| &attached.digest).collect();
        sha256(format!("{sender:?}{recipients:?}{subject:?}{text:?}{attachment_digests:?}").as_bytes())
    }

    fn read(&mut self, message: &Message<'_>, bytes: &[u8]) {
        let mut routine_bytes = 0;
        let mut texts = Vec::new();
        for part in &message.parts {
            for header in &part.headers {
                let written = bytes.get(range_of(header)).unwrap_or_default();
                let is_subject = header.name == HeaderName::Subject && self.subject.is_empty();
                if is_subject {
                    self.subject = header.value.as_text().unwrap_or_default().to_owned();
                }
                // A subject counts too, since decoding it can drop any amount of what is written there.
                if (is_subject || self.is_routine(header)) && routine_bytes + written.len() <= MAX_ROUTINE_BYTES {
                    routine_bytes += written.len();
                } else {
                    self.headers.push(squeeze(&String::from_utf8_lossy(written)));
                }
            }
            match &part.body {
                PartType::Multipart(_) => {}
                PartType::Text(text) | PartType::Html(text) if !is_attached(part) => {
                    texts.push(text.replace("\r\n", "\n"))
                }
                _ => self.add_attachment(part),
            }
        }
        texts.push(text_between_parts(message, bytes));
        let texts: Vec<&str> = texts.iter().map(|text| text.trim_end()).filter(|text| !text.is_empty()).collect();
        self.text = texts.join("\n\n");
    }

    fn add_attachment(&mut self, part: &MessagePart<'_>) {
        let unnamed = if part.is_message() { "a whole message" } else { "a file with no name" };
        let name = Some(squeeze(part.attachment_name().unwrap_or_default())).filter(|name| !name.is_empty());
        let name = name.unwrap_or(unnamed.into());
        let content = part.contents();
        let beginning = String::from_utf8_lossy(&content[..content.len().min(BEGINNING_BYTES)]);
        let is_text = !beginning.contains(|c: char| c.is_control() && !c.is_whitespace());
        let beginning = is_text.then(|| beginning.into_owned());
        self.attachments.push(Attached { name, size: part.len(), beginning, digest: sha256(content) });
    }

    /// Whether `header` only dates, threads or encodes the message, or repeats the envelope.
    fn is_routine(&self, header: &Header<'_>) -> bool {
        let lists_only = |known: &[String]| {
            let is_known = |address: &str| known.iter().any(|known| known.eq_ignore_ascii_case(address));
            let people = header.value.as_address().and_then(|people| people.as_list());
            people.is_some_and(|people| {
                people.iter().all(|person| person.name().is_none() && person.address().is_some_and(is_known))
            })
        };
        match header.name {
            HeaderName::From => lists_only(std::slice::from_ref(&self.sender)),
            HeaderName::To | HeaderName::Cc => lists_only(&self.recipients),
            HeaderName::Date
            | HeaderName::MessageId
            | HeaderName::InReplyTo
            | HeaderName::References
            | HeaderName::MimeVersion
            | HeaderName::ContentType
            | HeaderName::ContentTransferEncoding
            | HeaderName::ContentDisposition => true,
            _ => false,
        }
    }
}

fn is_attached(part: &MessagePart<'_>) -> bool {
    part.content_disposition().is_some_and(|disposition| disposition.is_attachment())
}

/// Decoding such a part could show the owner nonsense, or nothing, of bytes that its recipient can read.
fn is_text_in_another_charset(part: &MessagePart<'_>) -> bool {
    let charset = part.content_type().and_then(|kind| kind.attribute("charset")).unwrap_or("utf-8");
    let is_plain = ["utf-8", "us-ascii"].iter().any(|plain| charset.eq_ignore_ascii_case(plain));
    part.is_text() && !is_attached(part) && !is_plain
}

fn range_of(header: &Header<'_>) -> Range<usize> {
    header.offset_field as usize..header.offset_end as usize
}

/// The lines that belong to no header and no part, such as a preamble. Mail programs hide them, but they are sent.
fn text_between_parts(message: &Message<'_>, bytes: &[u8]) -> String {
    let mut accounted_for = Vec::new();
    let mut boundaries = Vec::new();
    for part in &message.parts {
        accounted_for.extend(part.headers.iter().map(range_of));
        match part.content_type().and_then(|kind| kind.attribute("boundary")) {
            Some(boundary) if part.is_multipart() => {
                boundaries.extend([format!("--{boundary}"), format!("--{boundary}--")])
            }
            _ => accounted_for.push(part.offset_body as usize..part.offset_end as usize),
        }
    }
    accounted_for.sort_by_key(|range| range.start);
    accounted_for.push(bytes.len()..bytes.len());

    let mut lines = Vec::new();
    let mut position = 0;
    for range in accounted_for {
        let gap = String::from_utf8_lossy(bytes.get(position..range.start).unwrap_or_default());
        let is_text = |line: &&str| !line.is_empty() && !boundaries.iter().any(|boundary| boundary == line);
        lines.extend(gap.lines().map(str::trim).filter(is_text).map(str::to_owned));
        position = position.max(range.end);
    }
    lines.join("\n")
}

/// Only the plain form passes, which needs no quoting in a command and has no letters that look like others.
fn is_address(text: &str) -> bool {
    let Some((local, domain)) = text.split_once('@') else { return false };
    let consists_of = |part: &str, signs: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    text.len() <= MAX_ADDRESS_BYTES && consists_of(local, ".!#$%&'*+-/=?^_`{|}~") && consists_of(domain, ".-")
}

/// Servers disagree on whether a lone CR or LF ends a line, and that could hide a second message in the first.
fn with_crlf(message: &[u8]) -> Vec<u8> {
    let mut lines = Vec::with_capacity(message.len() + 2);
    let mut previous = 0;
    for &byte in message {
        match byte {
            b'\n' if previous == b'\r' => {}
            b'\r' | b'\n' => lines.extend_from_slice(b"\r\n"),
            _ => lines.push(byte),
        }
        previous = byte;
    }
    if !lines.ends_with(b"\n") {
        lines.extend_from_slice(b"\r\n");
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outgoing(recipient: &str, message: &str) -> Result<Outgoing> {
        Outgoing::new("me@example.com", &[recipient.into()], message.as_bytes())
    }

    #[test]
    fn all_that_a_message_says_is_found() {
        let message = "From: me@example.com\nTo: boss@example.com\nSubject: =?utf-8?q?Gr=C3=BC=C3=9Fe?=\nX-Note: one\n\
            Content-Type: multipart/mixed; boundary=b\n\ntwo\n--b\nContent-Transfer-Encoding: base64\n\ndGhyZWU=\n\
            --b\nContent-Type: text/html\n\n<p hidden>four</p>\n\
            --b\nContent-Disposition: attachment; filename=a.txt\n\n12345\n--b--\nfive";
        let found = outgoing("eve@example.org", message).unwrap();
        assert_eq!(found.subject, "Grüße");
        assert_eq!(found.headers, ["To: boss@example.com", "X-Note: one"]);
        assert_eq!(found.text, "three\n\n<p hidden>four</p>\n\ntwo\nfive");
        let [attached] = &found.attachments[..] else { panic!("{found:?}") };
        assert_eq!((attached.name.as_str(), attached.size), ("a.txt", 5));
    }

    #[test]
    fn a_recipient_is_one_plain_address() {
        for recipient in
            ["", "ann", "a@b.c>\r\nRCPT TO:<e@b.c", "a@b.c, e@b.c", "a@b@c", "@relay:a@b.c", "аnn@example.com"]
        {
            assert!(outgoing(recipient, "Subject: x\n\nx").is_err(), "{recipient}");
        }
    }

    #[test]
    fn a_new_date_and_id_make_no_new_message() {
        let fingerprint = |message| outgoing("ann@example.com", message).unwrap().fingerprint();
        assert_eq!(fingerprint("Message-ID: <1@a>\n\nHi"), fingerprint("Message-ID: <2@a>\r\n\r\nHi\r\n"));
        assert_ne!(fingerprint("Message-ID: <1@a>\n\nHi"), fingerprint("Message-ID: <1@a>\n\nHo"));
    }
}
