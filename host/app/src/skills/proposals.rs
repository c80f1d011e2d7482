//! Finds skills, and works out a change to one so that the owner can look at it. Nothing here changes anything.

use std::path::Path;

use anyhow::Result;
use toolkeep_packages::{ChosenBy, Fetched, GrantChange, MissingSkill, Proposal, SearchResults, Summary};

use crate::app::App;

/// A change to an installed skill that needs no download.
pub enum SkillChange {
    /// Changes nothing, so that the caller can read the proposal or give it settings.
    Configure,
    /// Goes back to the version before, with its grants.
    RollBack,
    /// Switches it on or off.
    Enable(bool),
    /// Vouches for its present files, or takes that back.
    Trust(bool),
    /// Grants these permissions or, with none, all that it asks for.
    Grant(GrantChange),
    /// Revokes these permissions or, with none, all of them.
    Revoke(GrantChange),
}

/// Which skill of a source to install, and under which name.
#[derive(Clone, Copy, Default)]
pub struct SkillPick<'a> {
    /// Its name or folder, where the source holds several.
    pub skill: Option<&'a str>,
    /// The name of a second copy, for another account.
    pub copy_name: Option<&'a str>,
}

impl App {
    /// The installed skills that fit `query`, the best first. An empty query gives them all, by name.
    pub async fn find_skills(&self, query: &str) -> Result<Vec<Summary>> {
        self.packages().list(query).await
    }

    /// The names of the installed skills.
    pub async fn skill_names(&self) -> Result<Vec<String>> {
        Ok(self.packages().catalogue().await?.skills.iter().map(|skill| skill.name.clone()).collect())
    }

    /// The name of the installed skill that the owner means by `typed`.
    pub async fn name_of_skill(&self, typed: &str) -> Result<String> {
        self.packages().name_of(typed).await
    }

    /// What the installed skill `name` is and can do.
    pub async fn describe_skill(&self, name: &str) -> Result<Summary> {
        self.propose_skill_change(name, SkillChange::Configure).await?.summary()
    }

    /// The skills that the indexes list. With words in `query`, the public collections are searched too.
    pub async fn search_skills(&self, query: &str) -> SearchResults {
        self.packages().search(query).await
    }

    /// Reads the files at `source`, which the owner has named, into memory.
    pub async fn fetch_skills(&self, source: &str) -> Result<Fetched> {
        self.packages().fetch(&source.parse()?, ChosenBy::Owner).await
    }

    /// Proposes to install one of the skills in `fetched`.
    pub async fn propose_install(&self, fetched: &Fetched, pick: SkillPick<'_>) -> Result<Proposal> {
        match pick.copy_name {
            Some(name) => self.packages().propose_copy(fetched, pick.skill, name).await,
            None => self.packages().propose_install(fetched, pick.skill).await,
        }
    }

    /// The names of the skills that have a source to update from.
    pub fn updatable_skills(&self) -> Result<Vec<String>> {
        self.packages().updatable()
    }

    /// Proposes the skill `name` as its source has it now. Returns `None` if that is what is installed.
    pub async fn propose_update(&self, name: &str) -> Result<Option<Proposal>> {
        self.packages().propose_update(name).await
    }

    /// The skills that `lock_file`, or else the home's own, lists and this home lacks.
    pub fn missing_skills(&self, lock_file: Option<&Path>) -> Result<Vec<MissingSkill>> {
        self.packages().missing(lock_file)
    }

    /// Proposes to install `skill` exactly as its lock file has it.
    pub async fn propose_sync(&self, skill: MissingSkill) -> Result<Proposal> {
        self.packages().propose_sync(skill).await
    }

    /// Proposes `change` for the installed skill `name`.
    pub async fn propose_skill_change(&self, name: &str, change: SkillChange) -> Result<Proposal> {
        let packages = self.packages();
        let mut proposal = match change {
            SkillChange::RollBack => packages.propose_rollback(name).await?,
            _ => packages.propose_change(name).await?,
        };
        match change {
            SkillChange::Configure | SkillChange::RollBack => {}
            SkillChange::Enable(is_enabled) => proposal.set_enabled(is_enabled),
            SkillChange::Trust(is_trusted) => proposal.set_trusted(is_trusted),
            SkillChange::Grant(permissions) => proposal.grant(&permissions)?,
            SkillChange::Revoke(permissions) => proposal.revoke(&permissions)?,
        }
        Ok(proposal)
    }

    /// If `proposal` has just been given an address, has the skill look for its servers. Returns what it has to say.
    pub async fn find_servers(&self, proposal: &mut Proposal) -> Result<Option<String>> {
        self.plugins().find_servers(proposal).await
    }
}
