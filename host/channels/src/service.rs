//! What a chat service does differently from any other. All the rest is the daemon's.

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolkeep_config::{Config, Secrets};
use toolkeep_core::sha256;
use toolkeep_net::Net;

use crate::markup::Text;
use crate::slack::Slack;
use crate::telegram::Telegram;
use crate::{Incoming, Press, Remote};

/// The services that toolkeep speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    /// `[telegram]`
    Telegram,
    /// `[slack]`
    Slack,
}

/// Where a message is. A person's private chat has that person's id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The service.
    pub service: Service,
    /// The chat there.
    pub chat: String,
    /// The topic or thread within it.
    pub thread: Option<String>,
}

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

    /// Sends a file.
    async fn upload(&self, to: &Place, name: &str, content: Bytes, caption: &str) -> Result<(), Fault>;

    /// Removes a message.
    async fn delete(&self, at: &Place, id: &str) -> Result<(), Fault>;

    /// At most the first `max_bytes` of `file`.
    async fn download(&self, file: &Remote, max_bytes: usize) -> Result<Vec<u8>, Fault>;

    /// Shows for a few seconds that an answer is coming.
    async fn show_typing(&self, at: &Place) -> Result<(), Fault>;

    /// Acknowledges `press`, and tells only that person why it did nothing, if so.
    async fn answer_press(&self, press: &Press, refusal: Option<&str>) -> Result<(), Fault>;
}

impl Service {
    /// Each of them.
    pub const ALL: [Self; 2] = [Self::Telegram, Self::Slack];

    /// Its section in the config.
    pub fn key(self) -> &'static str {
        match self {
            Self::Telegram => "telegram",
            Self::Slack => "slack",
        }
    }

    /// Whether `config` switches it on.
    pub fn is_on(self, config: &Config) -> bool {
        match self {
            Self::Telegram => !config.telegram.bot_token.is_empty(),
            Self::Slack => config.slack.enabled,
        }
    }

    /// Its bot in `config`. Nothing is sent yet.
    pub fn connect(self, config: &Config, secrets: &Secrets, net: &Net) -> Result<Arc<dyn Channel>> {
        Ok(match self {
            Self::Telegram => Arc::new(Telegram::new(&config.telegram, secrets, net)?),
            Self::Slack => Arc::new(Slack::new(&config.slack, secrets, net)?),
        })
    }

    /// Changes whenever the bot in `config` must be connected anew.
    pub fn fingerprint(self, Config { telegram, slack, network, .. }: &Config, secrets: &Secrets) -> Result<String> {
        let token = |key: &str, value: &str| secrets.resolve(key, value).map(|token| token.expose_secret().to_owned());
        let own = match self {
            Self::Telegram => {
                json!([token("telegram.bot_token", &telegram.bot_token)?, telegram.api_url, telegram.poll_timeout_secs])
            }
            Self::Slack => {
                let tokens = [token("slack.app_token", &slack.app_token)?, token("slack.bot_token", &slack.bot_token)?];
                json!([tokens, slack.api_url, slack.use_threads, slack.ping_secs])
            }
        };
        Ok(sha256(json!([own, network.trusted_certs]).to_string()))
    }

    /// Those who may chat there.
    pub fn allowed(self, config: &Config) -> Vec<String> {
        self.people(config).concat()
    }

    /// Those of them who answer approvals.
    pub fn owners(self, config: &Config) -> Vec<String> {
        let [allowed, owners] = self.people(config);
        if owners.is_empty() { allowed.into_iter().take(1).collect() } else { owners }
    }

    fn people(self, Config { telegram, slack, .. }: &Config) -> [Vec<String>; 2] {
        match self {
            Self::Telegram => {
                [&telegram.allowed_user_ids, &telegram.owner_ids].map(|ids| ids.iter().map(u64::to_string).collect())
            }
            Self::Slack => [&slack.allowed_user_ids, &slack.owner_ids]
                .map(|ids| ids.iter().map(|id| id.trim().to_ascii_uppercase()).collect()),
        }
    }

    /// The private chat with the person `id`.
    pub fn chat_with(self, id: &str) -> Place {
        Place { service: self, chat: id.into(), thread: None }
    }
}

impl Place {
    /// As it is displayed. A lone number is a chat on Telegram.
    pub fn parse(text: &str) -> Option<Self> {
        if text.parse::<i64>().is_ok() {
            return Some(Service::Telegram.chat_with(text));
        }
        let mut parts = text.splitn(3, ':').map(str::trim);
        let (name, chat) = (parts.next()?, parts.next().filter(|chat| !chat.is_empty())?);
        let service = Service::ALL.into_iter().find(|service| service.key().eq_ignore_ascii_case(name))?;
        Some(Self { service, chat: chat.into(), thread: parts.next().map(Into::into) })
    }

    /// Its whole chat.
    pub fn without_thread(&self) -> Self {
        Self { thread: None, ..self.clone() }
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.service.key(), self.chat)?;
        self.thread.iter().try_for_each(|thread| write!(f, ":{thread}"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wait(time) => write!(f, "the service asks to wait for {} s", time.as_secs()),
            Self::Passing(why) | Self::Format(why) | Self::Refused(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for Fault {}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::Passing(format!("{error:#}"))
    }
}
