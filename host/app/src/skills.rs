//! The operations on skills. A change that comes from a chat passes the gate, which shows it to the owner first.

mod changes;
mod grants;
mod needs;
mod proposals;
mod setup;
mod sign_ins;

use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolkeep_agent::SessionId;
use toolkeep_core::{Outcome, RefusedHost};
use toolkeep_packages::{MissingSkill, Packages, Summary};
use toolkeep_plugins::Plugins;

pub use self::changes::{SkillAction, named_permissions};
pub use self::grants::{Evidence, Grant, GrantColumn, GrantHolder, HolderType};
pub use self::needs::{SkillDetails, SkillSecret};
pub use self::proposals::{SkillChange, SkillPick};
pub use self::setup::{SetupState, SkillNeed};
use crate::app::App;
use crate::audience::Audience;
use crate::callers;
use crate::requester::Requester;

pub(crate) const TOOL: &str = "manage_skills";

/// A value for one of a skill's settings. The daemon's queue stores it in this form.
#[derive(Clone, Serialize, Deserialize)]
pub struct SkillSetting {
    /// The skill.
    pub skill: String,
    /// The setting.
    pub key: String,
    /// Its new value.
    pub value: String,
}

impl App {
    /// The skills of this home, for the commands that help to write one.
    pub fn packages(&self) -> Packages {
        self.services().packages.clone()
    }

    /// The plugins of this home, for a front end that tests a skill before it is installed.
    pub fn plugins(&self) -> Arc<Plugins> {
        self.services().plugins.clone()
    }

    /// Every skill, whether it is enabled or not.
    pub async fn list_skills(&self) -> Result<Vec<Summary>> {
        self.find_skills("").await
    }

    /// Installs the skill at `source`, which is a name from an index, an address or a path, once the owner approves.
    pub async fn install_skill(&self, requester: &Requester, session: &SessionId, source: &str) -> Outcome {
        let arguments = json!({"action": "add", "url": source});
        self.call_tool(requester, Some(session), TOOL, &arguments.to_string()).await
    }

    /// Installs the packages of each enabled skill that lacks them, and returns what went wrong. Where nothing can confine
    /// an installer, that waits for the skill's first command, which asks the owner.
    pub async fn install_missing_packages(
        &self,
        progress: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Vec<anyhow::Error>> {
        let services = self.services();
        let mut errors = Vec::new();
        if toolkeep_exec::confine::check().is_err() {
            return Ok(errors);
        }
        for skill in services.packages.catalogue().await?.skills.iter().filter(|skill| skill.enabled) {
            if !skill.entry()?.grants.packages.is_empty() {
                errors.extend(services.skills.environments.prepare(&skill.name, progress).await.err());
            }
        }
        Ok(errors)
    }

    /// Changes a skill's setting, once the owner has seen what the skill could then reach.
    pub async fn set_skill_setting(
        &self,
        requester: &Requester,
        session: &SessionId,
        setting: &SkillSetting,
    ) -> Outcome {
        let arguments = json!({"action": "set", "name": setting.skill, "key": setting.key, "value": setting.value});
        self.call_tool(requester, Some(session), TOOL, &arguments.to_string()).await
    }

    /// The environment variables that any skill is granted.
    pub async fn variables_granted_to_skills(&self) -> Result<Vec<String>> {
        Ok(self.list_skills().await?.iter().flat_map(|skill| skill.variables().to_vec()).collect())
    }

    /// Grants a host after the owner has accepted the offer to. That answer is the approval, unless the skill's files
    /// have changed since it was refused the host.
    pub(crate) async fn grant_refused_host(&self, audience: &Audience, refused: &RefusedHost) -> Outcome {
        let is_unchanged = self.packages().is_known_as(&refused.skill, &refused.digest).await.unwrap_or(false);
        let caller =
            if is_unchanged { callers::owner_by_button() } else { callers::owner_asked_again(self, audience.clone()) };
        let permission = if refused.is_private { "private" } else { "net" };
        let arguments = json!({"action": "grant", "name": refused.skill, "key": permission, "value": refused.origin});
        self.call_as(&caller, TOOL, &arguments.to_string()).await
    }

    /// Restores each damaged skill if it can. Returns a finding for each of those, and for each grant that cannot be
    /// used.
    pub(crate) async fn check_skills(&self) -> Result<Vec<Result<String>>> {
        let packages = self.packages();
        let mut findings = Vec::new();
        for damaged in packages.missing(None)? {
            findings.push(restore(&packages, damaged).await);
        }
        for problem in packages.unusable_grants().await? {
            findings.push(Err(anyhow!(problem)));
        }
        if findings.is_empty() {
            findings.push(Ok("their files are whole, and their granted folders are there".into()));
        }
        Ok(findings)
    }
}

async fn restore(packages: &Packages, damaged: MissingSkill) -> Result<String> {
    let name = damaged.name.clone();
    let problem = format!("the files of {name} were missing or changed");
    match packages.mend(damaged).await {
        Ok(Some(kept)) => Ok(format!("{problem}, and are restored. The damaged ones are in {}", kept.display())),
        Ok(None) => Ok(format!("{problem}, and are restored")),
        Err(error) => Err(anyhow!(
            "{problem}, and cannot be restored: {error:#}. Install it again, or remove it: toolkeep skill remove {name}"
        )),
    }
}
