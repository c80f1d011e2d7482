//! What a chat service does differently from any other. All the rest is the daemon's.

use std::convert::Infallible;
use std::fmt;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;

use crate::markup::Text;
use crate::{Incoming, Place, Press, Remote};

/// A message to send.
pub struct Post<'a> {
    /// One of the [`parts`](Text::parts) of a text.
    pub text: &'a Text,
    /// Send it with no formatting at all.
    pub is_plain: bool,
    /// Each with its id, of at most 64 bytes, and its label.
    pub buttons: &'a [(String, String)],
    /// The message that it is an edit of.
    pub replaces: Option<&'a str>,
}

/// Why a service did not do something.
#[derive(Debug)]
pub enum Fault {
    /// It wants silence for this long.
    Wait(Duration),
    /// It may work later, or once the owner has mended something.
    Passing(String),
    /// It does not take the message's formatting.
    Format(String),
    /// It will never work.
    Refused(String),
    /// The chat has this id now.
    Moved(String),
}

/// At most so many messages in any such time.
#[derive(Clone, Copy)]
pub struct Rate(pub usize, pub Duration);

/// What a service allows in one chat.
pub struct Manners {
    /// For that chat.
    pub rates: &'static [Rate],
    /// For all chats together.
    pub overall: Rate,
    /// Whether an answer may go at once, since a person is no faster than the chat's rates.
    pub answers_at_once: bool,
    /// Between the edits of a growing answer.
    pub edit_gap: Duration,
    /// The most of a caption, in UTF-16 units.
    pub caption_units: usize,
    /// The largest file that a bot can fetch.
    pub download_bytes: u64,
    /// Whether it has a typing indicator.
    pub shows_typing: bool,
    /// What a command starts with.
    pub command_sign: char,
    /// How to send a secret so that it does not stay in the chat.
    pub secret_advice: &'static str,
}

/// Takes what a service delivers.
#[async_trait]
pub trait Inlet: Sync {
    /// When this succeeds, `messages` are on disk and may be confirmed. With none, it tells that all is well.
    async fn receive(&self, messages: Vec<Incoming>) -> Result<()>;

    /// A button was pressed.
    fn press(&self, press: Press);

    /// The chat `old` has the id `new` now. When this succeeds, that is on disk.
    fn chat_moved(&self, old: &str, new: &str) -> Result<()>;
}

/// One bot on one service.
#[async_trait]
pub trait Channel: Send + Sync {
    /// What it allows in `chat`.
    fn manners(&self, chat: &str) -> &'static Manners;

    /// The bot's name, which shows that its token works.
    async fn name(&self) -> Result<String, Fault>;

    /// Fails if messages could not arrive, without taking any.
    async fn check(&self) -> Result<(), Fault>;

    /// What a person does to send `code` to the bot `name`.
    fn invitation(&self, name: &str, code: &str) -> String;

    /// Delivers to `inlet` until the connection fails.
    async fn listen(&self, inlet: &dyn Inlet) -> Result<Infallible, Fault>;

    /// Sends or edits a message, with no preview of its links, and returns its id.
    async fn post(&self, to: &Place, post: Post<'_>) -> Result<String, Fault>;

    /// Sends a file. A picture is shown as one, if the service takes it so.
    async fn upload(&self, to: &Place, name: &str, content: Bytes, caption: &str) -> Result<(), Fault>;

    /// Removes a message.
    async fn delete(&self, at: &Place, id: &str) -> Result<(), Fault>;

    /// At most the first `max_bytes` of `file`.
    async fn download(&self, file: &Remote, max_bytes: usize) -> Result<Vec<u8>, Fault>;

    /// What was written before `message` in its thread, if the service lets a bot read that.
    async fn thread_before(&self, _message: &Incoming) -> Result<String, Fault> {
        Ok(String::new())
    }

    /// Shows for a few seconds that an answer is coming, where its manners say that it can.
    async fn show_typing(&self, _at: &Place) -> Result<(), Fault> {
        Ok(())
    }

    /// Acknowledges `press`, and tells only that person why it did nothing, if so.
    async fn answer_press(&self, press: &Press, refusal: Option<&str>) -> Result<(), Fault>;
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wait(time) => write!(f, "the service asks to wait for {} s", time.as_secs()),
            Self::Passing(why) | Self::Format(why) | Self::Refused(why) => f.write_str(why),
            Self::Moved(chat) => write!(f, "the chat has moved to {chat}"),
        }
    }
}

impl std::error::Error for Fault {}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::Passing(format!("{error:#}"))
    }
}
