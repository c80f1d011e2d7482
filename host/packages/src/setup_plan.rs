//! How a skill is connected to an account, as its manifest says under `[setup]`.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkeep_config::toml_file::Source;
use toolkeep_net::SecretAddress;

use crate::permissions::{Access, Settings};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(crate) struct SetupPlan {
    /// The setting that the owner is asked for first.
    pub(crate) address: Option<String>,
    /// The words in which they are asked for it.
    pub(crate) question: Option<String>,
    /// The tool that finds the other settings for that address.
    pub(crate) find: Option<String>,
    /// The tool that tests the login.
    pub(crate) check: Option<String>,
    /// The settings that may stay empty although a grant names them.
    pub(crate) optional: Vec<String>,
    /// The setting whose address may be as good as a password.
    pub(crate) secret_address: Option<String>,
}

impl SetupPlan {
    pub(crate) fn validate(&self, settings: &Settings, source: &Source) -> Result<()> {
        let mut named = Vec::from_iter(self.address.iter().map(|key| ("address", key)));
        named.extend(self.optional.iter().map(|key| ("optional", key)));
        named.extend(self.secret_address.iter().map(|key| ("secret_address", key)));
        for (place, key) in named {
            if !settings.contains_key(key) {
                return Err(source.error(&format!("setup.{place}"), "that is not under [settings]; add it there"));
            }
        }
        if self.find.is_some() && self.address.is_none() {
            return Err(source.error("setup.find", "it needs `address`, the setting to find the others by"));
        }
        Ok(())
    }

    /// Puts a stand-in for the secret address into `settings`, and returns that address. The address of an account
    /// at which `access` logs in opens nothing by itself, and so is no secret.
    pub(crate) fn hide_address(&self, settings: &mut Settings, access: &Access) -> Option<SecretAddress> {
        let value = settings.get_mut(self.secret_address.as_ref()?)?;
        let address = SecretAddress::of(value)?;
        let signed_in_at = access.auth.iter().flat_map(|grant| &grant.hosts);
        let mut logins = access.secrets.iter().map(|secret| &secret.host).chain(signed_in_at);
        if !address.is_download() && logins.any(|host| host == address.origin()) {
            return None;
        }
        *value = address.stand_in();
        Some(address)
    }

    /// The exported names of the tools that only the set-up calls.
    pub(crate) fn tools(&self) -> impl Iterator<Item = &String> {
        self.find.iter().chain(&self.check)
    }
}
