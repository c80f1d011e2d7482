//! Adds a bot: tries its tokens, stores them, switches it on in the config, and opens pairing.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use secrecy::{ExposeSecret, SecretString};
use toolkeep_bridge::PluginAdapter;
use toolkeep_channels::{Adapter, Channel, ChannelId};
use toolkeep_config::edit::{Edit, literal};
use toolkeep_core::text::one_line;
use toolkeep_packages::{ChannelSkill, ChosenBy};

use super::bots::Ownership;
use super::known::running_plugin;
use crate::app::App;
use crate::commands::command_menu;
use crate::skills::named_permissions;

const NOT_WRITTEN: &str = "nothing was written to the config, and no token was stored";

/// The owner's answers, by the keys of a service's fields.
type Values = BTreeMap<String, SecretString>;

/// A bot that has been added to the config.
pub struct AddedChannel {
    /// The bot's name.
    pub bot_name: String,
    /// Who owns it.
    pub ownership: Ownership,
}

/// A bot whose service has answered.
struct WorkingBot {
    channel: Arc<dyn Channel>,
    name: String,
}

impl App {
    /// Connects the service `id` with `values` for its fields, or for any other setting of its plugin. A bundled plugin
    /// is installed first. If the service does not answer, a bot that was connected before stays as it was.
    /// The plugin is granted the `private_servers`, to which the owner has agreed.
    pub async fn connect_chat(
        &self,
        id: &str,
        values: &BTreeMap<String, SecretString>,
        private_servers: &[String],
    ) -> Result<AddedChannel> {
        let id = ChannelId::from(self.chat_service(id).await?.id.as_str());
        let (adapter, bot) = if id.is_built_in() {
            let adapter = self.channels().get(&id)?;
            let bot = self.add_built_in(&*adapter, values).await?;
            (adapter, bot)
        } else {
            self.add_plugin(self.channel_skill(id.as_str()).await?, values, private_servers).await?
        };
        let ownership = self.ownership(&*adapter, &*bot.channel, &bot.name)?;
        Ok(AddedChannel { bot_name: bot.name, ownership })
    }

    async fn add_built_in(&self, adapter: &dyn Adapter, values: &Values) -> Result<WorkingBot> {
        let info = adapter.info();
        if let Some(key) = values.keys().find(|key| info.credentials.iter().all(|known| known.key != *key)) {
            bail!("{} takes no setting {} here; write it under [{}]", info.title, one_line(key, 60), info.id);
        }
        let setup = self.setup();
        let mut config = (*setup.config).clone();
        for credential in info.credentials {
            (credential.set)(&mut config, token_in(values, credential.key)?.into());
        }
        let bot = try_bot(self.connect_channel_of(&config, adapter)?).await.context("nothing was written")?;

        let mut changes = Vec::from_iter(info.enable_key.map(|key| (key, "true".to_owned())));
        for credential in info.credentials {
            let secret = format!("{}_{}", info.id, credential.key);
            setup.secrets.set(&secret, None, &token_in(values, credential.key)?.into())?;
            changes.push((credential.key, literal(&format!("secret:{secret}"))));
        }
        self.edit_section(adapter, &changes)?;
        Ok(bot)
    }

    async fn add_plugin(
        &self,
        before: ChannelSkill,
        values: &Values,
        private_servers: &[String],
    ) -> Result<(Arc<dyn Adapter>, WorkingBot)> {
        before.check_name()?;
        let name = before.name.as_str();
        let mut tokens = Vec::new();
        for secret in &before.secrets {
            tokens.push((secret.as_str(), token_in(values, secret)?));
        }
        let settings = changed_settings(&before, values)?;

        // The old tokens go before the settings change, so that a running daemon cannot send one to another server.
        let old_tokens = if settings.is_empty() { Vec::new() } else { self.take_tokens(&before)? };
        let (adapter, bot) = match self.try_plugin(&before, &settings, private_servers, &tokens).await {
            Ok(working) => working,
            Err(error) => {
                self.put_back(&before, &settings, old_tokens).await?;
                return Err(error.context(NOT_WRITTEN));
            }
        };

        let setup = self.setup();
        let skill = self.channel_skill(name).await?;
        if !skill.claim_members(&setup)? {
            self.edit_section(&*adapter, &[("allowed_user_ids", "[]".into()), ("owner_ids", "[]".into())])?;
            skill.take_channel_over(&setup)?;
        }
        for (secret, token) in tokens {
            setup.secrets.set(secret, Some(name), &token.into())?;
        }
        self.edit_section(&*adapter, &[("enabled", "true".into())])?;
        Ok((adapter, bot))
    }

    async fn try_plugin(
        &self,
        skill: &ChannelSkill,
        settings: &BTreeMap<String, String>,
        private_servers: &[String],
        tokens: &[(&str, &str)],
    ) -> Result<(Arc<dyn Adapter>, WorkingBot)> {
        if !skill.is_installed || !settings.is_empty() || !private_servers.is_empty() {
            self.install_or_change(skill, settings, private_servers).await?;
        }
        let services = self.services();
        let adapter = PluginAdapter::new(&services.setup, running_plugin(&services, &skill.name).await?);
        let bot = try_bot(adapter.connect_with(&services.setup.config, tokens, command_menu())?).await?;
        Ok((Arc::new(adapter), bot))
    }

    /// Installs the plugin of a chat service with `settings`, or changes the one that is installed.
    pub(crate) async fn install_or_change(
        &self,
        skill: &ChannelSkill,
        settings: &BTreeMap<String, String>,
        private_servers: &[String],
    ) -> Result<()> {
        let packages = self.packages();
        let mut proposal = if skill.is_installed {
            packages.propose_change(&skill.name).await?
        } else {
            let fetched = packages.fetch(&skill.source.parse()?, ChosenBy::Owner).await?;
            packages.propose_install(&fetched, None).await?
        };
        for (key, value) in settings {
            proposal.set(key, value)?;
        }
        for server in private_servers {
            proposal.grant(&named_permissions([("private", server.as_str())])?)?;
        }
        // This fails for a setting that names no host.
        proposal.widens()?;
        proposal.commit().await
    }

    /// Removes the stored tokens of `skill`, and returns them with their names.
    fn take_tokens(&self, skill: &ChannelSkill) -> Result<Vec<(String, SecretString)>> {
        let secrets = self.setup().secrets;
        let mut taken = Vec::new();
        for name in &skill.secrets {
            if let Some((token, _)) = secrets.get(name, Some(&skill.name))? {
                secrets.remove(name, Some(&skill.name))?;
                taken.push((name.clone(), token));
            }
        }
        Ok(taken)
    }

    /// Gives a plugin that had `tokens` its settings from `before` again, and those tokens.
    async fn put_back(
        &self,
        before: &ChannelSkill,
        changed: &BTreeMap<String, String>,
        tokens: Vec<(String, SecretString)>,
    ) -> Result<()> {
        if tokens.is_empty() {
            return Ok(());
        }
        let mut old_settings = before.settings.clone();
        old_settings.retain(|key, _| changed.keys().any(|typed| typed.eq_ignore_ascii_case(key)));
        self.install_or_change(before, &old_settings, &[]).await?;
        tokens.iter().try_for_each(|(name, token)| self.set_secret(name, Some(&before.name), token))
    }

    pub(super) async fn channel_skill(&self, name: &str) -> Result<ChannelSkill> {
        let skill = self.packages().channel_skills().await?.into_iter().find(|skill| skill.name == name);
        skill.with_context(|| format!("the skill {name} has just been removed"))
    }

    /// Sets keys of the section of `adapter` to TOML literals.
    pub(crate) fn edit_section(&self, adapter: &dyn Adapter, changes: &[(&str, String)]) -> Result<()> {
        let keys: Vec<String> = changes.iter().map(|(key, _)| format!("{}.{key}", adapter.section())).collect();
        let pairs = keys.iter().zip(changes).map(|(key, (_, value))| (key.as_str(), value.as_str()));
        Edit::Set(&pairs.collect::<Vec<_>>()).apply(&self.setup().home).map(drop)
    }
}

async fn try_bot(channel: Arc<dyn Channel>) -> Result<WorkingBot> {
    channel.check().await?;
    Ok(WorkingBot { name: channel.name().await?, channel })
}

fn token_in<'a>(values: &'a Values, key: &str) -> Result<&'a str> {
    let token = values.get(key).map(|token| token.expose_secret().trim());
    token.filter(|token| !token.is_empty()).context("no token came, so nothing was written")
}

/// The settings among `values` that differ from what `skill` has. An empty value keeps what it has.
fn changed_settings(skill: &ChannelSkill, values: &Values) -> Result<BTreeMap<String, String>> {
    let mut changed = BTreeMap::new();
    for (key, value) in values.iter().filter(|(key, _)| !skill.secrets.contains(key)) {
        let value = value.expose_secret().trim();
        if !value.is_empty() && skill.settings.get(key).is_none_or(|present| present != value) {
            changed.insert(key.clone(), value.to_owned());
        }
    }
    for key in skill.asked_settings.iter().filter(|key| skill.needs_setting(key)) {
        let is_given = changed.keys().any(|typed| typed.eq_ignore_ascii_case(key));
        ensure!(is_given, "no value came for the setting {key}, so nothing was written");
    }
    Ok(changed)
}
