//! What is done with a message the moment that it arrives. Most only join their chat's queue.

use std::sync::Arc;

use anyhow::Result;
use toolkeep_agent::session_model;
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Aim, Command, Incoming, Place};
use toolkeep_core::text::one_line;

use crate::chats::Chat;
use crate::edits::{self, Edit};
use crate::outbox::{self, Letter};
use crate::{Daemon, Role, pairing, parts, queue, setup};

/// How many of one person's messages may wait.
const MAX_OF_AN_OWNER: u32 = 1000;
const MAX_OF_A_GUEST: u32 = 20;
const MAX_STRANGERS_LOGGED: usize = 1000;

impl Daemon {
    /// An error means that it is not stored, and must come again.
    pub(crate) fn take_in(self: &Arc<Self>, mut message: Incoming) -> Result<()> {
        if queue::is_seen(&self.store, &message)? {
            return Ok(());
        }
        let Some(role) = self.role(message.place.service, &message.sender) else {
            return if self.is_addressed(&message)? { self.turn_away(&message) } else { Ok(()) };
        };
        if message.is_edit {
            return self.take_in_edit(message, role);
        }

        let waiting = queue::latest(&self.store, &message.conversation.to_string(), &message.sender)?;
        let continues_waiting = waiting.is_some_and(|earlier| parts::continues(&earlier, &message));
        message.is_continuation = continues_waiting || self.held_parts.is_continued_by(&message);
        if !continues_waiting && !self.is_addressed(&message)? {
            self.held_parts.hold(message);
            return Ok(());
        }
        for part in self.held_parts.take_parts_of(&message) {
            // A service delivers a message again if it was not confirmed, so it may be held twice.
            if !queue::is_seen(&self.store, &part)? {
                self.accept(part, role)?;
            }
        }
        self.accept(message, role)
    }

    fn is_addressed(&self, message: &Incoming) -> Result<bool> {
        let chat = message.conversation.to_string();
        match (message.aim, &message.album) {
            (Aim::Bot, _) => Ok(true),
            (Aim::Thread, _) => Ok(Chat::load(&self.store, &chat)?.is_some()),
            (Aim::Others, Some(album)) => queue::holds_album(&self.store, &chat, album),
            (Aim::Others, None) => Ok(false),
        }
    }

    fn take_in_edit(self: &Arc<Self>, edit: Incoming, role: Role) -> Result<()> {
        match edits::classify(&self.store, &self.redacted(edit.clone()))? {
            Edit::Unchanged => Ok(()),
            Edit::Correction => self.accept(edit, role),
            Edit::Unknown if edit.aim != Aim::Bot => Ok(()),
            Edit::Unknown if edits::is_new_request(&edit) => self.accept(Incoming { is_edit: false, ..edit }, role),
            Edit::Unknown | Edit::Outdated => self.answer_at_once(
                &edit,
                "I did not act on that edit: only your last message to the model can be corrected. Send a new message.",
            ),
        }
    }

    /// Acts on a message that is meant for the bot, or has it wait for its turn.
    fn accept(self: &Arc<Self>, message: Incoming, role: Role) -> Result<()> {
        let sign = self.command_sign(&message.place)?;
        if message.is_private() {
            self.hasten_report(&message.place);
        }
        let command = message.command();
        let has_words = command.as_ref().is_some_and(|command| !command.rest().is_empty());
        let name = command.as_ref().map(Command::name);
        if name == Some("stop") && has_words {
            // Stopping cannot wait for a second try.
            let text = format!(
                "{sign}stop takes nothing after it, so I did not read the other words. Send them as a message of their own."
            );
            self.tell(&message.place, &text)?;
        }
        if setup::intercept(self, &message, role)? {
            return Ok(());
        }
        match name {
            Some("stop") => self.stop(&message, role),
            Some("status") if has_words => self.answer_at_once(
                &message,
                &format!("{sign}status takes nothing after it. Send it alone, or ask your question without it."),
            ),
            Some("status") => self.answer_at_once(&message, &self.status(&message, role)?),
            // A mistyped `/secret` must not be stored.
            Some(name) if !command.as_ref().is_some_and(Command::is_known) => {
                let text = format!("There is no command {sign}{}; {sign}help lists them.", one_line(name, 40));
                self.answer_at_once(&message, &text)
            }
            _ => self.enqueue(self.redacted(message.clone()), role),
        }
    }

    fn enqueue(self: &Arc<Self>, message: Incoming, role: Role) -> Result<()> {
        let chat = message.conversation.to_string();
        let most = if role == Role::Owner { MAX_OF_AN_OWNER } else { MAX_OF_A_GUEST };
        if queue::count(&self.store, &chat, &message.sender)?.1 >= most {
            let text = format!(
                "{most} of your messages are waiting, so this one was not taken. Send it again once they are answered."
            );
            return self.answer_at_once(&message, &text);
        }
        self.store.write(|db| queue::add(db, &message, true))?;
        self.wake_worker(chat);
        Ok(())
    }

    fn redacted(&self, mut message: Incoming) -> Incoming {
        // With a damaged file of secrets, its turn says so. Failing here would hold up every later message.
        let Ok(redactor) = self.live.services().secrets.redactor() else { return message };
        message.text = redactor.redact(&message.text).into_owned();
        if let Some(quote) = &mut message.quote {
            quote.text = redactor.redact(&quote.text).into_owned();
        }
        message
    }

    /// What a command starts with in `place`.
    pub(crate) fn command_sign(&self, place: &Place) -> Result<char> {
        Ok(self.channel(place.service)?.manners(&place.chat).command_sign)
    }

    /// Answers `message` without keeping what it says.
    pub(crate) fn answer_at_once(self: &Arc<Self>, message: &Incoming, text: &str) -> Result<()> {
        self.post(Letter::all_of(&message.place, Text::plain(text)), |db| queue::add(db, message, false))
    }

    /// A stranger gets no answer, unless they send the code.
    fn turn_away(self: &Arc<Self>, message: &Incoming) -> Result<()> {
        let (service, sender, name) = (message.place.service, &message.sender, one_line(&message.sender_name, 60));
        let (mut strangers, mut uncounted) = (self.strangers.lock(), 0);
        if strangers.len() < MAX_STRANGERS_LOGGED && !strangers.contains_key(&service.chat_with(sender)) {
            strangers.insert(service.chat_with(sender), 0);
            tracing::info!(
                "a stranger writes: {name}. To let them chat, add {sender} to {}.allowed_user_ids",
                service.key()
            );
        }
        let guesses = strangers.get_mut(&service.chat_with(sender)).unwrap_or(&mut uncounted);
        match pairing::redeem(&self.live.services(), &self.store, message, guesses) {
            Ok(true) => {
                tracing::info!("{name} ({sender}) is now the owner on {service}");
                let sign = self.command_sign(&message.place)?;
                return self.answer_at_once(
                    message,
                    &format!("You are now my owner. Ask me anything; {sign}help lists the commands."),
                );
            }
            Ok(false) => {}
            Err(error) => tracing::warn!("pairing failed: {error:#}"),
        }
        Ok(())
    }

    fn stop(self: &Arc<Self>, message: &Incoming, role: Role) -> Result<()> {
        let only = (role == Role::Guest).then_some(&*message.sender);
        let chat = message.conversation.to_string();
        let mut had_task = false;
        for chat in self.moves.origin(&chat).iter().chain([&chat]) {
            had_task |= role == Role::Owner && self.timekeeper.stop_in(chat, message.is_private());
        }
        match self.stop_chat(&message.conversation, only)? {
            (false, 0) if !had_task => self.answer_at_once(message, "There is nothing to stop."),
            (false, _) => self.answer_at_once(message, "Stopped."),
            // The turn itself says that it has stopped.
            (true, 0 | 1) => self.store.write(|db| queue::add(db, message, false)),
            (true, _) => self.answer_at_once(message, "The messages that were waiting will not be answered."),
        }
    }

    fn status(&self, message: &Incoming, role: Role) -> Result<String> {
        let (chat, config) = (message.conversation.to_string(), self.config());
        let mut lines = vec![match queue::count(&self.store, &chat, "")?.0 {
            0 => "Idle.".into(),
            1 => "Working on a message.".into(),
            count => format!("Working on {count} messages."),
        }];
        if role == Role::Owner {
            // A chat that has just moved gets its session once the turn under its old id has ended.
            let session = match Chat::load(&self.store, &chat)? {
                Some(known) => known.session,
                None => Chat::load_or_begin(&self.store, self.moves.origin(&chat).as_ref().unwrap_or(&chat))?.session,
            };
            let model = session_model(&self.live.services().store, &session)?;
            let minutes = self.started.elapsed().as_secs() / 60;
            lines.extend([
                format!("Session {session}, with {}", model.as_ref().unwrap_or(&config.provider.models.primary)),
                format!("toolkeep {}, up for {} h {} min", env!("CARGO_PKG_VERSION"), minutes / 60, minutes % 60),
                format!("Messages still to send, in all chats: {}", outbox::count(&self.store)?),
            ]);
        }
        Ok(lines.join("\n"))
    }
}
