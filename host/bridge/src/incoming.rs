//! Checks and bounds what a plugin reports, and gives it the id of the plugin's own channel.

use anyhow::{Context, Result, ensure};
use toolkeep_channels::{
    Addressee, Author, ButtonPress, ChannelId, ChatAddress, CommandMenu, IncomingMessage, Quote, RemoteFile,
};
use toolkeep_core::sha256;
use toolkeep_core::text::{one_line, shorten, visible};
use toolkeep_protocol::channel as protocol;

const MAX_ID_BYTES: usize = 255;
const MAX_NAME_CHARS: usize = 255;
/// A Matrix event holds 64 KiB, and no other service takes as much.
const MAX_TEXT_CHARS: usize = 65_536;
const MAX_FILES: usize = 20;
/// A file's id may be a signed address, and a press's handle may hold a token for the reply.
const MAX_HANDLE_BYTES: usize = 8 << 10;

/// Reads the reports of one plugin.
pub(crate) struct Reader {
    pub(crate) channel: ChannelId,
    pub(crate) group_prefix: String,
    pub(crate) command_prefix: char,
    pub(crate) menu: CommandMenu,
}

/// Whether `id` can be part of an address, and looks like no other id when it is shown.
pub(crate) fn is_id(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len()) && !id.contains(char::is_whitespace) && visible(id) == id
}

impl Reader {
    /// A message that breaks a rule is left out, so that it cannot hold up those that follow.
    pub(crate) fn messages(&self, reported: Vec<protocol::Message>) -> Vec<IncomingMessage> {
        let mut messages = Vec::new();
        for message in reported {
            match self.message(message) {
                Ok(message) => messages.push(message),
                Err(error) => tracing::warn!("a message from the plugin {} is left out: {error}", self.channel),
            }
        }
        messages
    }

    pub(crate) fn press(&self, protocol::Press { handle, sender, button }: protocol::Press) -> Option<ButtonPress> {
        let fits = self.is_person(&sender) && handle.len() <= MAX_HANDLE_BYTES && button.len() <= MAX_HANDLE_BYTES;
        fits.then_some(ButtonPress { handle, sender, button })
    }

    pub(crate) fn is_group(&self, id: &str) -> bool {
        is_id(id) && id.starts_with(&self.group_prefix)
    }

    fn is_person(&self, id: &str) -> bool {
        is_id(id) && !id.starts_with(&self.group_prefix)
    }

    fn message(&self, message: protocol::Message) -> Result<IncomingMessage> {
        ensure!(self.is_person(&message.sender), "its sender has no id of a person");
        ensure!(message.group.iter().all(|group| self.is_group(group)), "its group has no id of a group");
        let has_ids = [&message.id, &message.thread, &message.album].into_iter().flatten().all(|id| is_id(id));
        ensure!(has_ids, "an id is not one word of at most {MAX_ID_BYTES} bytes");
        ensure!(message.files.len() <= MAX_FILES, "it has more than {MAX_FILES} files");
        ensure!(message.files.iter().all(|file| file.id.len() <= MAX_HANDLE_BYTES), "a file's id is too long");

        let chat = message.group.as_ref().unwrap_or(&message.sender);
        let key = key_of(&message, chat)?;
        let address = ChatAddress { thread: message.thread, ..self.channel.chat(chat) };
        let addressee = match message.addressee {
            _ if message.group.is_none() => Addressee::Bot,
            protocol::Addressee::Bot => Addressee::Bot,
            protocol::Addressee::Thread if address.thread.is_some() => Addressee::Thread,
            protocol::Addressee::Thread | protocol::Addressee::Others => Addressee::Others,
        };
        let sender_name = if message.sender_name.is_empty() { &message.sender } else { &message.sender_name };
        Ok(IncomingMessage {
            key,
            id: message.id,
            conversation: address.clone(),
            address,
            sender_name: one_line(sender_name, MAX_NAME_CHARS),
            sender: message.sender,
            group_name: one_line(&message.group_name, MAX_NAME_CHARS),
            addressee,
            text: self.with_command(&shorten(&message.text, MAX_TEXT_CHARS)),
            is_forwarded: message.is_forwarded,
            quote: message.quote.map(quote),
            files: message.files.into_iter().map(file).collect(),
            album: message.album,
            sent_at: message.sent_at.max(0),
            cut: None,
            is_continuation: false,
            is_edit: message.is_edit,
        })
    }

    /// Rewrites `!stop` as `/stop`, on a service where commands start with `!`.
    fn with_command(&self, text: &str) -> String {
        self.menu.with_slash(text.trim_start(), self.command_prefix).unwrap_or_else(|| text.into())
    }
}

/// An edit that brings no key of its own is told from the message, and from other edits, by its text.
fn key_of(message: &protocol::Message, chat: &str) -> Result<String> {
    if let Some(key) = &message.key {
        return Ok(format!("{chat} key {}", sha256(key)));
    }
    let id = message.id.as_ref().context("it has neither an id nor a key")?;
    Ok(if message.is_edit { format!("{chat} {id} edit {}", sha256(&message.text)) } else { format!("{chat} {id}") })
}

fn quote(quote: protocol::Quote) -> Quote {
    let author = match quote.author {
        protocol::Author::Sender => Author::Sender,
        protocol::Author::Bot => Author::Bot,
        protocol::Author::Other => Author::Other,
    };
    Quote { text: shorten(&quote.text, MAX_TEXT_CHARS).into(), author }
}

fn file(protocol::File { id, name, bytes, is_speech, is_foreign }: protocol::File) -> RemoteFile {
    RemoteFile { id, name: one_line(&name, MAX_NAME_CHARS), bytes, is_speech, is_foreign }
}
