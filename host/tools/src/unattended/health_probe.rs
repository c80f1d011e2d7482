use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolkeep_config::{Probe, ProbeType, Schedule};
use toolkeep_core::text::one_line;
use toolkeep_core::{ActionParameters, Approval, Builtin, Caller, Context, Effects};
use toolkeep_exec::risk::Level;
use toolkeep_schedule::{Job, Kind, Maker, Prober, Source, Timing, Verdict, Work};

use super::Shelf;
use super::statistics::statistics;
use crate::arguments::optional;
use crate::machine::Machine;
use crate::web::parse_url;

const MAX_PROBES: u32 = 2000;
const IS_PRIVATE: &str = "it is a private address, and network.allow_private does not list it";
/// The options that only some types of probe use.
const OPTIONS_BY_TYPE: [(ProbeType, &[&str]); 4] = [
    (ProbeType::Http, &["method", "headers", "expected_status", "expected_body", "min_cert_days"]),
    (ProbeType::Port, &[]),
    (ProbeType::Command, &["expected_body"]),
    (ProbeType::File, &["max_age_secs"]),
];

pub(crate) struct HealthProbe {
    machine: Arc<Machine>,
    prober: OnceLock<Prober>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    List,
    Delete,
    Pause,
    Resume,
    Run,
    History,
}

/// Beside `action`, these are the keys of a [`Probe`].
#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Args {
    action: Action,
    name: Option<String>,
    probe_type: Option<ProbeType>,
    /// A URL, host:port, command or path
    target: Option<String>,
    schedule: Option<String>,
    consecutive_failures_alert: Option<u32>,
    timeout_secs: Option<u32>,
    method: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    expected_status: Option<u32>,
    expected_body: Option<String>,
    latency_threshold_ms: Option<u32>,
    min_cert_days: Option<u32>,
    max_age_secs: Option<u32>,
    alert_session_ids: Option<Vec<String>>,
}

#[async_trait]
impl Builtin for HealthProbe {
    const NAME: &str = "health_probe";
    const DESCRIPTION: &str = "Tell the user when a site, port, command or file goes down. create starts watching it \
        (every 5m by default), with no model. Alerts once after repeated failures, and once on recovery.";
    const ACTIONS: &[ActionParameters] = &[
        (
            "create",
            &[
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
            ],
        ),
        ("list", &[]),
        ("delete", &["name"]),
        ("pause", &["name"]),
        ("resume", &["name"]),
        ("run", &["name"]),
        ("history", &["name"]),
    ];
    type Args = Args;

    /// The usual remedy would point to `create`, which would make a second probe.
    fn check_arguments(args: &Value) -> Result<()> {
        super::refuse_date(args, "name")
    }

    fn effects(&self, args: &Args, caller: &Caller) -> Result<Effects> {
        let shelf = Shelf::open(&self.machine, &[Kind::Probe], caller)?;
        let named = || shelf.find(None, optional(&args.name));
        match args.action {
            Action::Create => {
                let (probe, timing) = args.probe(&shelf)?;
                let reasons = self.doubts(&probe, caller)?.join(", and ");
                Ok(if reasons.is_empty() {
                    Effects::INTERNAL
                } else {
                    Effects::INTERNAL.asking(describe(&probe, &timing), reasons)
                })
            }
            Action::List => Ok(Effects::NONE),
            Action::History => named().map(|_| Effects::NONE),
            Action::Run => {
                let job = named()?;
                let may_act = matches!(&job.work, Work::Probe(probe) if probe.probe_type == ProbeType::Command || !probe.only_reads());
                let approval = shelf.effects("Run", &job).approval.filter(|_| may_act);
                Ok(Effects { approval, ..Effects::OUTSIDE.with_own_deadline() })
            }
            Action::Delete => shelf.deleting(&named()?),
            Action::Pause => Ok(shelf.effects("Pause", &named()?)),
            Action::Resume => Ok(shelf.effects("Resume", &named()?)),
        }
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let shelf = Shelf::open(&self.machine, &[Kind::Probe], &context.caller)?;
        let named = || shelf.find(None, optional(&args.name));
        match args.action {
            Action::Create => self.create(&shelf, &args, context).await,
            Action::List => shelf.list(shelf.all()?, "There are no probes.", |job| line(&shelf, job, context)),
            Action::Delete => shelf.delete(&named()?),
            Action::Pause | Action::Resume => shelf.set_paused(&named()?, args.action == Action::Pause),
            Action::Run => {
                let job = named()?;
                let ended = self.prober().check(&job, context.gate.clone(), &context.caller).await;
                shelf.jobs.record_check(job.id, &ended)?;
                context.raise_mark(&ended.mark);
                let verdict = if ended.verdict == Verdict::Ok { "is healthy" } else { "failed" };
                Ok(format!("{} {verdict} ({} ms): {}", job.name(), ended.took.as_millis(), ended.text))
            }
            Action::History => {
                let (job, days) = (named()?, self.machine.setup.config.health.result_retention_days);
                Ok(match &shelf.jobs.checks(&job)?[..] {
                    [] => format!("There has been no check of {}.{}", job.name(), shelf.caveat()),
                    checks => {
                        let runs = shelf.runs(&job, context)?.join("\n");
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
        let setup = &self.machine.setup;
        self.prober.get_or_init(|| Prober::new(&setup.home, &setup.config, &setup.secrets))
    }

    /// Why making `probe` asks. Nothing is looked up for this, since even a name can carry data.
    fn doubts(&self, probe: &Probe, caller: &Caller) -> Result<Vec<String>> {
        let mut doubts = Vec::from_iter(caller.doubt());
        if probe.probe_type == ProbeType::Command {
            let risk = self.machine.unless_blocked(&probe.target, &self.machine.working_dir(None)?)?;
            let why = format!(
                "its command would run unasked, and its risk is {}: {}",
                risk.level.as_str(),
                risk.reasons.join("; ")
            );
            doubts.extend((risk.level > Level::Safe).then_some(why));
        }
        let others = [
            (probe.address()?.is_some_and(|url| self.prober().net().is_blocked_without_lookup(&url)), IS_PRIVATE),
            (!probe.only_reads(), "its requests may change something"),
            (probe.sends_a_secret(), "it sends one of your secrets"),
            (
                probe.alert_session_ids.iter().any(|chat| Some(&**chat) != caller.chat.as_deref()),
                "it alerts other chats",
            ),
        ];
        doubts.extend(others.into_iter().filter(|(holds, _)| *holds).map(|(_, why)| why.into()));
        Ok(doubts)
    }

    async fn create(&self, shelf: &Shelf<'_>, args: &Args, context: &Context) -> Result<String> {
        let ((probe, timing), net) = (args.probe(shelf)?, self.prober().net());
        ensure!(
            shelf.jobs.count(shelf.kinds, None)?.0 < MAX_PROBES,
            "there can be at most {MAX_PROBES} probes; delete one"
        );
        let is_approved = match probe.address()? {
            Some(url) if net.is_blocked_without_lookup(&url) => true,
            Some(url) if net.is_blocked(&url).await => {
                let approval = Approval::once(describe(&probe, &timing), IS_PRIVATE.into());
                context.gate.approve(Self::NAME, &approval, context).await.map(|()| true)?
            }
            Some(_) => false,
            None => context.report.lock().approval.is_some(),
        };
        let mut job =
            Job::new(Source::Tool, Work::Probe(probe), timing, Maker { is_approved, ..Maker::of(&context.caller) });
        shelf.jobs.add(&mut job).map(|()| shelf.outlook("Created", &job))
    }
}

impl Args {
    fn probe(&self, shelf: &Shelf<'_>) -> Result<(Probe, Timing)> {
        let given = json!(self).as_object().cloned().unwrap_or_default().into_iter();
        let trimmed = given.map(|(key, value)| (key, value.as_str().map_or(value.clone(), |text| text.trim().into())));
        let given: Value = trimmed.filter(|(_, value)| !value.is_null() && value != "" && value != 0).collect();
        let mut probe = Probe::deserialize(given)?;
        if probe.probe_type == ProbeType::Http && !probe.target.is_empty() {
            probe.target = parse_url(&probe.target)?.into();
        }
        if probe.name.is_empty() {
            probe.name = one_line(&probe.target, 60);
        }
        probe.check()?;
        check_options(&probe)?;
        ensure!(
            shelf.named(&probe.name)?.is_empty(),
            "a probe is named {} already; delete it, or choose another name",
            probe.name
        );
        let timing = Timing::new(&probe.schedule, "", &shelf.jobs.config)?;
        ensure!(!matches!(timing.schedule, Schedule::Once(_)), "a probe's schedule repeats, as in \"every 5m\"");
        Ok((probe, timing))
    }
}

/// Refuses an option that this type of probe would never check.
fn check_options(probe: &Probe) -> Result<()> {
    let given = json!(Probe { method: probe.method.to_uppercase(), ..probe.clone() });
    let defaults = json!(Probe::default());
    let own = OPTIONS_BY_TYPE.iter().filter(|(kind, _)| *kind == probe.probe_type);
    let own: Vec<&str> = own.flat_map(|(_, options)| *options).copied().collect();
    for option in OPTIONS_BY_TYPE.iter().flat_map(|(_, options)| *options) {
        ensure!(
            own.contains(option) || given[option] == defaults[option],
            "with the `probe_type` {}, `{option}` is not used, so nothing was done. Leave it out; this type's options are {}",
            given["probe_type"],
            [&own[..], &["timeout_secs", "latency_threshold_ms", "consecutive_failures_alert"]].concat().join(", ")
        );
    }
    Ok(())
}

/// Every setting that is not its default.
fn describe(probe: &Probe, timing: &Timing) -> String {
    let own = json!(Probe { schedule: timing.in_words(), ..probe.clone() });
    let usual = json!(Probe::default());
    let set = own.as_object().into_iter().flatten().filter(|(key, value)| usual[key] != **value);
    let lines =
        set.map(|(key, value)| format!("\n{key}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
    format!("Create a probe{}", lines.collect::<String>())
}

fn line(shelf: &Shelf<'_>, job: &Job, context: &Context) -> Result<String> {
    let Work::Probe(probe) = &job.work else { return Ok(String::new()) };
    let last = shelf.jobs.runs(job, 2)?.into_iter().find(|run| !run.text.is_empty());
    let state = match job.failures() {
        _ if job.is_paused => "paused".into(),
        0 if last.is_none() => "not checked yet".into(),
        0 => "healthy".into(),
        count => format!("failing, {count} in a row"),
    };
    let found = last.map(|run| (context.raise_mark(&run.mark), format!("\n   {}", one_line(&run.text, 200))).1);
    // A URL from the config may hold a token.
    let url = probe.address()?.filter(|_| probe.probe_type == ProbeType::Http);
    let target = url.map_or_else(
        || one_line(&probe.target, 100),
        |url| format!("{}{}", url.origin().ascii_serialization(), url.path()),
    );
    Ok(format!("{}: {state} ({target}, {}){}", probe.name, job.timing.in_words(), found.unwrap_or_default()))
}
