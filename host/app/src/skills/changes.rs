//! The changes to skills that a front end has shown the owner itself. Each passes the gate, and is in the audit log.

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;
use serde_json::{Value, json};
use toolkeep_core::text::one_line;
use toolkeep_gate::Change;
use toolkeep_packages::permissions::{FlagValue, flags};
use toolkeep_packages::{GrantChange, Proposal, Summary};

use super::proposals::SkillChange;
use crate::app::App;
use crate::requester::Requester;

/// What a proposal is for.
#[derive(Clone, Copy, PartialEq)]
pub enum SkillAction {
    /// It installs the skill.
    Install,
    /// It updates it.
    Update,
    /// It goes back to the version before.
    RollBack,
    /// It switches it on.
    Enable,
    /// It vouches for its files.
    Trust,
    /// It changes its settings.
    Configure,
    /// It grants it more.
    Grant,
    /// It switches it off.
    Disable,
    /// It takes the owner's trust back.
    Distrust,
    /// It takes grants away.
    Revoke,
}

impl SkillAction {
    /// Its name in the audit log, and the words that tell of it before the skill's name.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Install => ("skill_install", "Installed"),
            Self::Update => ("skill_update", "Updated"),
            Self::RollBack => ("skill_rollback", "Rolled back"),
            Self::Enable => ("skill_enable", "Enabled"),
            Self::Trust => ("skill_trust", "You trust this version of"),
            Self::Configure => ("skill_set", "Saved the settings of"),
            Self::Grant => ("skill_grant", "Changed the grants of"),
            Self::Disable => ("skill_disable", "Disabled"),
            Self::Distrust => ("skill_distrust", "You no longer trust"),
            Self::Revoke => ("skill_revoke", "Changed the grants of"),
        }
    }

    fn change(self) -> Change {
        if matches!(self, Self::Disable | Self::Distrust | Self::Revoke) { Change::OwnersData } else { widening() }
    }

    /// Says that it has been done to `skill`.
    pub fn done(self, skill: &str) -> String {
        format!("{} {skill}.", self.names().1)
    }
}

/// The permissions that these pairs of a kind and a value name. The kinds are the flags of `skill grant`.
pub fn named_permissions<'a>(named: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<GrantChange> {
    let mut change = GrantChange::default();
    for (kind, value) in named {
        let flag = flags().find(|flag| flag.name.eq_ignore_ascii_case(kind.trim())).with_context(|| {
            let kinds: Vec<&str> = flags().map(|flag| flag.name).collect();
            format!("\"{}\" is no kind of permission; write one of: {}", one_line(kind, 60), kinds.join(", "))
        })?;
        let takes_value = flag.value != FlagValue::None;
        ensure!(!takes_value || !value.trim().is_empty(), "the permission {} needs a value", flag.name);
        change.add(flag, if takes_value { value.trim() } else { "" });
    }
    Ok(change)
}

impl App {
    /// Commits the very `proposal` that the owner was shown. Returns why its packages are not installed, if they are not.
    pub async fn accept_proposal(
        &self,
        requester: &Requester,
        action: SkillAction,
        proposal: Proposal,
        progress: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Option<String>> {
        let record = for_audit_log(&proposal.summary()?);
        let commit = async { Ok(self.services().skills.environments.commit(proposal, progress).await?.warning) };
        self.change(requester, action.names().0, record, action.change(), commit).await
    }

    /// Switches the skill `name` off. It keeps its grants and its data.
    pub async fn disable_skill(&self, requester: &Requester, name: &str) -> Result<()> {
        self.narrow_skill(requester, SkillAction::Disable, name, SkillChange::Enable(false)).await
    }

    /// Takes the owner's trust in the skill `name` back.
    pub async fn distrust_skill(&self, requester: &Requester, name: &str) -> Result<()> {
        self.narrow_skill(requester, SkillAction::Distrust, name, SkillChange::Trust(false)).await
    }

    pub(super) async fn narrow_skill(
        &self,
        requester: &Requester,
        action: SkillAction,
        name: &str,
        change: SkillChange,
    ) -> Result<()> {
        let proposal = self.propose_skill_change(name, change).await?;
        self.accept_proposal(requester, action, proposal, &|_| ()).await.map(drop)
    }

    /// Removes a skill with all that is kept under its name, and returns that name.
    pub async fn uninstall_skill(&self, requester: &Requester, name: &str) -> Result<String> {
        let name = self.packages().removable(name).await?;
        self.change(requester, "skill_remove", json!({"skill": name}), widening(), self.packages().remove(&name)).await
    }

    /// Stores the secret `name` for `skill` alone.
    pub async fn set_skill_secret(
        &self,
        requester: &Requester,
        skill: &str,
        name: &str,
        value: &SecretString,
    ) -> Result<()> {
        let skill = self.packages().name_of(skill).await?;
        let work = async { self.set_secret(name, Some(&skill), value) };
        self.change(requester, "secret_set", json!({"skill": skill, "name": name}), widening(), work).await
    }

    /// Removes the secret `name` that `skill` has for itself.
    pub async fn remove_skill_secret(&self, requester: &Requester, skill: &str, name: &str) -> Result<()> {
        let skill = self.packages().name_of(skill).await?;
        let work = async {
            let was_there = self.setup().secrets.remove(name, Some(&skill))?;
            ensure!(was_there, "{skill} has no such secret of its own; `toolkeep secret remove` removes a shared one");
            Ok(())
        };
        self.change(requester, "secret_remove", json!({"skill": skill, "name": name}), widening(), work).await
    }
}

fn widening() -> Change {
    Change::WidensRights("only the owner changes skills and their grants".into())
}

/// The settings are left out, since one may be a calendar's secret address.
fn for_audit_log(Summary { name, version, digest, abilities, .. }: &Summary) -> Value {
    json!({"skill": name, "version": version, "digest": digest, "can": abilities})
}
