//! The permission to hand the owner files with a result. Every plugin has it unless it is switched off.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call::Call;
use super::flag::{Flag, FlagValue};
use super::kind::{Description, GrantContext, ManifestContext, Permission};

pub struct Attachments;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct AttachmentSwitch {
    /// The WIT names no permission for attachments, so they are allowed unless this says `false`.
    #[serde(default, rename = "attachments", skip_serializing_if = "Option::is_none")]
    allowed: Option<bool>,
}

impl AttachmentSwitch {
    pub(crate) fn is_allowed(&self) -> bool {
        self.allowed != Some(false)
    }
}

impl Permission for Attachments {
    type Requested = AttachmentSwitch;
    type Granted = AttachmentSwitch;
    type Resolved = bool;

    const FLAGS: &[Flag] = &[Flag { name: "attachments", value: FlagValue::None, help: "Giving you files" }];

    fn check(_: &AttachmentSwitch, _: &ManifestContext<'_>) -> Result<()> {
        Ok(())
    }

    fn follow_update(granted: &mut AttachmentSwitch, old: &AttachmentSwitch, new: &AttachmentSwitch) {
        if old != new {
            granted.allowed = new.allowed;
        }
    }

    fn grant_requested(granted: &mut AttachmentSwitch, requested: &AttachmentSwitch) {
        granted.allowed = requested.allowed;
    }

    fn grant(granted: &mut AttachmentSwitch, _: &Flag, _: &str, _: &AttachmentSwitch) -> Result<()> {
        granted.allowed = None;
        Ok(())
    }

    fn revoke(granted: &mut AttachmentSwitch, _: &Flag, _: &str, _: &GrantContext<'_>) -> Result<()> {
        *granted = Self::nothing();
        Ok(())
    }

    fn nothing() -> AttachmentSwitch {
        AttachmentSwitch { allowed: Some(false) }
    }

    /// A test's attachments are saved in the scratch home, so they stay allowed.
    fn confine_to_scratch(_: &mut AttachmentSwitch) {}

    fn templates(_: &AttachmentSwitch) -> Vec<&str> {
        Vec::new()
    }

    fn resolve(granted: &AttachmentSwitch, _: &GrantContext<'_>) -> Result<bool> {
        Ok(granted.is_allowed())
    }

    fn exceeds(new: &bool, old: &bool) -> bool {
        *new && !*old
    }

    /// Attaching touches nothing of the owner's, so a summary mentions it apart from the abilities.
    fn describe(_: &bool, _: &mut Description) {}

    fn apply(allowed: &bool, call: &mut Call<'_>) -> Result<()> {
        call.grants.may_attach = *allowed;
        Ok(())
    }
}
