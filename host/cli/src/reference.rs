//! Generates shell completions and man pages from the command line's help.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Args;

pub(crate) fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "toolkeep", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

pub(crate) fn write_man_pages(folder: &Path) -> Result<()> {
    clap_mangen::generate_to(Args::command(), folder).with_context(|| format!("cannot write to {}", folder.display()))
}
