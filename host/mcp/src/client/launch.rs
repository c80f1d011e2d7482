//! How the program of a server with a `command` is started.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use toolkeep_config::expand_tilde;
use toolkeep_config::files::create_private_dir;
use toolkeep_core::names::portable;
use toolkeep_exec::environment::{self, Variables};
use toolkeep_exec::{Launch, Places};

use super::server::Server;

/// This much of what the program prints is kept, to tell why it ended.
const KEEP_BYTES: usize = 2048;

pub(super) fn launch(server: &Server) -> Result<Launch> {
    let Server { name, settings, setup, .. } = server;
    ensure!(!settings.command.is_empty(), "it has neither a `command` nor a `url`; add one under [mcp.{name}]");
    let places = Places::new(&setup.home, &setup.config);
    let variables = variables(server, &places)?;
    let dir = working_dir(server)?;

    let mut words = vec![program(server, &dir, &variables, &places)?.to_string_lossy().into_owned()];
    for word in &settings.args {
        words.push(if word.starts_with('~') {
            expand_tilde(word.as_ref()).to_string_lossy().into()
        } else {
            word.clone()
        });
    }
    Ok(Launch { words, dir, variables, is_interactive: true, keep_bytes: KEEP_BYTES, ..Launch::default() })
}

fn variables(Server { name, settings, setup, .. }: &Server, places: &Places) -> Result<Variables> {
    let mut variables = environment::network();
    // Programs differ in which letter case they prefer, so a variable in the config replaces both.
    variables.retain(|inherited, _| !settings.env.keys().any(|own| inherited.eq_ignore_ascii_case(own)));
    variables.extend(environment::basic(places));
    for (variable, value) in &settings.env {
        let value = setup.secrets.resolve(&format!("mcp.{name}.env.{variable}"), value)?;
        variables.insert(variable.into(), value.expose_secret().into());
    }
    Ok(variables)
}

/// The default is not the workspace, where a plugin could plant what `npx` or `python -m` would load.
fn working_dir(Server { name, settings, setup, .. }: &Server) -> Result<PathBuf> {
    if settings.cwd.is_empty() {
        let dir = setup.home.mcp().join(portable(name));
        create_private_dir(&dir)?;
        return Ok(dir);
    }
    let dir = setup.home.resolve(&settings.cwd);
    ensure!(dir.is_dir(), "there is no folder {} (mcp.{name}.cwd)", dir.display());
    Ok(dir)
}

/// Finds the program on the `PATH` that the server itself gets.
fn program(
    Server { name, settings, .. }: &Server,
    dir: &Path,
    variables: &Variables,
    places: &Places,
) -> Result<PathBuf> {
    let command = &settings.command;
    let named = if command.contains('/') { dir.join(expand_tilde(command.as_ref())) } else { PathBuf::from(command) };
    let mut folders = variables.get(OsStr::new("PATH")).map(std::env::split_paths).into_iter().flatten();
    let found = folders.find_map(|folder| environment::find_program(folder.join(&named), places));

    let remedy =
        if command.contains(' ') { "its arguments go under `args`" } else { "install it, or give its whole path" };
    found.with_context(|| format!("the program \"{command}\" was not found (mcp.{name}.command); {remedy}"))
}
