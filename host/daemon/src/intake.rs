//! What is done with a message the moment that it arrives. Most only join their chat's queue.

use std::sync::Arc;

use anyhow::Result;
use toolkeep_agent::session_model;
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Aim, Incoming};
use toolkeep_core::text::one_line;

use crate::chats::Chat;
use crate::outbox::{self, Letter};
use crate::{Daemon, Role, pairing, queue, setup};

/// How many of one person's messages may wait.
const MAX_OF_AN_OWNER: u32 = 1000;
const MAX_OF_A_GUEST: u32 = 20;
const MAX_STRANGERS_LOGGED: usize = 1000;

impl Daemon {
    /// An error means that it is not stored, and must come again.
    pub(crate) fn take_in(self: &Arc<Self>, mut message: Incoming) -> Result<()> {
        let chat = message.conversation.to_string();
        let is_meant = match (message.aim, &message.album) {
            (Aim::Bot, _) => true,
            (Aim::Thread, _) => Chat::load(&self.store, &chat)?.is_some(),
            (Aim::Others, album) => {
                album.as_ref().map_or(Ok(false), |album| queue::holds_album(&self.store, &chat, album))?
            }
        };
        if !is_meant || queue::is_seen(&self.store, &message)? {
            return Ok(());
        }
        let Some(role) = self.role(message.place.service, &message.sender) else { return self.turn_away(&message) };
        if setup::intercept(self, &message, role)? {
            return Ok(());
        }
        let most = if role == Role::Owner { MAX_OF_AN_OWNER } else { MAX_OF_A_GUEST };
        match message.command().as_ref().map(|command| command.name()) {
            Some("stop") => self.stop(&message, role),
            Some("status") => self.answer_at_once(&message, &self.status(&message, role)?),
            // A mistyped `/secret` must not be stored.
            Some(name) if message.command().is_some_and(|command| !command.is_known()) => self
                .answer_at_once(&message, &format!("There is no command /{}; /help lists them.", one_line(name, 40))),
            _ if queue::count(&self.store, &chat, &message.sender)?.1 >= most => self
                .answer_at_once(&message, &format!("{most} of your messages are waiting, so this one was not taken.")),
            _ => {
                // With a damaged file of secrets, its turn says so. Failing here would hold up every later message.
                for redactor in self.live.services().secrets.redactor().iter() {
                    for text in
                        [&mut message.text].into_iter().chain(message.quote.as_mut().map(|quote| &mut quote.text))
                    {
                        *text = redactor.redact(&*text).into_owned();
                    }
                }
                self.store.write(|db| queue::add(db, &message, true))?;
                self.wake_worker(chat);
                Ok(())
            }
        }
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
                let sign = self.channel(service)?.manners(sender).command_sign;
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
        let had_task =
            role == Role::Owner && self.timekeeper.stop_in(&message.conversation.to_string(), message.is_private());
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
            let session = Chat::load_or_begin(&self.store, &chat)?.session;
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
