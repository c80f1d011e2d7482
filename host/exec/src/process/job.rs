//! One program that was started, with all that it starts in turn.

use std::ops::Deref;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustix::process::test_kill_process_group;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use toolkeep_config::files::remove_tree;
use toolkeep_core::{Labels, Redactor};

use super::launch::Launch;
use super::output::Output;
use super::tree::{Tree, as_pid};

/// A job that prints more than this is stopped.
const MAX_PRINTED_MIB: u64 = 1024;
/// How long its output may stay open after it has exited, before it counts as having left something running.
const OUTPUT_GRACE: Duration = Duration::from_millis(300);
const LINGER_POLL: Duration = Duration::from_secs(1);

/// A program, and its output since that was last taken.
pub struct Job {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// The labels of its output.
    pub labels: Labels,
    /// Whether untrusted content may be steering it.
    pub is_marked: bool,
    /// The conversation that started it. No other may see, check or end it.
    pub session: Option<Arc<str>>,
    pub(super) is_interactive: bool,
    pid: u32,
    token: String,
    keep_bytes: usize,
    stdout: Mutex<Output>,
    stderr: Mutex<Output>,
    printed: AtomicU64,
    status: OnceLock<ExitStatus>,
    is_detached: AtomicBool,
    /// Fires when the first process has exited.
    exited: CancellationToken,
    /// Asks for all the job's processes to be ended.
    stop: CancellationToken,
    /// Fires when all the job's processes have ended.
    done: CancellationToken,
}

/// A job that ends when this is dropped, as when its call is cancelled.
pub struct Running {
    job: Arc<Job>,
    pipes: Option<(ChildStdin, ChildStdout)>,
}

impl Job {
    /// Follows `child`, of which a record stays in `folder` for as long as it runs.
    pub(super) fn watch(
        mut child: Child,
        launch: Launch,
        token: String,
        folder: &Path,
        temporary: Option<TempDir>,
    ) -> Result<Running> {
        let Launch { words, labels, is_marked, session, keep_bytes, input, confinement, is_interactive, .. } = launch;
        let pipes = if is_interactive { child.stdin.take().zip(child.stdout.take()) } else { None };
        let pid = child.id().context("it has no process")?;

        let job = Arc::new(Self {
            words,
            labels,
            is_marked,
            session,
            is_interactive,
            pid,
            token,
            keep_bytes,
            stdout: Mutex::default(),
            stderr: Mutex::default(),
            printed: AtomicU64::new(0),
            status: OnceLock::new(),
            is_detached: AtomicBool::new(false),
            exited: CancellationToken::new(),
            stop: CancellationToken::new(),
            done: CancellationToken::new(),
        });
        let record = folder.join(pid.to_string());
        // If the record cannot be written, as on a full disk, the token still identifies the job.
        let _ = std::fs::write(&record, "");

        let watched = job.clone();
        let is_confined = confinement.is_some();
        tokio::spawn(async move {
            watched.run_to_end(child, input, is_confined).await;
            let clean_up = move || {
                if let Some(folder) = temporary {
                    let _ = remove_tree(&folder.keep());
                }
                std::fs::remove_file(record)
            };
            let _ = spawn_blocking(clean_up).await;
            watched.exited.cancel();
            watched.done.cancel();
        });
        Ok(Running { job, pipes })
    }

    /// Follows the job until it ends or is stopped, and then ends the processes that must not outlive it.
    async fn run_to_end(&self, child: Child, input: String, is_confined: bool) {
        let mut following = std::pin::pin!(self.follow(child, input));
        let ended_alone = self.stop.run_until_cancelled(&mut following).await;
        let was_stopped = ended_alone.is_none();
        // A confined command ran unasked, and may have hidden a process on purpose. A warden that exited as the last of
        // its group has already ended those, which spares a search of all the machine's processes.
        if was_stopped || (is_confined && ended_alone == Some(false)) {
            let tree = Tree::live(&self.token, self.pid);
            let _ = spawn_blocking(|| tree.end()).await;
        }
        if was_stopped {
            let _ = timeout(OUTPUT_GRACE, following).await;
        }
    }

    /// Returns whether the first process exited by itself, and as the last of its group.
    async fn follow(&self, mut child: Child, input: String) -> bool {
        let stdin = child.stdin.take();
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
        let feed = async move { stdin?.write_all(input.as_bytes()).await.ok() };
        let exit = async {
            if let Ok(status) = child.wait().await {
                let _ = self.status.set(status);
            }
            self.exited.cancel();
            self.status.get().is_some_and(|status| status.code().is_some()) && !self.has_group()
        };
        let (.., ended_alone) =
            tokio::join!(feed, self.collect(stdout, &self.stdout), self.collect(stderr, &self.stderr), exit);
        while self.has_group() {
            // The group also counts processes that have ended and were not collected.
            let mut tree = Tree::live(&self.token, self.pid);
            if spawn_blocking(move || tree.members().is_empty()).await.unwrap_or(true) {
                break;
            }
            sleep(LINGER_POLL).await;
        }
        ended_alone
    }

    fn has_group(&self) -> bool {
        as_pid(self.pid).is_some_and(|group| test_kill_process_group(group).is_ok())
    }

    async fn collect(&self, pipe: Option<impl AsyncRead + Unpin>, output: &Mutex<Output>) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = vec![0; 64 << 10];
        while let Ok(count @ 1..) = pipe.read(&mut chunk).await {
            output.lock().push(&chunk[..count], self.keep_bytes);
            if self.printed.fetch_add(count as u64, Relaxed) >> 20 >= MAX_PRINTED_MIB {
                self.stop.cancel();
            }
        }
    }

    /// The number of its first process.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Whether all its processes have ended.
    pub fn is_done(&self) -> bool {
        self.done.is_cancelled()
    }

    pub(super) fn is_detached(&self) -> bool {
        self.is_detached.load(Relaxed)
    }

    /// Waits until its first process has exited, and a moment for the rest.
    pub async fn wait(&self) {
        self.exited.cancelled().await;
        let _ = timeout(OUTPUT_GRACE, self.done.cancelled()).await;
    }

    /// Ends all its processes, and waits for that.
    pub async fn end(&self) {
        self.stop.cancel();
        self.done.cancelled().await;
    }

    /// Whether its first process exited with status 0.
    pub fn succeeded(&self) -> bool {
        self.status.get().is_some_and(ExitStatus::success)
    }

    /// How its first process ended, if it has.
    pub fn ending(&self) -> Option<String> {
        let status = self.status.get()?;
        Some(match status.code() {
            _ if self.printed.load(Relaxed) >> 20 >= MAX_PRINTED_MIB => {
                format!("Stopped, since it printed more than {MAX_PRINTED_MIB} MiB")
            }
            Some(code) => format!("Exit status: {code}"),
            None => format!("Ended by signal {}", status.signal().unwrap_or_default()),
        })
    }

    /// The last whole line of its stdout, or else of its stderr.
    pub fn last_line(&self) -> Option<String> {
        let of_stdout = self.stdout.lock().last_line();
        of_stdout.or_else(|| self.stderr.lock().last_line())
    }

    /// Takes its stdout and its stderr so far, in about `max_chars` together.
    pub fn take_output(&self, max_chars: usize, redactor: &Redactor) -> [String; 2] {
        let stdout = std::mem::take(&mut *self.stdout.lock());
        let stderr = std::mem::take(&mut *self.stderr.lock());
        let stdout_chars = max_chars - stderr.len().min(max_chars / 2);
        let stderr_chars = max_chars - stdout.len().min(max_chars / 2);
        [stdout.into_text(stdout_chars, redactor), stderr.into_text(stderr_chars, redactor)]
    }
}

impl Running {
    /// The job, to be kept beyond this handle.
    pub fn job(&self) -> Arc<Job> {
        self.job.clone()
    }

    /// The input and the stdout of an interactive job.
    pub fn pipes(&mut self) -> Result<(ChildStdin, ChildStdout)> {
        self.pipes.take().context("it was not started as interactive")
    }

    /// A future that is ready once all its processes have ended.
    pub fn until_done(&self) -> impl Future<Output = ()> + use<> {
        self.job.done.clone().cancelled_owned()
    }

    /// Lets it go on in the background, unless its `turn` is stopped.
    pub fn detach(&self, turn: CancellationToken) {
        self.job.is_detached.store(true, Relaxed);
        let job = self.job();
        tokio::spawn(async move {
            let turn_was_stopped = job.done.run_until_cancelled(turn.cancelled()).await.is_some();
            if turn_was_stopped {
                job.stop.cancel();
            }
        });
    }
}

impl Deref for Running {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.job
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.job.is_detached() {
            self.job.stop.cancel();
        }
    }
}
