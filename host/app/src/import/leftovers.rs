//! Names what no part of an import has a use for.

use std::path::Path;

use serde_json::Value;
use toolkeep_memory::text_files_in;

use super::instructions;
use super::openclaw::entries;
use super::plan::Planner;

/// The sections that are imported, or that only record what OpenClaw has done.
const USED_SECTIONS: [&str; 12] =
    ["agents", "auth", "channels", "cron", "env", "mcp", "models", "secrets", "skills", "$schema", "meta", "wizard"];
const USED_AGENT_KEYS: [&str; 10] =
    ["id", "name", "default", "agentDir", "workspace", "model", "models", "skills", "heartbeat", "userTimezone"];
const USED_FILES: [&str; 5] = ["MEMORY.md", "memory.md", "memory", "skills", "HEARTBEAT.md"];
const MAX_NAMED_FILES: usize = 20;
/// Why a setting that has no counterpart here is left behind.
pub(super) const OWN_RULES: &str = "toolkeep's own settings and rules hold";

pub(super) fn name(planner: &mut Planner<'_>) {
    let openclaw = planner.openclaw;
    for agent in &openclaw.other_agents {
        planner
            .leave(&format!("The agent {agent}"), format!("toolkeep is one agent; `--agent {agent}` imports that one"));
    }
    let agent_path = format!("the settings of the agent {}", openclaw.agent);
    for (settings, used, place) in [
        (&openclaw.config, &USED_SECTIONS[..], "the config"),
        (&openclaw.config["agents"]["defaults"], &USED_AGENT_KEYS[..], "agents.defaults"),
        (&openclaw.config["cron"], &["enabled", "store"][..], "cron"),
        (&openclaw.config["mcp"], &["servers"][..], "mcp"),
        (&openclaw.config["models"], &["providers"][..], "models"),
        (&openclaw.config["skills"], &["entries", "load"][..], "skills"),
        (&openclaw.agent_entry, &USED_AGENT_KEYS[..], &agent_path),
    ] {
        if let Some(keys) = other_keys(settings, used) {
            planner.leave(&format!("{keys} in {place}"), OWN_RULES);
        }
    }

    let agent_folder = openclaw.agent_folder();
    let has_sessions = !names_in(&agent_folder.with_file_name("sessions")).is_empty();
    if has_sessions || agent_folder.join("openclaw-agent.sqlite").exists() {
        planner.leave("Past conversations", "only what the agent wrote to its memory is imported");
    }
    let workspace = openclaw.workspace.display();
    if !openclaw.workspace.is_dir() {
        planner.leave(
            "The workspace, with its instructions, skills and memory",
            format!("there is no folder {workspace}"),
        );
    }
    let mut files = names_in(&openclaw.workspace);
    files.retain(|name| !USED_FILES.contains(&name.as_str()) && !instructions::FILES.contains(&name.as_str()));
    let memory = openclaw.workspace.join("memory");
    let links = names_in(&memory).into_iter().map(|name| memory.join(name)).filter(|path| path.is_symlink());
    let in_memory = text_files_in(&memory, &[]).into_iter().map(|(file, _)| file);
    let is_note = |file: &Path| {
        ["md", "markdown"].iter().any(|ending| file.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)))
    };
    for file in in_memory.filter(|file| !is_note(file)).chain(links) {
        files.push(file.strip_prefix(&openclaw.workspace).unwrap_or(&file).display().to_string());
    }
    if files.len() > MAX_NAMED_FILES {
        let more = files.split_off(MAX_NAMED_FILES).len();
        files.push(format!("{more} more"));
    }
    if !files.is_empty() {
        let why = format!("copy what you need to {}", planner.setup.home.workspace().display());
        planner.leave(&format!("{} in {workspace}", files.join(", ")), why);
    }
}

/// The keys of `settings` that are not among the `used` ones, as a list in words. Returns `None` if there are none.
pub(super) fn other_keys(settings: &Value, used: &[&str]) -> Option<String> {
    let keys: Vec<&str> = entries(settings).map(|(key, _)| key.as_str()).filter(|key| !used.contains(key)).collect();
    (!keys.is_empty()).then(|| keys.join(", "))
}

/// The names in `folder` that are not hidden, sorted.
fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}
