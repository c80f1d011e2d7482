//! A child loop in a session of its own, with its parent's rights and no more.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use futures::FutureExt;
use toolkeep_core::text::{one_line, shorten};
use toolkeep_core::{Caller, Context};

use crate::session::create_child;
use crate::{Agent, Ending, Event, Input, SessionId};

/// For one message of a person's, at all depths together.
const MAX_SPAWNED: u32 = 32;

impl Agent {
    /// Has a sub-agent carry out `task`, and returns its answer. Dropping the future stops it.
    pub async fn delegate(&self, mission: &str, task: &str, context: &Context) -> Result<String> {
        let (parent, settings) = (&context.caller, &self.config.subagents);
        let most = settings.max_depth;
        ensure!(
            parent.parents.len() < most as usize,
            "sub-agents may be nested only {most} deep (subagents.max_depth). Do the task yourself"
        );
        ensure!(
            parent.spawned.fetch_add(1, Relaxed) < MAX_SPAWNED,
            "one message may spawn only {MAX_SPAWNED} sub-agents. Do the task yourself"
        );
        let session = SessionId::fresh();
        let mut caller = Caller { cancel: parent.cancel.child_token(), ..parent.clone() };
        caller.parents.push(parent.session.clone().unwrap_or_else(|| session.name().clone()));
        create_child(&self.store, &session, &caller)?;
        // Its calls are tasks of their own, which would otherwise outlive a deadline.
        let stop = caller.cancel.clone().drop_guard();

        let observe = |event: Event<'_>| match event {
            Event::Calling(call) => {
                let (name, arguments) = (one_line(&call.name, 64), one_line(&call.arguments, 120));
                (parent.progress)(&format!("sub-agent {session} → {name} {arguments}"));
            }
            Event::Called(_, outcome) => context.report.lock().absorb(&outcome.report),
            _ => {}
        };
        let text = format!("You are a sub-agent. End with your findings in full.\nMission: {mission}\nTask: {task}");
        let answer = self.turn(&session, Input::from(text), caller, &observe).boxed().await?;
        // What it left in the background goes on until its parent is stopped.
        stop.disarm();
        let mut report = context.report.lock();
        (report.mark, report.usage) = (answer.mark, answer.usage);
        ensure!(answer.ending != Ending::Cancelled, "the sub-agent was stopped");
        let caveat =
            if answer.ending == Ending::Answered { "" } else { "\n[The sub-agent stopped before it finished.]" };
        Ok(format!("{}{caveat}", shorten(&answer.text, settings.max_response_chars as usize)))
    }
}
