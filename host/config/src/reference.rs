//! How the config names a secret, and which of its keys hold one.

use crate::toml_file;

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
    /// Reads `value`. The word `"keychain"` means the secret that is named like its `key`.
    pub fn of(value: &'a str, key: &'a str) -> Self {
        match value.trim().split_once(':') {
            Some((prefix, name)) if prefix.eq_ignore_ascii_case("secret") => Self::Stored(name.trim()),
            _ if value.trim().eq_ignore_ascii_case("keychain") => Self::Keychain(key),
            _ => Self::Literal(value),
        }
    }
}
