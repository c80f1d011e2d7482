//! Installs the service as a launchd agent, on macOS.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use toolkeep_channels::markup::escape;
use toolkeep_config::files::write_atomic;

use super::control::control;
use super::definition::ServiceDefinition;
use crate::terminal::print_status;

pub(super) fn agent_file(service: &ServiceDefinition) -> PathBuf {
    service.user_home.join(format!("Library/LaunchAgents/{}.plist", service.name))
}

fn log_file(service: &ServiceDefinition) -> PathBuf {
    service.home.join("daemon.log")
}

/// Unlike the desktop's domain, the user's outlasts a logout.
fn domain() -> String {
    format!("user/{}", rustix::process::getuid().as_raw())
}

pub(super) fn install(service: &ServiceDefinition) -> Result<()> {
    let path = agent_file(service);
    write_atomic(&path, property_list(service).as_bytes())?;
    print_status(&format!("Wrote {}.", path.display()));
    // This fails the first time, when there is nothing to replace.
    let _ = stop(service);
    control("launchctl", &["bootstrap", &domain(), &path.to_string_lossy()]).context("it starts at your next login")?;
    print_status(&format!("It runs, also after you log out. Its log: {}", log_file(service).display()));
    Ok(())
}

pub(super) fn uninstall(service: &ServiceDefinition) -> Result<()> {
    let path = agent_file(service);
    ensure!(path.exists(), "no service is installed for this home");
    std::fs::remove_file(path)?;
    stop(service)
}

fn stop(service: &ServiceDefinition) -> Result<()> {
    control("launchctl", &["bootout", &format!("{}/{}", domain(), service.name)])
}

fn property_list(service: &ServiceDefinition) -> String {
    let string = |text: &str| format!("<string>{}</string>", escape(text));
    let variable = |(name, value): (&String, &String)| format!("    <key>{}</key>{}\n", escape(name), string(value));
    let label = string(&service.name);
    let command: String = service.command.iter().map(|word| string(word)).collect();
    let variables: String = service.variables.iter().map(variable).collect();
    let log = string(&log_file(service).to_string_lossy());
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>{label}
  <key>ProgramArguments</key><array>{command}</array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>StandardErrorPath</key>{log}
  <key>LimitLoadToSessionType</key><string>Background</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
</dict>
</plist>
"#
    )
}
