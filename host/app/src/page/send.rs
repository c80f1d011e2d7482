//! Takes a message from the page, and answers it in the background.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use toolkeep_agent::{Input, MAX_INPUT_BYTES, SessionId};
use toolkeep_auth::holds_redirect;
use toolkeep_core::text::one_line;
use toolkeep_core::{Denied, Status};

use super::item::{Content, FileSender};
use super::stored::{self, Kind, NewItem, StoredItem};
use crate::access::{WebKey, WebKeyKind};
use crate::app::App;
use crate::audience::PageTurn;
use crate::commands::{Command, CommandLine, CommandReply};
use crate::inbox::tell_of_file;
use crate::requester::Requester;

const MAX_LIVE_TURNS: usize = 50;
const MAX_FILES: usize = 20;
const ID_CHARS: std::ops::RangeInclusive<usize> = 8..=64;

/// A message from the page.
pub struct PageMessage {
    /// Its sender's own name for it. A second message with the same id is ignored.
    pub id: String,
    /// Words for the model, or a slash command.
    pub text: String,
    /// The numbers of the uploads that come with it.
    pub files: Vec<i64>,
}

/// A message that has been stored, and waits for its turn.
struct Accepted {
    requester: Requester,
    turn: PageTurn,
    work: Work,
}

/// What a turn on the page has to do.
pub(super) enum Work {
    /// Answer this text, which comes with these files.
    Message(String, Vec<StoredItem>),
    /// Go on from where a restart has cut it off. The session holds its message already.
    Resume,
}

impl App {
    /// Stores `message` and starts its turn. Returns the session to go on in, which `/new` and `/resume` change.
    pub async fn send_from_page(
        self: &Arc<Self>,
        sender: &WebKey,
        session: SessionId,
        message: PageMessage,
    ) -> Result<SessionId> {
        message.check()?;
        let turn = PageTurn { session: session.clone(), id: message.id.clone() };
        if let Some(line) = CommandLine::parse(&message.text) {
            let requester = Requester::in_page_turn(sender.clone(), turn.clone());
            ensure!(
                sender.kind == WebKeyKind::Browser,
                Denied("a token cannot give slash commands, since many of them stand for an approval".into())
            );
            ensure!(message.files.is_empty(), "a command takes no file. To install one, use the Skills page");
            if let Some(next) = self.act_at_once(&requester, &session, &line).await? {
                return Ok(next);
            }
        } else if sender.kind == WebKeyKind::Browser && holds_redirect(&message.text) {
            self.waiting_logins().deliver(&message.text)?;
            return Ok(session);
        }

        self.check_is_writable(&session)?;
        self.accept(sender, turn, &message)?;
        Ok(session)
    }

    /// Starts the session that follows `previous`, which is reviewed for lasting facts meanwhile.
    pub fn new_page_session(self: &Arc<Self>, sender: &WebKey, previous: &SessionId) -> Result<SessionId> {
        self.check_is_writable(previous)?;
        let turn = PageTurn { session: previous.clone(), id: String::new() };
        let requester = Requester::in_page_turn(sender.clone(), turn);
        let session = self.new_session(&requester, previous)?;
        self.review_in_background(&requester, previous);
        Ok(session)
    }

    /// Handles the commands that wait for no turn and are not stored, and returns the session to go on in.
    async fn act_at_once(
        self: &Arc<Self>,
        requester: &Requester,
        session: &SessionId,
        line: &CommandLine<'_>,
    ) -> Result<Option<SessionId>> {
        let mut next = session.clone();
        match line.command {
            Command::Stop => self.stop_page_turns(session),
            Command::New | Command::Resume(_) => {
                self.check_is_writable(session)?;
                self.run_command(requester, &mut next, line).await?;
                self.review_in_background(requester, session);
            }
            Command::Secret(_) | Command::Login(Some(_), _) => bail!("the Skills page takes secrets and sign-ins"),
            Command::Status => bail!("the Status page shows what is going on"),
            // An unknown command is not stored, since it may be a mistyped `/secret`.
            Command::Web | Command::Quit | Command::Unknown => {
                bail!("there is no command /{} here; /help lists them", one_line(&line.name, 40))
            }
            _ => return Ok(None),
        }
        Ok(Some(next))
    }

    fn review_in_background(self: &Arc<Self>, requester: &Requester, left: &SessionId) {
        let app = self.clone();
        let audience = requester.audience();
        let left = left.clone();
        tokio::spawn(async move { app.end_session(&audience, &left).await });
    }

    /// Stores `message` and starts its turn, unless it has come before.
    fn accept(self: &Arc<Self>, sender: &WebKey, turn: PageTurn, message: &PageMessage) -> Result<()> {
        let _one_at_a_time = self.live.intake.lock();
        if let Some(session) = self.store().read(|db| stored::session_of_message(db, &turn.id))? {
            ensure!(
                *session == **turn.session.name(),
                "a message to another session has this id, so this one was not taken. Give it an id of its own"
            );
            return Ok(());
        }
        ensure!(
            self.live.count() < MAX_LIVE_TURNS,
            "{MAX_LIVE_TURNS} messages are waiting, so this one was not taken. Send it again once they are answered"
        );
        let mut files = Vec::new();
        for &id in &message.files {
            let upload = self.store().read(|db| stored::upload(db, id, &turn.session))?;
            files.push(upload.with_context(|| format!("the file {id} is no upload to this session; attach it again"))?);
        }

        let text = self.redact(message.text.trim_end())?;
        self.store().write(|db| {
            message.files.iter().try_for_each(|&id| stored::attach(db, id, &turn))?;
            NewItem { kind: Kind::Waiting, text: &text, file: None }.add(db, &turn.session, Some(&turn.id))?;
            stored::note_sender(db, &turn, sender.id)
        })?;
        self.start_page_turn(sender, turn, Work::Message(text, files));
        Ok(())
    }

    /// Makes `turn` live, and does its `work` once the earlier turns of its session have ended.
    pub(super) fn start_page_turn(self: &Arc<Self>, sender: &WebKey, turn: PageTurn, work: Work) {
        let mut contents = Vec::new();
        if let Work::Message(text, files) = &work {
            let shown = |file| Content::File { file, from: FileSender::User, caption: String::new() };
            contents.extend(files.iter().filter_map(StoredItem::page_file).map(shown));
            if !text.is_empty() {
                contents.push(Content::user(text.clone()));
            }
        }
        let requester = Requester::in_page_turn(sender.clone(), turn.clone());
        self.live.add(&turn, requester.cancel.clone(), contents);
        tokio::spawn(self.clone().answer_on_page(Accepted { requester, turn, work }));
    }

    async fn answer_on_page(self: Arc<Self>, message: Accepted) {
        let turn = message.turn.clone();
        // A task of its own keeps a panic from leaving the turn live for ever.
        let answered = tokio::spawn(self.clone().take_turn(message)).await;
        let answered = answered.unwrap_or_else(|_| Err(anyhow!("its turn crashed; this is a fault in toolkeep")));
        if let Err(error) = answered {
            let reason = format!("{error:#}");
            let reason = self.redact(&reason).unwrap_or(reason);
            self.show_text(&turn, Kind::Error, &format!("I could not answer: {}.", reason.trim_end_matches('.')));
        }
        if let Err(error) = self.store().write(|db| stored::settle(db, &turn)).and_then(|()| self.flush_audit_log()) {
            tracing::warn!("{error:#}");
        }
        self.live.remove(&turn);
    }

    async fn take_turn(self: Arc<Self>, Accepted { requester, turn, work }: Accepted) -> Result<()> {
        self.live.wait_until_first(&turn).await;
        let follows = self.store().write(|db| {
            stored::count_start(db, &turn)?;
            match work {
                Work::Message(..) => stored::begin(db, &turn),
                Work::Resume => stored::last_message(db, &turn.session),
            }
        })?;
        self.live.change(&turn, |live| live.follows = Some(follows));
        if requester.cancel.is_cancelled() {
            self.show_text(&turn, Kind::Info, "Stopped before this was read.");
            return Ok(());
        }
        if let Some(sender) = requester.web_key() {
            ensure!(self.is_still_signed_in(sender)?, "its sender was signed out before this was read");
        }

        let _watcher = self.stop_when_signed_out(&requester);
        let answer = match work {
            Work::Resume => self.resume_turn(&requester, &turn.session).await?,
            Work::Message(text, files) => {
                let input = match CommandLine::parse(&text) {
                    None => Some(tokio::task::block_in_place(|| self.input_from(&text, &files))?),
                    Some(line) => self.run_page_command(&requester, &turn, &line).await?,
                };
                let Some(input) = input else { return Ok(()) };
                self.run_turn(&requester, &turn.session, input).await?
            }
        };
        if let Some(remark) = answer.ending.remark() {
            self.show_text(&turn, Kind::Info, remark);
        }
        Ok(())
    }

    fn input_from(&self, text: &str, files: &[StoredItem]) -> Result<Input> {
        let mut input = Input::from(for_model(text).to_owned());
        for (path, _) in files.iter().filter_map(|item| item.file.as_ref()) {
            let content = self.read_from_inbox(path).context("a file has left the inbox; attach it again")?;
            tell_of_file(&mut input, &self.setup().inbox().join(path), &content);
        }
        Ok(input)
    }

    /// Runs a command and shows its reply. Returns the message that it has made for the model, if it has made one.
    async fn run_page_command(
        self: &Arc<Self>,
        requester: &Requester,
        turn: &PageTurn,
        line: &CommandLine<'_>,
    ) -> Result<Option<Input>> {
        match self.run_command(requester, &mut turn.session.clone(), line).await? {
            CommandReply::Turn(input) => return Ok(Some(*input)),
            CommandReply::Text(text) => self.show_text(turn, Kind::Reply, &text),
            CommandReply::Call(outcome) => {
                let kind = if outcome.status == Status::Ok { Kind::Reply } else { Kind::Error };
                self.show_text(turn, kind, if outcome.text.trim().is_empty() { "Done." } else { &outcome.text });
                self.pass_on_report(&requester.audience(), &outcome.report);
            }
        }
        Ok(None)
    }
}

/// The `text` of a message as its session holds it.
pub(super) fn for_model(text: &str) -> &str {
    if text.is_empty() { "(sent with no words)" } else { text }
}

impl PageMessage {
    fn check(&self) -> Result<()> {
        let is_plain = self.id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        ensure!(is_plain && ID_CHARS.contains(&self.id.len()), "a message's id is 8 to 64 letters, digits, `-` or `_`");
        ensure!(!self.text.trim().is_empty() || !self.files.is_empty(), "the message is empty");
        ensure!(
            self.text.len() <= MAX_INPUT_BYTES,
            "a message holds at most {} KiB; send the text as a file",
            MAX_INPUT_BYTES >> 10
        );
        ensure!(self.files.len() <= MAX_FILES, "a message holds at most {MAX_FILES} files");
        Ok(())
    }
}
