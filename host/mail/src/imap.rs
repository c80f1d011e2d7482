//! A connection to an IMAP server on which the user is logged in.

use toolkeep_core::text::one_line;
use toolkeep_core::{ImapPart, Redactor};

use crate::command::Command;
use crate::connection::{Connection, Endpoint};
use crate::error::{Error, Result};
use crate::login::Login;
use crate::responses::{Pause, Responses, starts_with};

/// The limit on the responses to the host's own commands.
const MAX_OWN_BYTES: u64 = 1 << 20;
const MAX_QUOTED_CHARS: usize = 300;

/// A logged-in connection.
pub struct Session {
    connection: Connection,
    /// The server's capabilities, in capitals.
    capabilities: Vec<String>,
    redactor: Redactor,
    commands_sent: u64,
    /// This stays set after a command that was abandoned or broke off, since its responses may still come.
    is_mid_command: bool,
    /// Whether the present user of the session has opened a folder. One that an earlier call opened does not count.
    has_folder: bool,
}

impl Session {
    /// Connects, starts TLS and logs in.
    pub async fn open(endpoint: &Endpoint, login: &Login) -> Result<Self> {
        let open = async {
            let mut session = endpoint.with_best_security(|wants_tls| Self::greeted(endpoint, wants_tls)).await?;
            session.connection.check_is_safe(&endpoint.server)?;
            session.redactor = login.redactor()?;
            session.log_in(login).await?;
            session.read_capabilities().await?;
            Ok(session)
        };
        endpoint.in_time(open).await
    }

    /// Runs `command`, and returns its responses with the tagged one last.
    pub async fn run(&mut self, command: &Command, max_bytes: u64) -> Result<Vec<Vec<ImapPart>>> {
        self.check_has_folder(command)?;
        if command.name == "MOVE" && !self.offers("MOVE") && !self.offers("IMAP4REV2") {
            return self.move_by_copying(command).await;
        }
        let responses = self.exchange(&command.parts, max_bytes).await;
        if command.opens_folder() {
            self.has_folder = responses.is_ok();
        }
        responses
    }

    pub(crate) fn check_has_folder(&self, command: &Command) -> Result<()> {
        if command.needs_folder() && !self.has_folder {
            return Err(Error::NotAllowed(format!("{} needs a folder; EXAMINE or SELECT one first", command.name)));
        }
        Ok(())
    }

    /// Whether another command can follow.
    pub fn is_usable(&self) -> bool {
        !self.is_mid_command
    }

    /// Makes the session ready for another call, and says whether the server is still there.
    pub(crate) async fn resume(&mut self) -> bool {
        self.has_folder = false;
        self.own_command("NOOP".into()).await.is_ok()
    }

    async fn greeted(endpoint: &Endpoint, wants_tls: bool) -> Result<Self> {
        let mut connection = endpoint.connect().await?;
        let greeting = connection.read_line(MAX_OWN_BYTES).await?;
        if !starts_with(&greeting, "* OK") {
            let greeting = one_line(&greeting, MAX_QUOTED_CHARS);
            return Err(Error::Failed(format!(
                "{} does not greet as an IMAP server does: {greeting}",
                endpoint.server
            )));
        }
        let mut session = Self {
            connection,
            capabilities: Vec::new(),
            redactor: Redactor::default(),
            commands_sent: 0,
            is_mid_command: false,
            has_folder: false,
        };
        session.read_capabilities().await?;
        if wants_tls && !session.connection.is_encrypted() && session.offers("STARTTLS") {
            session.own_command("STARTTLS".into()).await?;
            session.connection = session.connection.start_tls(endpoint).await?;
            session.read_capabilities().await?;
        }
        Ok(session)
    }

    async fn read_capabilities(&mut self) -> Result<()> {
        let listed = self.own_command("CAPABILITY".into()).await?;
        self.capabilities = listed.split_whitespace().map(str::to_owned).collect();
        Ok(())
    }

    pub(crate) fn offers(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|offered| offered == capability)
    }

    async fn log_in(&mut self, login: &Login) -> Result<()> {
        let outcome = if login.is_token() || self.offers("AUTH=PLAIN") {
            self.authenticate(login).await
        } else {
            let text = |text: &str| ImapPart::Text(text.into());
            let command = [text("LOGIN "), string(&login.user), text(" "), string(login.secret())];
            self.exchange(&command, MAX_OWN_BYTES).await.map(drop)
        };
        outcome.map_err(|error| match error {
            Error::Rejected(words) if words.contains("[UNAVAILABLE]") => {
                Error::Failed("the mail server cannot check logins at the moment; try again later".into())
            }
            Error::Rejected(words) => login.refused(&words),
            other => other,
        })
    }

    async fn authenticate(&mut self, login: &Login) -> Result<()> {
        let (mechanism, message) = login.sasl();
        let tag = self.next_tag();
        let mut responses = Responses::new(&tag, MAX_OWN_BYTES);
        self.connection.write_line(&format!("{tag} AUTHENTICATE {mechanism}")).await?;
        // A server that refuses a token sends its reason as a second challenge, and wants an empty line for that.
        let mut answer = Some(message);
        loop {
            match responses.read(&mut self.connection).await? {
                Pause::WantsMore => self.connection.write_line(&answer.take().unwrap_or_default()).await?,
                Pause::Ended(status) if starts_with(&status, "OK") => return Ok(()),
                Pause::Ended(status) => return Err(Error::Rejected(status)),
            }
        }
    }

    /// The original is flagged as deleted only once its copy exists, and is left for another mail program to expunge.
    async fn move_by_copying(&mut self, command: &Command) -> Result<Vec<Vec<ImapPart>>> {
        // A range could take in a message that arrives between the two commands.
        let is_list = |uids: &str| uids.bytes().all(|byte| byte.is_ascii_digit() || byte == b',');
        let Some((uids, folder)) = command.transfer().filter(|(uids, _)| command.is_by_uid && is_list(uids)) else {
            return Err(Error::NotAllowed("this server has no MOVE, so only UID MOVE of listed messages works".into()));
        };
        let copied = self.exchange(&[ImapPart::Text(format!("UID COPY {uids} {folder}"))], MAX_OWN_BYTES).await?;
        self.own_command(format!("UID STORE {uids} +FLAGS.SILENT (\\Deleted)")).await?;
        Ok(copied)
    }

    /// Runs a command of the host's own, and returns the text of its responses in capitals.
    pub(crate) async fn own_command(&mut self, line: String) -> Result<String> {
        let mut responses = self.exchange(&[ImapPart::Text(line)], MAX_OWN_BYTES).await?;
        responses.pop();
        let texts = responses.into_iter().flatten().filter_map(|part| match part {
            ImapPart::Text(text) => Some(text.to_ascii_uppercase()),
            ImapPart::Literal(_) => None,
        });
        Ok(texts.collect::<Vec<_>>().join(" "))
    }

    pub(crate) async fn exchange(&mut self, command: &[ImapPart], max_bytes: u64) -> Result<Vec<Vec<ImapPart>>> {
        self.is_mid_command = true;
        let tag = self.next_tag();
        let mut responses = Responses::new(&tag, max_bytes);
        let status = self.converse(&tag, command, &mut responses).await?;
        self.is_mid_command = false;

        if !starts_with(&status, "OK") {
            return Err(Error::Rejected(one_line(&self.redactor.redact(status), MAX_QUOTED_CHARS)));
        }
        let all = responses.untagged.into_iter().chain([vec![ImapPart::Text(status)]]);
        Ok(all.map(|parts| parts.into_iter().map(|part| self.redact(part)).collect()).collect())
    }

    /// Sends `command`, and returns its status. A literal goes only once the server has asked for it, since a server
    /// that has given up on the command would read the literal as further commands.
    async fn converse(&mut self, tag: &str, command: &[ImapPart], responses: &mut Responses) -> Result<String> {
        let mut line = format!("{tag} ");
        for part in command {
            match part {
                ImapPart::Text(text) => line += text,
                ImapPart::Literal(bytes) => {
                    self.connection.write_line(&format!("{line}{{{}}}", bytes.len())).await?;
                    line.clear();
                    if let Pause::Ended(status) = responses.read(&mut self.connection).await? {
                        return Ok(status);
                    }
                    self.connection.write(bytes).await?;
                }
            }
        }
        self.connection.write_line(&line).await?;
        match responses.read(&mut self.connection).await? {
            Pause::Ended(status) => Ok(status),
            Pause::WantsMore => Err(Error::Failed("the mail server wants more of a command that is complete".into())),
        }
    }

    fn next_tag(&mut self) -> String {
        self.commands_sent += 1;
        format!("T{}", self.commands_sent)
    }

    fn redact(&self, part: ImapPart) -> ImapPart {
        match part {
            ImapPart::Text(text) => ImapPart::Text(self.redactor.redact(text).into_owned()),
            ImapPart::Literal(bytes) => ImapPart::Literal(self.redactor.redact_bytes(&bytes)),
        }
    }
}

/// `text` as a quoted string, or as a literal if it cannot be one.
fn string(text: &str) -> ImapPart {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        ImapPart::Text(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
    } else {
        ImapPart::Literal(text.into())
    }
}
