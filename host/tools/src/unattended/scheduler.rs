//! `scheduler`: reminders, and tasks that take a turn at set times or when an event comes.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use serde_json::Value;
use toolkeep_agent::{Agent, Event};
use toolkeep_core::text::one_line;
use toolkeep_gate::{Action, ActionParameters, Builtin, Change, Context, Data, Principal, Summary};
use toolkeep_packages::Packages;
use toolkeep_plugins::Plugins;
use toolkeep_schedule::events::{Position, Sources};
use toolkeep_schedule::{Ended, Holder, Job, Jobs, Kind, Source, TaskRunner, Verdict, Work, clock};

use super::folders::ungranted_folders;
use super::operation::Operation;
use super::recipient::sending_reminder;
use super::task_args::Args;
use super::task_change::TaskChange;
use super::task_source::{catch_up, poll_now, try_source};
use super::visible_jobs::{VisibleJobs, refuse_date};
use crate::machine::Machine;

/// `create` takes all but the first.
const UPDATE_PARAMETERS: &[&str] = &[
    "id", "name", "schedule", "on", "filter", "start", "end", "prompt", "message", "to", "chat", "model", "timezone",
    "oneshot", "trusted", "urls", "commands",
];

pub(crate) struct Scheduler {
    pub(crate) machine: Arc<Machine>,
    pub(crate) packages: Packages,
    pub(crate) plugins: Arc<Plugins>,
    pub(crate) agent: Arc<Agent>,
}

#[async_trait]
impl Builtin for Scheduler {
    const NAME: &str = "scheduler";
    const DESCRIPTION: &str = "Use create to set a reminder or task, and list to show them. message is sent as it \
        is; prompt starts a turn, which may use its urls, commands and, if trusted, standing approvals.";
    const HAS_PUBLIC_ERRORS: bool = true;
    const ACTIONS: &[ActionParameters] = &[
        ("create", UPDATE_PARAMETERS.split_at(1).1),
        ("list", &[]),
        ("update", UPDATE_PARAMETERS),
        ("delete", &["id", "name"]),
        ("pause", &["id", "name", "until"]),
        ("resume", &["id", "name"]),
        ("run", &["id", "name"]),
        ("history", &["id", "name"]),
    ];
    type Args = Args;

    /// Explains a date in the wrong argument. The gate's usual advice is to use `update`, which would replace the task's
    /// schedule with that date.
    fn check_arguments(args: &Value) -> Result<()> {
        let is_given = |name: &str| args[name].as_str().is_some_and(|text| !text.trim().is_empty());
        match args["action"].as_str() {
            Some("pause") if is_given("schedule") || is_given("end") => {
                bail!("the action pause takes its date as `until`, so nothing was done")
            }
            Some("create" | "update") if is_given("until") => {
                bail!("`until` is for the action pause, so nothing was done. A task's last day is `end`")
            }
            _ => refuse_date(args, "id, name"),
        }
    }

    fn describe(&self, args: &Args, principal: &Principal) -> Result<Action> {
        let visible = VisibleJobs::open(&self.machine.setup, &Kind::TASKS, principal)?;
        let named = || args.task(&visible);
        // Each caller sees only their own tasks, so a guest user may work with those.
        let changing = |verb: &str, job: &Job| {
            Action::reading(Data::Open)
                .changing(Change::Lasting)
                .shown_as(Summary::new(format!("{} {}", verb.to_lowercase(), job.title()), ""))
        };
        // A task with a prompt uses the owner's model, unlike a reminder.
        let starting = |verb: &str, job: &Job| match (&job.work, &job.maker.recipient) {
            (Work::Task(task), Some(recipient)) => sending_reminder(changing(verb, job), recipient, &task.message),
            _ if job.work.kind() == Kind::Turn || !job.on().is_empty() => {
                Action { reads: Data::Owners, ..changing(verb, job) }
            }
            _ => changing(verb, job),
        };
        Ok(match args.action {
            Operation::Create | Operation::Update => TaskChange::new(&visible, args)?.describe(&self.machine)?,
            Operation::List => Action::reading(Data::Open),
            Operation::History => named().map(|_| Action::reading(Data::Open))?,
            Operation::Delete => {
                let job = named()?;
                visible.check_deletable(&job)?;
                changing("Delete", &job)
            }
            Operation::Pause => {
                let job = named()?;
                match args.end_of_pause(&job)? {
                    // This also resumes a task that was paused for good.
                    Some(until) => {
                        let detail = format!("Until {}", clock::tell(until, &job.timing.time_zone()));
                        let action = if job.is_paused { starting("Pause", &job) } else { changing("Pause", &job) };
                        action.shown_as(Summary::new(format!("pause {}", job.title()), detail))
                    }
                    None => changing("Pause", &job),
                }
            }
            Operation::Resume => starting("Resume", &named()?),
            Operation::Run => starting("Run", &named()?).with_own_deadline(),
        })
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let visible = VisibleJobs::open(&self.machine.setup, &Kind::TASKS, context.principal())?;
        let named = || -> Result<Job> {
            let job = args.task(&visible)?;
            // The answer quotes the task's name.
            context.pass_on_labels(&job.maker.labels);
            Ok(job)
        };
        match args.action {
            Operation::Create | Operation::Update => self.save(&visible, &args, context).await,
            Operation::List => {
                let mut open = visible.all()?;
                open.retain(|job| job.is_running || job.is_paused || job.wanted_at.is_some() || job.has_runs_to_come());
                visible.list(open, "No tasks are scheduled.", |job| line(&visible.jobs, job, context))
            }
            Operation::Delete => visible.delete(&named()?),
            Operation::Pause => {
                let job = named()?;
                catch_up(&self.sources(), &visible.jobs, &job).await?;
                match args.end_of_pause(&job)? {
                    Some(until) => visible.pause_until(&job, until),
                    None => visible.set_paused(&job, true),
                }
            }
            Operation::Resume => self.resume(&visible, &named()?, context).await,
            Operation::Run => self.run_now(&visible, &named()?, context).await,
            Operation::History => {
                let job = named()?;
                let title = job.title();
                let runs = visible.runs(&job, context)?;
                Ok(if runs.is_empty() {
                    format!("There has been no run of {title}.")
                } else {
                    format!("The last runs of {title}:\n{}", runs.join("\n"))
                })
            }
        }
    }
}

impl Scheduler {
    async fn save(&self, visible: &VisibleJobs<'_>, args: &Args, context: &Context) -> Result<String> {
        let change = TaskChange::new(visible, args)?;
        let mut notes = Vec::new();
        if context.principal().may_learn_about_machine() {
            notes = ungranted_folders(&change.task, &self.packages).await?;
        }
        self.check_chat_is_trusted(&change.task.chat).await?;
        let mut first_poll = None;
        if change.needs_source_tried() {
            first_poll = try_source(&self.sources(), &change.task, context).await?;
        }
        if let Some(old) = change.job_with_other_options() {
            catch_up(&self.sources(), &visible.jobs, old).await?;
        }
        let job = change.apply(visible, context)?;
        if let Some(found) = first_poll {
            visible.jobs.store_poll(&job, &Position::default(), &found)?;
        }
        let done = if args.action == Operation::Create { "Created" } else { "Updated" };
        let mut lines = vec![visible.confirmation(done, &job)];
        lines.extend(notes);
        Ok(lines.join("\n"))
    }

    /// On a channel plugin that is not trusted, even the owner is a guest user.
    async fn check_chat_is_trusted(&self, chat: &str) -> Result<()> {
        let Some((service, _)) = chat.split_once(':') else { return Ok(()) };
        let catalogue = self.packages.catalogue().await?;
        let mut plugins = catalogue.skills.iter().filter(|skill| skill.version.callbacks.channel.is_some());
        ensure!(
            plugins.all(|skill| skill.name != service || skill.is_trusted()),
            "the plugin {service} is not trusted, so no task reports there. To trust it: toolkeep skill trust {service}"
        );
        Ok(())
    }

    fn sources(&self) -> Sources<'_> {
        Sources { setup: &self.machine.setup, plugins: &self.plugins }
    }

    /// A task with `on` is polled at once, so that all that happens after the call is new to it.
    async fn resume(&self, visible: &VisibleJobs<'_>, job: &Job, context: &Context) -> Result<String> {
        catch_up(&self.sources(), &visible.jobs, job).await?;
        let confirmation = visible.set_paused(job, false)?;
        let Some(job) = visible.jobs.get(job.id)? else { return Ok(confirmation) };
        Ok(match poll_now(&self.sources(), &visible.jobs, &job, context).await {
            Ok(()) => confirmation,
            Err(error) => format!("{confirmation}\nIts source fails at the moment: {error:#}"),
        })
    }

    /// With no daemon to hand it to, the task runs here, and its result is the call's.
    async fn run_now(&self, visible: &VisibleJobs<'_>, job: &Job, context: &Context) -> Result<String> {
        let jobs = &visible.jobs;
        if visible.has_daemon {
            ensure!(!job.is_running, "{} is running already", job.title());
            poll_now(&self.sources(), jobs, job, context).await?;
            jobs.change(job.id, |job| job.wanted_at = Some(clock::now()))?;
            return Ok(format!("Started {}. It reports to its chat.", job.title()));
        }
        ensure!(job.maker.identity.is_none(), "a task from a chat runs only in the daemon; start `toolkeep run`");
        ensure!(job.maker.recipient.is_none(), "only the daemon sends a reminder to someone; start `toolkeep run`");
        let holder = Holder::new(&self.machine.setup.home)?;
        jobs.recover(&holder)?;
        poll_now(&self.sources(), jobs, job, context).await?;
        let claim = jobs.claim_now(job.id, &holder)?;
        let ended = match &job.work {
            Work::Task(task) if task.prompt.is_empty() => claim.reminder(&task.message),
            _ => {
                let observe = |event: Event<'_>| {
                    if let Event::Called(_, outcome) = event {
                        context.report.lock().absorb(&outcome.report);
                    }
                };
                let runner = TaskRunner { setup: &self.machine.setup, agent: &self.agent, gate: &context.gate, jobs };
                runner.run(&claim, context.caller.clone(), &observe).await
            }
        };
        let ended = Ended { is_seen: true, ..ended };
        jobs.finish(&claim, &ended)?;
        context.pass_on_labels(&ended.labels);
        match ended.verdict {
            Verdict::Ok => Ok(ended.text),
            Verdict::Quiet => Ok("It had nothing to report.".into()),
            _ => bail!("the run of {} failed: {}", job.title(), ended.text),
        }
    }
}

fn line(jobs: &Jobs, job: &Job, context: &Context) -> Result<String> {
    context.pass_on_labels(&job.maker.labels);
    let Work::Task(task) = &job.work else { return Ok(String::new()) };
    let next = job.next_at.map(|time| format!("next {}", clock::show(time, &job.timing.time_zone())));
    let flags = [
        (job.is_paused, "paused"),
        (!job.awaited_sign_ins().is_empty(), "until the owner signs in"),
        (job.is_running, "running"),
        (task.trusted, "trusted"),
        (job.source == Source::Config, "from the config"),
    ];
    let mut parts = vec![if job.is_once() && task.on.is_empty() { "once".into() } else { job.when_in_words() }];
    if !job.is_paused || job.is_once() {
        parts.extend(next);
    }
    parts.extend(job.maker.recipient.iter().map(|recipient| format!("for {}", recipient.name)));
    parts
        .extend(job.timing.resumes_at().map(|at| format!("paused until {}", clock::tell(at, &job.timing.time_zone()))));
    for (label, value) in [("reports to", &task.chat), ("model", &task.model)] {
        if !value.is_empty() {
            parts.push(format!("{label} {value}"));
        }
    }
    if job.names_zone() {
        parts.push(format!("in {}", job.timing.zone_in_words()));
    }
    parts.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.into()));
    let (label, text) = if task.prompt.is_empty() { ("message", &task.message) } else { ("prompt", &task.prompt) };
    let mut line = format!("{}. {} ({})\n   {label}: {}", job.id, task.name, parts.join("; "), one_line(text, 200));
    if let Some(why) = jobs.source_failure(job)? {
        context.pass_on_labels(&job.failure_labels());
        line += &format!("\n   Its source fails: {}", one_line(&why, 500));
    }
    Ok(line)
}
