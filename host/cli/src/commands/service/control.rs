//! Runs a service manager's own commands.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use toolkeep_core::text::one_line;

/// Runs `program`, and fails with its own words if it fails.
pub(super) fn control(program: &str, arguments: &[&str]) -> Result<()> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    let complaint = one_line(&String::from_utf8_lossy(&output.stderr), 300);
    ensure!(output.status.success(), "`{program} {}` failed: {complaint}", arguments.join(" "));
    Ok(())
}
