//! Installed plugins as tools.

mod files;
mod host;
mod leave;
mod loader;
mod remedies;
mod script;
mod snippet;
mod storage;
mod tool;

use std::sync::Arc;

use toolkeep_core::Tool;

pub(crate) use self::loader::Loader;
pub(crate) use self::remedies::{folder_is_gone, impossible_grant};
pub(crate) use self::script::Script;
pub use self::snippet::EarlierResults;
pub(crate) use self::storage::Storage;
use self::tool::{Installed, PluginTool};
use crate::Services;
use crate::catalogue::Skill;

/// The tools of the enabled skills, by name.
pub(crate) fn tools(services: &Arc<Services>, skills: &[Arc<Skill>]) -> Arc<[Arc<dyn Tool>]> {
    let mut tools: Vec<PluginTool> = Vec::new();
    for skill in skills.iter().filter(|skill| skill.enabled && !skill.version.tools.is_empty()) {
        let (count, installed) = (skill.version.tools.len(), Installed::new(services.clone(), skill.clone()));
        tools.extend((0..count).map(|index| PluginTool::new(installed.clone(), index)));
    }
    // Installing refuses a clash, but a later release may bundle a name that a plugin has. The
    // plugin keeps it, since what was written against that plugin must go on working.
    tools.sort_by(|a, b| a.name().cmp(b.name()).then_with(|| a.is_built_in().cmp(&b.is_built_in())));
    tools.dedup_by(|later, first| later.name() == first.name());
    tools.into_iter().map(|tool| Arc::new(tool) as _).collect()
}
