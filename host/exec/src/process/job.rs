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
use toolkeep_core::{Mark, Redactor};

use super::Launch;
use super::output::Output;
use super::tree::{Tree, as_pid};

/// Past this, it is printing without end.
const MAX_PRINTED_MIB: u64 = 1024;
/// How long its output may stay open after it has exited, before it counts as having left something running.
const CLOSING: Duration = Duration::from_millis(300);
const LINGER_POLL: Duration = Duration::from_secs(1);

/// A program, and its output since that was last taken.
pub struct Job {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// Set if its output is untrusted.
    pub source: Option<Mark>,
    /// Whether untrusted content may be steering it.
    pub is_marked: bool,
    /// The conversation that started it. No other may see, check or end it.
    pub session: Option<Arc<str>>,
    pub(super) is_interactive: bool,
    pid: u32,
    token: String,
    keep_bytes: usize,
    outputs: [Mutex<Output>; 2],
    printed: AtomicU64,
    status: OnceLock<ExitStatus>,
    is_detached: AtomicBool,
    exited: CancellationToken,
    stop: CancellationToken,
    done: CancellationToken,
}

/// A job that ends when this is dropped, as when its call is cancelled.
pub struct Running(Arc<Job>, Option<(ChildStdin, ChildStdout)>);

impl Job {
    /// Follows `child`, of which a record stays in `folder` for as long as it runs.
    pub(super) fn watch(
        mut child: Child,
        launch: Launch,
        token: String,
        folder: &Path,
        temporary: Option<TempDir>,
    ) -> Result<Running> {
        let Launch { words, source, is_marked, session, keep_bytes, input, confinement, is_interactive, .. } = launch;
        let pipes = if is_interactive { child.stdin.take().zip(child.stdout.take()) } else { None };
        let pid = child.id().context("it has no process")?;
        let (outputs, printed, status, is_detached, exited, stop, done) = Default::default();
        let job = Arc::new(Self {
            words,
            source,
            is_marked,
            session,
            is_interactive,
            pid,
            token,
            keep_bytes,
            outputs,
            printed,
            status,
            is_detached,
            exited,
            stop,
            done,
        });
        let (own, record) = (job.clone(), folder.join(pid.to_string()));
        // Without it, as on a full disk, the token still identifies the job.
        let _ = std::fs::write(&record, "");
        tokio::spawn(async move {
            let mut following = std::pin::pin!(own.follow(child, input));
            let was_stopped = own.stop.run_until_cancelled(&mut following).await.is_none();
            // What ran unasked may have hidden a process on purpose.
            if was_stopped || confinement.is_some() {
                let tree = Tree::live(&own.token, pid);
                let _ = spawn_blocking(|| tree.end()).await;
            }
            if was_stopped {
                let _ = timeout(CLOSING, following).await;
            }
            let _ = spawn_blocking(|| (drop(temporary), std::fs::remove_file(record))).await;
            own.exited.cancel();
            own.done.cancel();
        });
        Ok(Running(job, pipes))
    }

    async fn follow(&self, mut child: Child, input: String) {
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async move { stdin?.write_all(input.as_bytes()).await.ok() };
        let exit = async {
            child.wait().await.inspect(|status| _ = self.status.set(*status)).ok();
            self.exited.cancel();
        };
        tokio::join!(feed, self.collect(stdout, &self.outputs[0]), self.collect(stderr, &self.outputs[1]), exit);
        while as_pid(self.pid).is_some_and(|group| test_kill_process_group(group).is_ok()) {
            // The group also counts processes that have ended and were not collected.
            let mut tree = Tree::live(&self.token, self.pid);
            if spawn_blocking(move || tree.members().is_empty()).await.unwrap_or(true) {
                break;
            }
            sleep(LINGER_POLL).await;
        }
    }

    async fn collect(&self, pipe: Option<impl AsyncRead + Unpin>, output: &Mutex<Output>) -> Option<()> {
        let (mut pipe, mut chunk) = (pipe?, vec![0; 64 << 10]);
        loop {
            let count = pipe.read(&mut chunk).await.ok().filter(|&count| count > 0)?;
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
        let _ = timeout(CLOSING, self.done.cancelled()).await;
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
        self.outputs.iter().find_map(|output| output.lock().last_line())
    }

    /// Takes its stdout and its stderr so far, in about `max_chars` together.
    pub fn take_output(&self, max_chars: usize, redactor: &Redactor) -> [String; 2] {
        let [stdout, stderr] = [0, 1].map(|stream| std::mem::take(&mut *self.outputs[stream].lock()));
        let beside = |other: &Output| max_chars - other.len().min(max_chars / 2);
        let room = [beside(&stderr), beside(&stdout)];
        [stdout.into_text(room[0], redactor), stderr.into_text(room[1], redactor)]
    }
}

impl Running {
    pub(super) fn job(&self) -> Arc<Job> {
        self.0.clone()
    }

    /// The input and the stdout of an interactive one.
    pub fn pipes(&mut self) -> Result<(ChildStdin, ChildStdout)> {
        self.1.take().context("it was not started as interactive")
    }

    /// Lets it go on in the background, unless its `turn` is stopped.
    pub fn detach(&self, turn: CancellationToken) {
        self.0.is_detached.store(true, Relaxed);
        let job = self.job();
        tokio::spawn(async move { job.done.run_until_cancelled(turn.cancelled()).await.map(|()| job.stop.cancel()) });
    }
}

impl Deref for Running {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.0
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.0.is_detached() {
            self.0.stop.cancel();
        }
    }
}
