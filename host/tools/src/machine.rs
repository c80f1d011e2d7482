//! What the tools that run programs share.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use toolkeep_config::expand_tilde;
use toolkeep_config::files::create_private_dir;
use toolkeep_core::Denied;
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

    pub(crate) fn assess(&self, line: &str, dir: &std::path::Path) -> Result<Risk> {
        risk::assess(line, dir, self.places(), &written::folders(&self.setup.store)?)
    }

    /// As [`assess`](Self::assess), for a command that is meant to run.
    pub(crate) fn unless_blocked(&self, line: &str, dir: &std::path::Path) -> Result<Risk> {
        let risk = self.assess(line, dir)?;
        if risk.blocked {
            let rule = "This is blocked in every mode, and no setting changes that. Name what is meant more narrowly.";
            return Err(Denied(format!("Denied: {}. {rule}", risk.reasons[0])).into());
        }
        Ok(risk)
    }

    pub(crate) fn variables(&self) -> Result<Variables> {
        Ok(environment::without_secrets(self.places(), &self.setup.uses, &*self.setup.secrets.redactor()?))
    }
}
