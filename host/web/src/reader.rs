//! Turns bytes into text in a child process, so that a page which crashes or stalls a parser costs only its call.

use std::io::{BufRead, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mime::Mime;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::sync::{Semaphore, SemaphorePermit};
use toolkeep_core::text::{head, one_line};
use url::Url;

use crate::charset::{self, Decoded};
use crate::search::duckduckgo;
use crate::{Body, Wall, html};

const SECONDS: u64 = 15;
const MEMORY_MIB: u64 = 512;
const MAX_TEXT_CHARS: usize = 10_000_000;

static RUNNING: Semaphore = Semaphore::const_new(4);
static WAITING: Semaphore = Semaphore::const_new(4);

/// Starts the child: this same program, with the argument `__read`.
#[derive(Clone)]
pub struct Reader(pub PathBuf);

/// A [`Reader`] for one body, whose child may have started.
pub struct Expecting<'a>(&'a Reader, Option<(Child, SemaphorePermit<'static>)>);

/// What a body says.
#[derive(Default, Serialize, Deserialize)]
pub struct Reading {
    /// Markdown for a page, and plain text for anything else.
    pub text: String,
    /// Set if it only stands in for what was asked for.
    pub wall: Option<Wall>,
}

impl Reading {
    fn within_limit(mut self) -> Self {
        self.text.truncate(head(&self.text, MAX_TEXT_CHARS).len());
        self
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Task {
    Content,
    WholePage,
    Hits,
}

impl Reader {
    /// For a body that is still on its way. A child takes as long to load as to read a page, so a few start now.
    pub fn expect(&self) -> Expecting<'_> {
        Expecting(self, WAITING.try_acquire().ok().and_then(|place| Some((self.start().ok()?, place))))
    }

    fn start(&self) -> Result<Child> {
        let mut command = Command::new(&self.0);
        command.arg("__read").env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.kill_on_drop(true).spawn().context("cannot start the reader")
    }
}

impl Expecting<'_> {
    /// The text of `body`: of a page its content, or with `whole` all of it.
    pub async fn read(self, body: &Body, whole: bool) -> Result<Reading> {
        self.run(if whole { Task::WholePage } else { Task::Content }, body).await
    }

    pub(crate) async fn run<T: DeserializeOwned>(self, task: Task, body: &Body) -> Result<T> {
        let _place = RUNNING.acquire().await?;
        let mut child = self.1.map_or_else(|| self.0.start(), |(child, _)| Ok(child))?;
        let mut input = child.stdin.take().context("the reader has no input")?;
        let job = format!("{}\n", json!([task, body.url.as_ref().map(Url::as_str), body.media_type]));
        let feed = async move { input.write_all(job.as_bytes()).await.and(input.write_all(&body.bytes).await) };
        let work = async { tokio::join!(feed, child.wait_with_output()).1 };
        let output = tokio::time::timeout(Duration::from_secs(SECONDS), work).await;
        let output = output.ok().with_context(|| format!("reading it took more than {SECONDS} s"))??;
        ensure!(
            output.status.success(),
            "it cannot be read: it is damaged, or takes more than {MEMORY_MIB} MiB to read"
        );
        serde_json::from_slice::<Result<T, String>>(&output.stdout)?.map_err(|why| anyhow!(why))
    }
}

/// The whole job of the child: it limits itself, reads stdin, and writes JSON.
pub fn run_reader() -> ! {
    // The parent keeps the time; this limit ends a child whose parent was killed.
    for (resource, most) in [(Resource::Cpu, SECONDS + 1), (Resource::Data, MEMORY_MIB << 20), (Resource::Core, 0)] {
        let most = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
        let _ = setrlimit(resource, Rlimit { current: most, maximum: most });
    }
    let answer = json!(work().map_err(|error| format!("{error:#}"))).to_string();
    let mut stdout = std::io::stdout();
    std::process::exit(stdout.write_all(answer.as_bytes()).and_then(|()| stdout.flush()).is_err().into())
}

fn work() -> Result<serde_json::Value> {
    let (mut stdin, mut job, mut bytes) = (std::io::stdin().lock(), String::new(), Vec::new());
    stdin.read_line(&mut job).and_then(|_| stdin.read_to_end(&mut bytes))?;
    let (task, url, media_type): (Task, Option<String>, String) = serde_json::from_str(&job)?;
    let declared = media_type.parse().unwrap_or(mime::APPLICATION_OCTET_STREAM);
    let kind = match infer::get(&bytes).and_then(|kind| kind.mime_type().parse::<Mime>().ok()) {
        Some(found) if found == mime::APPLICATION_PDF || declared == mime::APPLICATION_OCTET_STREAM => found,
        _ => declared.clone(),
    };
    let is_page = matches!(kind.subtype().as_str(), "html" | "xhtml");
    if kind.subtype() == mime::PDF && bytes.windows(5).take(1024).any(|start| start == b"%PDF-") && task != Task::Hits {
        return Ok(json!(pdf(&bytes)?.within_limit()));
    }
    let Decoded { text, warning } = charset::decode(&bytes, &declared, is_page);
    if task == Task::Hits {
        return Ok(json!(duckduckgo::hits(&html::parse(&text)?)?));
    }
    let mut reading = if is_page {
        html::read(&text, url.and_then(|url| url.parse().ok()).as_ref(), task == Task::WholePage)?
    } else {
        Reading { text: text.replace("\r\n", "\n"), wall: None }
    };
    if head(&reading.text, 2000).contains('\0') {
        bail!("it is not a page, a text or a PDF, but {}", one_line(kind.essence_str(), 80));
    }
    // The bytes that did not fit may all have been in a script or a menu.
    if let Some(warning) = warning
        && reading.text.contains(char::REPLACEMENT_CHARACTER)
    {
        reading.text = format!("{warning}\n{}", reading.text);
    }
    Ok(json!(reading.within_limit()))
}

fn pdf(bytes: &[u8]) -> Result<Reading> {
    let pages = pdf_extract::extract_text_from_mem_by_pages(bytes)
        .map_err(|error| anyhow!("the PDF is damaged or needs a password ({})", one_line(&error.to_string(), 200)))?;
    let numbered = pages.iter().zip(1..).filter(|(page, _)| !page.trim().is_empty());
    let written: Vec<String> = numbered.map(|(page, number)| format!("## Page {number}\n\n{}", page.trim())).collect();
    ensure!(!written.is_empty(), "the PDF holds no text. Its pages are likely scans, which need an OCR program");
    Ok(Reading { text: written.join("\n\n"), wall: None })
}
