//! One row of the table, and what the audit log says of each of its grants.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkeep_config::expand_tilde;
use toolkeep_config::files::real_path;
use toolkeep_core::time::DAY_MS;
use toolkeep_gate::audit::LastUses;
use toolkeep_net::HostPattern;
use toolkeep_setup::Setup;
use toolkeep_store::now_ms;

const UNUSED_AFTER_MS: i64 = 30 * DAY_MS;

/// A skill or an MCP server, with all that it may touch.
#[derive(Serialize, JsonSchema)]
pub struct GrantHolder {
    /// Which of the two it is.
    #[serde(rename = "type")]
    pub holder_type: HolderType,
    /// Its name.
    pub name: String,
    /// Whether it is switched on.
    pub is_enabled: bool,
    /// Whether the owner vouches for it.
    pub is_trusted: bool,
    /// Whether it is part of toolkeep.
    pub is_built_in: bool,
    /// When it last ran.
    pub last_used_at: Option<i64>,
    /// What the owner should know beside its grants.
    pub warnings: Vec<String>,
    /// The name by which a server can be signed in.
    pub sign_in: Option<String>,
    /// What it may touch.
    pub grants: Vec<Grant>,
}

/// What holds grants.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HolderType {
    /// A skill.
    Skill,
    /// An MCP server.
    Server,
}

/// One thing that a skill or a server may touch.
#[derive(Serialize, JsonSchema)]
pub struct Grant {
    /// Where it stands in the table.
    pub column: GrantColumn,
    /// Its kind, which is its flag in `skill revoke` or `mcp revoke`.
    pub kind: &'static str,
    /// What follows that flag.
    pub value: String,
    /// A few words for it.
    pub label: String,
    /// When it was last used.
    pub last_used_at: Option<i64>,
    /// What that time rests on.
    pub evidence: Evidence,
    /// Whether it has not been used for 30 days, or ever, and could be revoked.
    pub is_unused: bool,
    /// Whether it can be revoked by itself.
    pub can_revoke: bool,
}

/// A column of the table.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GrantColumn {
    /// Hosts.
    Network,
    /// Folders.
    Files,
    /// Secrets, keys, sign-ins and variables.
    Secrets,
    /// A mail account.
    Mail,
    /// Other tools.
    Tools,
    /// All the rest.
    Other,
}

/// What the audit log knows of a grant's use.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// It records each use of this very thing.
    Used,
    /// It records only the calls that held the grant.
    Held,
    /// It does not record every use, so the time may be too early.
    None,
}

/// Makes the grants of one holder, with the times of their use.
pub(super) struct GrantTimes {
    pub(super) uses: LastUses,
}

impl GrantTimes {
    /// A grant that every call holds, whether it makes use of it or not.
    pub(super) fn held(&self, column: GrantColumn, kind: &'static str, value: &str) -> Grant {
        Grant::new(column, kind, value, self.uses.call, Evidence::Held)
    }

    /// A grant that is used whenever one of `hosts` is reached.
    pub(super) fn reaching(
        &self,
        column: GrantColumn,
        kind: &'static str,
        value: &str,
        hosts: &[HostPattern],
    ) -> Grant {
        let is_covered = |reached: &str| {
            reached.parse::<HostPattern>().is_ok_and(|reached| hosts.iter().any(|host| host.covers(&reached)))
        };
        Grant::new(column, kind, value, latest(&self.uses.hosts, is_covered), Evidence::Used)
    }

    /// A grant that is used whenever the mail server `server` is reached.
    pub(super) fn mailing(&self, kind: &'static str, server: &str) -> Grant {
        Grant::new(GrantColumn::Mail, kind, "", latest(&self.uses.hosts, |reached| reached == server), Evidence::Used)
    }

    /// The grant to call `tool`.
    pub(super) fn calling(&self, tool: &str) -> Grant {
        Grant::new(GrantColumn::Tools, "tool", tool, latest(&self.uses.tools, |called| called == tool), Evidence::Used)
    }
}

impl Grant {
    fn new(
        column: GrantColumn,
        kind: &'static str,
        value: &str,
        last_used_at: Option<i64>,
        evidence: Evidence,
    ) -> Self {
        let is_unused = last_used_at.is_none_or(|at| at < now_ms() - UNUSED_AFTER_MS);
        Self {
            column,
            kind,
            value: value.into(),
            label: value.into(),
            last_used_at,
            evidence,
            is_unused,
            can_revoke: true,
        }
    }

    pub(super) fn labelled(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// The same grant, as one that only a change to the config can take away.
    pub(super) fn fixed(self) -> Self {
        Self { can_revoke: false, is_unused: false, ..self }
    }

    /// The same grant, as one that may be in use although the audit log says nothing of that.
    pub(super) fn unrecorded(self) -> Self {
        Self { evidence: Evidence::None, is_unused: false, ..self }
    }
}

/// The real folder `real`, in words that fit a cell.
pub(super) fn folder_label(setup: &Setup, real: &Path) -> String {
    let places =
        [(setup.home.workspace(), "the workspace"), (setup.inbox(), "the inbox"), (expand_tilde(Path::new("~")), "~")];
    for (place, name) in places {
        match real.strip_prefix(real_path(&place)) {
            Ok(rest) if rest.as_os_str().is_empty() => return name.into(),
            Ok(rest) => return format!("{name}/{}", rest.display()),
            Err(_) => {}
        }
    }
    real.display().to_string()
}

fn latest(uses: &[(String, i64)], is_meant: impl Fn(&str) -> bool) -> Option<i64> {
    uses.iter().filter(|(target, _)| is_meant(target)).map(|(_, at)| *at).max()
}
