//! Decides what a chat's message is (a skill's file, a command or words for the model), and carries it out.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use toolkeep_agent::{self as agent, Input, SessionId, TurnRequest};
use toolkeep_channels::IncomingMessage;
use toolkeep_core::{Origin, Outcome, Report};
use toolkeep_memory::group_messages;
use toolkeep_memory::sessions::{self, Filter};

use super::files::{Downloader, skill_file};
use super::input::InputBuilder;
use super::notices::recall_notices;
use super::request::{ChatAnswer, ChatReply, ChatRequest, ChatWork};
use super::session::ChatSession;
use crate::app::App;
use crate::audience::Audience;
use crate::callers;
use crate::commands::{CommandLine, CommandReply};
use crate::reports::skill_to_set_up;
use crate::requester::Requester;
use crate::roles::Role;

impl App {
    /// Carries out a request from a chat, with the rights of its sender.
    pub async fn answer_in_chat(self: &Arc<Self>, request: ChatRequest<'_>) -> ChatReply {
        let requester = Requester::chat(request.sender.clone(), request.cancel.clone());
        let mut exchange = Exchange {
            app: self,
            chat: request.sender.conversation.to_string(),
            audience: requester.audience(),
            requester,
            request,
            skill_to_set_up: Mutex::default(),
            last_notice_read: 0,
        };
        let answer = exchange.answer().await;
        ChatReply {
            answer,
            skill_to_set_up: exchange.skill_to_set_up.into_inner(),
            last_notice_read: exchange.last_notice_read,
        }
    }

    /// Logs why `message` got no answer, and returns what its sender, who has `role`, is told of that.
    pub fn explain_failure(&self, message: &IncomingMessage, role: Role, error: &anyhow::Error) -> String {
        let reason = format!("{error:#}");
        let reason = self.redact(&reason).unwrap_or(reason);
        tracing::warn!("no answer in {}: {reason}", message.conversation);
        // The error of a turn can tell of the owner's machine. That of a guest user's command cannot.
        if role == Role::Guest && CommandLine::of(message).is_none() {
            return "I could not answer: the owner's log says why.".into();
        }
        format!("I could not answer: {}.", reason.trim_end_matches('.'))
    }
}

/// One request while it is being answered.
struct Exchange<'a> {
    app: &'a Arc<App>,
    request: ChatRequest<'a>,
    requester: Requester,
    audience: Audience,
    /// The name of the chat, topic or thread whose session this is.
    chat: String,
    skill_to_set_up: Mutex<Option<String>>,
    last_notice_read: i64,
}

impl Exchange<'_> {
    async fn answer(&mut self) -> Result<ChatAnswer> {
        let mut session = ChatSession::load_or_begin(self.app.store(), &self.chat)?;
        match self.request.work {
            ChatWork::Message { parts, number } => self.answer_message(&mut session, parts, number).await,
            ChatWork::ResumeTurn => {
                self.note_guest(&mut session)?;
                self.run_turn(&session, None).await
            }
            ChatWork::SetSkillSetting(setting) => {
                let outcome = self.app.set_skill_setting(&self.requester, &session.id, setting).await;
                Ok(self.answer_with(outcome))
            }
        }
    }

    async fn answer_message(
        &mut self,
        session: &mut ChatSession,
        parts: &[IncomingMessage],
        number: i64,
    ) -> Result<ChatAnswer> {
        let sender = self.request.sender;
        if self.is_of_another_memory(session)? {
            *session = ChatSession { id: SessionId::fresh(), has_guests: false };
            session.save(self.app.store(), &self.chat)?;
        }
        let session_id = session.id.clone();
        let downloader = Downloader { app: self.app, channels: self.request.channels, sender, session: &session_id };
        if sender.role == Role::Owner
            && let Some(file) = skill_file(&parts[0])
        {
            let path = downloader.save_to_inbox(file).await?.path;
            let outcome = self.app.install_skill(&self.requester, &session.id, &path.to_string_lossy()).await;
            return Ok(self.answer_with(outcome));
        }
        if let Some(line) = CommandLine::of(&parts[0]) {
            return self.run_command(session, &line, number).await;
        }

        self.note_guest(session)?;
        let building = InputBuilder::new(downloader).build(parts, number);
        let Some(built) = self.requester.cancel.run_until_cancelled(building).await else {
            return Ok(ChatAnswer::Plain("Stopped.".into()));
        };
        let Some(mut input) = built? else { return Ok(ChatAnswer::Plain(String::new())) };
        self.last_notice_read = recall_notices(self.app, &self.chat, &mut input)?;
        self.app.list_shared_skills(&callers::person(self.app, &self.requester).principal, &mut input).await?;
        let last_group_message = self.app.recall_group(self.request.channels, &parts[0], &mut input).await?;
        let answer = self.run_turn(session, Some(input)).await?;
        // After a turn that has failed, the next mention brings them along again.
        if let Some(last) = last_group_message {
            self.app.store().write(|db| group_messages::forget_up_to(db, &self.chat, last))?;
        }
        Ok(answer)
    }

    /// Whether the chat's plugin has gained or lost the owner's trust, and so their memory, since `session` began.
    fn is_of_another_memory(&self, session: &ChatSession) -> Result<bool> {
        if self.request.sender.service.id.is_built_in() {
            return Ok(false);
        }
        let user = sessions::user_of(self.app.store(), session.id.name())?;
        Ok(user.is_some_and(|user| user != self.requester.user()))
    }

    async fn run_command(&self, session: &ChatSession, line: &CommandLine<'_>, number: i64) -> Result<ChatAnswer> {
        let mut id = session.id.clone();
        let reply = self.app.run_command(&self.requester, &mut id, line).await?;
        if id != session.id {
            self.change_session(session, id)?;
        }
        Ok(match reply {
            CommandReply::Text(text) => ChatAnswer::Plain(text),
            CommandReply::Call(outcome) => self.answer_with(*outcome),
            CommandReply::Turn(input) => self.run_turn(session, Some(Input { number, ..*input })).await?,
        })
    }

    /// Puts the chat into the session `id`. The one that it leaves is reviewed meanwhile, so that the answer does not wait.
    fn change_session(&self, old: &ChatSession, id: SessionId) -> Result<()> {
        let earlier = self.app.list_sessions(Filter { id: Some(id.name()), ..Filter::default() }, 1)?;
        let may_be_guests = |origin: &Origin| matches!(origin, Origin::Guests | Origin::Unlisted);
        let has_guests =
            self.request.sender.is_in_group() && earlier.iter().any(|session| session.labels.iter().any(may_be_guests));
        ChatSession { id, has_guests }.save(self.app.store(), &self.chat)?;

        let app = self.app.clone();
        let audience = self.audience.clone();
        let left = old.id.clone();
        tokio::spawn(async move { app.end_session(&audience, &left).await });
        Ok(())
    }

    /// Records that a guest user has written in a group's session, which marks every turn there from now on.
    fn note_guest(&self, session: &mut ChatSession) -> Result<()> {
        let sender = self.request.sender;
        if sender.role == Role::Guest && sender.is_in_group() && !session.has_guests {
            session.has_guests = true;
            session.save(self.app.store(), &self.chat)?;
        }
        Ok(())
    }

    /// Has the model answer `input`. With none, the session's last turn goes on.
    async fn run_turn(&self, session: &ChatSession, input: Option<Input>) -> Result<ChatAnswer> {
        let caller = if session.has_guests {
            callers::person_among_guests(self.app, &self.requester)
        } else {
            callers::person(self.app, &self.requester)
        };
        let notes = Mutex::new(Vec::new());
        let observe = |event: agent::Event<'_>| {
            match event {
                agent::Event::Notice(note) if self.requester.role() == Role::Owner => notes.lock().push(note.into()),
                agent::Event::Called(_, outcome) => self.note_skill_to_set_up(&outcome.report),
                _ => {}
            }
            self.app.publish(&self.audience, event);
        };
        let services = self.app.services();
        let request = TurnRequest {
            gate: &services.gate,
            session: &session.id,
            caller,
            queue: Some(self.request.queue),
            observe: &observe,
        };
        let answer = match input {
            Some(input) => services.agent.turn(input, request).await?,
            None => services.agent.resume_turn(request).await?,
        };
        Ok(ChatAnswer::Turn { answer, notes: notes.into_inner() })
    }

    /// Makes the answer from a call that the person made themselves.
    fn answer_with(&self, outcome: Outcome) -> ChatAnswer {
        self.note_skill_to_set_up(&outcome.report);
        self.app.pass_on_report(&self.audience, &outcome.report);
        ChatAnswer::Plain(if outcome.text.trim().is_empty() { "Done.".into() } else { outcome.text })
    }

    fn note_skill_to_set_up(&self, report: &Report) {
        if let Some(skill) = skill_to_set_up(report) {
            *self.skill_to_set_up.lock() = Some(skill.into());
        }
    }
}
