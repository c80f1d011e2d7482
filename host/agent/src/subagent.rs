//! A child loop in a session of its own, with its parent's rights and no more.

use anyhow::{Result, ensure};
use futures::FutureExt;
use toolkeep_core::text::{one_line, shorten};
use toolkeep_gate::Context;

use crate::agent::Agent;
use crate::answer::Ending;
use crate::event::Event;
use crate::input::Input;
use crate::session::{SessionId, create_child};
use crate::turn::TurnRequest;

impl Agent {
    /// Has a sub-agent carry out `task`, and returns its answer. Dropping the future stops it.
    pub async fn delegate(&self, mission: &str, task: &str, context: &Context) -> Result<String> {
        let parent = &context.caller;
        let settings = &self.setup.config.subagents;
        ensure!(
            parent.principal.sub_agent_depth() < settings.max_depth as usize,
            "sub-agents may be nested only {} deep (subagents.max_depth). Do the task yourself",
            settings.max_depth
        );
        parent.count_sub_agent()?;

        let session = SessionId::fresh();
        let mut caller = parent.clone().with_principal(|parent| parent.for_sub_agent(session.name().clone()));
        caller.cancel = parent.cancel.child_token();
        create_child(&self.setup.store, &session, &caller.principal)?;
        // Its calls are tasks of their own, which would otherwise outlive a deadline.
        let stop = caller.cancel.clone().drop_guard();

        let observe = |event: Event<'_>| match event {
            Event::Calling(call) => {
                let name = one_line(&call.name, 64);
                (parent.progress)(&format!("sub-agent {session} → {name} {}", one_line(&call.arguments, 120)));
            }
            Event::Called(_, outcome) => context.report.lock().absorb(&outcome.report),
            _ => {}
        };
        let text = format!("You are a sub-agent. End with your findings in full.\nMission: {mission}\nTask: {task}");
        let request = TurnRequest { gate: &context.gate, session: &session, caller, queue: None, observe: &observe };
        let answer = self.turn(Input::from(text), request).boxed().await?;
        // What it left in the background goes on until its parent is stopped.
        stop.disarm();

        context.pass_on_labels(&answer.labels);
        context.report.lock().usage = answer.usage;
        ensure!(answer.ending != Ending::Cancelled, "the sub-agent was stopped");
        let caveat =
            if answer.ending == Ending::Answered { "" } else { "\n[The sub-agent stopped before it finished.]" };
        Ok(format!("{}{caveat}", shorten(&answer.text, settings.max_response_chars as usize)))
    }
}
