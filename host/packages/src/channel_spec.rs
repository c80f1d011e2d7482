//! The section `[channel]` of a manifest, which describes a chat service.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkeep_config::toml_file::Source;
use toolkeep_core::text::one_line;

use crate::permissions::LoginField;

/// A channel's id is its skill's name, and these stand for toolkeep's own channels and sessions.
const RESERVED_CHANNELS: [&str; 14] = [
    "api",
    "channels",
    "cli",
    "mcp",
    "openai",
    "owner",
    "probe",
    "slack",
    "subscriptions",
    "task",
    "telegram",
    "terminal",
    "web",
    "webhook",
];
const MAX_TITLE_CHARS: usize = 40;
const MAX_ADVICE_CHARS: usize = 400;

/// What a channel plugin says of its service.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ChannelSpec {
    /// The service's name, as people write it.
    pub title: String,
    /// A sentence on how to create a bot, for `toolkeep init`.
    pub setup_advice: String,
    /// A sentence on how to send a secret so that it does not stay in the chat.
    pub secret_advice: String,
    /// How `toolkeep init` asks for a setting or a secret, by its name.
    pub labels: BTreeMap<String, String>,
    /// The character that people type before a command.
    pub command_prefix: char,
    /// What the id of every group starts with, and that of no person.
    pub group_prefix: String,
    /// Whether it shows buttons, or something that stands for them, and reports presses.
    pub has_buttons: bool,
    /// Whether it can edit a message.
    pub can_edit: bool,
    /// Whether the service has a typing indicator.
    pub shows_typing: bool,
    /// Whether it can read earlier messages.
    pub has_history: bool,
    /// The longest message, in UTF-16 units of its plain text.
    #[schemars(range(min = 200, max = 100_000))]
    pub max_message_units: u32,
    /// The longest caption, in UTF-16 units.
    #[schemars(range(max = 100_000))]
    pub max_caption_units: u32,
    /// The largest file that the bot can download.
    #[schemars(range(max = 4096))]
    pub max_download_mb: u32,
    /// The time between two edits of a growing answer.
    #[schemars(range(min = 100, max = 60_000))]
    pub edit_interval_ms: u32,
    /// How many messages one chat takes.
    pub chat_rate: RateSpec,
    /// How many messages all chats take together.
    pub overall_rate: RateSpec,
    /// Where the token goes in the frame that logs a socket in.
    pub login: Option<LoginField>,
}

/// A limit of `count` messages in any `secs` seconds.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
pub struct RateSpec {
    /// The most messages.
    #[schemars(range(min = 1, max = 10_000))]
    pub count: u32,
    /// The time in which they are counted.
    #[schemars(range(min = 1, max = 3600))]
    pub secs: u32,
}

impl Default for ChannelSpec {
    fn default() -> Self {
        Self {
            title: String::new(),
            setup_advice: String::new(),
            secret_advice: "Send it as your next message, and then delete that message.".into(),
            labels: BTreeMap::new(),
            command_prefix: '/',
            group_prefix: "#".into(),
            has_buttons: false,
            can_edit: false,
            shows_typing: false,
            has_history: false,
            max_message_units: 2000,
            max_caption_units: 0,
            max_download_mb: 20,
            edit_interval_ms: 1500,
            chat_rate: RateSpec { count: 5, secs: 5 },
            overall_rate: RateSpec { count: 25, secs: 1 },
            login: None,
        }
    }
}

impl ChannelSpec {
    /// Checks what the schema cannot, and makes each text safe to print.
    pub(crate) fn tidy(&mut self, source: &Source) -> Result<()> {
        ensure!(!self.title.is_empty(), source.error("channel", "`title` is missing; add the service's name"));
        ensure!(
            self.command_prefix.is_ascii_punctuation(),
            source.error("channel.command_prefix", "write one mark of punctuation, such as \"!\"")
        );
        ensure!(
            (1..=16).contains(&self.group_prefix.len()) && self.group_prefix.bytes().all(|c| c.is_ascii_graphic()),
            source.error("channel.group_prefix", "write 1 to 16 ASCII characters with no space, such as \"#\"")
        );
        self.title = one_line(&self.title, MAX_TITLE_CHARS);
        for text in [&mut self.setup_advice, &mut self.secret_advice].into_iter().chain(self.labels.values_mut()) {
            *text = one_line(text, MAX_ADVICE_CHARS);
        }
        Ok(())
    }
}

/// Fails unless a skill with a channel may be called `name`.
pub(crate) fn check_channel_name(name: &str) -> Result<()> {
    ensure!(
        !RESERVED_CHANNELS.contains(&name),
        "{name} is one of toolkeep's own channels; give the skill another name"
    );
    ensure!(
        toolkeep_core::names::is_portable(name),
        "a channel is named with ASCII letters, digits, `-` and `_` alone; give the skill another name"
    );
    Ok(())
}
