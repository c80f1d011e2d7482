//! Finds or asks for the provider's key, and stores it.

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};
use toolkeep_config::edit::literal;
use toolkeep_config::{Hosted, ProviderKind};
use toolkeep_core::names;
use toolkeep_secrets::Secrets;

use crate::terminal::prompt;

pub(super) struct ApiKey {
    /// This is empty for a server that needs no key.
    pub(super) value: SecretString,
    /// The environment variable that it was found in.
    variable: Option<&'static str>,
}

impl ApiKey {
    /// Takes the key from the usual variable of a `hosted` service, or else asks for it.
    pub(super) async fn obtain(kind: ProviderKind, hosted: Option<&'static Hosted>) -> Result<Self> {
        if let Some(service) = hosted
            && let Ok(value) = std::env::var(service.key_variable)
        {
            return Ok(Self { value: value.into(), variable: Some(service.key_variable) });
        }
        if kind == ProviderKind::Local {
            return Ok(Self { value: "".into(), variable: None });
        }
        Ok(Self { value: prompt::hidden("API key (hidden; Enter for none): ").await?, variable: None })
    }

    /// Stores a typed key as a secret, and returns the TOML value by which the config refers to the key.
    ///
    /// The secret is named after its `server`, so that a failed write never pairs one server's key with another.
    pub(super) fn store(&self, secrets: &Secrets, server: &str) -> Result<String> {
        if let Some(variable) = self.variable {
            return Ok(format!("\"${{{variable}}}\""));
        }
        if self.value.expose_secret().is_empty() {
            return Ok(literal(""));
        }
        let name = names::portable(server);
        secrets.set(&name, None, &self.value)?;
        Ok(literal(&format!("secret:{name}")))
    }
}
