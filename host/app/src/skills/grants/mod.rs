//! The table of every skill and MCP server against what it may touch, and when it last did.

mod row;
mod servers;
mod skills;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use toolkeep_config::ServerGrant;
use toolkeep_core::text::one_line;
use toolkeep_gate::audit::{Holder, LastUses};
use toolkeep_gate::{Change, Provenance, Tools};

pub use self::row::{Evidence, Grant, GrantColumn, GrantHolder, HolderType};
use super::changes::{SkillAction, named_permissions};
use super::proposals::SkillChange;
use crate::app::App;
use crate::requester::Requester;

impl App {
    /// Every skill and then every MCP server, each with its grants. Those that can touch nothing come last. This
    /// starts no server.
    pub async fn grant_table(&self) -> Result<Vec<GrantHolder>> {
        self.flush_audit_log()?;
        let services = self.services();
        let setup = &services.setup;

        let mut rows = Vec::new();
        for skill in &services.packages.catalogue().await?.skills {
            let mut holders = vec![Holder::Skill(skill.name.clone())];
            holders.extend(skill.version.tools.iter().map(|tool| Holder::Tool(tool.name.clone())));
            rows.push(skills::row(setup, skill, LastUses::of(&setup.store, &holders)?)?);
        }

        let tools = services.gate.tools().await?;
        for (name, settings) in &setup.config.mcp {
            let uses = LastUses::of(&setup.store, &names_of_server(name, &tools))?;
            rows.push(servers::row(setup, &self.resources.programs.supervisor, name, settings, uses));
        }
        rows.sort_by_key(|row| row.grants.is_empty() && row.warnings.is_empty());
        Ok(rows)
    }

    /// Revokes `grants`, each a kind and a value as the table gives them, from the skill or the server `name`.
    pub async fn revoke_grants(
        &self,
        requester: &Requester,
        holder: HolderType,
        name: &str,
        grants: &[(&str, &str)],
    ) -> Result<()> {
        ensure!(!grants.is_empty(), "name at least one grant to revoke");
        if holder == HolderType::Skill {
            // A local address counts as private under either flag, and `net` ends both.
            let named = grants.iter().map(|&(kind, value)| (if kind == "private" { "net" } else { kind }, value));
            let change = SkillChange::Revoke(named_permissions(named)?);
            return self.narrow_skill(requester, SkillAction::Revoke, name, change).await;
        }

        let mut listed = Vec::new();
        for &(kind, value) in grants {
            let grant = ServerGrant::ALL.into_iter().find(|grant| grant.key() == kind).with_context(|| {
                format!("a server's grants are read, write, net and private, and not \"{}\"", one_line(kind, 60))
            })?;
            listed.push((grant, value.to_owned()));
        }
        let work = async { self.revoke_from_mcp_server(name, &listed) };
        self.change(requester, "mcp_revoke", json!({"server": name, "grants": grants}), Change::OwnersData, work).await
    }
}

fn names_of_server(name: &str, tools: &Tools) -> Vec<Holder> {
    let own = tools.iter().filter(|entry| entry.tool().provenance() == Some(Provenance::Server(name)));
    own.map(|entry| Holder::Tool(entry.tool().name().into())).chain([Holder::Server(name.into())]).collect()
}
