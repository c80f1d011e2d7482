//! Finds llama.cpp's server, or the command that installs it.

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use toolkeep_config::{Home, Provider as Settings};
use toolkeep_exec::Places;
use toolkeep_exec::environment::{find_program, find_program_on};

const NAME: &str = "llama-server";
const INSTALL_STEPS: &str = "llama.cpp's llama-server is not installed. `toolkeep init` installs it where Homebrew, micromamba or \
conda is. Or unpack a release from https://github.com/ggml-org/llama.cpp/releases, and put its folder on PATH or the \
program's path in provider.local.server. A folder on PATH does not count if the agent may write it";

/// The folder into which conda installs the server.
fn conda_prefix(home: &Home) -> PathBuf {
    home.cache().join("llama.cpp")
}

/// The program that runs a local model. The error tells how to get it.
pub fn find_server(home: &Home, settings: &Settings, search_path: &OsStr) -> Result<PathBuf> {
    match &*settings.local.server {
        "" => find_program_on(NAME, search_path)
            .or_else(|| find_program_on(conda_prefix(home).join("bin").join(NAME), search_path))
            .context(INSTALL_STEPS),
        named => find_program_on(named, search_path)
            .or_else(|| find_program_on(home.resolve(named), search_path))
            .with_context(|| format!("there is no program {named}; correct provider.local.server, or remove it")),
    }
}

/// The command that installs the server, with the first package manager that is found.
pub fn installer(home: &Home, places: &Places) -> Option<Vec<String>> {
    let prefix = conda_prefix(home).to_string_lossy().into_owned();
    let conda = ["create", "-y", "-p", &prefix, "--override-channels", "-c", "conda-forge", "llama.cpp"];
    let managers = [("brew", &["install", "llama.cpp"][..]), ("micromamba", &conda), ("conda", &conda)];
    for (name, args) in managers {
        if let Some(program) = find_program(name, places) {
            let mut command = vec![program.to_string_lossy().into_owned()];
            command.extend(args.iter().map(ToString::to_string));
            return Some(command);
        }
    }
    None
}
