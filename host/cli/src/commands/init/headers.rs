//! The headers that go with every request to the provider.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use toolkeep_config::edit::literal;
use toolkeep_config::{Provider as Settings, ProviderKind};
use toolkeep_core::names;
use toolkeep_secrets::Secrets;

use crate::terminal::{print_status, prompt};

#[derive(Clone)]
pub(super) struct Header {
    name: String,
    value: String,
}

/// Reads `NAME=VALUE`, or `NAME: VALUE` as curl takes it.
pub(super) fn parse(typed: &str) -> Result<Header> {
    let (name, value) = typed.split_once(['=', ':']).context("write it as NAME=VALUE")?;
    let header = Header { name: name.trim().to_lowercase(), value: value.trim().into() };
    ensure!(names::is_portable(&header.name), "a header's name holds only letters, digits, `-` and `_`");
    ensure!(!header.value.is_empty() && !header.value.contains(char::is_control), "its value must be one line of text");
    Ok(header)
}

/// Asks the owner for a header that the provider wants. Returns `None` if they give no value.
pub(super) async fn ask_for(name: &str) -> Result<Option<Header>> {
    print_status(&format!("The provider wants the header {name} with this key."));
    let question = format!("Value of {name}: ");
    let value = if is_credential(name) {
        prompt::hidden(&question).await?.expose_secret().to_owned()
    } else {
        prompt::line(&question).await.unwrap_or_default()
    };
    if value.is_empty() {
        return Ok(None);
    }
    parse(&format!("{name}={value}")).map(Some)
}

/// The headers for the provider that is being connected.
pub(super) struct Headers {
    /// The headers of the old config that still apply.
    kept: BTreeMap<String, String>,
    has_dropped_any: bool,
    added: Vec<Header>,
}

impl Headers {
    pub(super) fn for_same_server(old: &Settings) -> Self {
        Self { kept: old.headers.clone(), has_dropped_any: false, added: Vec::new() }
    }

    /// One server's credentials must not go to another. A header that was written for the new server stays.
    pub(super) fn for_new_server(old: &Settings, kind: ProviderKind) -> Self {
        let had_no_server = Settings { headers: BTreeMap::new(), ..old.clone() }.is_unset();
        let is_for_new_server = |name: &str| had_no_server || name.to_lowercase().starts_with(kind.key());
        let mut kept = old.headers.clone();
        kept.retain(|name, _| is_for_new_server(name) && !is_credential(name));
        Self { has_dropped_any: kept.len() < old.headers.len(), kept, added: Vec::new() }
    }

    pub(super) fn add(&mut self, mut header: Header, secrets: &Secrets) {
        if let Some(spelling) = self.kept.keys().find(|name| name.eq_ignore_ascii_case(&header.name)) {
            header.name.clone_from(spelling);
        }
        if header.is_secret() {
            secrets.protect(header.value.as_str().into());
        }
        self.added.push(header);
    }

    pub(super) fn was_added(&self, name: &str) -> bool {
        self.added.iter().any(|header| header.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn has_dropped_any(&self) -> bool {
        self.has_dropped_any
    }

    pub(super) fn all(&self) -> BTreeMap<String, String> {
        let added = self.added.iter().map(|header| (header.name.clone(), header.value.clone()));
        self.kept.clone().into_iter().chain(added).collect()
    }

    /// Stores the credentials among the headers as secrets of `server`, and returns the changes to the config.
    pub(super) fn store(&self, secrets: &Secrets, server: &str) -> Result<Vec<(String, String)>> {
        let key = |name: &str| format!("provider.headers.{}", literal(name));
        let mut changes = Vec::new();
        if self.has_dropped_any {
            changes.push(("provider.headers".into(), "{}".into()));
            changes.extend(self.kept.iter().map(|(name, value)| (key(name), literal(value))));
        }
        for header in &self.added {
            let mut value = header.value.clone();
            if header.is_secret() {
                let secret = names::portable(&format!("{server}_{}", header.name));
                secrets.set(&secret, None, &value.into())?;
                value = format!("secret:{secret}");
            }
            changes.push((key(&header.name), literal(&value)));
        }
        Ok(changes)
    }
}

impl Header {
    fn is_secret(&self) -> bool {
        is_credential(&self.name) && !self.value.starts_with("secret:")
    }
}

fn is_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    ["auth", "key", "token", "secret", "password", "cookie"].iter().any(|part| name.contains(part))
}
