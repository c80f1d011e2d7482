//! Handles a message the moment that it arrives. Most messages only join their chat's queue.

use std::sync::Arc;

use anyhow::Result;
use toolkeep_app::{App, Audience, ChatSender, ChatSession, Command, CommandLine, Pairing, Prompt, Role};
use toolkeep_channels::{Addressee, IncomingMessage};
use toolkeep_core::text::one_line;

use crate::edits::{self, Edit};
use crate::instant_commands::InstantCommands;
use crate::logging::log_failure;
use crate::logins;
use crate::outbox::{Outbox, UndeliveredReports};
use crate::parts::{self, HeldParts};
use crate::presses::{Presses, messages_of};
use crate::queue;
use crate::secret_intake::SecretIntake;
use crate::workers::Workers;

const MAX_WAITING_PER_OWNER: u32 = 1000;
const MAX_WAITING_PER_GUEST: u32 = 20;

pub(crate) struct Intake {
    app: Arc<App>,
    outbox: Arc<Outbox>,
    workers: Arc<Workers>,
    reports: Arc<UndeliveredReports>,
    secrets: SecretIntake,
    commands: InstantCommands,
    pub(crate) presses: Presses,
    held_parts: HeldParts,
    pairing: Pairing,
}

impl Intake {
    pub(crate) fn new(
        app: &Arc<App>,
        outbox: &Arc<Outbox>,
        workers: &Arc<Workers>,
        reports: &Arc<UndeliveredReports>,
        secrets: SecretIntake,
        commands: InstantCommands,
        presses: Presses,
    ) -> Self {
        Self {
            app: app.clone(),
            outbox: outbox.clone(),
            workers: workers.clone(),
            reports: reports.clone(),
            secrets,
            commands,
            presses,
            held_parts: HeldParts::default(),
            pairing: Pairing::default(),
        }
    }

    /// An error means that not all `messages` are stored, so the service must deliver them again. No turn begins before
    /// the last is looked at, since that may be an edit of the first.
    pub(crate) fn receive_all(&self, messages: Vec<IncomingMessage>) -> Result<()> {
        let mut to_wake = Vec::new();
        let result = messages.into_iter().try_for_each(|message| self.receive(message, &mut to_wake));
        for chat in to_wake {
            self.workers.wake(chat);
        }
        result
    }

    /// Adds the chat of `message` to `to_wake` if it waits for a turn.
    fn receive(&self, mut message: IncomingMessage, to_wake: &mut Vec<String>) -> Result<()> {
        let store = self.app.store();
        if queue::is_known(store, &message)? {
            return Ok(());
        }
        let sender = self.app.identify(&message);
        if let Some(sender) = &sender
            && (logins::take_redirect(&self.app, &self.outbox, &message, sender)?
                || self.presses.take_code(&message)?)
        {
            return Ok(());
        }
        if sender.is_some() {
            log_failure(self.app.learn_names(&message));
        }
        log_failure(self.app.keep_group_message(&message));
        let Some(sender) = sender else { return self.receive_from_stranger(&message) };
        if message.is_edit {
            return self.receive_edit(message, &sender, to_wake);
        }

        let waiting = queue::latest(store, &message.conversation.to_string(), &message.sender)?;
        let continues_waiting = waiting.is_some_and(|earlier| parts::continues(&earlier, &message));
        message.is_continuation = continues_waiting || self.held_parts.is_continued_by(&message);
        if !continues_waiting && !self.is_for_bot(&message)? {
            self.held_parts.hold(message);
            return Ok(());
        }
        for part in self.held_parts.take_parts_of(&message) {
            // A service delivers a message again if it was not confirmed, so a part may be held twice.
            if !queue::is_known(store, &part)? {
                self.accept(part, &sender, to_wake)?;
            }
        }
        self.accept(message, &sender, to_wake)
    }

    fn is_for_bot(&self, message: &IncomingMessage) -> Result<bool> {
        let chat = message.conversation.to_string();
        match (message.addressee, &message.album) {
            (Addressee::Bot, _) => Ok(true),
            // After an outage, a mention and what follows it in its thread arrive before the session has begun.
            (Addressee::Thread, _) => {
                Ok(ChatSession::load(self.app.store(), &chat)?.is_some()
                    || queue::count_in(self.app.store(), &chat)? > 0)
            }
            (Addressee::Others, Some(album)) => queue::holds_album(self.app.store(), &chat, album),
            (Addressee::Others, None) => Ok(false),
        }
    }

    /// A stranger gets no answer, unless they send the code of pairing or of an invitation.
    fn receive_from_stranger(&self, message: &IncomingMessage) -> Result<()> {
        if !self.is_for_bot(message)? {
            return Ok(());
        }
        let is_admitted = self.pairing.admit(&self.app, message).unwrap_or_else(|error| {
            tracing::warn!("pairing failed: {error:#}");
            false
        });
        if !is_admitted {
            let announcements = self.app.receive_stranger(message)?;
            if announcements.is_empty() {
                return Ok(());
            }
            return self.outbox.post_with(messages_of(announcements), |db| queue::mark_handled(db, message));
        }
        let prefix = self.app.command_prefix(&message.address);
        let mut welcome = format!("You are now my owner. Ask me anything; {prefix}help lists the commands.");
        if !self.app.channels().is_trusted(&message.address.channel) {
            welcome = format!("{welcome} {}", App::lack_of_trust(&message.address.channel));
        }
        self.outbox.answer_at_once(message, &welcome)
    }

    fn receive_edit(&self, edit: IncomingMessage, sender: &ChatSender, to_wake: &mut Vec<String>) -> Result<()> {
        match edits::classify(self.app.store(), &self.redacted(edit.clone()))? {
            Edit::Unchanged => Ok(()),
            Edit::Correction => self.accept(edit, sender, to_wake),
            Edit::Unknown if edit.addressee != Addressee::Bot => Ok(()),
            Edit::Unknown if edits::is_new_request(&edit) => {
                self.accept(IncomingMessage { is_edit: false, ..edit }, sender, to_wake)
            }
            Edit::Unknown | Edit::Outdated => self.outbox.answer_at_once(
                &edit,
                "I did not act on that edit: only your last message to the model can be corrected. Send a new message.",
            ),
        }
    }

    /// Acts on a message that is meant for the bot, or has it wait for its turn.
    fn accept(&self, message: IncomingMessage, sender: &ChatSender, to_wake: &mut Vec<String>) -> Result<()> {
        let prefix = sender.service.command_prefix;
        if message.is_private() {
            self.reports.end_pause(&message.address);
        }
        self.app.forget_group_message(&message)?;
        let line = CommandLine::of(&message);
        if let Some(refusal) = line.as_ref().and_then(|line| sender.refusal_of(line)) {
            return self.outbox.answer_at_once(&message, &refusal);
        }
        // Other commands are refused when words follow them, but stopping cannot wait for a second try.
        if let Some(CommandLine { command: Command::Stop, has_arguments: true, .. }) = line {
            let text = format!(
                "{prefix}stop takes nothing after it, so I did not read the other words. Send them as a message of \
                 their own."
            );
            self.outbox.post_text(&message.address, &text)?;
        }
        if self.secrets.intercept(&message, sender)? || logins::intercept(&self.app, &self.outbox, &message, sender)? {
            return Ok(());
        }
        let Some(line) = line else {
            if self.answer_form(&message, sender) {
                return self.app.store().write(|db| queue::mark_handled(db, &message));
            }
            return self.enqueue(message, sender, to_wake);
        };
        match line.command {
            Command::Stop => self.commands.stop(&message, sender.role),
            Command::Status if line.has_arguments => {
                let text =
                    format!("{prefix}status takes nothing after it. Send it alone, or ask your question without it.");
                self.outbox.answer_at_once(&message, &text)
            }
            Command::Status => self.commands.status(&message, sender.role),
            Command::Web => {
                let link = self.app.sign_in_link_in_chat(sender);
                self.outbox
                    .answer_at_once(&message, &link.unwrap_or_else(|error| format!("There is no link: {error:#}.")))
            }
            // An unknown command is not stored, since it may be a mistyped `/secret`.
            _ if !line.is_known() => {
                let text =
                    format!("There is no command {prefix}{}; {prefix}help lists them.", one_line(&line.name, 40));
                self.outbox.answer_at_once(&message, &text)
            }
            _ => self.enqueue(message, sender, to_wake),
        }
    }

    /// Gives an owner's plain words to the form that waits for a text in their chat, and says whether one took them.
    fn answer_form(&self, message: &IncomingMessage, sender: &ChatSender) -> bool {
        let is_plain =
            message.files.is_empty() && !message.is_forwarded && !message.is_edit && !message.is_continuation;
        if sender.role != Role::Owner || !is_plain || message.text.trim().is_empty() {
            return false;
        }
        let broker = self.app.broker();
        let field = broker.waiting_for_text_in(&message.address);
        field.is_some_and(|field| broker.answer_with_text(&field.id, &message.text))
    }

    fn enqueue(&self, message: IncomingMessage, sender: &ChatSender, to_wake: &mut Vec<String>) -> Result<()> {
        let limit = if sender.role == Role::Owner { MAX_WAITING_PER_OWNER } else { MAX_WAITING_PER_GUEST };
        if queue::count_from(self.app.store(), &message.sender_address())? >= limit {
            let text = format!(
                "{limit} of your messages are waiting, so this one was not taken. Send it again once they are answered."
            );
            return self.outbox.answer_at_once(&message, &text);
        }
        let message = self.redacted(message);
        self.app.store().write(|db| queue::add(db, &message, None))?;
        to_wake.push(message.conversation.to_string());
        log_failure(self.explain_wait(&message, sender));
        Ok(())
    }

    /// A turn that waits for an approval holds up its chat, perhaps for minutes, and nothing else would show why.
    fn explain_wait(&self, message: &IncomingMessage, sender: &ChatSender) -> Result<()> {
        let is_whole_message = !message.is_continuation && !message.is_edit && message.album.is_none();
        let holds_up_chat = |prompt: &Arc<Prompt>| {
            prompt.rule.is_some() && matches!(&prompt.audience, Audience::Chat(route) if route.chat == message.address)
        };
        if !is_whole_message || !self.app.broker().pending().iter().any(holds_up_chat) {
            return Ok(());
        }
        let prefix = sender.service.command_prefix;
        let text = format!("I will get to that once an owner has answered my question. {prefix}stop ends the wait.");
        self.outbox.post_text(&message.address, &text)
    }

    fn redacted(&self, mut message: IncomingMessage) -> IncomingMessage {
        let quoted = message.quote.as_mut().map(|quote| &mut quote.text);
        for text in std::iter::once(&mut message.text).chain(quoted) {
            // If the file of secrets is damaged, the turn says so. Failing here would hold up every later message.
            if let Ok(redacted) = self.app.redact(text) {
                *text = redacted;
            }
        }
        message
    }
}
