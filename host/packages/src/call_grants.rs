//! Turns a skill's access into the grants of one call in the sandbox.

use std::sync::Arc;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};
use toolkeep_setup::Setup;

use crate::permissions::{Access, Call, CallGrants, FolderMode, LoginGrant, StoreLabels};
use crate::remedies::{grant_command, set_secret_command, set_setting_command};

impl Access {
    /// Keeps what a channel's callbacks get: the service's hosts and secrets, the store, the settings and the limits.
    pub fn for_channel(self) -> Self {
        let Self { channel, hosts, secrets, auth, store, limits, .. } = self;
        let permissions = Self { channel, hosts, secrets, auth, store, limits, ..Self::default() };
        let Self { empty_settings, settings, secret_address, is_copy, .. } = self;
        Self { empty_settings, settings, secret_address, is_copy, ..permissions }
    }

    /// Whether each setting that a grant names has a value.
    pub fn has_its_settings(&self) -> bool {
        self.empty_settings.is_empty()
    }

    /// The token for the frame that logs a socket of `skill` in. A shared secret stays with the host it is bound to.
    pub fn login_token(&self, setup: &Setup, skill: &str, login: &LoginGrant) -> Result<SecretString> {
        let name = &login.secret;
        let usage = self.secrets.iter().find(|secret| secret.usage.name == *name);
        let usage = usage.with_context(|| {
            format!("the secret {name} is not granted. To allow it: {}", grant_command(skill, "secret", name))
        })?;
        let value = if usage.host == login.host {
            self.secret_values(setup, skill).get(name, &usage.host)?
        } else {
            setup.secrets.get(name, Some(skill))?.map(|(own, _)| own)
        };
        value.with_context(|| {
            format!("the skill has no secret {name} of its own. To set it: {}", set_secret_command(skill, name))
        })
    }

    /// The value of each secret that `skill` has sent with its requests, by the secret's name.
    pub fn sent_values(&self, setup: &Setup, skill: &str) -> Result<Vec<(&str, Option<SecretString>)>> {
        let values = self.secret_values(setup, skill);
        self.sent_secrets().into_iter().map(|(name, host)| Ok((name, values.get(name, host)?))).collect()
    }

    /// Gives one call of `skill` all of this access, and its settings. What cannot be given now becomes a notice.
    pub fn grants_for_call(
        &self,
        setup: &Setup,
        skill: &str,
        folder_mode: FolderMode,
        store_labels: Arc<dyn StoreLabels>,
    ) -> Result<CallGrants> {
        self.grants_trying(setup, skill, folder_mode, store_labels, &[])
    }

    /// Works as [`grants_for_call`](Self::grants_for_call), with the values in `on_trial` for the secrets of those names.
    pub fn grants_trying(
        &self,
        setup: &Setup,
        skill: &str,
        folder_mode: FolderMode,
        store_labels: Arc<dyn StoreLabels>,
        on_trial: &[(&str, &str)],
    ) -> Result<CallGrants> {
        let secrets = self.secret_values(setup, skill);
        let mut call = Call {
            setup,
            skill,
            folder_mode,
            store_labels,
            secret_value: &|name, host| match on_trial.iter().find(|(tried, _)| *tried == name) {
                Some((_, value)) => Ok(Some((*value).into())),
                None => secrets.claim(name, host),
            },
            grants: CallGrants::default(),
        };
        self.apply(&mut call)?;

        let mut grants = call.grants;
        for secret in secrets.sent_earlier(self)? {
            grants.sandbox.hide_secret(secret.expose_secret())?;
        }
        if let Some(address) = &self.secret_address {
            grants.sandbox.set_secret_address(address.clone())?;
        }
        for (key, value) in &self.settings {
            grants.sandbox.set_setting(key, value);
        }
        grants.sandbox.set_setting("toolkeep:zone", setup.config.time_zone()?.iana_name().unwrap_or("UTC"));
        for key in &self.empty_settings {
            grants.notices.push(format!("The setting {key} is empty. To set it: {}", set_setting_command(skill, key)));
        }
        Ok(grants)
    }
}
