//! Lets Ctrl-C stop a piece of work, and not the whole program.

use anyhow::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};
use toolkeep_app::Requester;

/// Runs `work` to its end. Ctrl-C meanwhile cancels the request, so that the work can wind down.
pub(crate) async fn cancel_on_interrupt<T>(requester: &Requester, work: impl Future<Output = T>) -> Result<T> {
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut work = std::pin::pin!(work);
    loop {
        tokio::select! {
            done = &mut work => return Ok(done),
            _ = interrupts.recv() => requester.cancel.cancel(),
        }
    }
}

/// Runs `work`, and fails on Ctrl-C. The programs that we start are in sessions of their own and do not get that
/// signal, so toolkeep must live on to end them.
pub(crate) async fn unless_interrupted<T>(work: impl Future<Output = T>) -> Result<T> {
    tokio::select! {
        biased;
        done = work => Ok(done),
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
    }
}
