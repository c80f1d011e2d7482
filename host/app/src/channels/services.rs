//! Lists the chat services that can be connected, with what the owner must give for each.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Serialize;
use toolkeep_channels::{Adapter, ChannelId, Members, built_in_adapters};
use toolkeep_config::Config;
use toolkeep_core::text::one_line;
use toolkeep_packages::ChannelSkill;

use crate::app::App;
use crate::roles::owner_ids;

/// A chat service that can be connected.
#[derive(Clone, Serialize, JsonSchema)]
pub struct ChatService {
    /// The name that `toolkeep init` takes.
    pub id: String,
    /// Its name, as people write it.
    pub title: String,
    /// How to create a bot there. This may be empty.
    pub advice: String,
    /// What the owner is asked for, in order.
    pub fields: Vec<ChatField>,
    /// What its plugin can do, if it has one. The owner must see this before they connect it.
    pub permissions: Option<String>,
    /// Whether it is switched on and set up.
    pub is_connected: bool,
    /// The ids of its owners.
    pub owners: Vec<String>,
}

/// A token or a setting that a bot needs.
#[derive(Clone, Serialize, JsonSchema)]
pub struct ChatField {
    /// The key of its value in [`App::connect_chat`].
    pub key: String,
    /// How the owner is asked for it.
    pub label: String,
    /// Whether it is a token, which is typed hidden and never shown.
    pub is_secret: bool,
    /// The value that a setting keeps if none is given.
    pub value: String,
}

impl App {
    /// The services that are built in, the bundled plugins, and the installed ones. This asks no service.
    pub async fn chat_services(&self) -> Result<Vec<ChatService>> {
        self.refresh_channels().await;
        let config = self.config();
        let mut services: Vec<_> = built_in_adapters().iter().map(|adapter| built_in(&**adapter, &config)).collect();
        for skill in self.packages().channel_skills().await? {
            let is_connected = self.channels().is_enabled(&ChannelId::from(skill.name.as_str()), &config);
            services.push(of_plugin(&skill, &config, is_connected));
        }
        Ok(services)
    }

    /// The service that the owner means by `typed`.
    pub async fn chat_service(&self, typed: &str) -> Result<ChatService> {
        let id = ChannelId::from(typed.trim());
        if id.is_built_in() {
            return Ok(built_in(&*self.channels().get(&id)?, &self.config()));
        }
        let services = self.chat_services().await?;
        let found = services.iter().find(|service| service.id == id.as_str()).cloned();
        found.with_context(|| {
            let choices: Vec<&str> = services.iter().map(|service| service.id.as_str()).collect();
            format!(
                "\"{}\" is not one of the choices: {}. Any other needs its plugin first, by `toolkeep skill install`",
                one_line(typed, 60),
                choices.join(", ")
            )
        })
    }
}

fn built_in(adapter: &dyn Adapter, config: &Config) -> ChatService {
    let info = adapter.info();
    ChatService {
        id: info.id.to_string(),
        title: info.title.to_string(),
        advice: info.setup_advice.to_string(),
        fields: info.credentials.iter().map(|credential| secret_field(credential.key, credential.label)).collect(),
        permissions: None,
        is_connected: adapter.is_enabled(config),
        owners: owner_ids(adapter, config),
    }
}

fn of_plugin(skill: &ChannelSkill, config: &Config, is_connected: bool) -> ChatService {
    let label_of = |key: &str, kind: &str| match skill.spec.labels.get(key) {
        Some(label) => one_line(label, 200),
        None => format!("Its {kind} {key}"),
    };
    let mut fields = Vec::new();
    for key in &skill.asked_settings {
        let value = skill.settings.get(key).cloned().unwrap_or_default();
        fields.push(ChatField { key: key.clone(), label: label_of(key, "setting"), is_secret: false, value });
    }
    fields.extend(skill.secrets.iter().map(|name| secret_field(name, &label_of(name, "secret"))));

    let section = config.plugin_chats().remove(&skill.name);
    let members = match section {
        Some(section) if is_connected => Members::from(section),
        _ => Members::default(),
    };
    ChatService {
        id: skill.name.clone(),
        title: skill.spec.title.clone(),
        advice: one_line(&skill.spec.setup_advice, 2000),
        fields,
        permissions: Some(permissions_of(skill)),
        is_connected,
        owners: members.owners().to_vec(),
    }
}

fn secret_field(key: &str, label: &str) -> ChatField {
    ChatField { key: key.into(), label: label.into(), is_secret: true, value: String::new() }
}

fn permissions_of(skill: &ChannelSkill) -> String {
    let name = &skill.name;
    let subject = if skill.is_installed {
        format!("The plugin {name}")
    } else {
        format!("This installs toolkeep's own plugin {name}. It")
    };
    let mut text = format!(
        "{subject} reads every message in its chats, and toolkeep believes it about who wrote them. It reaches only \
         the hosts that `toolkeep skill show {name}` lists, and never sees its token."
    );
    if !skill.is_trusted {
        text = format!("{text} {}", App::lack_of_trust(&ChannelId::from(name.as_str())));
    }
    text
}
