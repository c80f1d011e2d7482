//! What people send, the same for every service. A message is stored in this form until it is answered.

use serde::{Deserialize, Serialize};

use crate::{Command, Place};

/// One message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Incoming {
    /// The same for each delivery of it, and for no other message of its service.
    pub key: String,
    /// Its id, if it stands in the chat.
    pub id: Option<String>,
    /// Where the answer goes.
    pub place: Place,
    /// The chat, topic or thread whose session it belongs to.
    pub conversation: Place,
    /// Its sender's id.
    pub sender: String,
    /// What its sender calls themselves.
    pub sender_name: String,
    /// Whether it is meant for the bot.
    pub aim: Aim,
    /// Its text or caption. A command starts with `/`.
    pub text: String,
    /// Whether someone else wrote it.
    pub is_forwarded: bool,
    /// What it replies to.
    pub quote: Option<Quote>,
    /// The files with it, and with what it replies to.
    pub files: Vec<Remote>,
    /// Names the messages that were sent as one.
    pub album: Option<String>,
    /// When it was first sent, in seconds since 1970, or 0 if the service does not say.
    #[serde(default)]
    pub sent_at: i64,
    /// Set if it is so long that the sender's app may have cut it, and sent the rest as the next message.
    #[serde(default)]
    pub cut: Option<Cut>,
    /// Whether it is the rest of a message that was cut. The daemon sets this.
    #[serde(default)]
    pub is_continuation: bool,
    /// Whether it is a new version of the message with its id.
    #[serde(default)]
    pub is_edit: bool,
}

/// Where an app has cut a long text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cut {
    /// At the most that a message holds, which may be inside a word.
    AtLimit,
    /// At a space or a line end, which was dropped.
    AtBreak,
}

/// Whether a message is meant for the bot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aim {
    /// It is private, mentions the bot, or replies to it.
    Bot,
    /// It is if the bot has been talking in its thread.
    Thread,
    /// It is only if the rest of its album is.
    Others,
}

/// An earlier message, or part of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quote {
    /// Its text.
    pub text: String,
    /// Who wrote it.
    pub author: Author,
}

/// Who wrote something that a person passes on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// That person.
    Sender,
    /// The bot, which may have been repeating anyone.
    Bot,
    /// Someone else.
    Other,
}

/// A file that the service holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remote {
    /// What the service finds it by.
    pub id: String,
    /// Its name, as its sender chose it.
    pub name: String,
    /// Its size, or 0 if that is not told.
    pub bytes: u64,
    /// Whether it is a voice note.
    pub is_speech: bool,
    /// Whether it is another's than the sender's.
    pub is_foreign: bool,
}

/// The press of a button.
#[derive(Clone, Debug)]
pub struct Press {
    /// What the service needs for an answer to it.
    pub handle: String,
    /// The id of who pressed.
    pub sender: String,
    /// The button's id.
    pub button: String,
}

impl Incoming {
    /// Whether only its sender and the bot see it.
    pub fn is_private(&self) -> bool {
        self.place.chat == self.sender
    }

    /// The command that its sender gives with it.
    pub fn command(&self) -> Option<Command<'_>> {
        if self.is_forwarded || self.is_continuation {
            return None;
        }
        Command::parse(&self.text)
    }
}
