//! The permission to go past the sandbox's default limits on memory, time and the like.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkeep_config::toml_file::normal;
use toolkeep_core::names::nearest;
use toolkeep_sandbox::Limit;

use super::call::Call;
use super::flag::{Flag, FlagValue};
use super::kind::{Description, GrantContext, ManifestContext, Permission};
use super::lists;

pub struct Limits;

/// A manifest has `[limits]` beside `[permissions]` and not under it, so `Manifest::requested` fills this in.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct RequestedLimits {
    /// The names are spelled as the manifest's author wrote them.
    #[serde(skip)]
    pub(crate) written: BTreeMap<String, u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct GrantedLimits {
    #[serde(default, rename = "limits", skip_serializing_if = "BTreeMap::is_empty")]
    by_name: BTreeMap<String, u32>,
}

impl Permission for Limits {
    type Requested = RequestedLimits;
    type Granted = GrantedLimits;
    type Resolved = BTreeMap<Limit, u32>;

    const FLAGS: &[Flag] =
        &[Flag { name: "limit", value: FlagValue::Text("NAME=NUMBER"), help: "A limit, such as memory_mb=256" }];

    fn check(requested: &RequestedLimits, manifest: &ManifestContext<'_>) -> Result<()> {
        for (name, &value) in &requested.written {
            checked_limit(name, value).map_err(|error| manifest.source.error(&format!("limits.{name}"), error))?;
        }
        Ok(())
    }

    fn follow_update(granted: &mut GrantedLimits, old: &RequestedLimits, new: &RequestedLimits) {
        let old = old.by_name();
        let new = new.by_name();
        // A value stays if the owner chose it, or if the skill still requests it.
        granted.by_name.retain(|name, value| old.get(name) != Some(value) || new.get(name) == Some(value));
        for (name, value) in new {
            if old.get(&name) != Some(&value) {
                let held = granted.by_name.entry(name).or_insert(value);
                *held = value.max(*held);
            }
        }
    }

    fn grant(granted: &mut GrantedLimits, _: &Flag, assignment: &str, _: &RequestedLimits) -> Result<()> {
        let wrong_form = || format!("write the limit as NAME=NUMBER, not \"{assignment}\"");
        let (name, value) = assignment.split_once('=').with_context(wrong_form)?;
        let value = value.trim().parse().ok().with_context(wrong_form)?;
        let limit = checked_limit(name, value).with_context(|| name.to_owned())?;
        granted.by_name.insert(limit.name().into(), value);
        Ok(())
    }

    fn revoke(granted: &mut GrantedLimits, _: &Flag, assignment: &str, _: &GrantContext<'_>) -> Result<()> {
        let name = assignment.split_once('=').map_or(assignment, |(name, _)| name);
        let limit = limit_named(name).with_context(|| name.to_owned())?;
        let was_held = granted.by_name.remove(limit.name()).is_some();
        ensure!(was_held, lists::not_held(name));
        Ok(())
    }

    /// A limit reaches nothing of the owner's, so the limits stay.
    fn confine_to_scratch(_: &mut GrantedLimits) {}

    fn templates(_: &GrantedLimits) -> Vec<&str> {
        Vec::new()
    }

    fn resolve(granted: &GrantedLimits, _: &GrantContext<'_>) -> Result<BTreeMap<Limit, u32>> {
        let mut limits = BTreeMap::new();
        for (name, &value) in &granted.by_name {
            limits.insert(checked_limit(name, value).with_context(|| name.clone())?, value);
        }
        Ok(limits)
    }

    fn exceeds(new: &BTreeMap<Limit, u32>, old: &BTreeMap<Limit, u32>) -> bool {
        new.iter().any(|(limit, value)| *value > limit.default_value() && old.get(limit).is_none_or(|old| value > old))
    }

    fn describe(limits: &BTreeMap<Limit, u32>, description: &mut Description) {
        for (limit, &value) in limits {
            let default = limit.default_value();
            if value > default {
                let name = limit.name();
                description.abilities.push(format!("go past a default limit: {name} = {value} instead of {default}"));
            }
        }
    }

    fn apply(limits: &BTreeMap<Limit, u32>, call: &mut Call<'_>) -> Result<()> {
        for (&limit, &value) in limits {
            call.grants.sandbox.set_limit(limit, value);
        }
        Ok(())
    }
}

impl RequestedLimits {
    fn by_name(&self) -> BTreeMap<String, u32> {
        self.written.iter().map(|(name, &value)| (normal(name), value)).collect()
    }

    /// The value that is requested for `limit`, or else its default.
    pub(crate) fn value(&self, limit: Limit) -> u32 {
        self.by_name().get(limit.name()).copied().unwrap_or(limit.default_value())
    }
}

impl GrantedLimits {
    /// The value that is granted for `limit`, or else its default.
    pub fn value(&self, limit: Limit) -> u32 {
        self.by_name.get(limit.name()).copied().unwrap_or(limit.default_value())
    }
}

fn limit_named(name: &str) -> Result<Limit> {
    let name = normal(name);
    if let Some(limit) = Limit::ALL.iter().find(|limit| limit.name() == name) {
        return Ok(*limit);
    }
    let known: Vec<&str> = Limit::ALL.iter().map(|limit| limit.name()).collect();
    match nearest(&name, known.iter().copied()) {
        Some(near) => bail!("unknown limit; did you mean `{near}`?"),
        None => bail!("unknown limit; there are {}", known.join(", ")),
    }
}

/// Returns the limit called `name`, if `value` is one that it can have.
fn checked_limit(name: &str, value: u32) -> Result<Limit> {
    let limit = limit_named(name)?;
    ensure!((1..=limit.max_value()).contains(&value), "out of range; write a number from 1 to {}", limit.max_value());
    Ok(limit)
}
