use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use toolkeep_channels::Services;
use toolkeep_core::text::one_line;
use toolkeep_gate::audit::{self, Record};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many of the latest calls to show
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: u32,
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

pub(crate) fn run(app: &Services, args: &Args) -> Result<()> {
    let (records, zone) = (
        audit::recent(&app.store, args.limit, args.tool.as_deref(), args.session.as_deref())?,
        app.config.time_zone()?,
    );
    super::list(&records, args.json, "No call has been recorded.", |record| describe(record, &zone))
}

fn describe(record: &Record, zone: &TimeZone) -> String {
    let time = zone.to_datetime(Timestamp::from_millisecond(record.started_at).unwrap_or_default()).strftime("%F %T");
    let took = record.micros.map(|micros| format!(" in {:.1} ms", micros as f64 / 1000.0)).unwrap_or_default();
    let session = record.session.as_ref().map(|session| format!(", session {session}")).unwrap_or_default();
    let (tool, arguments) = (one_line(&record.tool, 64), one_line(&record.arguments, 200));
    let mut lines = vec![
        format!("{time}  {tool} {arguments}"),
        format!("  {}{took}; by {}, for {}{session}", record.status, record.origin, record.user),
    ];
    let mut add = |label: &str, values: Vec<&String>| {
        lines.extend(values.into_iter().map(|value| format!("  {label}: {}", one_line(value, 500))));
    };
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
