//! `terminal`: runs a command, and looks after those that go on in the background.

mod folders;
mod labels;
mod plan;
mod skill;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;
use toolkeep_core::text::one_line;
use toolkeep_exec::{Job, without_credentials};
use toolkeep_gate::{Action, ActionParameters, Builtin, Change, Context, Data, Principal};
use toolkeep_packages::{Catalogue, Packages};
use toolkeep_skills::Skills;

use self::plan::{Prepared, Request};
use self::skill::{SkillCommand, SkillRun};
use crate::arguments::optional;
use crate::machine::Machine;

/// `check` waits this long for an end, so that a model which polls does not spend its rounds at once.
const CHECK_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Terminal {
    machine: Arc<Machine>,
    packages: Packages,
    skills: Arc<Skills>,
    /// The skills' commands that have gone on in the background, by their pid.
    skill_runs: Mutex<HashMap<u32, SkillRun>>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    #[default]
    Run,
    Check,
    Kill,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    command: Option<String>,
    #[serde(default)]
    action: Operation,
    pid: Option<u32>,
    working_dir: Option<String>,
    #[serde(default)]
    confined: bool,
    skill: Option<String>,
}

#[async_trait]
impl Builtin for Terminal {
    const NAME: &str = "terminal";
    const DESCRIPTION: &str = "Run a shell command, such as git or ls, with sh, in the workspace by default. Plain \
        read-only ones run at once; others ask the owner, unless confined (the workspace and granted folders, no network). \
        Slow ones return a pid to check or kill.";
    const ACTIONS: &[ActionParameters] =
        &[("run", &["command", "working_dir", "confined", "skill"]), ("check", &["pid"]), ("kill", &["pid"])];
    type Args = Args;

    fn describe(&self, args: &Args, principal: &Principal) -> Result<Action> {
        match args.action {
            Operation::Run => match optional(&args.skill) {
                Some(skill) => self.skill_command(args, skill, &self.packages.latest_catalogue())?.describe(),
                None => args.request()?.describe(&self.machine),
            },
            Operation::Check => {
                self.job(args, principal)?;
                Ok(Action::reading(Data::Owners))
            }
            Operation::Kill => {
                self.job(args, principal)?;
                Ok(Action::reading(Data::Owners).changing(Change::Routine).external())
            }
        }
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        match args.action {
            Operation::Run => self.start(&args, context).await,
            Operation::Check => {
                let job = self.job(&args, context.principal())?;
                let _ = timeout(CHECK_PATIENCE, job.wait()).await;
                self.progress_in_background(&job, context)
            }
            Operation::Kill => {
                let job = self.job(&args, context.principal())?;
                job.end().await;
                self.progress_in_background(&job, context)
            }
        }
    }
}

impl Args {
    fn request(&self) -> Result<Request<'_>> {
        let line =
            self.command.as_deref().filter(|line| !line.trim().is_empty()).context("this action needs `command`")?;
        Ok(Request { line, working_dir: optional(&self.working_dir), wants_confinement: self.confined })
    }
}

impl Terminal {
    pub(crate) fn new(machine: Arc<Machine>, packages: Packages, skills: Arc<Skills>) -> Self {
        Self { machine, packages, skills, skill_runs: Mutex::default() }
    }

    fn skill_command<'a>(&'a self, args: &'a Args, skill: &str, catalogue: &'a Catalogue) -> Result<SkillCommand<'a>> {
        self.skills.check_enabled()?;
        SkillCommand::new(args.request()?, skill, catalogue, &self.machine)
    }

    async fn prepare(&self, args: &Args, context: &Context) -> Result<Prepared> {
        let Some(skill) = optional(&args.skill) else { return args.request()?.prepare(&self.machine, context).await };
        let catalogue = self.packages.catalogue().await?;
        self.skill_command(args, skill, &catalogue)?.prepare(&self.skills.environments, context).await
    }

    async fn start(&self, args: &Args, context: &Context) -> Result<String> {
        let Prepared { launch, downloads, skill_run } = self.prepare(args, context).await?;
        let is_confined = launch.confinement.is_some();
        let job = self.machine.supervisor.start(launch)?;

        // Its changes are recorded once all its processes have ended, which may be long after this call.
        let done = job.until_done();
        let labels = context.labels_for_storing();
        let journal = context.gate.journal().clone();
        let watches = context.take_watches();
        let recording = tokio::spawn(async move {
            done.await;
            watches.end().await;
            if let Err(error) = downloads.label(&labels, &journal) {
                tracing::warn!("what a command has fetched is not labelled: {error:#}");
            }
        });

        let usual_wait = Duration::from_secs(self.machine.setup.config.terminal.initial_timeout_secs.into());
        let wait = context.principal().job().and_then(|job| job.command_timeout).unwrap_or(usual_wait);
        let _ = timeout(wait, job.wait()).await;
        let is_done = job.is_done();
        if is_done {
            recording.await?;
        } else {
            job.detach(context.caller.cancel.clone());
            if let Some(run) = &skill_run {
                run.end_when_revoked(&job, &self.packages);
            }
            self.remember_run(&job, skill_run.clone());
        }
        context.report.lock().succeeded = job.ending().map(|_| job.succeeded());

        let mut text = self.progress_of(&job, skill_run.as_ref(), context)?;
        let has_failed_confined = is_confined && is_done && !job.succeeded();
        if let Some(run) = skill_run {
            if has_failed_confined && let Some(advice) = run.advice(&text) {
                text += &format!("\n[{advice}]");
            }
        } else if has_failed_confined {
            text += "\n[It ran confined: with no network, and few files beyond the workspace and the granted folders that it names.]";
        }
        Ok(text)
    }

    /// Keeps `run` for as long as its `job` can be checked.
    fn remember_run(&self, job: &Job, run: Option<SkillRun>) {
        let others = self.machine.supervisor.detached();
        let mut runs = self.skill_runs.lock();
        runs.retain(|pid, _| *pid != job.pid() && others.iter().any(|other| other.pid() == *pid));
        runs.extend(run.map(|run| (job.pid(), run)));
    }

    fn progress_in_background(&self, job: &Job, context: &Context) -> Result<String> {
        let run = self.skill_runs.lock().get(&job.pid()).cloned();
        self.progress_of(job, run.as_ref(), context)
    }

    /// The background job of this conversation that `pid` names.
    fn job(&self, args: &Args, principal: &Principal) -> Result<Arc<Job>> {
        let mut jobs = self.machine.supervisor.detached();
        jobs.retain(|job| job.session.as_ref() == principal.conversation());
        if let Some(job) = jobs.iter().find(|job| Some(job.pid()) == args.pid) {
            return Ok(job.clone());
        }

        let shown =
            |job: &Arc<Job>| format!("{} ({})", job.pid(), one_line(job.words.last().map_or("", |line| line), 60));
        let running: Vec<String> = jobs.iter().filter(|job| !job.is_done()).map(shown).collect();
        let running = if running.is_empty() { "none".into() } else { running.join(", ") };
        bail!("`pid` must be that of a command which this session left in the background. Running: {running}")
    }

    /// How `job` stands, and what it has printed since the last such report.
    fn progress_of(&self, job: &Job, skill_run: Option<&SkillRun>, context: &Context) -> Result<String> {
        let setup = &self.machine.setup;
        let pid = job.pid();
        let next = format!("with pid {pid}: check gives more output, and kill ends it.");
        let mut text = match (job.is_done(), job.ending()) {
            (true, ending) => ending.unwrap_or_else(|| "It could not be ended, since it runs as another user.".into()),
            (false, Some(ending)) => format!("{ending}\nWhat it started is still running in the background {next}"),
            (false, None) => format!("Still running in the background {next}"),
        };
        let outputs = job.take_output(setup.config.terminal.max_output_chars as usize, &*setup.secrets.redactor()?);
        for (label, output) in ["", "stderr:\n"].iter().zip(outputs).filter(|(_, output)| !output.is_empty()) {
            text.extend(["\n", label, output.strip_suffix('\n').unwrap_or(&output)]);
        }
        context.pass_on_labels(&job.labels);
        if let Some(run) = skill_run {
            run.report(&text, context);
        } else if !context.was_approved()
            && let Some(hidden) = without_credentials(&text)
        {
            text = hidden + "\n[What looked like a credential is hidden here. Do not write the placeholder to a file.]";
        }
        Ok(text)
    }
}
