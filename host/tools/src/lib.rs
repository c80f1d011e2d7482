//! The built-in tools: a thin file or folder each.

mod arguments;
mod cli_agent;
mod command_risk;
mod machine;
mod manage_config;
mod manage_people;
mod manage_skills;
mod remember_fact;
mod run_script;
mod send_file;
mod spawn_agent;
mod system_info;
mod terminal;
mod unattended;
mod update_instructions;
mod web;

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use toolkeep_agent::Agent;
use toolkeep_core::{Builtin, Tool};
use toolkeep_exec::Supervisor;
use toolkeep_packages::Packages;
use toolkeep_plugins::Plugins;
use toolkeep_skills::Skills;
use toolkeep_web::Reader;
use toolkeep_web::browser::Browser;

use crate::machine::Machine;
pub use crate::unattended::ungranted_folders;
use crate::unattended::{HealthProbe, Scheduler};
use crate::web::{BrowserTool, Web, WebFetch, WebSearch};
pub use crate::web::{browser_setup, parse_url};

/// What the built-ins keep through a change of the config.
pub struct Lasting {
    /// Starts programs.
    pub supervisor: Arc<Supervisor>,
    /// The one Chrome.
    pub browser: Arc<Browser>,
    /// This very program, for the work that it does in a child process.
    pub program: PathBuf,
}

/// The built-ins that the config switches on, in registration order.
pub fn builtins(
    packages: &Packages,
    plugins: &Arc<Plugins>,
    skills: &Arc<Skills>,
    lasting: &Lasting,
    agent: Weak<Agent>,
) -> Vec<Arc<dyn Tool>> {
    let (setup, machine) = (packages.setup(), Machine::new(packages.setup(), &lasting.supervisor));
    let web = Web::new(&machine, Reader(lasting.program.clone()));
    let (config, store) = (&setup.config, &setup.store);
    let scheduler = Scheduler { machine: machine.clone(), packages: packages.clone(), agent: agent.clone() };
    let run_script = run_script::RunScript { plugins: plugins.clone(), store: store.clone(), agent: agent.clone() };
    let spawn_agent = spawn_agent::SpawnAgent { agent, timeout_secs: config.subagents.timeout_secs };
    let manage_skills =
        manage_skills::ManageSkills { packages: packages.clone(), plugins: plugins.clone(), skills: skills.clone() };
    let all = [
        Some(system_info::SystemInfo.into_tool()),
        Some(terminal::Terminal(machine.clone()).into_tool()),
        Some(remember_fact::RememberFact(store.clone()).into_tool()),
        Some(manage_config::ManageConfig(setup.home.clone(), setup.secrets.clone()).into_tool()),
        Some(WebFetch::new(web.clone()).into_tool()),
        Some(WebSearch(web.clone()).into_tool()),
        config.browser.enabled.then(|| BrowserTool::new(web, lasting.browser.clone()).into_tool()),
        config.files.enabled.then(|| send_file::SendFile(machine.clone()).into_tool()),
        config.cli_agents.enabled.then(|| cli_agent::CliAgent::new(machine.clone(), packages.clone()).into_tool()),
        config.scheduler.enabled.then(|| scheduler.into_tool()),
        config.health.enabled.then(|| HealthProbe::new(machine.clone()).into_tool()),
        Some(manage_skills.into_tool()),
        Some(manage_people::ManagePeople(machine.clone()).into_tool()),
        Some(command_risk::CommandRisk(machine).into_tool()),
        config.subagents.enabled.then(|| spawn_agent.into_tool()),
        Some(run_script.into_tool()),
        Some(update_instructions::UpdateInstructions(setup.home.clone()).into_tool()),
    ];
    all.into_iter().flatten().collect()
}
