//! Puts the crates together for one home, and again whenever its config changes.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use toolkeep_agent::Agent;
use toolkeep_channels::{Live, Services};
use toolkeep_config::files::Stamp;
use toolkeep_config::{HOSTED, Home, Loaded, State};
use toolkeep_core::model::Provider;
use toolkeep_exec::Supervisor;
use toolkeep_gate::{Gate, Toolbox};
use toolkeep_llm::local;
use toolkeep_mcp::client::{self, Servers};
use toolkeep_packages::Packages;
use toolkeep_plugins::{Loader, Plugins};
use toolkeep_secrets::Secrets;
use toolkeep_setup::Setup;
use toolkeep_skills::Skills;
use toolkeep_store::Store;
use toolkeep_tools::Lasting;
use toolkeep_web::browser::Browser;

/// All of toolkeep, on the latest config that is valid.
pub(crate) struct App {
    parts: Parts,
    current: Mutex<(Stamp, Arc<Services>)>,
    trouble: Mutex<Option<String>>,
}

/// What belongs to the process, and so outlasts a change of the config.
pub(crate) struct Parts {
    pub(crate) lasting: Lasting,
    pub(crate) mcp: Arc<Servers>,
    local_model: Arc<local::Host>,
    loader: Arc<Loader>,
}

impl std::ops::Deref for App {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl App {
    /// With `forgiving`, a broken config is replaced by the last good one.
    pub(crate) fn open(home: &Home, forgiving: bool) -> Result<Self> {
        let (stamp, supervisor) = (Stamp::of(&home.config()), Supervisor::new(home));
        // This names the running program even after an upgrade has replaced its file.
        let program: PathBuf =
            if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let (browser, local_model) = (Browser::new(&supervisor), local::Host::new(home, &supervisor));
        let loader = Loader::new(vec![program.clone().into(), "__compile".into()]);
        let parts =
            Parts { lasting: Lasting { browser, supervisor, program }, mcp: Arc::default(), local_model, loader };
        let mut trouble = None;
        let mut loaded = Loaded::from_home(home).or_else(|error| match Loaded::last_good(home) {
            Some(good) if forgiving => {
                trouble = Some(warn_of(&error));
                Ok(good)
            }
            Some(_) => bail!(
                "{error:#}. Or return to the last good config: toolkeep tool call manage_config '{{\"action\":\"restore\"}}'"
            ),
            None => Err(error),
        })?;
        avoid_aidaemons_database(home, &mut loaded.config.state);
        let services = wire(home, loaded, &parts, None)?;
        Ok(Self { parts, current: Mutex::new((stamp, services)), trouble: trouble.into() })
    }

    /// A process keeps the database that it started with. Its queues, sessions and tasks refer to each other by
    /// numbers that mean nothing in another one.
    fn rewire(&self, old: &Services) -> Result<Arc<Services>> {
        let home = &old.home;
        let mut loaded = Loaded::from_home(home)?;
        avoid_aidaemons_database(home, &mut loaded.config.state);
        let in_use = old.config.database(home);
        let wanted = loaded.config.database(home);
        if wanted != in_use {
            let warning = format!(
                "state.db_path has changed, but toolkeep uses {0} until it is restarted. To keep your conversations, \
                 facts and tasks, stop it, move {0} to {1}, and start it again",
                in_use.display(),
                wanted.display(),
            );
            tracing::warn!("{warning}");
            *self.trouble.lock() = Some(warning);
        }
        loaded.config.state.db_path.clone_from(&old.config.state.db_path);
        wire(home, loaded, &self.parts, Some(old))
    }

    /// Ends all that was started, and leaves the database whole in its one file.
    pub(crate) async fn close(&self) {
        tokio::join!(self.lasting.browser.close(), self.mcp.close());
        let left = self.lasting.supervisor.shut_down();
        if left > 0 {
            tracing::warn!("ended {left} of the commands in the background, since toolkeep is exiting");
        }
        let services = &self.current.lock().1;
        let _ = services.gate.flush();
        services.store.close();
    }
}

impl Live for App {
    fn services(&self) -> Arc<Services> {
        let (known, services) = &mut *self.current.lock();
        let stamp = Stamp::of(&services.home.config());
        if std::mem::replace(known, stamp) != stamp {
            match self.rewire(services) {
                Ok(rewired) => *services = rewired,
                Err(error) => *self.trouble.lock() = Some(warn_of(&error)),
            }
        }
        services.clone()
    }

    fn trouble(&self) -> Option<String> {
        self.trouble.lock().take()
    }
}

fn warn_of(broken: &anyhow::Error) -> String {
    let warning = format!("{broken:#}. The last good config is used meanwhile");
    tracing::warn!("{warning}");
    warning
}

/// What is under way keeps the services that it began with.
fn wire(home: &Home, loaded: Loaded, parts: &Parts, old: Option<&Services>) -> Result<Arc<Services>> {
    let (Parts { lasting, mcp, loader, .. }, local_model) = (parts, parts.local_model.clone());
    let Loaded { config, unknown, uses, credentials } = loaded;
    unknown.iter().for_each(|key| tracing::warn!("{}", key.message));
    let (home, config) = (home.clone(), Arc::new(config));
    let secrets = old.map_or_else(|| Arc::new(Secrets::new(&home)), |old| old.secrets.clone());
    credentials.into_iter().for_each(|credential| secrets.protect(credential));
    let store = match old {
        Some(old) => old.store.clone(),
        None => Store::open(&config.database(&home))?,
    };

    let setup = Setup { home, config, uses: Arc::new(uses), secrets, store };
    loader.configure(&setup);
    let packages = Packages::new(setup.clone(), loader.clone());
    let plugins = Plugins::new(packages.clone(), loader.clone());
    let skills = Skills::new(packages.clone());
    let Setup { home, config, secrets, store, .. } = setup.clone();
    let supervisor = lasting.supervisor.clone();
    mcp.configure(&client::Setup {
        home: home.clone(),
        config: config.clone(),
        secrets: secrets.clone(),
        store: store.clone(),
        supervisor,
    });
    let agent = Arc::new_cyclic(|agent| {
        let toolbox = Toolbox::new(
            toolkeep_tools::builtins(&packages, &plugins, &skills, lasting, agent.clone()),
            vec![plugins.clone(), mcp.clone()],
        );
        let gate = Gate::new(toolbox, &config, secrets.clone(), store.clone());
        Agent::new(
            home.clone(),
            config.clone(),
            store.clone(),
            gate,
            Box::new(move || provider(&setup, &local_model)),
            skills.clone(),
        )
    });
    Ok(Arc::new(Services { home, config, secrets, store, packages, plugins, gate: agent.gate().clone(), agent }))
}

fn avoid_aidaemons_database(home: &Home, state: &mut State) {
    if state.db_path.ends_with("aidaemon.db") && toolkeep_store::is_foreign(&home.resolve(&state.db_path)) {
        let theirs = std::mem::replace(&mut state.db_path, State::default().db_path);
        tracing::warn!("state.db_path is ignored, since {theirs} is aidaemon's; toolkeep uses {}", state.db_path);
    }
}

fn provider(Setup { home, config, secrets, .. }: &Setup, local_model: &Arc<local::Host>) -> Result<Arc<dyn Provider>> {
    let settings = &config.provider;
    if settings.is_unset() {
        let variables: Vec<&str> =
            HOSTED.iter().filter(|service| settings.could_use(service)).map(|service| service.key_variable).collect();
        bail!("no model is connected. Run `toolkeep init`, or set {}", variables.join(" or "));
    }
    let remedy = format!("set provider.models.primary in {}, or run `toolkeep init`", home.config().display());
    ensure!(!settings.models.primary.is_empty(), "no model is chosen: {remedy}");
    toolkeep_llm::connect(config, secrets, local_model)
}
