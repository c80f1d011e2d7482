//! What the tools that run programs share.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use toolkeep_config::expand_tilde;
use toolkeep_config::files::create_private_dir;
use toolkeep_core::text::one_line;
use toolkeep_exec::environment::{self, Variables};
use toolkeep_exec::risk::{self, Risk};
use toolkeep_exec::{Places, Supervisor};
use toolkeep_gate::written;
use toolkeep_setup::Setup;

pub(crate) struct Machine {
    pub(crate) setup: Setup,
    pub(crate) supervisor: Arc<Supervisor>,
    places: OnceLock<Arc<Places>>,
}

impl Machine {
    pub(crate) fn new(setup: &Setup, supervisor: &Arc<Supervisor>) -> Arc<Self> {
        Arc::new(Self { setup: setup.clone(), supervisor: supervisor.clone(), places: OnceLock::new() })
    }

    pub(crate) fn places(&self) -> &Arc<Places> {
        self.places.get_or_init(|| Arc::new(Places::new(&self.setup.home, &self.setup.config)))
    }

    /// The real folder that `named` means. A relative one starts at the workspace, which is the default.
    pub(crate) fn working_dir(&self, named: Option<&str>) -> Result<PathBuf> {
        let workspace = &self.places().workspace;
        create_private_dir(workspace)?;
        let dir = workspace.join(expand_tilde(named.unwrap_or_default().as_ref()));
        let real = dir.canonicalize().ok().filter(|real| real.is_dir());
        real.with_context(|| format!("there is no folder {}", one_line(&dir.to_string_lossy(), 200)))
    }

    /// The risk of a command line that would run in the workspace.
    pub(crate) fn assess_in_workspace(&self, line: &str) -> Result<Risk> {
        self.assess(line, &self.working_dir(None)?)
    }

    pub(crate) fn assess(&self, line: &str, dir: &Path) -> Result<Risk> {
        risk::assess(line, dir, self.places(), &written::folders(&self.setup.store)?)
    }

    /// The folders that the agent has changed and that hold a part of `PATH`, as a project's virtual environment does. An
    /// unconfined command may take a program from these, wherever it runs.
    pub(crate) fn written_on_path(&self) -> Result<Vec<PathBuf>> {
        let mut folders = written::folders(&self.setup.store)?;
        folders.retain(|folder| environment::has_programs_in(folder, self.places()));
        Ok(folders)
    }

    /// The environment for a program, without toolkeep's secrets.
    pub(crate) fn variables(&self) -> Result<Variables> {
        Ok(environment::without_secrets(self.places(), &self.setup.uses, &*self.setup.secrets.redactor()?))
    }
}
