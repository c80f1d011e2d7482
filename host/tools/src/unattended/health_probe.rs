//! `health_probe`: watches a site, a port, a command or a file, with no model.

use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use serde_json::Value;
use toolkeep_config::{Probe, ProbeType};
use toolkeep_core::text::one_line;
use toolkeep_gate::{Action, ActionParameters, Builtin, Change, Context, Data, Principal, Summary};
use toolkeep_schedule::{Job, Kind, Maker, Prober, Source, Verdict, Work, clock};

use super::operation::Operation;
use super::probe_args::{Args, summary};
use super::statistics::statistics;
use super::visible_jobs::{VisibleJobs, refuse_date};
use crate::arguments::optional;
use crate::machine::Machine;

const MAX_PROBES: u32 = 2000;
const IS_PRIVATE: &str = "it is a private address, and network.allow_private does not list it";
const PARAMETERS: &[&str] = &[
    "name",
    "probe_type",
    "target",
    "schedule",
    "consecutive_failures_alert",
    "timeout_secs",
    "method",
    "headers",
    "expected_status",
    "expected_body",
    "latency_threshold_ms",
    "min_cert_days",
    "max_age_secs",
    "alert_session_ids",
];

pub(crate) struct HealthProbe {
    machine: Arc<Machine>,
    prober: OnceLock<Prober>,
}

#[async_trait]
impl Builtin for HealthProbe {
    const NAME: &str = "health_probe";
    const DESCRIPTION: &str = "Tell the user when a site, port, command or file goes down. create starts watching it.";
    const ACTIONS: &[ActionParameters] = &[
        ("create", PARAMETERS),
        ("list", &[]),
        ("update", PARAMETERS),
        ("delete", &["name"]),
        ("pause", &["name"]),
        ("resume", &["name"]),
        ("run", &["name"]),
        ("history", &["name"]),
    ];
    type Args = Args;

    /// Explains a date in the wrong argument. The gate's usual advice is to use `create` or `update`, which would take
    /// that date for a schedule.
    fn check_arguments(args: &Value) -> Result<()> {
        refuse_date(args, "name")
    }

    fn describe(&self, args: &Args, principal: &Principal) -> Result<Action> {
        let visible = VisibleJobs::open(&self.machine.setup, &[Kind::Probe], principal)?;
        let named = || visible.find(None, optional(&args.name));
        let reading = Action::reading(Data::Owners);
        let changing = |verb: &str, job: &Job| {
            Action::reading(Data::Owners)
                .changing(Change::Lasting)
                .shown_as(Summary::new(format!("{} {}", verb.to_lowercase(), job.title()), ""))
        };
        Ok(match args.action {
            Operation::Create | Operation::Update => {
                let old = probe_to_update(&visible, args)?;
                let (probe, timing) = args.probe(&visible, old.as_ref())?;
                let summary = summary(&probe, &timing, old.is_none());
                Action { changes: self.changes_by(&probe, principal)?, ..reading.shown_as(summary) }
            }
            Operation::List => reading,
            Operation::History => named().map(|_| reading)?,
            Operation::Run => {
                let job = named()?;
                let action = if may_act(&job) { changing("Run", &job) } else { reading.changing(Change::Routine) };
                action.external().with_own_deadline()
            }
            Operation::Delete => {
                let job = named()?;
                visible.check_deletable(&job)?;
                changing("Delete", &job)
            }
            Operation::Pause => changing("Pause", &named()?),
            Operation::Resume => changing("Resume", &named()?),
        })
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let visible = VisibleJobs::open(&self.machine.setup, &[Kind::Probe], context.principal())?;
        let named = || -> Result<Job> {
            let job = visible.find(None, optional(&args.name))?;
            // The answer quotes the probe's name.
            context.pass_on_labels(&job.maker.labels);
            Ok(job)
        };
        match args.action {
            Operation::Create | Operation::Update => self.save(&visible, &args, context).await,
            Operation::List => visible.list(visible.all()?, "There are no probes.", |job| line(&visible, job, context)),
            Operation::Delete => visible.delete(&named()?),
            Operation::Pause | Operation::Resume => visible.set_paused(&named()?, args.action == Operation::Pause),
            Operation::Run => {
                let job = named()?;
                let ended = self.prober().check(&job, &context.gate, &context.caller).await;
                visible.jobs.record_check(job.id, &ended)?;
                context.pass_on_labels(&ended.labels);
                let verdict = if ended.verdict == Verdict::Ok { "is healthy" } else { "failed" };
                Ok(format!("{} {verdict} ({} ms): {}", job.name(), ended.took.as_millis(), ended.text))
            }
            Operation::History => {
                let job = named()?;
                let days = self.machine.setup.config.health.result_retention_days;
                Ok(match &visible.jobs.checks(&job, 0)?[..] {
                    [] => format!("There has been no check of {}.{}", job.name(), visible.daemon_note()),
                    checks => {
                        let runs = visible.runs(&job, context)?.join("\n");
                        format!("{}, in the last {days} days:\n{}\n{runs}", job.name(), statistics(checks))
                    }
                })
            }
        }
    }
}

impl HealthProbe {
    pub(crate) fn new(machine: Arc<Machine>) -> Self {
        Self { machine, prober: OnceLock::new() }
    }

    fn prober(&self) -> &Prober {
        self.prober.get_or_init(|| Prober::new(&self.machine.setup))
    }

    /// What making `probe` would change. No name is looked up for this, since even a name can carry data.
    fn changes_by(&self, probe: &Probe, principal: &Principal) -> Result<Vec<Change>> {
        let mut changes = vec![Change::Lasting];
        if probe.probe_type == ProbeType::Command {
            changes.push(Change::StoresCommand(self.machine.assess_in_workspace(&probe.target)?.into()));
        } else {
            changes.push(Change::StoresAddresses(probe.target.clone()));
        }
        if probe.address()?.is_some_and(|url| self.prober().net().is_blocked_without_lookup(&url)) {
            changes.push(Change::WidensRights(IS_PRIVATE.into()));
        }
        if !probe.only_reads() {
            changes.push(Change::WidensRights("its requests may change something".into()));
        }
        if probe.sends_a_secret() {
            changes.push(Change::WidensRights("it sends one of your secrets".into()));
        }
        let own_chat = principal.person().chat.as_deref();
        if probe.alert_session_ids.iter().any(|chat| Some(chat.as_str()) != own_chat) {
            changes.push(Change::WidensRights("it alerts other chats".into()));
        }
        Ok(changes)
    }

    async fn save(&self, visible: &VisibleJobs<'_>, args: &Args, context: &Context) -> Result<String> {
        let old = probe_to_update(visible, args)?;
        let (probe, timing) = args.probe(visible, old.as_ref())?;
        // A credential among the call's arguments must stay out of its audit record.
        for credential in probe.literal_credentials() {
            self.machine.setup.secrets.protect(credential.into());
        }
        let net = self.prober().net();
        ensure!(
            old.is_some() || visible.jobs.count(visible.kinds, None)? < MAX_PROBES,
            "there can be at most {MAX_PROBES} probes; delete one"
        );
        let is_approved = match probe.address()? {
            Some(url) if net.is_blocked_without_lookup(&url) => true,
            Some(url) if net.is_blocked(&url).await => {
                let step = Action::step(summary(&probe, &timing, old.is_none()))
                    .changing(Change::WidensRights(IS_PRIVATE.into()));
                context.authorize(&step).await?;
                true
            }
            Some(_) => false,
            None => context.was_approved(),
        };
        let labels = context.labels_unless_approved();
        let Some(old) = old else {
            let maker = Maker { is_approved, labels, ..Maker::of(context.principal()) };
            let mut job = Job::new(Source::Tool, Work::Probe(probe), timing, maker);
            visible.jobs.add(&mut job)?;
            return Ok(visible.confirmation("Created", &job));
        };

        let changed = visible.jobs.change(old.id, |job| {
            job.work = Work::Probe(probe);
            job.maker.is_approved = is_approved;
            job.maker.labels.join(&labels);
            job.next_at = timing.after(clock::now());
            job.timing = timing;
            job.wanted_at = (!job.is_paused).then(clock::now);
        });
        let job = changed?.context("it has just been deleted")?;
        context.pass_on_labels(&job.maker.labels);
        Ok(visible.confirmation("Updated", &job))
    }
}

/// The probe that `args` change. `None` if they make a new one.
fn probe_to_update(visible: &VisibleJobs<'_>, args: &Args) -> Result<Option<Job>> {
    if args.action != Operation::Update {
        return Ok(None);
    }
    let job = visible.find(None, optional(&args.name))?;
    ensure!(job.source != Source::Config, "{} is in the config; change it there", job.title());
    Ok(Some(job))
}

/// Whether a check of `job` could change something.
fn may_act(job: &Job) -> bool {
    matches!(&job.work, Work::Probe(probe) if probe.probe_type == ProbeType::Command || !probe.only_reads())
}

fn line(visible: &VisibleJobs<'_>, job: &Job, context: &Context) -> Result<String> {
    let Work::Probe(probe) = &job.work else { return Ok(String::new()) };
    let last = visible.jobs.runs(job, 2)?.into_iter().find(|run| !run.text.is_empty());
    let state = match job.failures() {
        _ if job.is_paused => "paused".into(),
        0 if last.is_none() => "not checked yet".into(),
        0 => "healthy".into(),
        count => format!("failing, {count} in a row"),
    };
    let target = match probe.address()? {
        // A URL from the config may hold a token in its query.
        Some(url) if probe.probe_type == ProbeType::Http => {
            format!("{}{}", url.origin().ascii_serialization(), url.path())
        }
        _ => one_line(&probe.target, 100),
    };

    context.pass_on_labels(&job.maker.labels);
    let mut line = format!("{}: {state} ({target}, {})", probe.name, job.timing.in_words());
    if let Some(run) = last {
        context.pass_on_labels(&run.labels);
        line += &format!("\n   {}", one_line(&run.text, 200));
    }
    Ok(line)
}
