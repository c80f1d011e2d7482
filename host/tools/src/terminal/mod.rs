//! `terminal`: runs a command, and looks after those that go on in the background.

mod plan;
mod rules;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;
use toolkeep_core::text::one_line;
use toolkeep_core::{ActionParameters, Approval, Builtin, Caller, Context, Effects};
use toolkeep_exec::Job;

use self::plan::Plan;
use crate::machine::Machine;

/// `check` waits this long for an end, so that a model which polls does not spend its rounds at once.
const CHECK_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Terminal(pub(crate) Arc<Machine>);

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    Run,
    Check,
    Kill,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    command: Option<String>,
    #[serde(default)]
    action: Action,
    pid: Option<u32>,
    working_dir: Option<String>,
    #[serde(default)]
    confined: bool,
}

#[async_trait]
impl Builtin for Terminal {
    const NAME: &str = "terminal";
    const DESCRIPTION: &str = "Run a shell command, such as git or ls, with sh, in the workspace by default. Plain \
        read-only ones run at once; others ask the owner, unless confined (workspace and system files only, no network). \
        Slow ones return a pid to check or kill.";
    const ACTIONS: &[ActionParameters] =
        &[("run", &["command", "working_dir", "confined"]), ("check", &["pid"]), ("kill", &["pid"])];
    type Args = Args;

    fn effects(&self, args: &Args, caller: &Caller) -> Result<Effects> {
        match args.action {
            Action::Run => Ok(Plan::new(&self.0, args, caller)?.effects),
            Action::Check => self.job(args, caller).map(|_| Effects::NONE),
            Action::Kill => self.job(args, caller).map(|_| Effects::OUTSIDE),
        }
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        match args.action {
            Action::Run => self.start(&args, context).await,
            Action::Check => {
                let job = self.job(&args, &context.caller)?;
                let _ = timeout(CHECK_PATIENCE, job.wait()).await;
                self.describe(&job, context)
            }
            Action::Kill => {
                let job = self.job(&args, &context.caller)?;
                job.end().await;
                self.describe(&job, context)
            }
        }
    }
}

impl Terminal {
    async fn start(&self, args: &Args, context: &Context) -> Result<String> {
        let plan = Plan::new(&self.0, args, &context.caller)?;
        let is_approved = |now: &Approval| context.report.lock().approved.as_ref() == Some(&now.action);
        ensure!(
            plan.effects.approval.as_ref().is_none_or(is_approved),
            "its files changed as it was to start; call it again"
        );
        let (launch, note) = plan.into_launch(&self.0, context)?;
        let job = self.0.supervisor.start(launch)?;
        let patience = Duration::from_secs(self.0.setup.config.terminal.initial_timeout_secs.into());
        let patience = context.caller.unattended.as_ref().and_then(|run| run.patience).unwrap_or(patience);
        let _ = timeout(patience, job.wait()).await;
        let is_done = job.is_done();
        if !is_done {
            job.detach(context.caller.cancel.clone());
        }
        context.report.lock().succeeded = job.ending().map(|_| job.succeeded());
        let note = note.filter(|_| is_done && !job.succeeded()).map(|note| format!("\n[{note}]"));
        Ok(self.describe(&job, context)? + &note.unwrap_or_default())
    }

    fn job(&self, args: &Args, caller: &Caller) -> Result<Arc<Job>> {
        let mut jobs = self.0.supervisor.detached();
        jobs.retain(|job| job.session.as_ref() == caller.conversation());
        jobs.iter().find(|job| Some(job.pid()) == args.pid).cloned().with_context(|| {
            let running = jobs.iter().filter(|job| !job.is_done());
            let shown =
                |job: &Arc<Job>| format!("{} ({})", job.pid(), one_line(job.words.last().map_or("", |line| line), 60));
            let running: Vec<String> = running.map(shown).collect();
            let running = if running.is_empty() { "none".into() } else { running.join(", ") };
            format!("`pid` must be that of a command which this session left in the background. Running: {running}")
        })
    }

    /// How `job` stands, and what it has printed since it was last described.
    fn describe(&self, job: &Job, context: &Context) -> Result<String> {
        let (setup, pid) = (&self.0.setup, job.pid());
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
        context.report.lock().mark = job.source.clone();
        Ok(text)
    }
}
