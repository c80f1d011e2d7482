//! Commands, and the other tools that act on the machine. What is risky is only ever classified.

mod approvals;
mod cli_agents;
#[cfg(target_os = "linux")]
mod confinement;
mod processes;
mod risk;
mod untrusted;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Home, Run, eventually};

/// Harmless, but not safe: it leaves a file that shows whether it ran.
const MARK: &str = "touch marker";

impl Home {
    fn workspace(&self) -> PathBuf {
        self.state.join("workspace")
    }

    fn is_marked(&self) -> bool {
        self.workspace().join("marker").exists()
    }

    /// With nobody to ask.
    fn sh(&self, command: &str) -> Run {
        self.call("terminal", json!({"command": command}))
    }

    fn approved(&self, tool: &str, args: Value) -> Run {
        self.feed(&format!("tool call {tool} - --yes"), args.to_string())
    }

    /// The number that a command has written to the file `name` in the workspace.
    fn pid_in(&self, name: &str) -> u32 {
        let read = || std::fs::read_to_string(self.workspace().join(name)).ok()?.trim().parse().ok();
        eventually(name, || read().is_some());
        read().unwrap()
    }
}

fn is_alive(pid: u32) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    state.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}
