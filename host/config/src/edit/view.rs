//! The config as the model and an approval show it: without comments, and without its secrets.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, bail};
use toml::{Table, Value};
use toml_edit::{Item, TableLike};
use toolkeep_core::PLACEHOLDER;
use toolkeep_core::names::nearest;
use toolkeep_core::text::one_line;

use super::keys::{find, key_parts};
use super::redact::{redacted, redacted_except};
use crate::config::Config;
use crate::files;
use crate::home::{Home, MAX_CONFIG_BYTES};
use crate::load::Loaded;
use crate::provider::HOSTED;
use crate::toml_file::normal;

/// Keys, and sections of them, that decide neither what may be done nor who hears of it.
const HARMLESS: [&str; 10] = [
    "provider.models",
    "provider.idle_timeout_secs",
    "agent.max_iterations",
    "agent.timezone",
    "state.max_facts",
    "terminal.initial_timeout_secs",
    "terminal.max_output_chars",
    "subagents.max_iterations",
    "subagents.max_response_chars",
    "cli_agents.max_output_chars",
];

/// One key that an edit changes.
pub struct Difference {
    key: String,
    old: Option<Value>,
    new: Option<Value>,
    /// The strings that are shown even where they look like secrets.
    supplied: Vec<String>,
    /// Whether the provider may be local, where a model's name can stand for any file, or any download.
    may_be_local: bool,
    /// The MCP server that the key belongs to and its command line after the edit, if that starts a program.
    server_program: Option<(String, String)>,
}

impl Difference {
    /// The MCP server whose confinement it switches off, if it does.
    pub fn unconfined_server(&self) -> Option<&str> {
        let (server, _) = self.server_program.as_ref()?;
        let is_off = self.new.as_ref().is_some_and(|value| value.as_bool() != Some(true));
        (is_off && normal(&self.key).ends_with(".confine")).then_some(server)
    }
    /// Whether the model may make it unasked. A reference could carry a secret into a harmless key.
    pub fn is_harmless(&self) -> bool {
        let key = format!("{}.", normal(&self.key));
        let has_reference = self.new.as_ref().is_some_and(|value| value.to_string().contains("${"));
        let names_a_file = self.may_be_local && key.starts_with("provider.models.");
        !has_reference && !names_a_file && HARMLESS.iter().any(|harmless| key.starts_with(&format!("{harmless}.")))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |value: &Option<Value>, supplied| match value.clone() {
            Some(value) => redacted_except(supplied, &self.key, value).to_string().replace('\n', "\\n"),
            None => "(the default)".into(),
        };
        write!(f, "{}: {} → {}", self.key, shown(&self.old, &[]), shown(&self.new, &self.supplied))
    }
}

/// Each MCP server that `differences` add or alter, with the command line that it would then run.
pub fn programs_started_by(differences: &[Difference]) -> BTreeMap<&str, &str> {
    let programs = differences.iter().filter_map(|difference| difference.server_program.as_ref());
    programs.map(|(server, line)| (server.as_str(), line.as_str())).collect()
}

/// The server and the command line that `key` bears on in the config `new`.
fn server_program(key: &str, new: &BTreeMap<String, Value>, supplied: &[String]) -> Option<(String, String)> {
    let (section, rest) = key.split_once('.')?;
    if normal(section) != "mcp" {
        return None;
    }
    let (server, _) = rest.rsplit_once('.')?;
    let value_of = |name: &str| {
        let wanted = format!("{section}.{server}.{name}");
        let (key, value) = new.iter().find(|(key, _)| normal(key) == normal(&wanted))?;
        Some(redacted_except(supplied, key, value.clone()))
    };
    let mut words = vec![value_of("command")?];
    match value_of("args") {
        Some(Value::Array(arguments)) => words.extend(arguments),
        other => words.extend(other),
    }
    let words: Vec<String> =
        words.iter().map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned)).collect();
    Some((server.into(), words.join(" ")))
}

pub(super) fn differences(home: &Home, old: &[u8], new: &[u8], supplied: &[String]) -> Vec<Difference> {
    let [mut old, new] = [old, new].map(|bytes| flat(table(home, bytes).unwrap_or_default()));
    let shown_openly = |key: &str| {
        let is_credential = key.ends_with("api_key") || key.ends_with("_token");
        if is_credential { Vec::new() } else { supplied.to_vec() }
    };
    let is_hosted =
        |kind: &Value| HOSTED.iter().any(|service| kind.as_str().map(normal).as_deref() == Some(service.kind.key()));
    let may_be_local = new.iter().any(|(key, kind)| normal(key) == "provider.kind" && !is_hosted(kind));
    let program_of = |key: &String| Some((key.clone(), server_program(key, &new, supplied)?));
    let mut programs: BTreeMap<String, (String, String)> =
        old.keys().chain(new.keys()).filter_map(program_of).collect();
    let changed = new.into_iter().map(|(key, new)| Difference {
        server_program: programs.remove(&key),
        old: old.remove(&key),
        supplied: shown_openly(&key),
        key,
        new: Some(new),
        may_be_local,
    });
    let mut all: Vec<Difference> = changed.filter(|difference| difference.old != difference.new).collect();
    all.extend(old.into_iter().map(|(key, old)| Difference {
        server_program: programs.remove(&key),
        key,
        old: Some(old),
        new: None,
        supplied: Vec::new(),
        may_be_local,
    }));
    all
}

/// What the file sets, as TOML.
pub fn read(home: &Home) -> Result<String> {
    let shown: Table = written(home)?.into_iter().map(|(key, value)| (key.clone(), redacted(&key, value))).collect();
    Ok(toml::to_string(&shown)?)
}

/// The value of `key` as a TOML literal, or a line for each key of that section. Defaults are filled in.
pub fn get(home: &Home, key: &str) -> Result<String> {
    let mut all = BTreeMap::new();
    for (key, value) in flat(Table::try_from(Config::default())?).into_iter().chain(flat(written(home)?)) {
        all.insert(normal(&key), (key, value));
    }
    let wanted = normal(&key_parts(key)?.join("."));
    let line = |(key, value): &(String, Value)| format!("{key} = {}", redacted(key, value.clone()));
    let within = all.iter().filter(|(key, _)| key.starts_with(&format!("{wanted}.")));
    let lines: Vec<String> = within.map(|(_, entry)| line(entry)).collect();
    if !lines.is_empty() {
        return Ok(lines.join("\n"));
    }
    match all.get(&wanted) {
        Some((key, value)) => Ok(redacted(key, value.clone()).to_string()),
        None => {
            let hint = nearest(&wanted, all.keys().map(|key| &**key)).map(|near| format!("; did you mean `{near}`?"));
            bail!("the config has no key {}{}", one_line(key, 200), hint.unwrap_or_default())
        }
    }
}

fn written(home: &Home) -> Result<Table> {
    table(home, &files::read(&home.config(), MAX_CONFIG_BYTES)?.unwrap_or_default())
}

/// Parses the config's bytes. The parser's own error is not passed on, since the line that it quotes may hold a secret.
fn table(home: &Home, bytes: &[u8]) -> Result<Table> {
    let parsed = files::decode(bytes, &home.config())?.parse();
    parsed.map_err(|_| Loaded::from_bytes(home, bytes).err().unwrap_or_else(|| anyhow::anyhow!("not valid TOML")))
}

/// Every value in `table`, by its dotted key.
fn flat(table: Table) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    for (key, value) in table {
        let key = toml_edit::Key::new(key).to_string();
        match value {
            Value::Table(inner) if !inner.is_empty() => {
                all.extend(flat(inner).into_iter().map(|(rest, value)| (format!("{key}.{rest}"), value)));
            }
            value => {
                all.insert(key, value);
            }
        }
    }
    all
}

/// Where `value` repeats what was shown for a secret at `parts`, puts the real one back.
pub(super) fn keep_secrets(value: &mut toml_edit::Value, parts: &[String], file: &dyn TableLike) -> Result<()> {
    if !value.to_string().contains(PLACEHOLDER) {
        return Ok(());
    }
    if let Some(table) = value.as_inline_table_mut() {
        return table
            .iter_mut()
            .try_for_each(|(key, value)| keep_secrets(value, &[parts, &[key.get().into()]].concat(), file));
    }
    let key = parts.join(".");
    let plain = |value: &toml_edit::Value| value.to_string().trim().parse::<Value>().ok();
    let real = find(file, parts).and_then(Item::as_value).map(|real| real.clone().decorated("", ""));
    let real = real.filter(|real| plain(real).map(|real| redacted(&key, real)) == plain(value));
    *value = real.with_context(|| format!("{PLACEHOLDER} stands for no secret at {key}; give the real value"))?;
    Ok(())
}
