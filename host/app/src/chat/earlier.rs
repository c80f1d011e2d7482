//! Brings the last few messages of a group along with a mention, once, as untrusted content.

use anyhow::Result;
use toolkeep_agent::Input;
use toolkeep_channels::{Addressee, Channel, ConnectedChannels, IncomingMessage};
use toolkeep_core::Origin;
use toolkeep_core::text::{one_line, push_line};
use toolkeep_memory::group_messages::{self, GroupMessage, MAX_AGE};
use toolkeep_people::{NamedChat, plain_name};
use toolkeep_schedule::clock;

use crate::app::App;
use crate::commands::CommandLine;

const MAX_MESSAGE_CHARS: usize = 500;

impl App {
    /// Keeps a `message` that is not meant for the bot, if its service cannot be asked for it later. Anyone can add the
    /// bot to a group, so nothing is kept of one in which nobody who may chat has written.
    pub fn keep_group_message(&self, message: &IncomingMessage) -> Result<()> {
        let adapter = self.channels().get(&message.address.channel)?;
        let limit = adapter.group_messages(&self.config());
        if message.is_private() || adapter.info().has_history || limit == 0 {
            return Ok(());
        }
        let group = message.address.without_thread().to_string();
        if self.store().read(|db| NamedChat::find(db, &group))?.is_none() {
            return Ok(());
        }
        let chat = message.conversation.to_string();
        let kept = self.as_group_message(message)?;
        self.store().write(|db| match &kept {
            Some(kept) if message.is_edit => group_messages::edit(db, &chat, kept),
            Some(kept) => group_messages::add(db, &chat, kept, clock::now(), limit),
            None => group_messages::forget(db, &chat, message.id.as_deref()),
        })
    }

    /// Drops `message` from what is kept, since it has turned out to be part of a request.
    pub fn forget_group_message(&self, message: &IncomingMessage) -> Result<()> {
        if message.is_private() {
            return Ok(());
        }
        self.store().write(|db| group_messages::forget(db, &message.conversation.to_string(), message.id.as_deref()))
    }

    /// Drops the kept messages that no mention would bring along any more.
    pub fn forget_old_group_messages(&self) -> Result<()> {
        self.store().write(|db| group_messages::forget_old(db, clock::now()))
    }

    /// Adds what the group wrote before `mention` to `input`. Returns the number of the last kept message, if any.
    pub(super) async fn recall_group(
        &self,
        channels: &ConnectedChannels,
        mention: &IncomingMessage,
        input: &mut Input,
    ) -> Result<Option<i64>> {
        let adapter = self.channels().get(&mention.address.channel)?;
        let limit = adapter.group_messages(&self.config());
        if mention.is_private() || mention.is_edit || limit == 0 {
            return Ok(None);
        }
        if !adapter.info().has_history {
            let chat = mention.conversation.to_string();
            let kept = self.store().read(|db| group_messages::recent(db, &chat, clock::now(), limit))?;
            self.quote(kept.iter().map(|(_, message)| message), input);
            return Ok(kept.first().map(|(number, _)| *number));
        }
        match self.ask_for_earlier(&*channels.get(&mention.address.channel)?, mention, limit).await {
            Ok(earlier) => self.quote(earlier.iter(), input),
            Err(error) => {
                tracing::warn!("cannot read the earlier messages in {}: {error:#}", mention.address.without_thread());
                input.add_note("The group's earlier messages could not be read; the owner's log says why");
            }
        }
        Ok(None)
    }

    async fn ask_for_earlier(
        &self,
        channel: &dyn Channel,
        mention: &IncomingMessage,
        limit: u32,
    ) -> Result<Vec<GroupMessage>> {
        let mut earlier = Vec::new();
        for message in channel.group_before(mention, MAX_AGE, limit).await? {
            let began_a_turn = message.addressee == Addressee::Bot
                && self.role(&message.sender_address()).is_some()
                && CommandLine::of(&message).is_none();
            // That turn has had the messages before it.
            if began_a_turn {
                break;
            }
            earlier.extend(self.as_group_message(&message)?);
        }
        Ok(earlier)
    }

    /// Leaves out what is meant for the bot, as a stranger's request is, and any command, which may be a mistyped `/secret`.
    fn as_group_message(&self, message: &IncomingMessage) -> Result<Option<GroupMessage>> {
        if message.addressee == Addressee::Bot || message.text.trim_start().starts_with(['/', '!']) {
            return Ok(None);
        }
        let forwarded = if message.is_forwarded { "(forwarded)" } else { "" };
        let files = if message.files.is_empty() { "" } else { "(with a file)" };
        // Secrets go first, since one that is cut in half would not be recognised.
        let text = one_line(&format!("{forwarded} {files} {}", self.redact(&message.text)?), MAX_MESSAGE_CHARS);
        if text.is_empty() {
            return Ok(None);
        }
        let sender = message.sender_address().to_string();
        Ok(Some(GroupMessage { id: message.id.clone(), sender, sender_name: plain_name(&message.sender_name), text }))
    }

    fn quote<'a>(&self, newest_first: impl DoubleEndedIterator<Item = &'a GroupMessage>, input: &mut Input) {
        let mut lines = Vec::new();
        for GroupMessage { sender, sender_name, text, .. } in newest_first.rev() {
            let remark = if self.role_of_maker(Some(sender)).is_some() { "" } else { ", a stranger" };
            lines.push(format!("{sender_name} ({sender}{remark}): {text}"));
        }
        if !lines.is_empty() {
            push_line(&mut input.quote, &format!("Earlier in this group:\n{}", lines.join("\n")));
            input.labels.add(Origin::Group);
        }
    }
}
