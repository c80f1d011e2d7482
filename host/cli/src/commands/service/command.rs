//! The arguments of `toolkeep service`, and the choice of the service manager.

use anyhow::{Result, ensure};
use toolkeep_app::{App, BrokenConfig};

use super::definition::ServiceDefinition;
use super::{launchd, systemd};
use crate::terminal::print_status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start the daemon now and with the machine. Run it again after changing a variable
    Install(Args),
    /// Stop it, and remove what `install` wrote
    Uninstall(Args),
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The service manager
    #[arg(long, default_value = if cfg!(target_os = "macos") { "launchd" } else { "systemd" })]
    manager: Manager,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Manager {
    Systemd,
    Launchd,
}

impl Command {
    /// A broken config must not keep the owner from stopping the service.
    pub(crate) fn if_config_is_broken(&self) -> BrokenConfig {
        match self {
            Self::Install(_) => BrokenConfig::Fail,
            Self::Uninstall(_) => BrokenConfig::UseLastGood,
        }
    }
}

pub(crate) async fn run(app: &App, command: Command) -> Result<()> {
    let service = ServiceDefinition::new(app).await?;
    match command {
        Command::Install(args) => install(app, &service, args.manager),
        Command::Uninstall(args) => uninstall(&service, args.manager),
    }
}

fn install(app: &App, service: &ServiceDefinition, manager: Manager) -> Result<()> {
    // A daemon that the installed service has started is simply restarted.
    let is_installed = systemd::unit_file(service).exists() || launchd::agent_file(service).exists();
    ensure!(is_installed || !app.setup().home.has_daemon()?, "`toolkeep run` is running; stop it first");
    match manager {
        Manager::Systemd => systemd::install(service),
        Manager::Launchd => launchd::install(service),
    }
}

fn uninstall(service: &ServiceDefinition, manager: Manager) -> Result<()> {
    match manager {
        Manager::Systemd => systemd::uninstall(service)?,
        Manager::Launchd => launchd::uninstall(service)?,
    }
    print_status(&format!("The service is stopped and removed. Your data stays in {}.", service.home.display()));
    Ok(())
}
