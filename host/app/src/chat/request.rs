//! What the daemon hands over to have a chat's message answered, and what it gets back.

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use toolkeep_agent::{Answer, Queue};
use toolkeep_channels::{ConnectedChannels, IncomingMessage};

use crate::roles::ChatSender;
use crate::skills::SkillSetting;

/// One person's request from a chat.
pub struct ChatRequest<'a> {
    /// Who asks.
    pub sender: &'a ChatSender,
    /// What they ask for.
    pub work: ChatWork<'a>,
    /// The bots, which download files and read threads.
    pub channels: &'a ConnectedChannels,
    /// The later messages, which may join a turn that is under way.
    pub queue: &'a dyn Queue,
    /// Cancelling this stops the work.
    pub cancel: CancellationToken,
}

/// What a request from a chat asks for.
pub enum ChatWork<'a> {
    /// Answer a message, which may be a command or a skill's file.
    Message {
        /// The message, followed by the rest of its album. This is never empty.
        parts: &'a [IncomingMessage],
        /// The number of the last part in the queue.
        number: i64,
    },
    /// Go on with the turn that a restart has cut off.
    ResumeTurn,
    /// Give a skill the setting that the owner was asked for.
    SetSkillSetting(&'a SkillSetting),
}

/// What has come of a request from a chat.
pub struct ChatReply {
    /// What to send, or why there is nothing to send.
    pub answer: Result<ChatAnswer>,
    /// A skill that now lacks a setting or a secret, which the owner should be asked for next.
    pub skill_to_set_up: Option<String>,
    /// The number of the last notice that the turn was told of, or 0.
    pub last_notice_read: i64,
}

/// What to send in answer to a request.
pub enum ChatAnswer {
    /// Toolkeep's own text, which may be empty.
    Plain(String),
    /// The model's answer.
    Turn {
        /// Its text, in Markdown, and how the turn ended.
        answer: Answer,
        /// The turn's notes, if the person may see them.
        notes: Vec<String>,
    },
}

impl ChatReply {
    /// The reply for a request that was not carried out.
    pub fn failed(error: anyhow::Error) -> Self {
        Self { answer: Err(error), skill_to_set_up: None, last_notice_read: 0 }
    }
}
