//! How the program of a server is started.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use toolkeep_config::expand_tilde;
use toolkeep_config::files::create_private_dir;
use toolkeep_exec::confine::Confinement;
use toolkeep_exec::environment::{self, Variables};
use toolkeep_exec::{Launch, Places};
use toolkeep_net::{Net, Proxy, ProxyGrants};
use toolkeep_packages::OpenFolders;

use super::folders::Folders;
use super::launcher::Launcher;
use super::{hosts, quirks};
use crate::client::server::{Server, own_folder};

/// This much of what the program prints is kept, to tell why it ended.
const KEEP_BYTES: usize = 2048;

/// A server's program, as it is found for one start.
struct Program<'a> {
    server: &'a Server,
    places: Places,
    path: PathBuf,
    dir: PathBuf,
    /// The variables under `env`, which outrank the inherited ones.
    own_variables: Variables,
}

/// The server itself.
pub(in crate::client) fn launch(server: &Server) -> Result<Launch> {
    let Server { name, settings, setup, .. } = server;
    let program = Program::find(server)?;
    if !server.is_confined() {
        return Ok(Launch { is_interactive: true, ..program.launch(&settings.args) });
    }

    let folders = Folders::of(setup, name, settings)?;
    let home = own_folder(&setup.home, name);
    create_private_dir(&home)?;
    let mut write = folders.writable();
    let mut arguments = settings.args.clone();
    let mut variables = program.own_variables.clone();
    if let Some(launcher) = Launcher::of(&setup.home, name, settings) {
        write.push(launcher.folder.clone());
        arguments = launcher.arguments_for_running();
        let registries = launcher.registries().iter().flat_map(|registry| registry.variables_without_login());
        let defaults = registries.chain(quirks::default_variables(&launcher.target, &home));
        variables.extend(defaults.filter(|(name, _)| !program.sets(name)));
        variables.extend(launcher.variables());
        variables.extend(launcher.offline_variables());
    }

    let mut confinement = Confinement::for_program(&program.places, home, folders.readable(), write);
    // The owner's own git runs what a repository's hooks and settings name.
    confinement.read_only.retain(|path| !folders.histories.contains(path));
    confinement.read_only.extend(folders.histories.iter().flat_map(|git| [git.join("hooks"), git.join("config")]));
    program.complete(&mut confinement, variables, hosts::granted(name, settings)?);
    *server.opened.lock() = folders.opened;
    Ok(Launch { is_interactive: true, confinement: Some(confinement), ..program.launch(&arguments) })
}

/// The run of `launcher` that only downloads the server's package. It reaches the registry, which is a way out like any
/// other host, so it gets none of the server's secrets, and only the folders that the launcher's own words name.
pub(in crate::client) fn launch_download(server: &Server, launcher: &Launcher) -> Result<Launch> {
    let Server { name, settings, setup, .. } = server;
    let program = Program::find(server)?;
    let arguments = launcher.arguments_for_downloading();
    let sources = Folders::named_by(setup, name, settings, &arguments)?;

    let mut variables = launcher.registry_variables();
    variables.extend(program.own_variables.clone().into_iter().filter(|(name, _)| launcher.obeys(name)));
    variables.extend(launcher.variables());
    let mut grants = hosts::granted(name, settings)?;
    grants.private.extend(launcher.registries().iter().flat_map(|registry| registry.hosts()));

    let home = launcher.folder.clone();
    let mut confinement =
        Confinement::for_program(&program.places, home.clone(), sources.readable(), sources.writable());
    program.complete(&mut confinement, variables, grants);
    let mut launch = Launch { dir: home, confinement: Some(confinement), ..program.launch(&arguments) };
    launch.variables = environment::network();
    launch.variables.extend(environment::basic(&program.places));
    Ok(launch)
}

impl<'a> Program<'a> {
    fn find(server: &'a Server) -> Result<Self> {
        let Server { name, settings, setup, .. } = server;
        ensure!(!settings.command.is_empty(), "it has neither a `command` nor a `url`; add one under [mcp.{name}]");
        let places = Places::new(&setup.home, &setup.config);
        let mut own_variables = Variables::new();
        // An unconfined server starts unasked and with the owner's rights, so it takes no program that a tool has left.
        if !server.is_confined() {
            own_variables.insert("PATH".into(), OpenFolders::current_search_path(setup)?);
        }
        for (variable, value) in &settings.env {
            let value = setup.secrets.resolve(&format!("mcp.{name}.env.{variable}"), value)?;
            own_variables.insert(variable.into(), value.expose_secret().into());
        }
        let mut program = Self { server, places, path: PathBuf::new(), dir: working_dir(server)?, own_variables };
        program.path = program.search()?;
        Ok(program)
    }

    /// Finds the program on the `PATH` that the server itself gets.
    fn search(&self) -> Result<PathBuf> {
        let Server { name, settings, .. } = self.server;
        let command = &settings.command;
        let named =
            if command.contains('/') { self.dir.join(expand_tilde(command.as_ref())) } else { PathBuf::from(command) };
        let variables = self.variables();
        let mut folders = variables.get(OsStr::new("PATH")).map(std::env::split_paths).into_iter().flatten();
        let found = folders.find_map(|folder| environment::find_program(folder.join(&named), &self.places));

        let remedy =
            if command.contains(' ') { "its arguments go under `args`" } else { "install it, or give its whole path" };
        found.with_context(|| format!("the program \"{command}\" was not found (mcp.{name}.command); {remedy}"))
    }

    /// Whether `env` has this variable. Programs differ in which letter case they prefer, so it stands for both.
    fn sets(&self, variable: &OsString) -> bool {
        self.own_variables.keys().any(|own| own.eq_ignore_ascii_case(variable))
    }

    fn variables(&self) -> Variables {
        let mut variables = environment::network();
        variables.retain(|inherited, _| !self.sets(inherited));
        variables.extend(environment::basic(&self.places));
        variables.extend(self.own_variables.clone());
        variables
    }

    fn launch(&self, arguments: &[String]) -> Launch {
        let expanded = arguments.iter().map(|word| expand_tilde(word.as_ref()));
        let words = [self.path.clone()].into_iter().chain(expanded).map(|word| word.to_string_lossy().into()).collect();
        Launch {
            words,
            dir: self.dir.clone(),
            variables: self.variables(),
            keep_bytes: KEEP_BYTES,
            ..Launch::default()
        }
    }

    /// A server that holds no host gets a proxy too, since that is how its attempts become known.
    fn complete(&self, confinement: &mut Confinement, variables: Variables, grants: ProxyGrants) {
        let setup = &self.server.setup;
        let proxy = Proxy::new(Net::new(setup.config.trusted_certs(&setup.home)).into(), grants);
        self.server.traffic.follow(&proxy);
        confinement.proxy = Some(proxy);
        confinement.allow_program(&self.path, &self.places);
        confinement.variables.extend(variables);
    }
}

/// The default is not the workspace, where a plugin could plant what `npx` or `python -m` would load.
fn working_dir(Server { name, settings, setup, .. }: &Server) -> Result<PathBuf> {
    if settings.cwd.is_empty() {
        let dir = own_folder(&setup.home, name);
        create_private_dir(&dir)?;
        return Ok(dir);
    }
    let dir = setup.home.resolve(&settings.cwd);
    ensure!(dir.is_dir(), "there is no folder {} (mcp.{name}.cwd)", dir.display());
    Ok(dir)
}
