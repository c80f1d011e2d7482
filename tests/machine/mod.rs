//! Commands, and the other tools that act on the machine. What is risky is only ever classified.

mod approvals;
mod cli_agents;
#[cfg(target_os = "linux")]
mod confinement;
mod processes;
mod risk;
mod untrusted;

use serde_json::{Value, json};

use crate::support::{Home, MARK, Run, is_alive};

impl Home {
    /// With nobody to ask.
    fn sh(&self, command: &str) -> Run {
        self.call("terminal", json!({"command": command}))
    }

    fn approved(&self, tool: &str, args: Value) -> Run {
        self.feed(&format!("tool call {tool} - --yes"), args.to_string())
    }
}
