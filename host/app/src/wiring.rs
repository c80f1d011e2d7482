//! Puts the crates together for one config.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use toolkeep_agent::Agent;
use toolkeep_auth::WaitingLogins;
use toolkeep_config::files::own_program;
use toolkeep_config::{HOSTED, Home};
use toolkeep_core::model::Provider;
use toolkeep_exec::Supervisor;
use toolkeep_gate::{Gate, Toolbox};
use toolkeep_llm::{Embedder, Transcriber, local};
use toolkeep_mcp::client::Servers;
use toolkeep_memory::Memory;
use toolkeep_packages::{OpenFolders, Packages};
use toolkeep_plugins::{Loader, Plugins};
use toolkeep_setup::Setup;
use toolkeep_skills::Skills;
use toolkeep_tools::Programs;
use toolkeep_web::browser::Browser;

use crate::access::close_page_to_tools;
use crate::channels::KnownChannels;

/// What belongs to the process, and so outlasts a change of the config.
pub(crate) struct ProcessResources {
    pub(crate) programs: Programs,
    pub(crate) mcp: Arc<Servers>,
    pub(crate) logins: WaitingLogins,
    pub(crate) channels: KnownChannels,
    pub(crate) transcriber: Arc<Transcriber>,
    embedder: Arc<Embedder>,
    pub(crate) local_model: Arc<local::Host>,
    /// Where this process serves the web page, if it does.
    pub(crate) page_listener: Mutex<Option<SocketAddr>>,
    /// Holds the sandbox, so that its memory budget counts the calls of every config together.
    loader: Arc<Loader>,
}

/// What is built from one config. Work that is under way keeps the services that it began with.
pub(crate) struct Services {
    pub(crate) setup: Setup,
    pub(crate) packages: Packages,
    pub(crate) plugins: Arc<Plugins>,
    pub(crate) skills: Arc<Skills>,
    pub(crate) gate: Arc<Gate>,
    pub(crate) memory: Memory,
    pub(crate) agent: Arc<Agent>,
}

impl ProcessResources {
    pub(crate) fn new(home: &Home) -> Result<Self> {
        let program = own_program()?;
        let supervisor = Supervisor::new(home);
        let browser = Browser::new(&supervisor);
        let local_model = local::Host::new(home, &supervisor);
        let transcriber = Transcriber::new(home, &supervisor);
        let embedder = Embedder::new(home, &supervisor);
        let loader = Loader::new(vec![program.clone().into(), "__compile".into()]);
        Ok(Self {
            programs: Programs { browser, supervisor, program },
            mcp: Arc::default(),
            logins: WaitingLogins::default(),
            channels: KnownChannels::default(),
            transcriber,
            embedder,
            local_model,
            page_listener: Mutex::default(),
            loader,
        })
    }
}

pub(crate) fn wire(setup: Setup, resources: &ProcessResources) -> Arc<Services> {
    close_page_to_tools(&setup.config, *resources.page_listener.lock());
    resources.loader.configure(&setup);
    resources.mcp.configure(&setup, &resources.programs.supervisor);

    let packages = Packages::new(setup.clone(), resources.loader.clone());
    let plugins = Plugins::new(packages.clone(), resources.loader.clone(), resources.transcriber.clone());
    let skills = Skills::new(packages.clone(), resources.programs.supervisor.clone());

    let connect = {
        let setup = setup.clone();
        let local_model = resources.local_model.clone();
        Box::new(move || connect_provider(&setup, &local_model))
    };
    let memory = Memory::new(&setup, &resources.embedder);
    let agent = Arc::new(Agent::new(setup.clone(), memory.clone(), connect, skills.clone()));

    let builtins = toolkeep_tools::builtins(&packages, &plugins, &skills, &agent, &memory, &resources.programs);
    let gate = Gate::new(setup.clone(), Toolbox::new(builtins, vec![plugins.clone(), resources.mcp.clone()]));
    Arc::new(Services { setup, packages, plugins, skills, gate, memory, agent })
}

fn connect_provider(setup: &Setup, local_model: &Arc<local::Host>) -> Result<Arc<dyn Provider>> {
    let settings = &setup.config.provider;
    if settings.is_unset() {
        let variables: Vec<&str> =
            HOSTED.iter().filter(|service| settings.could_use(service)).map(|service| service.key_variable).collect();
        bail!("no model is connected. Run `toolkeep init`, or set {}", variables.join(" or "));
    }
    ensure!(
        !settings.models.primary.is_empty(),
        "no model is chosen: set provider.models.primary in {}, or run `toolkeep init`",
        setup.home.config().display()
    );
    let current = setup.clone();
    local_model.use_search_path(move || OpenFolders::current_search_path(&current));
    toolkeep_llm::connect(&setup.config, &setup.secrets, local_model)
}
