//! Messages as they are stored and sent. The serialised form is part of the database's format.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text::push_line;
use crate::{Labels, SkillText, Status};

/// Who a message is from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// A person, or the host when the message has only a note.
    #[default]
    User,
    /// The model.
    Assistant,
    /// The result of a call.
    Tool,
}

impl Role {
    /// The word for it in the database and in OpenAI's protocol.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }

    /// The role for which [`as_str`](Self::as_str) gives `word`.
    pub fn named(word: &str) -> Self {
        [Self::Assistant, Self::Tool].into_iter().find(|role| role.as_str() == word).unwrap_or_default()
    }
}

/// One message of a session. Its role and text are stored in columns of their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    /// Who it is from.
    #[serde(skip)]
    pub role: Role,
    /// What they wrote.
    #[serde(skip)]
    pub text: String,
    /// What the host adds for the model: the time, facts, a warning.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// Someone else's words that came with it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub quote: String,
    /// Whether it joined a turn that was under way.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub joins: bool,
    /// Whether it is a result of the size that its call asked for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_sized: bool,
    /// Pictures that came with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The skills that it called for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<SkillText>,
    /// The `AGENTS.md` files of the folders that its call worked in, each named by its path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repository_instructions: Vec<SkillText>,
    /// The tools that it found, which later requests then offer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub found: Vec<String>,
    /// The calls that the model asks for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The call that this is the result of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// How that call ended, unless it went well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Status>,
    /// What the provider wants back with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub echo: Option<Echo>,
    /// The untrusted content that it is, or that its author had read.
    #[serde(rename = "mark", skip_serializing_if = "Labels::is_clean")]
    pub labels: Labels,
}

impl Message {
    /// A message that holds only `text`.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), ..Self::default() }
    }

    /// The result of `call`.
    pub fn result(call: &ToolCall, text: impl Into<String>) -> Self {
        Self { call_id: Some(call.id.clone()), ..Self::new(Role::Tool, text) }
    }

    /// Whether a person wrote this, and so began a turn.
    pub fn opens_turn(&self) -> bool {
        self.role == Role::User && !self.joins && !(self.text.is_empty() && self.images.is_empty())
    }

    /// Its own labels, together with those of the skills that came with it.
    pub fn all_labels(&self) -> Labels {
        let mut labels = Labels::default();
        for skill in &self.skills {
            labels.join(&skill.labels);
        }
        labels.join(&self.labels);
        labels
    }

    /// Adds a line to the host's note.
    pub fn add_note(&mut self, line: &str) {
        push_line(&mut self.note, line);
    }
}

/// A call that the model asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments as JSON text.
    pub arguments: String,
}

/// A picture in a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The file's bytes in base64.
    pub base64: String,
}

/// Reasoning and signatures that go back, unchanged, to the provider that sent them and no other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Echo {
    /// Identifies that provider.
    pub provider: String,
    /// The fields that came with the message.
    pub message: Map<String, Value>,
    /// The fields that came with each of its calls, in order.
    pub calls: Vec<Map<String, Value>>,
}

impl Echo {
    /// Whether there is anything to send back.
    pub fn holds_any(&self) -> bool {
        !self.message.is_empty() || self.calls.iter().any(|fields| !fields.is_empty())
    }
}

impl Image {
    /// The media types that models take.
    pub const TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
}
