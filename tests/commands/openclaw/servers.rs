//! What an imported MCP server may offer, and where its keys end up.

use serde_json::{Value, json};

use super::{IMPORT, home_with, imported_config};
use crate::support::Text;

#[test]
fn a_key_in_a_command_line_or_an_address_is_neither_shown_nor_written() {
    let program = |args: Value| json!({"command": "false", "args": args});
    let home = home_with(json!({
        "agents": {"defaults": {"model": "own/big"}},
        "models": {"providers": {"own": {"baseUrl": "https://ann:hush-of-a-login@example.org/v1"}}},
        "mcp": {"servers": {
            "database": program(json!(["postgresql://ann:hush-of-a-database@example.org/db"])),
            "option": program(json!(["--api-key", "hush-of-an-option"])),
            "header": program(json!(["--header", "Authorization: Bearer hush-of-a-header"])),
            "variable": program(json!(["${GH_PAT}"])),
            "query": {"url": "https://example.org/mcp?apiKey=hush-of-a-query"},
            "one/plain": program(json!(["--max-tokens", "100", "--key-file", "/nowhere/key", "-e", "API_TOKEN"])),
            "two/plain": program(json!([])),
        }},
    }));
    home.write(".openclaw/.env", "GH_PAT=hush-of-a-variable\nDB=mysql://ann:hush-of-an-address@example.org");
    home.write(".openclaw/workspace/TOOLS.md", "Use hush-of-a-variable, hush-of-an-address or hush-of-an-option.");
    let plan = home.run(IMPORT).ok();
    plan.lacks("hush").has("- The provider").has("- The MCP server query").has("- The MCP server two/plain");
    home.read(".toolkeep/config.toml").lacks("hush").has("--max-tokens");
    home.read(".toolkeep/instructions.md").lacks("hush");
}

#[test]
fn a_tool_that_the_rules_withheld_is_not_offered() {
    let (on, off, none) = (Value::Null, json!(false), Value::Null);
    for (shared, own, enabled, hidden) in [
        (json!({"profile": "coding", "deny": ["exec", "web_*", "other__*"]}), json!({}), &on, &none),
        (json!({"deny": ["My-Docs__drop"]}), json!({"tools": {"deny": ["*wipe*"]}}), &on, &json!(["drop", "*wipe*"])),
        (json!({"deny": ["bundle-mcp"]}), json!({}), &on, &json!(["*"])),
        (json!({"deny": ["my-docs__resources_read"]}), json!({}), &on, &json!(["resources_read", "read_resource"])),
        (json!({"allow": ["read", "my-docs__*"]}), json!({}), &on, &none),
        (json!({"allow": ["my-docs__search"]}), json!({}), &off, &none),
        (json!({"profile": "full"}), json!({"tools": {"profile": "minimal"}}), &off, &none),
        (json!({}), json!({"sandbox": {"mode": "all"}}), &off, &none),
    ] {
        let home = home_with(json!({
            "tools": shared,
            "agents": {"entries": {"main": own}},
            "mcp": {"servers": {"My Docs": {"command": "false"}}},
        }));
        home.run(IMPORT).ok();
        let server = &imported_config(&home)["mcp"]["My-Docs"];
        assert_eq!(server["command"], "false");
        assert_eq!((&server["enabled"], &server["hide"]), (enabled, hidden), "{shared} {own}");
    }
}

#[test]
fn a_fact_that_quotes_a_servers_variable_is_imported_once() {
    let server = json!({"command": "false", "enabled": false, "env": {"NOTES": "hush-of-the-notes"}});
    let home = home_with(json!({"mcp": {"servers": {"notes": server}}}));
    home.write(".openclaw/workspace/MEMORY.md", "- The notes open with hush-of-the-notes");
    home.run(IMPORT).ok().has("1 fact").lacks("hush");
    home.run(IMPORT).ok().has("There is nothing to import.");
}
