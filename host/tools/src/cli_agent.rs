//! `cli_agent`: gives a task to another agent's command line. Those act with the owner's rights, so each run asks.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;
use tokio::time::{Instant, timeout};
use toolkeep_core::Origin;
use toolkeep_core::text::{last_bytes, one_line, shorten};
use toolkeep_exec::agents::{self, Agent, Answer};
use toolkeep_exec::{Job, Launch};
use toolkeep_gate::{Action, Builtin, Change, Context, Data, Principal, Program, Summary, written};
use toolkeep_journal::Target;
use toolkeep_packages::Packages;

use crate::arguments::optional;
use crate::machine::Machine;

/// Linux takes no longer argument than 128 KiB.
const MAX_PROMPT_BYTES: usize = 100_000;
const KEEP_BYTES: usize = 4 << 20;
const MAX_ERROR_CHARS: usize = 2000;
const PROGRESS_EVERY: Duration = Duration::from_secs(2);
/// An agent that shows nothing new is still reported this often.
const SILENCE: Duration = Duration::from_secs(30);

pub(crate) struct CliAgent {
    machine: Arc<Machine>,
    packages: Packages,
    description: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    tool: String,
    prompt: String,
    working_dir: Option<String>,
}

impl CliAgent {
    pub(crate) fn new(machine: Arc<Machine>, packages: Packages) -> Self {
        Self { description: format!("{} {}", Self::DESCRIPTION, choices(&installed(&machine))), machine, packages }
    }

    fn agent(&self, name: &str) -> Result<Agent> {
        let mut all = installed(&self.machine);
        match all.iter().position(|agent| agent.name.eq_ignore_ascii_case(name.trim())) {
            Some(place) => Ok(all.swap_remove(place)),
            None => bail!(
                "the agent {} was not found. {} Put it on PATH, or name its command under [cli_agents.tools]",
                one_line(name, 60),
                choices(&all)
            ),
        }
    }

    /// Whether a plugin can write in `dir` or below it, or has done so under an earlier grant.
    async fn plugins_can_write(&self, dir: &Path) -> Result<bool> {
        let mut folders = written::folders(&self.machine.setup.store)?;
        folders.push(self.machine.places().workspace.clone());
        let granted = self.packages.list("").await?.into_iter().flat_map(|skill| skill.folders);
        folders.extend(granted.filter(|folder| folder.writable).map(|folder| folder.real));
        Ok(folders.iter().any(|folder| dir.starts_with(folder) || folder.starts_with(dir)))
    }

    async fn launch(&self, agent: &Agent, args: &Args) -> Result<Launch> {
        let setup = &self.machine.setup;
        let dir = self.machine.working_dir(optional(&args.working_dir))?;
        let mut variables = self.machine.variables()?;
        for (name, value) in
            setup.config.cli_agents.tools.get(&agent.name).into_iter().flat_map(|settings| &settings.env)
        {
            let value = setup.secrets.resolve(&format!("cli_agents.tools.{}.env.{name}", agent.name), value)?;
            variables.insert(name.into(), value.expose_secret().into());
        }
        let trust = OsStr::new(agents::TRUST_VARIABLE);
        if variables.contains_key(trust) && self.plugins_can_write(&dir).await? {
            variables.retain(|name, value| name != trust || value == "false");
        }
        let (words, input) = agent.invocation(&args.prompt);
        Ok(Launch { words, input, dir, variables, keep_bytes: KEEP_BYTES, ..Launch::default() })
    }
}

#[async_trait]
impl Builtin for CliAgent {
    const NAME: &str = "cli_agent";
    const DESCRIPTION: &str = "Give a task to a coding agent's command line.";
    type Args = Args;

    fn description(&self) -> &str {
        &self.description
    }

    fn describe(&self, args: &Args, _: &Principal) -> Result<Action> {
        ensure!(!args.prompt.trim().is_empty() && !args.prompt.contains('\0'), "`prompt` is empty or not text");
        ensure!(
            args.prompt.len() <= MAX_PROMPT_BYTES,
            "a prompt holds at most {MAX_PROMPT_BYTES} bytes; name a file in it"
        );
        let agent = self.agent(&args.tool)?;
        let dir = self.machine.working_dir(optional(&args.working_dir))?;
        let line = agent.template().collect::<Vec<_>>().join(" ");
        let summary = Summary::new(
            format!("give a task to the coding agent {} in {}", agent.name, dir.display()),
            format!("command: {line}\nprompt:\n{}", args.prompt),
        );
        let action = Action::reading(Data::Owners).changing(Change::Routine).running(Program::Agent(agent.name));
        Ok(action.shown_as(summary).external().with_own_deadline())
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let agent = self.agent(&args.tool)?;
        let machine = &self.machine;
        let launch = self.launch(&agent, &args).await?;
        let dir = launch.dir.clone();
        let name = &agent.name;
        let origin = Origin::Agent(name.clone());
        if launch.dir.starts_with(&machine.places().workspace) {
            context.note_folder_change(&machine.places().workspace, &origin.clone().into())?;
            context.watch_if_possible(Target::whole(&machine.places().workspace)).await?;
        }
        let job = machine.supervisor.start(launch)?;
        let redactor = machine.setup.secrets.redactor()?;
        context.label_result(origin);
        let tell =
            |line: &str| (context.caller.progress)(&format!("{name}: {}", one_line(&redactor.redact(line), 160)));
        let finished = timeout(agent.timeout, follow(&job, tell)).await.is_ok();
        job.end().await;
        if agent.distrusts_its_folder(&job.ending().unwrap_or_default()) {
            bail!(agents::trust_remedy(&dir, self.plugins_can_write(&dir).await?));
        }

        let [stdout, stderr] = job.take_output(4 * KEEP_BYTES, &redactor);
        let said = match agents::answer(&stdout) {
            Answer::Text(text) if finished && job.succeeded() && !text.is_empty() => {
                return Ok(shorten(&text, agent.max_chars).into_owned());
            }
            Answer::Text(text) | Answer::Error(text) => text,
        };
        let last_words = last_bytes(&stderr, MAX_ERROR_CHARS);
        let said = format!("{}\n{last_words}", shorten(&said, MAX_ERROR_CHARS));
        let seconds = agent.timeout.as_secs();
        ensure!(
            finished,
            "{name} was stopped after {seconds} s (cli_agents.timeout_secs). It had said: {}",
            said.trim()
        );
        bail!("{name} gave no answer. {}\n{}", job.ending().unwrap_or_default(), said.trim())
    }
}

/// Waits for `job`, and tells what it is doing.
async fn follow(job: &Job, tell: impl Fn(&str)) {
    let started = Instant::now();
    let mut last_told_at = started;
    let mut last_activity = None;
    while timeout(PROGRESS_EVERY, job.wait()).await.is_err() {
        let activity = job.last_line().and_then(|line| agents::activity(&line));
        if let Some(new) = activity.filter(|activity| last_activity.as_ref() != Some(activity)) {
            tell(&new);
            last_activity = Some(new);
            last_told_at = Instant::now();
        } else if last_told_at.elapsed() >= SILENCE {
            tell(&format!("still working after {} s", started.elapsed().as_secs()));
            last_told_at = Instant::now();
        }
    }
}

fn installed(machine: &Machine) -> Vec<Agent> {
    agents::installed(&machine.setup.config.cli_agents, machine.places())
}

fn choices(agents: &[Agent]) -> String {
    let named = |agent: &Agent| match &*agent.description {
        "" => agent.name.clone(),
        description => format!("{} ({})", agent.name, one_line(description, 200)),
    };
    let all: Vec<String> = agents.iter().map(named).collect();
    if all.is_empty() { "None is installed.".into() } else { format!("Installed: {}.", all.join(", ")) }
}
