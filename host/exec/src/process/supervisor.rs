//! Starts programs, keeps a record of them, and ends them.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use tempfile::TempDir;
use toolkeep_config::Home;
use toolkeep_config::files::{Lock, create_private_dir, ensure_room, remove_tree};

use super::job::{Job, Running};
use super::launch::Launch;
use super::tree::{TOKEN_VARIABLE, Tree};
use crate::confine;
use crate::environment;

const MAX_RUNNING: usize = 32;
/// This many jobs that ended in the background can still be checked.
const MAX_REMEMBERED: usize = 64;

/// Starts processes, each in a session of its own, and keeps a record of them in `run/`.
pub struct Supervisor {
    home: Home,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// This process's name in `run/`, and the lock that shows it to be alive. Taken with the first job.
    own: Option<(String, Lock)>,
    jobs: Vec<Arc<Job>>,
    started: u64,
    is_closed: bool,
}

impl Supervisor {
    /// Ends what any killed toolkeep of this home left running.
    pub fn new(home: &Home) -> Arc<Self> {
        for entry in home.running().read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if let Ok(Some(_lock)) = Lock::try_take(&home.lock(&format!("run-{name}"))) {
                let ended = end_all(&name, &entry.path());
                if ended > 0 {
                    tracing::warn!("ended {ended} processes that a killed toolkeep had left running");
                }
            }
        }
        Arc::new(Self { home: home.clone(), state: Mutex::default() })
    }

    /// Starts `launch`. It is ended when the result is dropped, unless that was detached.
    pub fn start(&self, launch: Launch) -> Result<Running> {
        let mut state = self.state.lock();
        ensure!(!state.is_closed, "toolkeep is shutting down");
        state.forget_ended_jobs();
        // The config bounds the servers, and a full set of commands must not keep one from starting again.
        let commands = state.jobs.iter().filter(|job| !job.is_done() && !job.is_interactive).count();
        ensure!(
            launch.is_interactive || commands < MAX_RUNNING,
            "{MAX_RUNNING} commands are running already, in all sessions together; wait for one, or kill one of this session's"
        );

        let name = state.name(&self.home)?;
        let folder = self.home.running().join(&name);
        create_private_dir(&folder)?;
        state.started += 1;
        let token = format!("{name}.{}.", state.started);

        let temporary = match launch.confinement {
            Some(_) => Some(tempfile::Builder::new().prefix("tmp").tempdir_in(folder.canonicalize()?)?),
            None => None,
        };
        let mut command = command_for(&launch, &token, temporary.as_ref().map(TempDir::path))?;
        command.env(TOKEN_VARIABLE, &token).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.stdin(if launch.input.is_empty() && !launch.is_interactive { Stdio::null() } else { Stdio::piped() });
        own_session(&mut command);
        let spawned = tokio::process::Command::from(command).spawn();
        let child = spawned.with_context(|| format!("cannot start {}", launch.words[0]))?;
        let running = Job::watch(child, launch, token, &folder, temporary)?;
        state.jobs.retain(|job| job.pid() != running.pid());
        state.jobs.push(running.job());
        Ok(running)
    }

    /// The jobs that went on in the background.
    pub fn detached(&self) -> Vec<Arc<Job>> {
        self.state.lock().jobs.iter().filter(|job| job.is_detached()).cloned().collect()
    }

    /// Ends every process, and starts no more. Returns how many jobs were still in the background.
    pub fn shut_down(&self) -> usize {
        let mut state = self.state.lock();
        state.is_closed = true;
        let left = state.jobs.iter().filter(|job| job.is_detached() && !job.is_done()).count();
        if let Some((name, _lock)) = state.own.take() {
            end_all(&name, &self.home.running().join(&name));
        }
        left
    }
}

impl State {
    /// Keeps the jobs that are running, and the newest of those that ended in the background.
    fn forget_ended_jobs(&mut self) {
        self.jobs.retain(|job| !job.is_done() || job.is_detached());
        let ended = self.jobs.iter().filter(|job| job.is_done()).count();
        let surplus = ended.saturating_sub(MAX_REMEMBERED);
        self.jobs.extract_if(.., |job| job.is_done()).take(surplus).for_each(drop);
    }

    /// This process's name in `run/`, which is chosen on first use.
    fn name(&mut self, home: &Home) -> Result<String> {
        if let Some((name, _)) = &self.own {
            return Ok(name.clone());
        }
        let name: String = std::iter::repeat_with(|| fastrand::digit(36)).take(16).collect();
        self.own = Some((name.clone(), Lock::wait(&home.lock(&format!("run-{name}")))?));
        Ok(name)
    }
}

/// The command that runs `launch`, either as it is or confined with the folder `temporary`.
fn command_for(launch: &Launch, token: &str, temporary: Option<&Path>) -> Result<Command> {
    let (program, arguments) = launch.words.split_first().context("no program is named")?;
    let own = [("PWD".into(), launch.dir.clone().into()), (TOKEN_VARIABLE.into(), token.into())];
    let mut variables = launch.variables.clone();
    let Some((confinement, temporary)) = launch.confinement.as_ref().zip(temporary) else {
        variables.extend(own);
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&launch.dir).env_clear().envs(variables);
        return Ok(command);
    };
    for folder in &confinement.write {
        ensure_room(folder)?;
    }
    environment::confine(&mut variables, &confinement.program_folders, temporary);
    variables.extend(confinement.variables.clone());
    variables.extend(own);
    confine::command(confinement, &launch.words, &launch.dir, variables, temporary)
        .context("it cannot be confined, so it was not run")
}

/// Ends the processes of the toolkeep called `name`, whose records are in `folder`, and counts them.
fn end_all(name: &str, folder: &Path) -> usize {
    let record = |entry: std::fs::DirEntry| {
        Some((entry.file_name().to_str()?.parse().ok()?, entry.metadata().ok()?.modified().ok()?))
    };
    let leaders = folder.read_dir().into_iter().flatten().flatten().filter_map(record).collect();
    let ended = Tree::recorded(format!("{name}."), leaders).end();
    let _ = remove_tree(folder);
    ended
}

/// A session gives it a process group, and keeps it from the terminal at which approvals are answered.
#[expect(unsafe_code)]
fn own_session(command: &mut Command) {
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}
