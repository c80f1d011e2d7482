//! `toolkeep import`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use toolkeep_app::{App, ImportPlan};

use crate::terminal::{print_error, print_result, prompt};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Bring over OpenClaw's provider, chats, skills, MCP servers, schedules, instructions and memory
    Openclaw {
        /// OpenClaw's folder, which is only read [default: ~/.openclaw]
        dir: Option<PathBuf>,
        /// Which agent to import, where there are several
        #[arg(long, value_name = "ID")]
        agent: Option<String>,
        /// Accept the plan without asking
        #[arg(long, short)]
        yes: bool,
    },
}

pub(crate) async fn run(app: &App, Command::Openclaw { dir, agent, yes }: Command) -> Result<()> {
    let plan = app.plan_import(dir.as_deref(), agent.as_deref()).await?;
    print_plan(&plan)?;
    if plan.steps.is_empty() {
        return print_result("There is nothing to import.");
    }
    if !yes {
        match prompt::confirm("Import this?").await {
            Some(true) => {}
            Some(false) => bail!("you declined, so nothing was changed"),
            None => bail!("nobody answered, so nothing was changed; pass --yes to accept the plan"),
        }
    }

    let failures = app.import(plan).await?;
    failures.iter().for_each(print_error);
    ensure!(failures.is_empty(), "the rest was imported. Once the cause is gone, import again to add what failed");
    print_result("Imported. `toolkeep doctor` checks the model, the chats and the servers.")
}

/// The long texts come first, so that they cannot push the list off the screen.
fn print_plan(plan: &ImportPlan) -> Result<()> {
    let mut lines = Vec::new();
    let with_text: Vec<_> = plan.steps.iter().filter(|step| !step.text.is_empty()).collect();
    if !with_text.is_empty() {
        lines.push(
            "Read these texts first. OpenClaw's agent may have written them, and they will count as yours.".into(),
        );
    }
    for step in with_text {
        lines.push(format!("  {}:", step.title));
        lines.extend(step.text.lines().map(|line| format!("  │ {line}").trim_end().to_owned()));
    }

    if !plan.steps.is_empty() {
        lines.push(format!("To import from {}:", plan.folder.display()));
    }
    for step in &plan.steps {
        lines.push(format!("  + {}", step.title));
        lines.extend(step.notes.iter().map(|note| format!("      {note}")));
    }
    for (heading, sign, list) in
        [("Here already, and not changed:", '=', &plan.kept), ("Left behind:", '-', &plan.left_behind)]
    {
        if !list.is_empty() {
            lines.push(heading.into());
        }
        lines.extend(list.iter().map(|line| format!("  {sign} {line}")));
    }
    lines.iter().try_for_each(|line| print_result(line))
}
