//! The system's keychain: the Secret Service on Linux, Keychain on macOS.

use anyhow::{Context, Result};
use keyring::Entry;
use secrecy::{ExposeSecret, SecretString};

const SERVICE: &str = "toolkeep";

/// Stores `value` for a config key that says `"keychain"`.
pub fn store_in_keychain(name: &str, value: &SecretString) -> Result<()> {
    let stored = Entry::new(SERVICE, name).and_then(|entry| entry.set_password(value.expose_secret()));
    stored.context("the system's keychain cannot be used (leave out --keychain to use toolkeep's own file)")
}

/// Reads the secret `name`. It also looks under aidaemon's name, since its users can bring their config.
pub(crate) fn read(name: &str) -> Result<SecretString> {
    let read = |service| Entry::new(service, name)?.get_password();
    Ok(read(SERVICE).or_else(|error| read("aidaemon").or(Err(error)))?.into())
}
