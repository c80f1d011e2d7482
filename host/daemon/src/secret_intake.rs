//! Takes the secrets and settings that the owner sends in their private chat. Such a message never reaches a session.

use std::sync::Arc;

use anyhow::Result;
use toolkeep_app::{App, ChatSender, Command, CommandLine, SecretArguments, SkillSetting};
use toolkeep_channels::markup::Text;
use toolkeep_channels::{ChatAddress, IncomingMessage};
use toolkeep_store::now_ms;

use crate::logging::log_failure;
use crate::outbox::{Outbox, OutgoingMessage};
use crate::queue;
use crate::secret_requests::{self, Awaited};
use crate::workers::Workers;

/// After this long the owner may have forgotten the question.
const FRESH_MS: i64 = 10 * 60_000;

#[derive(Clone)]
pub(crate) struct SecretIntake {
    pub(crate) app: Arc<App>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) workers: Arc<Workers>,
}

impl SecretIntake {
    /// Handles `message` if it is `/secret` or the answer to a request, and says whether it needs nothing more.
    pub(crate) fn intercept(&self, message: &IncomingMessage, sender: &ChatSender) -> Result<bool> {
        // A value may start with a slash too, so an unknown command counts as none.
        let line = CommandLine::of(message).filter(CommandLine::is_known);
        if let Some(CommandLine { command: Command::Secret(arguments), has_arguments, .. }) = &line {
            match arguments {
                Some(arguments) if sender.may_set_secrets() => self.run_secret_command(message, arguments)?,
                // The words after the command may be the secret itself.
                _ if *has_arguments => {
                    self.refuse_secret_command(message, sender, OutgoingMessage::deletion(message))?
                }
                _ => self.refuse_secret_command(message, sender, None)?,
            }
            return Ok(true);
        }
        let Some(awaited) = Awaited::load(self.app.store(), &message.address)? else { return Ok(false) };
        match line.map(|line| line.command) {
            Some(Command::Stop) => self.skip(message, &awaited),
            Some(_) => Ok(false),
            None => self.take_answer(message, sender, awaited),
        }
    }

    fn run_secret_command(&self, message: &IncomingMessage, arguments: &SecretArguments<'_>) -> Result<()> {
        let awaited = Awaited::secret(arguments.name.into(), arguments.skill.clone());
        if let Some(value) = arguments.value {
            return self.take_secret(message, awaited, value);
        }
        let question = format!("What is the secret {}?", arguments.name);
        secret_requests::ask(&self.app, &self.outbox, &message.address, &question, &awaited, Some(message))
    }

    fn refuse_secret_command(
        &self,
        message: &IncomingMessage,
        sender: &ChatSender,
        deletion: Option<OutgoingMessage>,
    ) -> Result<()> {
        let prefix = sender.service.command_prefix;
        let refusal = if sender.may_set_secrets() {
            format!(
                "Write it as {prefix}secret NAME, or {prefix}secret SKILL/NAME for one skill's own. \
                 A name is letters, digits, _ and -."
            )
        } else {
            "Only an owner sets secrets, in their private chat.".into()
        };
        let mut messages = Vec::from_iter(deletion);
        messages.extend(OutgoingMessage::text(&message.address, Text::plain(&refusal)));
        self.outbox.post_with(messages, |db| queue::mark_handled(db, message))
    }

    /// Withdraws the request after `/stop`. If the chat is busy, that command goes on to stop its work too.
    fn skip(&self, message: &IncomingMessage, awaited: &Awaited) -> Result<bool> {
        let is_idle = queue::count_in(self.app.store(), &message.address.without_thread().to_string())? == 0;
        let answer = OutgoingMessage::text(&message.address, Text::plain(&format!("Skipped {}.", awaited.name)));
        self.outbox.post_with(answer, |db| {
            if is_idle {
                queue::mark_handled(db, message)?;
            }
            Awaited::forget(db, &message.address)
        })?;
        Ok(is_idle)
    }

    /// Takes `message` as what was asked for if it looks like that, and says whether it did.
    fn take_answer(&self, message: &IncomingMessage, sender: &ChatSender, awaited: Awaited) -> Result<bool> {
        let value = message.text.trim();
        if value.is_empty() || !message.files.is_empty() || message.is_edit {
            return Ok(false);
        }
        let is_fresh = now_ms() - awaited.asked_at < FRESH_MS;
        let is_one_word = !value.contains(char::is_whitespace);
        if !sender.may_set_secrets() || (!is_fresh && !is_one_word) {
            self.app.store().write(|db| Awaited::forget(db, &message.address))?;
            return Ok(false);
        }
        if awaited.is_setting {
            self.take_setting(message, awaited, value)?;
        } else if is_fresh && is_one_word {
            self.take_secret(message, awaited, value)?;
        } else {
            self.take_secret_once_confirmed(message, awaited, value)?;
        }
        Ok(true)
    }

    /// A setting waits in the queue, since the owner must approve what the skill could then reach.
    fn take_setting(&self, message: &IncomingMessage, awaited: Awaited, value: &str) -> Result<()> {
        let setting = SkillSetting { skill: awaited.skill.unwrap_or_default(), key: awaited.name, value: value.into() };
        let emptied = IncomingMessage { text: String::new(), quote: None, cut: None, ..message.clone() };
        self.outbox.post_with(Vec::from_iter(OutgoingMessage::deletion(message)), |db| {
            Awaited::forget(db, &message.address)?;
            queue::add(db, &emptied, Some(setting))
        })?;
        self.workers.wake(message.conversation.to_string());
        Ok(())
    }

    fn take_secret(&self, message: &IncomingMessage, awaited: Awaited, value: &str) -> Result<()> {
        // The secret is stored before the message counts as handled, so that a kill cannot lose it.
        let stored = self.store(&awaited, value);
        self.discard(message)?;
        let intake = self.clone();
        let chat = message.address.clone();
        tokio::spawn(async move { log_failure(intake.report(&chat, awaited, stored).await) });
        Ok(())
    }

    fn take_secret_once_confirmed(&self, message: &IncomingMessage, awaited: Awaited, value: &str) -> Result<()> {
        self.discard(message)?;
        let intake = self.clone();
        let chat = message.address.clone();
        let value = value.to_owned();
        tokio::spawn(async move {
            if intake.app.confirm_secret(&chat, &awaited.name).await {
                let stored = intake.store(&awaited, &value);
                log_failure(intake.report(&chat, awaited, stored).await);
            }
        });
        Ok(())
    }

    fn store(&self, awaited: &Awaited, value: &str) -> Result<()> {
        self.app.set_secret(&awaited.name, awaited.skill.as_deref(), &value.into())
    }

    /// Ends the request, and has `message` deleted from the chat without storing what it says.
    fn discard(&self, message: &IncomingMessage) -> Result<()> {
        self.outbox.post_with(Vec::from_iter(OutgoingMessage::deletion(message)), |db| {
            Awaited::forget(db, &message.address)?;
            queue::mark_handled(db, message)
        })
    }

    /// Tells the owner whether the secret was `stored`, and goes on to what its skill needs next.
    async fn report(&self, chat: &ChatAddress, awaited: Awaited, stored: Result<()>) -> Result<()> {
        if let Err(error) = stored {
            return self.outbox.post_text(chat, &format!("Not stored: {error:#}"));
        }
        self.outbox.post_text(chat, &format!("Stored the secret {}.", awaited.name))?;
        match awaited.skill {
            Some(skill) => secret_requests::ask_for_next_need(&self.app, &self.outbox, chat, skill).await,
            None => Ok(()),
        }
    }
}
