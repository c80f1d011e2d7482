//! Runs a turn, and publishes what happens in it as events.

use std::sync::Arc;

use anyhow::Result;
use toolkeep_agent::{self as agent, Answer, Input, Queue, SessionId, TurnRequest};
use toolkeep_auth::without_redirects;

use crate::app::App;
use crate::audience::Audience;
use crate::callers;
use crate::events::Event;
use crate::requester::Requester;

impl App {
    /// Has the model answer `input` in `session`. A message from a chat goes through [`App::answer_in_chat`] instead.
    pub async fn run_turn(
        self: &Arc<Self>,
        requester: &Requester,
        session: &SessionId,
        input: Input,
    ) -> Result<Answer> {
        self.run_watched_turn(requester, session, input, &|_| ()).await
    }

    /// As [`run_turn`](Self::run_turn), for a caller that must see the events of just this turn.
    pub(crate) async fn run_watched_turn(
        self: &Arc<Self>,
        requester: &Requester,
        session: &SessionId,
        mut input: Input,
        watch: agent::Observer<'_>,
    ) -> Result<Answer> {
        input.text = without_redirects(&input.text).into_owned();
        let audience = requester.audience();
        let caller = callers::person(self, requester);
        let services = self.services();
        let observe = |event: agent::Event<'_>| {
            watch(event);
            self.publish(&audience, event);
        };
        let request =
            TurnRequest { gate: &services.gate, session, caller, queue: queue_for(&audience), observe: &observe };
        services.agent.turn(input, request).await
    }

    /// Goes on with the last turn of `session`, which a restart has cut off.
    pub(crate) async fn resume_turn(self: &Arc<Self>, requester: &Requester, session: &SessionId) -> Result<Answer> {
        let audience = requester.audience();
        let caller = callers::person(self, requester);
        let services = self.services();
        let observe = |event: agent::Event<'_>| self.publish(&audience, event);
        let request =
            TurnRequest { gate: &services.gate, session, caller, queue: queue_for(&audience), observe: &observe };
        services.agent.resume_turn(request).await
    }

    /// Fails, with the remedy, if no model is connected. This sends no request.
    pub fn check_model_is_connected(&self) -> Result<()> {
        self.services().agent.provider().map(drop)
    }

    pub(crate) fn publish(self: &Arc<Self>, audience: &Audience, event: agent::Event<'_>) {
        let emit = |event| self.events.emit(audience, event);
        match event {
            agent::Event::Text(text) => emit(Event::Text(text)),
            agent::Event::Restart(reason) => emit(Event::Restart(reason)),
            agent::Event::Notice(notice) => emit(Event::Notice(notice)),
            agent::Event::Calling(call) => emit(Event::CallStarted(call)),
            agent::Event::Called(call, outcome) => {
                emit(Event::CallEnded(call, outcome));
                self.pass_on_report(audience, &outcome.report);
            }
        }
    }
}

/// Only a turn with a queue records which of its calls have begun, and so can go on after a restart.
fn queue_for(audience: &Audience) -> Option<&'static dyn Queue> {
    match audience {
        Audience::Page(Some(_)) => Some(&PageQueue),
        _ => None,
    }
}

/// Each message from the page gets a turn of its own, so none joins another's.
struct PageQueue;

impl Queue for PageQueue {
    fn after(&self, _: i64) -> Result<Vec<Input>> {
        Ok(Vec::new())
    }
}
