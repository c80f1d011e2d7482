//! Turns `config.toml` into a checked [`Config`].

use std::collections::BTreeSet;

use anyhow::Result;
use secrecy::SecretString;
use toml::de::{DeTable, DeValue};

use url::Url;

use crate::chats::PluginChat;
use crate::check::check;
use crate::config::{Config, schema_of_section};
use crate::home::{Home, MAX_CONFIG_BYTES};
use crate::reference::{Reference, is_credential};
use crate::toml_file::{self, Unknown};
use crate::{aidaemon, copies, files, variables};

/// The config, and what was learnt while reading it.
pub struct Loaded {
    /// The config's values, with variables expanded.
    pub config: Config,
    /// The keys that were ignored.
    pub unknown: Vec<Unknown>,
    /// The secrets and variables that the config refers to.
    pub uses: Uses,
    /// The keys and tokens that stand in the config, to be redacted.
    pub credentials: Vec<SecretString>,
}

/// The secrets and variables that the config refers to, which no plugin can be granted.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// Names of secrets.
    pub secrets: BTreeSet<String>,
    /// Names of environment variables.
    pub variables: BTreeSet<String>,
}

impl Loaded {
    /// Reads the config of `home`. Without a file, every key has its default.
    pub fn from_home(home: &Home) -> Result<Self> {
        let bytes = files::read(&home.config(), MAX_CONFIG_BYTES)?.unwrap_or_default();
        let loaded = Self::from_bytes(home, &bytes)?;
        copies::keep_as_good(home, &bytes);
        Ok(loaded)
    }

    /// The config of `home` as it was when it last loaded, if that still does.
    pub fn last_good(home: &Home) -> Option<Self> {
        Self::from_bytes(home, &copies::last_good(home)?).ok()
    }

    pub(crate) fn from_bytes(home: &Home, bytes: &[u8]) -> Result<Self> {
        let text = &files::decode(bytes, &home.config())?;
        let expand = variables::expand_from_environment;
        let parsed = toml_file::parse_in_part::<Config>(&home.config(), text, Some(&expand), schema_of_section)?;
        let mut config = parsed.value;
        let mut unknown = parsed.unknown;
        aidaemon::adopt(&mut config, &mut unknown, &home.config(), text, &expand);
        if config.terminal.allowed_prefixes.iter().any(|prefix| prefix == "*") {
            let why = "\"*\" is no wildcard, and is ignored; approvals.auto_approve runs every command unasked";
            unknown.push(parsed.source.ignored("terminal.allowed_prefixes".into(), why));
        }
        for name in config.channels.keys().filter(|name| PluginChat::is_at_top(&name.to_lowercase())) {
            let why = format!("this section is ignored; write it as [{}]", name.to_lowercase());
            unknown.push(parsed.source.ignored(format!("channels.{name}"), why));
        }
        config.provider.complete();
        check(&config, home, &parsed.source)?;

        let keys = [&config.search.api_key, &config.slack.app_token, &config.slack.bot_token];
        let uses_keychain = keys.iter().any(|value| matches!(Reference::of(value, ""), Reference::Keychain(_)));
        let mut loaded = Self { config, unknown, uses: Uses::default(), credentials: Vec::new() };
        loaded.uses.variables.extend(loaded.config.provider.key_variables().map(str::to_owned));
        if uses_keychain {
            loaded.uses.secrets.extend(aidaemon::KEYCHAIN_NAMES.map(|(_, name)| name.to_owned()));
        }
        loaded.collect("", &DeValue::Table(DeTable::parse(text)?.into_inner()));
        loaded.note_credential(&loaded.config.provider.api_key.clone());
        Ok(loaded)
    }

    /// Notes the secrets and variables in `value`. It looks in unknown sections too, whose secrets are no less secret.
    fn collect(&mut self, key: &str, value: &DeValue<'_>) {
        match value {
            DeValue::Table(table) => {
                for (key, value) in table {
                    self.collect(key.get_ref(), value.get_ref());
                }
            }
            DeValue::Array(items) => {
                for item in items.iter() {
                    self.collect(key, item.get_ref());
                }
            }
            DeValue::String(text) => self.collect_from_text(&toml_file::normal(key), text),
            _ => {}
        }
    }

    fn collect_from_text(&mut self, key: &str, text: &str) {
        if let Reference::Stored(name) | Reference::Keychain(name) = Reference::of(text, key) {
            self.uses.secrets.insert(name.to_owned());
        }
        let expanded = variables::expand(text, |name| {
            self.uses.variables.insert(name.to_owned());
            Some(std::env::var(name).unwrap_or_default())
        });
        let Ok(expanded) = expanded else { return };

        if is_credential(key) {
            self.note_credential(&expanded);
        }
        if key == "url"
            && let Ok(url) = Url::parse(&expanded)
        {
            for (_, value) in url.query_pairs().filter(|(name, _)| is_credential(name)) {
                self.note_credential(&value);
            }
        }
    }

    fn note_credential(&mut self, value: &str) {
        let Reference::Literal(value) = Reference::of(value, "") else { return };
        // The credential in "Bearer abc" is its last word.
        if let Some(credential) = value.split_whitespace().last() {
            self.credentials.push(credential.into());
        }
    }
}
