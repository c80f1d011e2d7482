//! The chat services as the config has them, and the addresses of their chats.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolkeep_config::Config;
use toolkeep_core::sha256;
use toolkeep_net::Net;
use toolkeep_secrets::Secrets;

use crate::Channel;
use crate::slack::Slack;
use crate::telegram::Telegram;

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
