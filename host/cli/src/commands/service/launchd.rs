use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use toolkeep_channels::markup::escape;
use toolkeep_channels::terminal::tell;
use toolkeep_config::files::write_atomic;

use super::{Job, control};

pub(super) fn file(job: &Job) -> PathBuf {
    job.user_home.join(format!("Library/LaunchAgents/{}.plist", job.name))
}

/// Unlike that of the desktop, this domain outlasts a logout.
fn domain() -> String {
    format!("user/{}", rustix::process::getuid().as_raw())
}

pub(super) fn install(job: &Job) -> Result<()> {
    let string = |text: &str| format!("<string>{}</string>", escape(text));
    let variable = |(name, value): (&String, &String)| format!("    <key>{}</key>{}\n", escape(name), string(value));
    let (path, log) = (file(job), job.home.join("daemon.log"));
    let text = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>{}
  <key>ProgramArguments</key><array>{}</array>
  <key>EnvironmentVariables</key>
  <dict>
{}  </dict>
  <key>StandardErrorPath</key>{}
  <key>LimitLoadToSessionType</key><string>Background</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
</dict>
</plist>
"#,
        string(&job.name),
        job.words.iter().map(|word| string(word)).collect::<String>(),
        job.variables.iter().map(variable).collect::<String>(),
        string(&log.to_string_lossy()),
    );
    write_atomic(&path, text.as_bytes())?;
    tell(&format!("Wrote {}.", path.display()));
    // This fails the first time, when there is nothing to replace.
    let _ = control(&["launchctl", "bootout", &format!("{}/{}", domain(), job.name)]);
    control(&["launchctl", "bootstrap", &domain(), &path.to_string_lossy()]).context("it starts at your next login")?;
    tell(&format!("It runs, also after you log out. Its log: {}", log.display()));
    Ok(())
}

pub(super) fn uninstall(job: &Job) -> Result<()> {
    ensure!(file(job).exists(), "no service is installed for this home");
    std::fs::remove_file(file(job))?;
    control(&["launchctl", "bootout", &format!("{}/{}", domain(), job.name)])
}
