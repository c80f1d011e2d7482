//! `toolkeep audit`: prints the audit log.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use toolkeep_app::{App, AuditFilter};
use toolkeep_config::parse_since;
use toolkeep_core::text::one_line;
use toolkeep_gate::audit::Record;
use toolkeep_schedule::clock;

use crate::terminal::{print_json, print_list};

const DEFAULT_LIMIT: u32 = 50;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many of the latest calls to show [default: 50, or all with --since]
    #[arg(long, short = 'n')]
    limit: Option<u32>,
    /// Only calls from then on: today, yesterday, week, month, 7d, "3 days ago", monday, or an ISO date or time
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Only calls of this tool
    #[arg(long)]
    tool: Option<String>,
    /// Only calls in this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(app: &App, args: &Args) -> Result<()> {
    let zone = app.config().time_zone()?;
    let now = Timestamp::now().to_zoned_datetime(zone.clone());
    let since = match &args.since {
        Some(when) => Some(parse_since(when, &now)?.timestamp().as_millisecond()),
        None => None,
    };
    let limit = args.limit.unwrap_or(if since.is_some() { u32::MAX } else { DEFAULT_LIMIT });
    let filter = AuditFilter { limit, tool: args.tool.as_deref(), session: args.session.as_deref(), since };
    let records = app.audit_log(&filter)?;
    if args.json {
        return print_json(&records);
    }
    let if_empty = match since {
        Some(start) => format!("No call has been recorded since {}.", clock::tell(start, &zone)),
        None => "No call has been recorded.".into(),
    };
    print_list(&records, &if_empty, |record| describe(record, &zone))
}

fn describe(record: &Record, zone: &TimeZone) -> String {
    let time = clock::show(record.started_at, zone);
    let took = record.micros.map(|micros| format!(" in {:.1} ms", micros as f64 / 1000.0)).unwrap_or_default();
    let session = record.session.as_ref().map(|session| format!(", session {session}")).unwrap_or_default();
    let tool = one_line(&record.tool, 64);
    let arguments = one_line(&record.arguments, 200);
    let mut lines = vec![
        format!("{time}  {tool} {arguments}"),
        format!("  {}{took}; by {}, for {}{session}", record.status, record.origin, record.user),
    ];
    let mut add = |label: &str, values: Vec<&String>| {
        lines.extend(values.into_iter().map(|value| format!("  {label}: {}", one_line(value, 500))));
    };
    add("rule", record.rule.iter().collect());
    add("approval", record.approval.iter().collect());
    add("after untrusted content from", record.mark.iter().collect());
    add("reached", record.touched.hosts.iter().collect());
    add("held", record.touched.folders.iter().collect());
    let attachments: Vec<String> = record.touched.attachments.iter().map(|path| path.display().to_string()).collect();
    add("attached", attachments.iter().collect());
    add("told", record.touched.denials.iter().collect());
    add("error", record.error.iter().collect());
    lines.join("\n")
}
