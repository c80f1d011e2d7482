//! Finds the keys and tokens that OpenClaw holds, wherever its config says that they are.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use toolkeep_config::edit::Withholder;
use toolkeep_config::files;
use toolkeep_core::Redactor;
use toolkeep_core::json::list;

use super::variables::is_variable_name;
use super::{OpenClaw, database, entries, read_json, text};

const MAX_SECRET_FILE_BYTES: u64 = 16 << 10;
const CREDENTIAL_ENDINGS: [&str; 8] =
    ["key", "token", "secret", "password", "authorization", "cookie", "_pass", "_pat"];

impl OpenClaw {
    /// The value of a setting that holds a key, or refers to one. Returns `None` if the setting is empty.
    pub(in crate::import) fn secret(&self, setting: &Value) -> Result<Option<String>> {
        if setting.is_object() {
            return self.referred_secret(setting).map(Some);
        }
        let Some(written) = text(setting) else { return Ok(None) };
        // Whatever is still written as "${NAME}" was not set when the config was read.
        let unset = written.split_once("${").and_then(|(_, rest)| Some(rest.split_once('}')?.0));
        match unset.or(written.strip_prefix('$')).filter(|name| is_variable_name(name)) {
            Some(name) => self.required_variable(name).map(Some),
            None => Ok(Some(written.into())),
        }
    }

    fn referred_secret(&self, reference: &Value) -> Result<String> {
        let id = text(&reference["id"]).unwrap_or_default();
        let provider = &self.config["secrets"]["providers"][text(&reference["provider"]).unwrap_or("default")];
        match text(&reference["source"]) {
            Some("env") => self.required_variable(id),
            Some("store") => {
                self.database.secrets.get(id).cloned().with_context(|| format!("OpenClaw's store has no secret {id}"))
            }
            Some("file") => {
                let file = text(&provider["path"]).context("secrets.providers names no file for its key")?;
                if provider["mode"] == "singleValue" {
                    return self.secret_in_file(file);
                }
                let value = read_json(&self.path(file))?.pointer(id).and_then(text).map(str::to_owned);
                value.with_context(|| format!("there is no key at {id} in {file}"))
            }
            _ => bail!("its key comes from a program, and an import runs none"),
        }
    }

    pub(in crate::import) fn secret_in_file(&self, written: &str) -> Result<String> {
        let content = files::read_plain_file(&self.path(written), MAX_SECRET_FILE_BYTES)?.unwrap_or_default();
        let value = Some(content.trim().to_owned()).filter(|value| !value.is_empty());
        value.with_context(|| format!("its key should be in {written}, which is missing or empty"))
    }

    fn required_variable(&self, name: &str) -> Result<String> {
        let value = self.variable(name).map(str::to_owned);
        value.with_context(|| format!("the variable {name} is not set; export it, and import again"))
    }

    /// The first API key among the auth profiles of `provider`, in the order that the config gives them.
    pub(in crate::import) fn key_in_profiles(&self, provider: &str) -> Result<Option<String>> {
        let order = list(&self.config["auth"]["order"][provider]);
        let place = |id: &str| order.iter().position(|listed| listed == id);
        let is_usable = |(id, profile): &&(String, Value)| {
            profile["provider"] == provider && profile["type"] == "api_key" && (order.is_empty() || place(id).is_some())
        };
        match self.auth_profiles.iter().filter(is_usable).min_by_key(|(id, _)| place(id)) {
            Some((_, profile)) => self.secret(profile.get("keyRef").unwrap_or(&profile["key"])),
            None => Ok(None),
        }
    }

    /// The providers for which it holds a key or a sign-in.
    pub(in crate::import) fn providers_in_profiles(&self) -> impl Iterator<Item = &str> {
        self.auth_profiles.iter().filter_map(|(_, profile)| text(&profile["provider"]))
    }

    pub(super) fn read_auth_profiles(&self, scratch: &Path) -> Result<Vec<(String, Value)>> {
        let folder = self.agent_folder();
        let stores = [
            database::auth_profiles_of_agent(&folder, scratch)?,
            self.database.auth_profiles.clone(),
            read_json(&folder.join("auth-profiles.json"))?,
            read_json(&self.folder.join("agents/main/agent/auth-profiles.json"))?,
        ];
        let profiles = stores.iter().flat_map(|store| entries(&store["profiles"]));
        Ok(profiles.map(|(id, profile)| (id.clone(), profile.clone())).collect())
    }

    /// Every value that is named like a key or looks like one, whether or not it is imported.
    pub(in crate::import) fn credentials(&self) -> Vec<String> {
        let mut found: Vec<String> = Vec::new();
        for (name, value) in self.variables.iter().chain(&self.database.secrets) {
            if is_credential(name) {
                found.push(value.clone());
            } else if !name.ends_with("_ID") {
                // The id of an account or a page looks as random as a key.
                found.extend(keys_among([value.as_str()]));
            }
        }
        for (_, server) in entries(&self.config["mcp"]["servers"]) {
            found.extend(keys_among(list(&server["args"]).iter().chain([&server["url"]]).filter_map(text)));
        }

        let mut pending = vec![&self.config];
        pending.extend(self.auth_profiles.iter().map(|(_, profile)| profile));
        while let Some(value) = pending.pop() {
            pending.extend(list(value));
            for (key, inner) in entries(value) {
                pending.push(inner);
                // The credential in "Bearer abc" is its last word.
                let last_word = inner.as_str().and_then(|value| value.split_whitespace().last());
                found.extend(last_word.filter(|word| is_credential(key) && !word.starts_with('$')).map(str::to_owned));
            }
        }
        found
    }
}

/// What is a key by its place or its look among the `words` of a command line, or in an address.
pub(in crate::import) fn keys_among<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    // A path or a number is no key, even after `--key-file` or `--max-tokens`. Neither is a variable, which stands in.
    let is_setting = |word: &str| word.starts_with(['/', '~', '.']) || word.parse::<u32>().is_ok();
    let words: Vec<&str> = words.into_iter().map(|word| if is_setting(word) { "${SETTING}" } else { word }).collect();
    let none_known = Redactor::default();
    let mut withholder = Withholder::new(&none_known);
    withholder.free_text(&words.join(" "));
    withholder.found
}

fn is_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    CREDENTIAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
