//! Reads answers from the person at the keyboard, or from a script's pipe.

use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use secrecy::SecretString;
use tokio_util::sync::CancellationToken;
use toolkeep_config::files;
use toolkeep_core::text::printable;

use super::output::print_status;

const MAX_LINE_BYTES: usize = 16 << 10;
/// A wait for a line checks this often whether the line is still wanted.
const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// A script's answers are there at once, so a pipe that stays silent for this long will give none.
const PIPE_TIMEOUT: Duration = Duration::from_secs(2);

/// Whether a person can be asked.
pub(crate) fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

/// Asks for one line. Returns `None` if the input has ended. Once the future is dropped, nothing more is read.
pub(crate) async fn line(question: &str) -> Option<String> {
    let _ = write!(io::stderr(), "{}", printable(question));
    if is_interactive() {
        return next_line().await;
    }
    let answer = tokio::time::timeout(PIPE_TIMEOUT, next_line()).await;
    // A pipe does not echo the end of the line.
    print_status("");
    answer.ok()?
}

/// Works as [`line`], with no question, and waits for a pipe as long as for a person.
pub(crate) async fn next_line() -> Option<String> {
    let withdrawn = CancellationToken::new();
    let _withdraw_on_drop = withdrawn.clone().drop_guard();
    tokio::task::spawn_blocking(move || read_line(&withdrawn)).await.ok()?
}

/// Reads bytewise and unbuffered, so that what follows the line stays for whoever reads next.
fn read_line(withdrawn: &CancellationToken) -> Option<String> {
    let stdin = io::stdin();
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') && line.len() < MAX_LINE_BYTES {
        let ready = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&POLL_INTERVAL));
        if withdrawn.is_cancelled() {
            return None;
        }
        if !ready.is_ok_and(|count| count > 0) {
            continue;
        }
        let mut byte = [0];
        if rustix::io::read(&stdin, &mut byte).ok()? == 0 {
            break;
        }
        line.push(byte[0]);
    }
    if line.is_empty() {
        return None;
    }
    Some(String::from_utf8_lossy(&line).trim().to_owned())
}

// Scripts pass `--yes` to whatever removes something, so a command that asks nothing takes the flag too.
#[derive(clap::Args)]
pub(crate) struct NeedlessYes {
    #[arg(short = 'y', long = "yes", hide = true)]
    _yes: bool,
}

/// Asks a question to which anything but yes means no. Returns `None` if nobody answers.
pub(crate) async fn confirm(question: &str) -> Option<bool> {
    let answer = line(&format!("{question} [y/N] ")).await?;
    Some(matches!(answer.to_lowercase().as_str(), "y" | "yes"))
}

/// Asks for one line without showing what is typed.
pub(crate) async fn hidden(question: &str) -> Result<SecretString> {
    if !is_interactive() {
        return Ok(line(question).await.unwrap_or_default().into());
    }
    let question = printable(question).into_owned();
    let typed = tokio::task::spawn_blocking(|| rpassword::prompt_password(question)).await?;
    Ok(typed.context("cannot read from the terminal")?.trim().into())
}

/// Reads all of stdin as text.
pub(crate) fn read_stdin(max_bytes: usize) -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(max_bytes as u64 + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    ensure!(bytes.len() <= max_bytes, "stdin holds more than the limit of {} KiB", max_bytes >> 10);
    files::decode(&bytes, "stdin".as_ref())
}

/// Joins the `words` of the command line into a text. A lone `-` stands for stdin.
pub(crate) fn words_or_stdin(words: &[String], max_bytes: usize) -> Result<String> {
    if words == ["-"] { read_stdin(max_bytes) } else { Ok(words.join(" ")) }
}

/// The item that `answer` names by its number, counted from 1.
pub(crate) fn numbered<'a, T>(items: &'a [T], answer: &str) -> Option<&'a T> {
    let number: usize = answer.parse().ok()?;
    items.get(number.checked_sub(1)?)
}
