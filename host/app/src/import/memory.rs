//! Plans the memory. Facts count as the owner's own word, so the plan shows them. Notes are labelled instead.

use anyhow::Result;
use toolkeep_core::text::counted;
use toolkeep_memory::read_openclaw;

use super::plan::{Change, Planner};

const TITLE: &str = "The memory";

pub(super) fn plan(planner: &mut Planner<'_>) {
    let planned = plan_memory(planner);
    planner.leave_if_failed(TITLE, planned);
}

fn plan_memory(planner: &mut Planner<'_>) -> Result<()> {
    let (mut history, unread) = read_openclaw(&planner.setup, &planner.openclaw.workspace);
    for error in unread {
        planner.leave("A file of the memory", error);
    }
    let known = history.drop_known(&planner.setup)?;
    if known > 0 {
        planner.keep(&format!("{known} of the facts and notes"));
    }
    let facts: Vec<String> = history.facts().map(ToString::to_string).collect();
    let notes = history.message_count();
    if facts.len() + notes > 0 {
        let title = format!("{TITLE}, as {} and {}", counted(facts.len(), "fact"), counted(notes, "note"));
        planner.add_with_text(&title, Vec::new(), &facts.join("\n"), Change::Memory(history));
    }
    Ok(())
}
