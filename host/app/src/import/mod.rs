//! Moves an owner in from OpenClaw.
//!
//! `openclaw` reads that program's folder and never writes there. Each module beside it turns one part of what was read
//! into the steps of an [`ImportPlan`]. Nothing changes until the owner has accepted the plan, and then `apply` takes
//! the steps one by one. Each leaves a usable home, and what is here already is never planned again.

mod apply;
mod chats;
mod instructions;
mod leftovers;
mod members;
mod memory;
mod openclaw;
mod plan;
mod provider;
mod routes;
mod servers;
mod skills;
mod tasks;
mod tool_rules;

use std::path::Path;

use anyhow::{Context, Result};
use toolkeep_config::files::Lock;

use self::openclaw::OpenClaw;
use self::plan::Planner;
pub use self::plan::{ImportPlan, ImportStep};
use crate::app::App;

impl App {
    /// Works out what an import from OpenClaw would bring over, and what it would leave behind. This changes nothing.
    /// Without a `folder` or an `agent`, it takes the ones that OpenClaw would.
    pub async fn plan_import(&self, folder: Option<&Path>, agent: Option<&str>) -> Result<ImportPlan> {
        let setup = self.setup();
        let lock = Lock::try_take(&setup.home.lock("import"))?.context("another import is under way")?;
        let openclaw = OpenClaw::read(folder, agent, &setup.home.cache())?;
        // An agent's notes and prompts may quote its keys, which must be neither printed nor stored as text.
        for credential in openclaw.credentials() {
            setup.secrets.protect(credential.into());
        }

        let mut planner = Planner::new(self, &openclaw, lock);
        let provider = provider::plan(&mut planner);
        let chats = chats::plan(&mut planner).await;
        skills::plan(&mut planner).await;
        servers::plan(&mut planner, provider.as_deref());
        tasks::plan(&mut planner, provider.as_deref(), &chats)?;
        instructions::plan(&mut planner)?;
        memory::plan(&mut planner);
        leftovers::name(&mut planner);
        planner.finish()
    }
}
