//! `toolkeep usage`: prints the tokens and money used.

use anyhow::Result;
use toolkeep_agent::usage::Period;
use toolkeep_app::App;

use crate::terminal::{print_json, print_result};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only from then on: today, yesterday, week, month, 7d, "3 days ago", monday, or an ISO date or time
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(app: &App, args: &Args) -> Result<()> {
    let period = Period::since(args.since.as_deref(), &app.config())?;
    let report = app.usage(period, None)?;
    if args.json { print_json(&report.to_json()) } else { print_result(&report.to_text()) }
}
