//! Connects the bots of chat services, and adds a bot to the config.

use std::sync::Arc;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use toolkeep_channels::{Adapter, Channel};
use toolkeep_config::edit::{Edit, literal};
use toolkeep_config::{Config, Home};
use toolkeep_core::sha256;
use toolkeep_net::Net;
use toolkeep_secrets::Secrets;
use toolkeep_store::Store;

use crate::app::App;
use crate::commands::command_menu;
use crate::pairing::invitation;
use crate::roles::owner_ids;

/// A bot that has been added to the config.
pub struct AddedChannel {
    /// The bot's name.
    pub bot_name: String,
    /// Who owns it.
    pub ownership: Ownership,
}

/// Whether a bot has an owner.
pub enum Ownership {
    /// The config names these owners.
    Owned(Vec<String>),
    /// It has none yet, and this sentence says how to become its owner.
    Unowned(String),
}

impl App {
    /// Makes the bot that the latest config describes for a service. This sends no request yet.
    pub fn connect_channel(&self, adapter: &dyn Adapter) -> Result<Arc<dyn Channel>> {
        let setup = self.setup();
        connect(adapter, &setup.home, &setup.config, &setup.secrets)
    }

    /// Returns a digest that changes whenever the bot of a service must be connected anew.
    pub fn channel_fingerprint(&self, adapter: &dyn Adapter) -> Result<String> {
        let setup = self.setup();
        let settings = adapter.connection_settings(&setup.config, &setup.secrets)?;
        Ok(sha256(json!([settings, setup.config.network.trusted_certs]).to_string()))
    }

    /// Says who owns the bot `channel`, whose name is `bot_name`. With no owner, this opens pairing.
    pub fn ownership(&self, adapter: &dyn Adapter, channel: &dyn Channel, bot_name: &str) -> Result<Ownership> {
        let owners = owner_ids(adapter, &self.config());
        if owners.is_empty() {
            return invitation(self.store(), adapter, channel, bot_name).map(Ownership::Unowned);
        }
        Ok(Ownership::Owned(owners))
    }
}

/// Tries a bot with `tokens`, one for each of the adapter's credentials. If they work, they are stored as secrets and
/// named in the config of `home`, which so far holds `config`.
pub async fn add_channel(
    home: &Home,
    mut config: Config,
    adapter: &dyn Adapter,
    tokens: &[SecretString],
) -> Result<AddedChannel> {
    let secrets = Secrets::new(home);
    for (credential, token) in adapter.info().credentials.iter().zip(tokens) {
        (credential.set)(&mut config, token.expose_secret().into());
    }
    let channel = connect(adapter, home, &config, &secrets)?;
    channel.check().await.context("nothing was written")?;
    let bot_name = channel.name().await.context("nothing was written")?;
    store_tokens(home, &secrets, adapter, tokens)?;

    let owners = owner_ids(adapter, &config);
    if !owners.is_empty() {
        return Ok(AddedChannel { bot_name, ownership: Ownership::Owned(owners) });
    }
    let store = Store::open(&config.database(home))?;
    let ownership = Ownership::Unowned(invitation(&store, adapter, &*channel, &bot_name)?);
    Ok(AddedChannel { bot_name, ownership })
}

fn connect(adapter: &dyn Adapter, home: &Home, config: &Config, secrets: &Secrets) -> Result<Arc<dyn Channel>> {
    adapter.connect(config, secrets, &Net::new(config.trusted_certs(home)), command_menu())
}

fn store_tokens(home: &Home, secrets: &Secrets, adapter: &dyn Adapter, tokens: &[SecretString]) -> Result<()> {
    let info = adapter.info();
    let mut changes = Vec::new();
    if let Some(key) = info.enable_key {
        changes.push((format!("{}.{key}", info.id), "true".to_owned()));
    }
    for (credential, token) in info.credentials.iter().zip(tokens) {
        let secret = format!("{}_{}", info.id, credential.key);
        secrets.set(&secret, None, token)?;
        changes.push((format!("{}.{}", info.id, credential.key), literal(&format!("secret:{secret}"))));
    }
    let changes: Vec<(&str, &str)> = changes.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
    Edit::Set(&changes).apply(home)?;
    Ok(())
}
