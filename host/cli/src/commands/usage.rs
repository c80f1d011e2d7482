use anyhow::Result;
use toolkeep_agent::usage::{Period, Report};
use toolkeep_channels::Services;
use toolkeep_channels::terminal::say;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only from then on: today, yesterday, week, month, 7d, "3 days ago", monday, or an ISO date or time
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(services: &Services, args: &Args) -> Result<()> {
    let period = Period::since(args.since.as_deref(), &services.config)?;
    let report = Report::new(&services.store, &services.config, period, None)?;
    if args.json { super::say_json(&report.to_json()) } else { Ok(say(&report.to_text())?) }
}
