//! Connects a proposed skill to an account: which settings to ask for, and what its search for servers may do and find.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use toolkeep_core::sha256;
use toolkeep_core::text::one_line;
use toolkeep_net::{HostPattern, SecretAddress};
use toolkeep_sandbox::Grants;
use url::Url;

use super::draft::Proposal;
use crate::catalogue::ToolSpec;
use crate::permissions::{Access, with_web_scheme};

const MAX_QUESTION_CHARS: usize = 200;
const MAX_NOTE_CHARS: usize = 380;

#[derive(Default)]
pub(super) struct SetupProgress {
    /// Whether the address has been given since servers were last looked for.
    pub(super) has_new_address: bool,
    /// The settings that the search for servers wants the owner to give.
    also_wanted: Vec<String>,
}

/// A setting for which the owner has given no value yet.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenSetting {
    /// Its key.
    pub key: String,
    /// The skill's own words for it, if it has any.
    pub question: Option<String>,
    /// Whether the skill may work without it.
    pub is_optional: bool,
}

/// One call of a skill's tool that finds its servers.
pub struct ServerSearch {
    /// That tool.
    pub tool: ToolSpec,
    /// The name of its component or script.
    pub file: String,
    /// That file's content.
    pub bytes: Vec<u8>,
    /// What the owner gave, or its stand-in if that may be a secret address.
    pub address: String,
    /// The owner has not consented yet, so these hold only the settings and the address's own domain.
    pub grants: Grants,
}

/// What that tool returns.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Found {
    /// A null leaves a setting open, to be asked for.
    settings: BTreeMap<String, Option<String>>,
    ask: Vec<String>,
    note: String,
}

impl Proposal {
    /// The settings to ask for, in order. The answer to one can fill later ones, so ask for the first and call this again.
    pub fn open_settings(&self) -> Result<Vec<OpenSetting>> {
        let plan = &self.manifest.setup;
        let values = self.entry.effective_settings(&self.manifest);
        let is_unanswered =
            |key: &&String| !self.entry.settings.contains_key(*key) && values.get(*key).is_some_and(String::is_empty);
        let needed = self.empty_settings()?;
        let named = self.entry.grants.named_settings();

        let address =
            plan.address.iter().filter(|key| needed.contains(key) || (!needed.is_empty() && is_unanswered(key)));
        let optional =
            plan.optional.iter().filter(|key| named.contains(&key.as_str())).chain(&self.progress.also_wanted);
        let mut open: Vec<OpenSetting> = Vec::new();
        for key in address.chain(&needed).chain(optional.filter(is_unanswered)) {
            if open.iter().any(|earlier| earlier.key == *key) {
                continue;
            }
            let finds_others = plan.address.as_ref() == Some(key) && !needed.is_empty();
            open.push(OpenSetting {
                key: key.clone(),
                question: plan
                    .question
                    .as_deref()
                    .filter(|_| finds_others)
                    .map(|own| one_line(own, MAX_QUESTION_CHARS)),
                is_optional: !finds_others && !needed.contains(key),
            });
        }
        Ok(open)
    }

    /// Whether the skill has a tool that tests its login.
    pub fn has_login_check(&self) -> bool {
        self.manifest.login_check().is_some()
    }

    /// The name of the secret with which the skill logs in, if it has one.
    pub fn password_name(&self) -> Result<Option<String>> {
        Ok(self.access()?.sent_secrets().first().map(|(name, _)| (*name).to_owned()))
    }

    /// The search to make now, if the owner has just given the address and a setting is still needed.
    pub fn take_server_search(&mut self) -> Result<Option<ServerSearch>> {
        let is_due = std::mem::take(&mut self.progress.has_new_address) && !self.empty_settings()?.is_empty();
        let plan = &self.manifest.setup;
        let address = plan.address.as_ref().and_then(|key| self.entry.settings.get(key)).filter(|own| !own.is_empty());
        let tool = self.version.setup_tools.iter().find(|tool| plan.find.as_ref() == Some(&tool.export));
        let (true, Some(address), Some(tool)) = (is_due, address, tool) else { return Ok(None) };

        let package = match &self.package {
            Some(new) => new.clone(),
            None => self.entry.package(&self.name, &self.packages.setup)?,
        };
        let found = package.plugins().find(|(_, bytes)| sha256(bytes) == tool.component);
        let (file, bytes) = found.context("the skill's files have just changed; try again")?;

        let mut grants = Grants::default();
        grants.keep_redirects();
        for host in hosts_of(address) {
            grants.allow_host(&host.to_string())?;
        }
        let mut settings = self.entry.effective_settings(&self.manifest);
        plan.hide_address(&mut settings, &Access::default());
        let shown = self.typed_secret_address().map_or_else(|| address.clone(), |secret| secret.stand_in());
        for (key, value) in &settings {
            grants.set_setting(key, if value == address { &shown } else { value });
        }
        Ok(Some(ServerSearch { tool: tool.clone(), file: file.into(), bytes: bytes.into(), address: shown, grants }))
    }

    /// The owner's answer to the first question, if that may turn out to be the skill's secret address.
    fn typed_secret_address(&self) -> Option<SecretAddress> {
        let plan = &self.manifest.setup;
        plan.secret_address.as_ref()?;
        SecretAddress::of(self.entry.settings.get(plan.address.as_ref()?)?)
    }

    /// Takes over what the search returned, except where the owner has set a value. Returns what to tell the owner. A
    /// search that failed, or found what cannot be granted, changes nothing.
    pub fn apply_server_search(&mut self, result: Result<String>) -> Option<String> {
        let before = self.entry.settings.clone();
        let note = result.and_then(|json| self.take_found(&json)).unwrap_or_else(|error| {
            self.entry.settings = before;
            format!("its servers were not found: {error:#}")
        });
        self.progress.has_new_address = false;
        let note = (!note.is_empty()).then(|| one_line(&note, MAX_NOTE_CHARS))?;
        self.notes.push(note.clone());
        Some(note)
    }

    fn take_found(&mut self, json: &str) -> Result<String> {
        let Found { settings, ask, note } = serde_json::from_str(json).context("the skill's answer is malformed")?;
        let typed = self.typed_secret_address();
        for (key, mut value) in settings {
            if self.manifest.setup.secret_address.as_ref() == Some(&key)
                && let Some(real) = typed.as_ref().zip(value.as_ref()).and_then(|(typed, found)| typed.behind(found))
            {
                value = Some(real.into());
            }
            let is_address = self.manifest.setup.address.as_ref() == Some(&key);
            let is_owners =
                self.entry.settings.iter().any(|(own, set)| own.eq_ignore_ascii_case(key.trim()) && !set.is_empty());
            match value {
                _ if is_owners && !is_address => {}
                Some(value) => self.set(&key, &value)?,
                None => drop(self.entry.settings.remove(&key)),
            }
        }
        self.access()?;
        self.progress.also_wanted = ask;
        Ok(note)
    }
}

/// The host of a web address, or the domain of a mail address with its subdomains.
fn hosts_of(address: &str) -> Vec<HostPattern> {
    let hosts = match (Url::parse(&with_web_scheme(address)), address.rsplit_once('@')) {
        (Ok(url), _) if url.has_host() => return HostPattern::origin_of(&url).into_iter().collect(),
        (_, Some((_, domain))) if !domain.contains(['*', '/']) => [domain.to_owned(), format!("*.{domain}")],
        _ => return Vec::new(),
    };
    hosts.iter().filter_map(|host| host.parse().ok()).collect()
}
