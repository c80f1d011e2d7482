//! What a system other than Linux answers: it can confine nothing.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};

use super::confinement::Confinement;
use crate::environment::Variables;

const WHY: &str = "confinement needs Linux";

/// Fails, with the reason.
pub fn check() -> Result<()> {
    bail!(WHY)
}

/// Fails, with the reason.
pub fn describe(_: &toolkeep_config::ProgramLimits) -> Result<String> {
    bail!(WHY)
}

/// Fails, with the reason.
pub fn run_warden() -> Result<()> {
    bail!(WHY)
}

pub(crate) fn can_show_names_alone() -> bool {
    false
}

pub(crate) fn command(_: &Confinement, _: &[String], _: &Path, _: Variables, _: &Path) -> Result<Command> {
    bail!(WHY)
}

pub(crate) fn start_trial() {}

/// Does nothing, since this system has no seccomp.
pub fn seal() {}
