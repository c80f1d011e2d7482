//! Works out what OpenClaw's rules for tools keep from its agent of an MCP server.

use serde_json::Value;
use toolkeep_core::json::list;
use toolkeep_core::text::matches;

use super::openclaw::{OpenClaw, entries, text};

/// These entries stand for the tools of all MCP servers.
const ALL_SERVERS: [&str; 2] = ["bundle-mcp", "group:plugins"];
const MAX_PREFIX_CHARS: usize = 30;
/// OpenClaw's names for the tools that reach a server's resources, and ours.
const RESOURCE_TOOLS: [(&str, &str); 2] = [("resources_list", "list_resources"), ("resources_read", "read_resource")];

/// The limits on the tools of one server.
pub(super) struct ToolRules {
    /// The patterns of the tools that were denied.
    pub(super) hidden: Vec<String>,
    /// Whether tools were withheld that `hidden` cannot name, since a list allowed only others.
    pub(super) is_narrowed: bool,
}

impl ToolRules {
    /// `entry` has the settings of the server `name`. Without a `provider`, the rules for every provider count.
    pub(super) fn of(openclaw: &OpenClaw, provider: Option<&str>, name: &str, entry: &Value) -> Self {
        let prefix = prefix_of(name);
        let covers_server = |pattern: &String| {
            ALL_SERVERS.contains(&pattern.as_str()) || (pattern.ends_with('*') && matches(pattern, &prefix))
        };
        let allows_server =
            |policy: &Value| ["allow", "alsoAllow"].iter().any(|key| patterns(&policy[key]).iter().any(covers_server));

        let (shared, own) = (&openclaw.config["tools"], &openclaw.agent_entry["tools"]);
        let is_for_provider = |key: &str| provider.is_none_or(|id| key.split('/').next() == Some(id));
        let by_provider = entries(&shared["byProvider"]).chain(entries(&own["byProvider"]));
        let mut policies: Vec<&Value> = by_provider.filter(|(key, _)| is_for_provider(key)).map(|(_, it)| it).collect();
        // A minimal profile and a sandbox have no MCP server unless a list adds it.
        let mut is_narrowed = policies.iter().any(|policy| policy["profile"] == "minimal" && !allows_server(policy));
        let is_minimal = *own.get("profile").unwrap_or(&shared["profile"]) == "minimal";
        is_narrowed |= is_minimal && !allows_server(own) && !allows_server(shared);
        let sandbox_mode = openclaw.agent_entry["sandbox"].get("mode");
        if *sandbox_mode.unwrap_or(&openclaw.config["agents"]["defaults"]["sandbox"]["mode"]) == "all" {
            let sandbox = own["sandbox"].get("tools").unwrap_or(&shared["sandbox"]["tools"]);
            is_narrowed |= !allows_server(sandbox);
            policies.push(sandbox);
        }
        policies.extend([shared, own]);
        is_narrowed |= policies.iter().any(|policy| !list(&policy["allow"]).is_empty() && !allows_server(policy));
        is_narrowed |= !list(&entry["toolFilter"]["include"]).is_empty();

        let mut hidden = patterns(&entry["toolFilter"]["exclude"]);
        for denied in policies.iter().flat_map(|policy| patterns(&policy["deny"])) {
            hidden.extend(if covers_server(&denied) { Some("*".into()) } else { within_server(&denied, &prefix) });
        }
        for (theirs, ours) in RESOURCE_TOOLS {
            let hides = |tool: &str| hidden.iter().any(|pattern| matches(pattern, tool));
            if hides(theirs) && !hides(ours) {
                hidden.push(ours.into());
            }
        }
        Self { hidden, is_narrowed }
    }
}

fn patterns(written: &Value) -> Vec<String> {
    list(written).iter().filter_map(text).map(str::to_lowercase).collect()
}

/// What the names of the server's tools begin with in OpenClaw.
fn prefix_of(server: &str) -> String {
    let safe = server.trim().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-").to_lowercase();
    let start = if safe.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "mcp-" };
    let name: String = start.chars().chain(safe.chars()).take(MAX_PREFIX_CHARS).collect();
    format!("{name}__")
}

/// `pattern` without the server's name, which may be another here. Returns `None` if it fits none of that one's tools.
fn within_server(pattern: &str, prefix: &str) -> Option<String> {
    if let Some(tool) = pattern.strip_prefix(prefix) {
        return Some(tool.into());
    }
    let (start, rest) = pattern.split_once('*')?;
    prefix.starts_with(start).then(|| format!("*{rest}"))
}
