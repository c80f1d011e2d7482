//! Questions to the person at the keyboard.

use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use secrecy::SecretString;
use tokio_util::sync::CancellationToken;
use toolkeep_config::files;
use toolkeep_core::text::printable;

const MAX_LINE_BYTES: usize = 16 << 10;
/// How often a wait for a line looks whether it is still wanted.
const POLL: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// A script's answers are there at once. A pipe that stays silent is not a person thinking.
const PIPE_PATIENCE: Duration = Duration::from_secs(2);

/// Whether a person can be asked.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

/// Asks for one line. `None` if the input has ended. Dropping the future reads nothing more.
pub async fn line(question: &str) -> Option<String> {
    let _ = write!(io::stderr(), "{}", printable(question));
    let withdrawn = CancellationToken::new();
    let _withdraw = withdrawn.clone().drop_guard();
    let reading = tokio::task::spawn_blocking(move || read_line(&withdrawn));
    if is_interactive() {
        return reading.await.ok()?;
    }
    let answer = tokio::time::timeout(PIPE_PATIENCE, reading).await;
    super::tell("");
    answer.ok()?.ok()?
}

/// Reads bytewise and unbuffered, so that what follows the line stays for whoever reads next.
fn read_line(withdrawn: &CancellationToken) -> Option<String> {
    let (stdin, mut line) = (io::stdin(), Vec::new());
    while line.last() != Some(&b'\n') && line.len() < MAX_LINE_BYTES {
        let is_ready = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&POLL)).is_ok_and(|ready| ready > 0);
        let mut byte = [0];
        if withdrawn.is_cancelled() {
            return None;
        } else if is_ready && rustix::io::read(&stdin, &mut byte).ok()? == 0 {
            break;
        }
        line.extend(is_ready.then_some(byte[0]));
    }
    (!line.is_empty()).then(|| String::from_utf8_lossy(&line).trim().to_owned())
}

/// Asks a question whose answer is no unless it is yes. `None` if nobody answers.
pub async fn confirm(question: &str) -> Option<bool> {
    Some(matches!(line(&format!("{question} [y/N] ")).await?.to_lowercase().as_str(), "y" | "yes"))
}

/// Asks for one line without showing what is typed.
pub async fn hidden(question: &str) -> Result<SecretString> {
    if !is_interactive() {
        return Ok(line(question).await.unwrap_or_default().into());
    }
    let question = printable(question).into_owned();
    let typed = tokio::task::spawn_blocking(|| rpassword::prompt_password(question)).await?;
    Ok(typed.context("cannot read from the terminal")?.trim().into())
}

/// All of stdin as text.
pub fn read_stdin(max_bytes: usize) -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(max_bytes as u64 + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    ensure!(bytes.len() <= max_bytes, "stdin holds more than the limit of {} KiB", max_bytes >> 10);
    files::decode(&bytes, "stdin".as_ref())
}
