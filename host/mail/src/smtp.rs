//! Hands one message to an SMTP server.

use base64::prelude::{BASE64_STANDARD, Engine};
use toolkeep_core::Redactor;
use toolkeep_core::text::one_line;

use crate::connection::{Connection, Endpoint};
use crate::error::{Error, Result};
use crate::login::Login;
use crate::outgoing::Outgoing;

const MAX_LINE_BYTES: u64 = 16 << 10;
const MAX_REPLY_LINES: usize = 100;
const MAX_QUOTED_CHARS: usize = 300;
/// The machine's name would end up in the message's headers.
const HELLO: &str = "EHLO [127.0.0.1]";

/// A connection on which the user is logged in.
pub struct Submission {
    connection: Connection,
    /// The server's extensions with their parameters, in capitals.
    extensions: Vec<String>,
    redactor: Redactor,
}

struct Reply {
    code: u16,
    lines: Vec<String>,
}

impl Submission {
    /// Connects, starts TLS and logs in.
    pub async fn open(endpoint: &Endpoint, login: &Login) -> Result<Self> {
        let open = async {
            let mut submission = endpoint.with_best_security(|wants_tls| Self::greeted(endpoint, wants_tls)).await?;
            submission.connection.check_is_safe(&endpoint.server)?;
            submission.redactor = login.redactor()?;
            submission.log_in(login).await?;
            Ok(submission)
        };
        endpoint.in_time(open).await
    }

    /// Transmits all of `message` but its end. The server sends nothing until [`commit`](Self::commit).
    pub async fn transmit(&mut self, message: &Outgoing) -> Result<()> {
        let is_eight_bit = !message.bytes.is_ascii() && self.offers("8BITMIME");
        let parameter = if is_eight_bit { " BODY=8BITMIME" } else { "" };
        self.command(&format!("MAIL FROM:<{}>{parameter}", message.sender), 2).await?;
        for recipient in &message.recipients {
            self.command(&format!("RCPT TO:<{recipient}>"), 2).await.map_err(|error| match error {
                Error::Rejected(words) => Error::Rejected(format!("{words} (for {recipient})")),
                other => other,
            })?;
        }
        self.command("DATA", 3).await?;
        self.connection.write(&with_dots_doubled(&message.bytes)).await
    }

    /// Ends the message, which sends it. After any error but [`Error::Rejected`] it may have been sent.
    pub async fn commit(mut self) -> Result<()> {
        self.command(".", 2).await?;
        self.quit().await;
        Ok(())
    }

    /// Says goodbye, and waits for no answer.
    pub async fn quit(mut self) {
        let _ = self.connection.write_line("QUIT").await;
    }

    async fn greeted(endpoint: &Endpoint, wants_tls: bool) -> Result<Self> {
        let mut submission =
            Self { connection: endpoint.connect().await?, extensions: Vec::new(), redactor: Redactor::default() };
        submission.expect(2).await?;
        submission.read_extensions().await?;
        if wants_tls && !submission.connection.is_encrypted() && submission.offers("STARTTLS") {
            submission.command("STARTTLS", 2).await?;
            submission.connection = submission.connection.start_tls(endpoint).await?;
            submission.read_extensions().await?;
        }
        Ok(submission)
    }

    async fn read_extensions(&mut self) -> Result<()> {
        let reply = self.command(HELLO, 2).await?;
        self.extensions = reply.lines.iter().skip(1).map(|line| line.to_ascii_uppercase()).collect();
        Ok(())
    }

    fn offers(&self, extension: &str) -> bool {
        self.extensions.iter().any(|offered| offered == extension)
    }

    /// A server that offers no login, such as a relay on this machine, is sent no credential.
    async fn log_in(&mut self, login: &Login) -> Result<()> {
        let Some(mechanisms) = self.extensions.iter().find(|extension| extension.starts_with("AUTH ")) else {
            return Ok(());
        };
        let has_plain = mechanisms.split(' ').any(|mechanism| mechanism == "PLAIN");
        let (mechanism, answers) = if login.is_token() || has_plain {
            let (mechanism, message) = login.sasl();
            // A server that refuses a token sends its reason as a second challenge, and wants an empty line for that.
            (mechanism, [message, String::new()])
        } else {
            ("LOGIN", [BASE64_STANDARD.encode(&login.user), BASE64_STANDARD.encode(login.secret())])
        };

        // A token is longer than the line of a command may be, so it waits for the challenge.
        self.connection.write_line(&format!("AUTH {mechanism}")).await?;
        let mut reply = self.read_reply().await?;
        for answer in answers {
            if reply.code == 334 {
                self.connection.write_line(&answer).await?;
                reply = self.read_reply().await?;
            }
        }
        match reply.code / 100 {
            2 => Ok(()),
            4 => Err(Error::Failed(format!(
                "the mail server takes no login at the moment ({}); try again later",
                reply.code
            ))),
            _ => Err(login.refused(&reply.words())),
        }
    }

    /// Sends `line`, and fails unless the code of the reply starts with the digit `class`.
    async fn command(&mut self, line: &str, class: u16) -> Result<Reply> {
        self.connection.write_line(line).await?;
        self.expect(class).await
    }

    async fn expect(&mut self, class: u16) -> Result<Reply> {
        let reply = self.read_reply().await?;
        if reply.code / 100 != class {
            return Err(Error::Rejected(one_line(&self.redactor.redact(reply.words()), MAX_QUOTED_CHARS)));
        }
        Ok(reply)
    }

    async fn read_reply(&mut self) -> Result<Reply> {
        let mut lines = Vec::new();
        while lines.len() < MAX_REPLY_LINES {
            let line = self.connection.read_line(MAX_LINE_BYTES).await?;
            let Some(Ok(code)) = line.get(..3).map(str::parse::<u16>) else { break };
            lines.push(line.get(4..).unwrap_or_default().to_owned());
            if line.get(3..4) != Some("-") {
                return Ok(Reply { code, lines });
            }
        }
        Err(Error::Failed("the server for sending does not answer as an SMTP server does".into()))
    }
}

impl Reply {
    fn words(&self) -> String {
        format!("{} {}", self.code, self.lines.join(" "))
    }
}

/// A line with one dot would end the message, and make commands of what follows.
fn with_dots_doubled(message: &[u8]) -> Vec<u8> {
    let mut doubled = Vec::with_capacity(message.len());
    for line in message.split_inclusive(|&byte| byte == b'\n') {
        if line.starts_with(b".") {
            doubled.push(b'.');
        }
        doubled.extend_from_slice(line);
    }
    doubled
}
