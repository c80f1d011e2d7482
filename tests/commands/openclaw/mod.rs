//! `toolkeep import openclaw`, on folders that are laid out as OpenClaw's versions write them.

mod chats;
mod config;
mod servers;
mod story;

use serde_json::{Value, json};

use crate::support::Home;

const IMPORT: &str = "import openclaw --yes";

fn home_with(config: impl ToString) -> Home {
    let home = Home::new();
    home.write(".openclaw/openclaw.json", config.to_string());
    home
}

fn imported_config(home: &Home) -> Value {
    let text = std::fs::read_to_string(home.state.join("config.toml")).unwrap_or_default();
    toml::from_str(&text).unwrap()
}

fn job(name: &str, schedule: Value, prompt: &str) -> Value {
    json!({"id": name, "name": name, "schedule": schedule, "payload": {"kind": "agentTurn", "message": prompt}})
}

fn tasks(home: &Home) -> String {
    home.call("scheduler", json!({"action": "list"})).ok()
}
