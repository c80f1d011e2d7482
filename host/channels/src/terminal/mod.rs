//! The terminal: `chat`, and what the other commands show and ask.

mod approver;
mod chat;
pub mod prompt;
mod screen;

use std::sync::Arc;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use toolkeep_agent::{Answer, Event, Input, SessionId};
use toolkeep_core::Caller;

use self::approver::TerminalApprover;
pub use self::chat::chat;
pub use self::screen::{Screen, say, show_outcome, tell};
use crate::Services;

/// The owner, who answers approvals here if stdin is a terminal.
pub fn owner() -> Caller {
    Caller {
        progress: Arc::new(|line| tell(&format!("  {line}"))),
        ..Caller::owner(Arc::new(TerminalApprover::default()))
    }
}

/// Runs `work`, for which Ctrl-C cancels `caller` rather than ending the program.
pub async fn interruptible<T>(caller: &Caller, work: impl Future<Output = T>) -> Result<T> {
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut work = std::pin::pin!(work);
    loop {
        tokio::select! {
            done = &mut work => return Ok(done),
            _ = interrupts.recv() => caller.cancel.cancel(),
        }
    }
}

/// Runs one of the owner's turns, and shows it on `screen`. `also` sees each event too.
pub async fn turn(
    services: &Services,
    session: &SessionId,
    input: Input,
    screen: &Screen,
    also: &(dyn Fn(Event<'_>) + Sync),
) -> Result<Answer> {
    let (agent, caller) = (&services.agent, owner());
    let observe = |event: Event<'_>| {
        screen.show(event);
        also(event);
    };
    let answer = interruptible(&caller, agent.turn(session, input, caller.clone(), &observe)).await;
    screen.end_line();
    let answer = answer??;
    answer.ending.remark().inspect(|remark| tell(remark));
    Ok(answer)
}
