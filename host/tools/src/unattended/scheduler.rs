use std::sync::{Arc, Weak};

use anyhow::{Context as _, Result, bail, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use toolkeep_agent::{Agent, Event};
use toolkeep_core::text::one_line;
use toolkeep_core::{ActionParameters, Builtin, Caller, Context, Effects};
use toolkeep_packages::Packages;
use toolkeep_schedule::{Ended, Holder, Job, Kind, Verdict, Work, clock, take_turn};

use super::task_change::Change;
use super::{Shelf, ungranted_folders};
use crate::arguments::optional;
use crate::machine::Machine;

pub(crate) struct Scheduler {
    pub(crate) machine: Arc<Machine>,
    pub(crate) packages: Packages,
    pub(crate) agent: Weak<Agent>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Create,
    List,
    Update,
    Delete,
    Pause,
    Resume,
    Run,
    History,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    pub(super) action: Action,
    pub(super) id: Option<i64>,
    pub(super) name: Option<String>,
    /// Such as "in 30m", "tomorrow at 7pm", "weekdays at 8:30", "every 2h", or cron
    pub(super) schedule: Option<String>,
    pub(super) prompt: Option<String>,
    pub(super) message: Option<String>,
    pub(super) timezone: Option<String>,
    pub(super) oneshot: Option<bool>,
    pub(super) trusted: Option<bool>,
    pub(super) urls: Option<Vec<String>>,
    pub(super) commands: Option<Vec<String>>,
}

#[async_trait]
impl Builtin for Scheduler {
    const NAME: &str = "scheduler";
    const DESCRIPTION: &str = "Use create to set a reminder or task, and list to show them. At its time, message is \
        sent as it is, or prompt starts a turn. With the owner's approval a task may always use its exact urls and \
        commands and, if trusted, standing approvals.";
    const EXPLAINS_TO_GUESTS: bool = true;
    const ACTIONS: &[ActionParameters] = &[
        ("create", &["name", "schedule", "prompt", "message", "timezone", "oneshot", "trusted", "urls", "commands"]),
        ("list", &[]),
        (
            "update",
            &["id", "name", "schedule", "prompt", "message", "timezone", "oneshot", "trusted", "urls", "commands"],
        ),
        ("delete", &["id", "name"]),
        ("pause", &["id", "name"]),
        ("resume", &["id", "name"]),
        ("run", &["id", "name"]),
        ("history", &["id", "name"]),
    ];
    type Args = Args;

    /// The usual remedy would point to `update`, which would replace the task's schedule with that date.
    fn check_arguments(args: &Value) -> Result<()> {
        super::refuse_date(args, "id, name")
    }

    fn effects(&self, args: &Args, caller: &Caller) -> Result<Effects> {
        let shelf = Shelf::open(&self.machine, &Kind::TASKS, caller)?;
        let named = || args.task(&shelf);
        let effects = match args.action {
            Action::Create | Action::Update => Change::new(&shelf, args)?.effects(&shelf)?,
            Action::List => Effects::NONE,
            Action::History => named().map(|_| Effects::NONE)?,
            Action::Delete => shelf.deleting(&named()?)?,
            Action::Pause => shelf.effects("Pause", &named()?),
            Action::Resume => shelf.starting("Resume", &named()?),
            Action::Run => shelf.starting("Run", &named()?).with_own_deadline(),
        };
        Ok(effects.open_to_guests())
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let shelf = Shelf::open(&self.machine, &Kind::TASKS, &context.caller)?;
        let named = || args.task(&shelf).inspect(|job| context.raise_mark(&job.maker.mark));
        match args.action {
            Action::Create | Action::Update => self.save(&shelf, &args, context).await,
            Action::List => {
                let open = shelf
                    .all()?
                    .into_iter()
                    .filter(|job| job.is_running || job.is_paused || job.next_at.or(job.wanted_at).is_some());
                shelf.list(open.collect(), "No tasks are scheduled.", |job| Ok(line(job, context)))
            }
            Action::Delete => shelf.delete(&named()?),
            Action::Pause | Action::Resume => shelf.set_paused(&named()?, args.action == Action::Pause),
            Action::Run => self.run_now(&shelf, &named()?, context).await,
            Action::History => {
                let (job, runs) = named().and_then(|job| Ok((job.title(), shelf.runs(&job, context)?)))?;
                Ok(if runs.is_empty() {
                    format!("There has been no run of {job}.")
                } else {
                    format!("The last runs of {job}:\n{}", runs.join("\n"))
                })
            }
        }
    }
}

impl Args {
    /// The task that `id` or `name` means. Given both, they must mean the same one.
    fn task(&self, shelf: &Shelf<'_>) -> Result<Job> {
        let name = optional(&self.name);
        let job = shelf.find(self.id, name)?;
        ensure!(
            name.is_none_or(|name| name.to_lowercase() == job.name().to_lowercase()),
            "`id` and `name` mean different tasks; give only one of them"
        );
        Ok(job)
    }
}

impl Scheduler {
    async fn save(&self, shelf: &Shelf<'_>, args: &Args, context: &Context) -> Result<String> {
        let change = Change::new(shelf, args)?;
        // A guest user must not learn which folders the machine has.
        let is_owner = context.caller.guest.is_none();
        let notes = if is_owner { ungranted_folders(&change.task, &self.packages).await? } else { Vec::new() };
        let mut lines = vec![change.apply(shelf, context)?];
        lines.extend(notes);
        Ok(lines.join("\n"))
    }

    /// With no daemon to hand it to, it runs here, and its result is the call's.
    async fn run_now(&self, shelf: &Shelf<'_>, job: &Job, context: &Context) -> Result<String> {
        let (jobs, caller) = (&shelf.jobs, &context.caller);
        if shelf.has_daemon {
            ensure!(!job.is_running, "{} is running already", job.title());
            jobs.change(job.id, |job| job.wanted_at = Some(clock::now()))?;
            return Ok(format!("Started {}. It reports to its chat.", job.title()));
        }
        ensure!(job.maker.identity.is_none(), "a task from a chat runs only in the daemon; start `toolkeep run`");
        let holder = Holder::new(&self.machine.setup.home)?;
        jobs.recover(&holder)?;
        let claim = jobs.claim_now(job.id, &holder)?;
        let ended = match &job.work {
            Work::Task(task) if task.prompt.is_empty() => Ended::new(Verdict::Ok, &task.message),
            _ => {
                let agent = self.agent.upgrade().context("toolkeep is shutting down")?;
                let observe = |event: Event<'_>| {
                    if let Event::Called(_, outcome) = event {
                        context.report.lock().absorb(&outcome.report);
                    }
                };
                let own = Caller { session: None, parents: Vec::new(), ..caller.clone() };
                take_turn(&agent, jobs, job, own, &observe).await
            }
        };
        let ended = Ended { is_seen: true, ..ended };
        jobs.finish(&claim, &ended)?;
        context.raise_mark(&ended.mark);
        match ended.verdict {
            Verdict::Ok => Ok(ended.text),
            Verdict::Quiet => Ok("It had nothing to report.".into()),
            _ => bail!("the run of {} failed: {}", job.title(), ended.text),
        }
    }
}

fn line(job: &Job, context: &Context) -> String {
    context.raise_mark(&job.maker.mark);
    let Work::Task(task) = &job.work else { return String::new() };
    let next = job.next_at.map(|time| format!("next {}", clock::show(time, &job.timing.time_zone())));
    let flags = [
        (job.is_paused, "paused"),
        (job.is_running, "running"),
        (task.trusted, "trusted"),
        (job.source == toolkeep_schedule::Source::Config, "from the config"),
    ];
    let mut parts = vec![if job.is_once() { "once".into() } else { job.timing.in_words() }];
    if !job.is_paused || job.is_once() {
        parts.extend(next);
    }
    if job.names_zone() {
        parts.push(format!("in {}", job.timing.zone_in_words()));
    }
    parts.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.into()));
    let (label, text) = if task.prompt.is_empty() { ("message", &task.message) } else { ("prompt", &task.prompt) };
    format!("{}. {} ({})\n   {label}: {}", job.id, task.name, parts.join("; "), one_line(text, 200))
}
