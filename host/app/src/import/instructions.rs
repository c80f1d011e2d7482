//! Plans the standing instructions. They carry no labels, so the plan shows them whole.

use anyhow::{Result, ensure};
use toolkeep_config::{MAX_INSTRUCTIONS_BYTES, files};

use super::plan::{Change, Planner};

/// The files of a workspace that OpenClaw puts before every turn.
pub(super) const FILES: [&str; 5] = ["IDENTITY.md", "SOUL.md", "USER.md", "AGENTS.md", "TOOLS.md"];
/// These headings stand in OpenClaw's own `AGENTS.md`, above orders for its own machinery.
const MACHINERY: [&str; 6] = ["First Run", "Session Startup", "Every Session", "Memory", "Heartbeats", "Automations"];

pub(super) fn plan(planner: &mut Planner<'_>) -> Result<()> {
    let mut all = planner.setup.home.read_instructions()?;
    for name in FILES {
        let planned = plan_file(planner, name, &mut all);
        planner.leave_if_failed(name, planned);
    }
    Ok(())
}

/// `all` are the standing instructions as they will be.
fn plan_file(planner: &mut Planner<'_>, name: &str, all: &mut String) -> Result<()> {
    let content = files::read_plain_file(&planner.openclaw.workspace.join(name), MAX_INSTRUCTIONS_BYTES)?;
    let Some(mut text) = content.filter(|text| !text.trim().is_empty()) else { return Ok(()) };
    let title = format!("The standing instructions in {name}");
    // A second import knows the file by this line, whatever the owner has changed below it since.
    let marker = format!("<!-- From OpenClaw's {name} -->");
    if all.contains(&marker) {
        planner.keep(&title);
        return Ok(());
    }

    if name == "AGENTS.md" {
        let (kept, dropped) = without_machinery(&text);
        if !dropped.is_empty() {
            let what = format!("The sections {} of {name}", dropped.join(", "));
            planner.leave(&what, "they are about OpenClaw's own files and commands");
        }
        text = kept;
    }
    let text = planner.app.redact(text.trim())?;
    let addition = format!("{marker}\n{text}");
    let length = all.len() + addition.len() + "\n\n\n".len();
    ensure!(
        length as u64 <= MAX_INSTRUCTIONS_BYTES,
        "standing instructions hold {} KiB at most",
        MAX_INSTRUCTIONS_BYTES >> 10
    );
    *all += &format!("\n\n{addition}");
    planner.add_with_text(&title, Vec::new(), &text, Change::Instructions(addition));
    Ok(())
}

/// Returns the rest of `markdown`, and the headings of the sections that were taken out.
fn without_machinery(markdown: &str) -> (String, Vec<String>) {
    let mut kept = String::new();
    let mut dropped = Vec::new();
    let mut is_dropping = false;
    for line in markdown.split_inclusive('\n') {
        if let Some(heading) = line.strip_prefix("## ").or(line.strip_prefix("# ")) {
            // A heading may have an emoji before its words, and a motto after a dash.
            let words =
                heading.trim_start_matches(|c: char| !c.is_alphanumeric()).split(" - ").next().unwrap_or_default();
            is_dropping = MACHINERY.contains(&words.trim());
            if is_dropping {
                dropped.push(format!("\"{}\"", words.trim()));
            }
        }
        if !is_dropping {
            kept += line;
        }
    }
    (kept, dropped)
}
