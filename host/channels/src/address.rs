//! The ids of channels and the addresses of their chats. Both are stored, as JSON and as text.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The id of a chat service, such as `telegram`. It is also the name of the service's section in the config.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ChannelId(Cow<'static, str>);

/// Where a message is. A person's private chat has that person's id, so its address also identifies the person.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChatAddress {
    /// The service.
    #[serde(rename = "service")]
    pub channel: ChannelId,
    /// The chat's id on that service.
    pub chat: String,
    /// The topic or thread within the chat.
    pub thread: Option<String>,
}

impl ChannelId {
    /// Makes an id of `name`, which is in lower case and holds no colon.
    pub const fn new(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The address of the chat, or the person, with this `id`.
    pub fn chat(&self, id: &str) -> ChatAddress {
        ChatAddress { channel: self.clone(), chat: id.into(), thread: None }
    }
}

impl ChatAddress {
    /// The address of the whole chat.
    pub fn without_thread(&self) -> Self {
        self.channel.chat(&self.chat)
    }
}

impl fmt::Display for ChannelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for ChatAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.channel, self.chat)?;
        if let Some(thread) = &self.thread {
            write!(f, ":{thread}")?;
        }
        Ok(())
    }
}
