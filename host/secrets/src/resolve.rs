//! Turns the config's references to secrets, `secret:NAME` and `keychain`, into their values.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use http::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use toolkeep_config::{KEYCHAIN_NAMES, Reference};

use crate::keychain;
use crate::secrets::Secrets;

impl Secrets {
    /// The value that the config's `key` stands for when it says `value`.
    pub fn resolve(&self, key: &str, value: &str) -> Result<SecretString> {
        let last_word = key.rsplit('.').next().unwrap_or(key);
        let missing = |name| format!("{key}: no secret {name} is set; run `toolkeep secret set {name}`");
        match Reference::of(value, last_word) {
            Reference::Literal(value) => Ok(value.into()),
            Reference::Stored(name) => {
                let (value, _host) = self.get(name, None)?.with_context(|| missing(name))?;
                Ok(value)
            }
            Reference::Keychain(name) => {
                // A few keys end in the same word as the provider's key or Telegram's token, and so have a longer name.
                let long_name = KEYCHAIN_NAMES.iter().find(|(known, _)| *known == key).map(|(_, name)| *name);
                if let Some(long_name) = long_name
                    && let Ok(value) = self.in_file_or_keychain(long_name)
                {
                    return Ok(value);
                }
                self.in_file_or_keychain(name)
                    .map_err(|error| anyhow!("{} ({error:#})", missing(long_name.unwrap_or(name))))
            }
        }
    }

    /// The HTTP headers that the config's table `key` stands for when it says `table`.
    pub fn headers(&self, key: &str, table: &BTreeMap<String, String>) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for (name, text) in table {
            let key = format!("{key}.{name}");
            let name: HeaderName = name.parse().with_context(|| format!("{key} is not the name of a header"))?;
            let secret = self.resolve(&key, text)?;
            let mut value =
                HeaderValue::from_str(secret.expose_secret()).with_context(|| format!("{key} holds a line break"))?;
            value.set_sensitive(true);
            headers.append(name, value);
        }
        Ok(headers)
    }

    /// Our own file comes first, since a server has no keychain.
    fn in_file_or_keychain(&self, name: &str) -> Result<SecretString> {
        if let Some((value, _host)) = self.get(name, None)? {
            return Ok(value);
        }
        let value = keychain::read(name).context("the keychain said")?;
        self.protect(value.clone());
        Ok(value)
    }
}
