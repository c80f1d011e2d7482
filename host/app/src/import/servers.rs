//! Plans the MCP servers. Each is confined, reaches no host, and asks before the first call of each tool.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use toolkeep_config::McpServer;
use toolkeep_config::edit::is_plain_setting;
use toolkeep_config::toml_file::normal;

use super::openclaw::{entries, keys_among};
use super::plan::{Change, Planner};
use super::tool_rules::ToolRules;
use crate::mcp::import_mcp_servers;

pub(super) fn plan(planner: &mut Planner<'_>, provider: Option<&str>) {
    let openclaw = planner.openclaw;
    let mut given = BTreeSet::new();
    for (name, entry) in entries(&openclaw.config["mcp"]["servers"]) {
        let rules = ToolRules::of(openclaw, provider, name, entry);
        let planned = plan_server(planner, name, entry, rules, &mut given);
        planner.leave_if_failed(&format!("The MCP server {name}"), planned);
    }
}

/// `given` are the names that the earlier servers have here.
fn plan_server(
    planner: &mut Planner<'_>,
    name: &str,
    entry: &Value,
    rules: ToolRules,
    given: &mut BTreeSet<String>,
) -> Result<()> {
    let mut common = entry.as_object().context("its settings are no object")?.clone();
    // These keys are OpenClaw's own. The rest are the ones that all clients share.
    for key in ["enabled", "toolFilter", "auth", "requestTimeoutMs", "connectionTimeoutMs"] {
        common.remove(key);
    }
    if let Some(folder) = common.remove("workingDirectory") {
        common.entry("cwd").or_insert(folder);
    }
    resolve_secrets(planner, &mut common)?;
    let mut imported = import_mcp_servers(&json!({"mcpServers": {name: common}}).to_string(), None)?;
    let mut server = imported.servers.pop().context("it has no settings")?;
    let title = format!("The MCP server {}", server.name);
    ensure!(
        given.insert(normal(&server.name)),
        "another server is called {} here; `toolkeep mcp add` takes it under a new name",
        server.name
    );
    if planner.setup.config.mcp.keys().any(|own| normal(own) == normal(&server.name)) {
        planner.keep(&title);
        return Ok(());
    }

    let settings = &mut server.settings;
    let words: Vec<&str> =
        [&settings.command, &settings.url].into_iter().chain(&settings.args).map(String::as_str).collect();
    let line = words.join(" ").trim().to_owned();
    ensure!(
        keys_among(words).is_empty() && planner.app.redact(&line)? == line,
        "its arguments or its address hold a key, which would stand in the config; `toolkeep mcp add` takes it"
    );
    let mut notes = vec![shown_line(settings)];
    notes.extend(imported.notes);
    notes.extend(set_own_keys(settings, entry, rules));
    if settings.url.is_empty() {
        notes.push(format!("It is confined. To give it hosts and folders: toolkeep mcp grant {}", server.name));
    } else {
        toolkeep_config::check_base_url(&settings.url).context("its url")?;
    }
    if entry["auth"] == "oauth" {
        notes.push(format!("Sign in again: toolkeep login {}", server.name));
    }
    toolkeep_mcp::client::check_grants(&planner.setup, &server.name, settings)?;
    let values = settings.env.iter().chain(&settings.headers);
    values.filter(|(key, value)| !is_plain_setting(key, value)).for_each(|(_, value)| planner.protect(value));
    planner.add(&title, notes, Change::Server(Box::new(server)));
    Ok(())
}

/// Puts the values in the place of the references among a server's variables and headers.
fn resolve_secrets(planner: &Planner<'_>, settings: &mut Map<String, Value>) -> Result<()> {
    for table in ["env", "headers"] {
        let Some(Value::Object(values)) = settings.get_mut(table) else { continue };
        for value in values.values_mut() {
            if let Some(secret) = planner.openclaw.secret(value)? {
                *value = secret.into();
            }
        }
        values.retain(|_, value| !value.is_null() && value != "");
    }
    Ok(())
}

/// Sets what OpenClaw says in keys of its own, and returns what the owner should know of that.
fn set_own_keys(settings: &mut McpServer, entry: &Value, rules: ToolRules) -> Option<String> {
    let seconds = |key: &str| u32::try_from(entry[key].as_u64()?.div_ceil(1000)).ok().filter(|seconds| *seconds > 0);
    settings.timeout_secs = seconds("requestTimeoutMs").unwrap_or(settings.timeout_secs);
    // Here the start also covers downloading the server, so it is never shortened.
    settings.start_timeout_secs = settings.start_timeout_secs.max(seconds("connectionTimeoutMs").unwrap_or(0));
    settings.hide = rules.hidden;

    if entry["enabled"] == false || !settings.enabled {
        settings.enabled = false;
        return Some("It stays disabled.".into());
    }
    if rules.is_narrowed {
        settings.enabled = false;
        return Some(
            "It is disabled, since not all of its tools were allowed. List the others in `hide`, and enable it.".into(),
        );
    }
    (!settings.hide.is_empty()).then(|| format!("These tools stay hidden: {}", settings.hide.join(", ")))
}

/// What is run or reached, without a query or the value of an option, where a key that nobody has named may stand.
fn shown_line(settings: &McpServer) -> String {
    if let Ok(url) = url::Url::parse(&settings.url) {
        return url.origin().ascii_serialization();
    }
    let mut words = vec![settings.command.as_str()];
    let mut follows_option = false;
    for word in &settings.args {
        let is_hidden = follows_option || word.contains('=') || word.contains("://");
        words.push(if is_hidden { "…" } else { word });
        follows_option = word.starts_with('-') && crate::connect_model::is_credential(word.trim_start_matches('-'));
    }
    words.join(" ")
}
