//! The permission to call other tools through the gate.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkeep_core::names::{RESERVED, UNGRANTABLE, is_portable};
use toolkeep_core::text::one_line;

use super::call::Call;
use super::flag::{Flag, FlagValue};
use super::kind::{Description, GrantContext, ManifestContext, Permission};
use super::lists;

pub struct Tools;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ToolList {
    /// The names of the tools.
    #[serde(default, rename = "tools", skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
}

impl Permission for Tools {
    type Requested = ToolList;
    type Granted = ToolList;
    type Resolved = Vec<String>;

    const FLAGS: &[Flag] = &[Flag { name: "tool", value: FlagValue::Text("NAME"), help: "Calling another tool" }];

    fn check(requested: &ToolList, manifest: &ManifestContext<'_>) -> Result<()> {
        manifest.check_list("tools", &requested.names, |name| check_tool(name))
    }

    fn follow_update(granted: &mut ToolList, old: &ToolList, new: &ToolList) {
        lists::follow_update(&mut granted.names, &old.names, &new.names);
    }

    fn grant(granted: &mut ToolList, _: &Flag, name: &str, _: &ToolList) -> Result<()> {
        lists::add(&mut granted.names, name.to_owned());
        Ok(())
    }

    fn revoke(granted: &mut ToolList, _: &Flag, name: &str, _: &GrantContext<'_>) -> Result<()> {
        let was_held = lists::remove(&mut granted.names, |held| held == name);
        ensure!(was_held, lists::not_held(name));
        Ok(())
    }

    /// A test's gate has only the plugins of the scratch home, so the tools stay.
    fn confine_to_scratch(_: &mut ToolList) {}

    fn templates(_: &ToolList) -> Vec<&str> {
        Vec::new()
    }

    fn resolve(granted: &ToolList, _: &GrantContext<'_>) -> Result<Vec<String>> {
        for name in &granted.names {
            check_tool(name)?;
        }
        Ok(granted.names.clone())
    }

    fn exceeds(new: &Vec<String>, old: &Vec<String>) -> bool {
        new.iter().any(|name| !old.contains(name))
    }

    fn describe(names: &Vec<String>, description: &mut Description) {
        for name in names {
            description.abilities.push(format!("call the tool {name}, {}", what_it_reaches(name)));
            description.readable.push(format!("what {name} tells it"));
        }
    }

    fn apply(names: &Vec<String>, call: &mut Call<'_>) -> Result<()> {
        for name in names {
            call.grants.sandbox.allow_tool(name);
        }
        Ok(())
    }
}

/// Fails unless a plugin can be granted the tool `name`.
pub fn check_tool(name: &str) -> Result<()> {
    ensure!(is_portable(name), "\"{}\" is not the name of a tool", one_line(name, 80));
    ensure!(
        !UNGRANTABLE.contains(&name),
        "{name} cannot be granted to a plugin, which could then widen its own grants"
    );
    Ok(())
}

/// A grant by name also holds for a built-in that is switched on later, so every built-in is described.
fn what_it_reaches(tool: &str) -> &'static str {
    match tool {
        "system_info" => "which tells this machine's name, system, load and disks",
        "remember_fact" => "which reads everything remembered about you, searches your past chats, and saves facts",
        "terminal" | "cli_agent" | "health_probe" => {
            "which runs commands as you: some unasked, the rest with your approval"
        }
        "web_fetch" | "web_search" | "browser" => "which reaches the web beyond the hosts listed here",
        "spawn_agent" => "which spends your model's tokens, on an agent that has only this skill's tools",
        "run_script" | "scheduler" => "which can go on to call any other tool",
        "manage_people" => "which reads and changes your contact book",
        "send_file" => "which sends you files from the workspace and the outbox folders",
        _ if RESERVED.contains(&tool) => "which is built in",
        _ => "with every permission that that tool has",
    }
}
