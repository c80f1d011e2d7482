//! The environment that OpenClaw runs with, and the `${NAME}` in its config.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use toolkeep_config::files;

use super::entries;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) struct Variables(BTreeMap<String, String>);

impl Variables {
    /// OpenClaw's `.env` and config come before our own variables, which need not be the ones that it runs with.
    pub(super) fn read(folder: &Path, config: &Value) -> Result<Self> {
        let own = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut variables = Self(own.collect());
        let dotenv = files::read_plain_file(&folder.join(".env"), MAX_FILE_BYTES)?.unwrap_or_default();
        let in_file: Vec<(String, String)> = dotenv.lines().filter_map(assignment).collect();

        for (name, value) in entries(&config["env"]).chain(entries(&config["env"]["vars"])) {
            // A value such as "${NAME}" only passes on a variable from elsewhere.
            if let Some(value) = value.as_str().filter(|value| !value.is_empty() && !value.contains("${")) {
                variables.0.insert(name.clone(), value.into());
            }
        }
        variables.0.extend(in_file.into_iter().filter(|(_, value)| !value.is_empty()));
        Ok(variables)
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// Replaces each `${NAME}` in the strings of `value`. One that is not set stays as it is, as it does in OpenClaw.
    pub(super) fn fill_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.filled(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_in(item)),
            Value::Object(object) => object.values_mut().for_each(|inner| self.fill_in(inner)),
            _ => {}
        }
    }

    fn filled(&self, text: &str) -> String {
        let mut pieces = text.split("${");
        let mut before = pieces.next().unwrap_or_default();
        let mut filled = before.to_owned();
        for piece in pieces {
            let reference = piece.split_once('}').filter(|(name, _)| is_variable_name(name));
            match reference.map(|(name, rest)| (self.get(name), rest)) {
                // "$${NAME}" stands for the text "${NAME}".
                Some(_) if before.ends_with('$') => filled.extend(["{", piece]),
                Some((Some(value), rest)) => filled.extend([value, rest]),
                _ => filled.extend(["${", piece]),
            }
            before = piece;
        }
        filled
    }
}

pub(super) fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

/// Reads a line of a `.env` file as Node's dotenv does. Rust's libraries would expand a `$` within a key.
fn assignment(line: &str) -> Option<(String, String)> {
    let line = line.trim();
    let (name, written) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let name = name.trim();
    let written = written.trim();
    let quoted = ['"', '\'', '`'].iter().find_map(|quote| written.strip_prefix(*quote)?.split_once(*quote));
    let value = match quoted {
        Some((inside, _)) => inside,
        None => written.split('#').next()?.trim(),
    };
    (!name.starts_with('#')).then(|| (name.into(), value.into()))
}
