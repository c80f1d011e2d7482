//! The built-in tools: a thin file or folder each.

mod arguments;
mod cli_agent;
mod command_risk;
mod machine;
mod manage_config;
mod manage_skills;
mod remember_fact;
mod send_file;
mod spawn_agent;
mod system_info;
mod terminal;

use std::sync::{Arc, Weak};

use toolkeep_agent::Agent;
use toolkeep_core::{Builtin, Tool};
use toolkeep_exec::Supervisor;
use toolkeep_skills::Skills;

use crate::machine::Machine;

/// The built-ins that the config switches on, in registration order.
pub fn builtins(skills: &Arc<Skills>, supervisor: &Arc<Supervisor>, agent: Weak<Agent>) -> Vec<Arc<dyn Tool>> {
    let (setup, machine) = (skills.setup(), Machine::new(skills.setup(), supervisor));
    let (config, store) = (&setup.config, &setup.store);
    let spawn_agent = spawn_agent::SpawnAgent { agent, timeout_secs: config.subagents.timeout_secs };
    let all = [
        Some(system_info::SystemInfo.into_tool()),
        Some(terminal::Terminal(machine.clone()).into_tool()),
        Some(remember_fact::RememberFact(store.clone()).into_tool()),
        Some(manage_config::ManageConfig(setup.home.clone()).into_tool()),
        config.files.enabled.then(|| send_file::SendFile(machine.clone()).into_tool()),
        config.cli_agents.enabled.then(|| cli_agent::CliAgent::new(machine.clone()).into_tool()),
        Some(manage_skills::ManageSkills(skills.clone()).into_tool()),
        Some(command_risk::CommandRisk(machine).into_tool()),
        config.subagents.enabled.then(|| spawn_agent.into_tool()),
    ];
    all.into_iter().flatten().collect()
}
