//! Turns `config.toml` into a checked [`Config`].

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use secrecy::SecretString;
use toml::de::{DeTable, DeValue};
use toolkeep_core::PrivateHosts;
use url::Url;

use crate::check::check;
use crate::edit::copies;
use crate::sections::schema_of_section;
use crate::toml_file::{self, Unknown};
use crate::{Config, Home, aidaemon, files, variables};

pub(crate) const MAX_BYTES: u64 = 1 << 20;

/// The config, and what was learnt while reading it.
pub struct Loaded {
    /// Its values, with variables expanded.
    pub config: Config,
    /// The keys that were ignored.
    pub unknown: Vec<Unknown>,
    /// What it refers to.
    pub uses: Uses,
    /// The keys and tokens that stand in it, to be redacted.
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
        let bytes = files::read(&home.config(), MAX_BYTES)?.unwrap_or_default();
        Self::from_bytes(home, &bytes).inspect(|_| copies::keep_as_good(home, &bytes))
    }

    /// The config of `home` as it was when it last loaded, if that still does.
    pub fn last_good(home: &Home) -> Option<Self> {
        Self::from_bytes(home, &copies::last_good(home)?).ok()
    }

    pub(crate) fn from_bytes(home: &Home, bytes: &[u8]) -> Result<Self> {
        let text = &files::decode(bytes, &home.config())?;
        let expand = |text: &str| variables::expand(text, |name| std::env::var(name).ok());
        let parsed = toml_file::parse_in_part::<Config>(&home.config(), text, Some(&expand), schema_of_section)?;
        let (mut config, mut unknown) = (parsed.value, parsed.unknown);
        aidaemon::adopt(&mut config, &mut unknown, &home.config(), text, &expand);
        if config.terminal.allowed_prefixes.iter().any(|prefix| prefix == "*") {
            let why = "\"*\" is no wildcard, and is ignored; approvals.auto_approve runs every command unasked";
            unknown.push(parsed.source.ignored("terminal.allowed_prefixes".into(), why));
        }
        config.provider.complete();
        check(&config, home, &parsed.source)?;

        let keys = [&config.search.api_key, &config.slack.app_token, &config.slack.bot_token];
        let uses_keychain = keys.iter().any(|value| matches!(Reference::of(value, ""), Reference::Keychain(_)));
        let mut loaded = Self { config, unknown, uses: Uses::default(), credentials: Vec::new() };
        loaded.uses.variables.extend(loaded.config.provider.key_variables().map(str::to_owned));
        loaded
            .uses
            .secrets
            .extend(aidaemon::KEYCHAIN_NAMES.map(|(_, name)| name.to_owned()).into_iter().filter(|_| uses_keychain));
        loaded.collect("", &DeValue::Table(DeTable::parse(text)?.into_inner()));
        loaded.note_credential(&loaded.config.provider.api_key.clone());
        Ok(loaded)
    }

    /// Looks in unknown sections too, since their secrets are no less secret.
    fn collect(&mut self, key: &str, value: &DeValue<'_>) {
        match value {
            DeValue::Table(table) => table.iter().for_each(|(k, v)| self.collect(k.get_ref(), v.get_ref())),
            DeValue::Array(items) => items.iter().for_each(|item| self.collect(key, item.get_ref())),
            DeValue::String(text) => {
                let key = toml_file::normal(key);
                self.uses.secrets.extend(Reference::of(text, &key).name().map(str::to_owned));
                let expanded = variables::expand(text, |name| {
                    self.uses.variables.insert(name.to_owned());
                    Some(std::env::var(name).unwrap_or_default())
                });
                for url in expanded.iter().filter(|_| key == "url").flat_map(|text| Url::parse(text)) {
                    url.query_pairs()
                        .filter(|(name, _)| is_credential(name))
                        .for_each(|(_, value)| self.note_credential(&value));
                }
                expanded.iter().filter(|_| is_credential(&key)).for_each(|value| self.note_credential(value));
            }
            _ => {}
        }
    }

    fn note_credential(&mut self, value: &str) {
        if let Reference::Literal(value) = Reference::of(value, "") {
            // The credential in "Bearer abc" is its last word.
            self.credentials.extend(value.split_whitespace().last().map(Into::into));
        }
    }
}

/// Whether a key, header or option of this name holds a secret.
pub(crate) fn is_credential(name: &str) -> bool {
    let name = toml_file::normal(name);
    name != "trusted_keys"
        && ["auth", "key", "token", "secret", "cookie", "passw", "credential"].iter().any(|word| name.contains(word))
}

/// What a config value that may be a secret stands for.
pub enum Reference<'a> {
    /// The value itself.
    Literal(&'a str),
    /// The name of a secret in `secrets.toml`.
    Stored(&'a str),
    /// The name of a secret in the system's keychain.
    Keychain(&'a str),
}

impl<'a> Reference<'a> {
    /// `"keychain"` means the secret that is named like its `key`.
    pub fn of(value: &'a str, key: &'a str) -> Self {
        match value.trim().split_once(':') {
            Some((prefix, name)) if prefix.eq_ignore_ascii_case("secret") => Self::Stored(name.trim()),
            _ if value.trim().eq_ignore_ascii_case("keychain") => Self::Keychain(key),
            _ => Self::Literal(value),
        }
    }

    fn name(&self) -> Option<&'a str> {
        match self {
            Self::Literal(_) => None,
            Self::Stored(name) | Self::Keychain(name) => Some(name),
        }
    }
}

impl Config {
    /// What `network.allow_private` lists. That was checked when the config was read.
    pub fn private_hosts(&self) -> PrivateHosts {
        PrivateHosts::parse(&self.network.allow_private).unwrap_or_default()
    }

    /// Where the database is.
    pub fn database(&self, home: &Home) -> PathBuf {
        home.resolve(&self.state.db_path)
    }

    /// Where files from chats are put.
    pub fn inbox(&self, home: &Home) -> PathBuf {
        home.resolve(&self.files.inbox_dir)
    }

    /// The PEM files to trust beside the system's certificates.
    pub fn trusted_certs(&self, home: &Home) -> Vec<PathBuf> {
        self.network.trusted_certs.iter().map(|path| home.resolve(path)).collect()
    }
}
