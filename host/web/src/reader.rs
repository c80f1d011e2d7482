//! Has a child process turn bytes into text, so that a page which crashes or stalls a parser costs only its call.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::sync::{Semaphore, SemaphorePermit};
use url::Url;

use crate::download::Body;
use crate::extract::{Job, MAX_MEMORY_MIB, MAX_SECONDS, Task};
use crate::html::{Extent, Reading};

/// Limits the children that are parsing.
static RUNNING: Semaphore = Semaphore::const_new(4);
/// Limits the children that were started early, and wait for their body.
static WAITING: Semaphore = Semaphore::const_new(4);

/// Starts the children. It holds the path of this same program, which is run with the argument `__read`.
#[derive(Clone)]
pub struct Reader(pub PathBuf);

/// The reading of one body that may still be on its way.
pub struct PendingRead<'a> {
    reader: &'a Reader,
    waiting: Option<WaitingChild>,
}

struct WaitingChild {
    child: Child,
    _permit: SemaphorePermit<'static>,
}

impl Reader {
    /// Prepares to read one body. A child takes as long to load as to read a page, so it starts now if few are waiting.
    pub fn prepare(&self) -> PendingRead<'_> {
        PendingRead { reader: self, waiting: self.start_early() }
    }

    fn start_early(&self) -> Option<WaitingChild> {
        let permit = WAITING.try_acquire().ok()?;
        Some(WaitingChild { child: self.start().ok()?, _permit: permit })
    }

    fn start(&self) -> Result<Child> {
        let mut command = Command::new(&self.0);
        command.arg("__read").env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.kill_on_drop(true).spawn().context("cannot start the reader")
    }
}

impl PendingRead<'_> {
    /// Reads the text of `body`. Of a page it gives the main content or, with `whole`, all of it.
    pub async fn read(self, body: &Body, whole: bool) -> Result<Reading> {
        let extent = if whole { Extent::WholePage } else { Extent::MainContent };
        self.run(Task::Text(extent), body).await
    }

    pub(crate) async fn run<T: DeserializeOwned>(self, task: Task, body: &Body) -> Result<T> {
        let _permit = RUNNING.acquire().await?;
        let mut child = match self.waiting.map(|waiting| waiting.child) {
            Some(child) => child,
            None => self.reader.start()?,
        };
        let mut input = child.stdin.take().context("the reader has no input")?;
        let job = Job { task, url: body.url.as_ref().map(Url::to_string), media_type: body.media_type.clone() };
        let job = serde_json::to_string(&job)? + "\n";
        let feed = async move {
            input.write_all(job.as_bytes()).await?;
            input.write_all(&body.bytes).await
        };
        // A failure to feed the child means that it has died, which its status shows.
        let work = async { tokio::join!(feed, child.wait_with_output()).1 };
        let output = tokio::time::timeout(Duration::from_secs(MAX_SECONDS), work).await;
        let output = output.ok().with_context(|| format!("reading it took more than {MAX_SECONDS} s"))??;
        ensure!(
            output.status.success(),
            "it cannot be read: it is damaged, or takes more than {MAX_MEMORY_MIB} MiB to read"
        );
        serde_json::from_slice::<Result<T, String>>(&output.stdout)?.map_err(|why| anyhow!(why))
    }
}
