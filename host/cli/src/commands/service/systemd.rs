//! Installs the service as a systemd user unit.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use toolkeep_config::files::write_atomic;

use super::control::control;
use super::definition::ServiceDefinition;
use crate::terminal::print_status;

pub(super) fn unit_file(service: &ServiceDefinition) -> PathBuf {
    let config_home = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let config_home = config_home.unwrap_or_else(|| service.user_home.join(".config"));
    config_home.join(format!("systemd/user/{}.service", service.name))
}

/// The variables can hold keys, so they are kept out of the unit, which `systemctl show` prints.
fn environment_file(service: &ServiceDefinition) -> PathBuf {
    service.home.join("service.env")
}

pub(super) fn install(service: &ServiceDefinition) -> Result<()> {
    let name = &service.name;
    let unit = unit_file(service);
    let environment = environment_file(service);
    write_atomic(&environment, environment_text(service).as_bytes())?;
    write_atomic(&unit, unit_text(service).as_bytes())?;
    print_status(&format!("Wrote {}, and its variables to {}.", unit.display(), environment.display()));

    start(name).with_context(|| {
        format!("it is not started; after a login of your own, run `systemctl --user enable --now {name}`")
    })?;
    control("loginctl", &["enable-linger"])
        .context("it runs, but only until you log out; run `sudo loginctl enable-linger $USER`")?;
    print_status(&format!("It runs, also after you log out. Its log: journalctl --user -u {name} -f"));
    Ok(())
}

pub(super) fn uninstall(service: &ServiceDefinition) -> Result<()> {
    ensure!(unit_file(service).exists(), "no service is installed for this home");
    control("systemctl", &["--user", "disable", "--now", &service.name])?;
    for file in [unit_file(service), environment_file(service)] {
        if file.exists() {
            std::fs::remove_file(file)?;
        }
    }
    control("systemctl", &["--user", "daemon-reload"])
}

fn start(name: &str) -> Result<()> {
    control("systemctl", &["--user", "daemon-reload"])?;
    control("systemctl", &["--user", "enable", name])?;
    control("systemctl", &["--user", "restart", name])
}

fn environment_text(service: &ServiceDefinition) -> String {
    service.variables.iter().map(|(name, value)| format!("{name}={}\n", quoted(value, "\\\"$`"))).collect()
}

fn unit_text(service: &ServiceDefinition) -> String {
    // Systemd expands variables in the arguments, but not in the program's own path.
    let [program, arguments @ ..] = &service.command;
    let mut words = vec![quoted(program, "\\\"")];
    words.extend(arguments.iter().map(|argument| quoted(argument, "\\\"").replace('$', "$$")));
    // Without `OOMPolicy`, systemd may stop the whole unit when the kernel kills one command for its memory.
    let text = format!(
        "[Unit]\nDescription=toolkeep\nStartLimitIntervalSec=0\n\n\
         [Service]\nExecStart={}\nEnvironmentFile={}\nRestart=always\nRestartSec=5\nKillMode=mixed\nOOMPolicy=continue\n\n\
         [Install]\nWantedBy=default.target\n",
        words.join(" "),
        environment_file(service).display(),
    );
    text.replace('%', "%%")
}

/// Puts `text` in double quotes, with a backslash before each of the `special` characters.
fn quoted(text: &str, special: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if special.contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    format!("\"{escaped}\"")
}
