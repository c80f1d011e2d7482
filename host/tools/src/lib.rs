//! The built-in tools: a thin file each.

mod arguments;
mod manage_skills;
mod remember_fact;
mod system_info;

use std::sync::Arc;

use toolkeep_core::{Builtin, Tool};
use toolkeep_skills::Skills;
use toolkeep_store::Store;

/// The built-ins in registration order.
pub fn builtins(store: &Store, skills: &Arc<Skills>) -> Vec<Arc<dyn Tool>> {
    vec![
        system_info::SystemInfo.into_tool(),
        remember_fact::RememberFact(store.clone()).into_tool(),
        manage_skills::ManageSkills(skills.clone()).into_tool(),
    ]
}
