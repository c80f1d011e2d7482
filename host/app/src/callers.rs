//! Builds every [`Caller`] that enters the gate from a front end. Each entry point says whom it speaks for, since a
//! principal starts with no rights.

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;
use toolkeep_agent::SessionId;
use toolkeep_core::Origin;
use toolkeep_gate::{Answer, Approver, Caller, Person, Principal, Question};
use toolkeep_schedule::Job;

use crate::app::App;
use crate::audience::{Audience, Route};
use crate::events::Event;
use crate::requester::Requester;
use crate::roles::{ChatSender, Role};

/// The caller for a person's request.
pub(crate) fn person(app: &App, requester: &Requester) -> Caller {
    let principal = match (requester.chat_sender(), requester.token()) {
        (Some(sender), _) => chat_principal(requester, sender),
        (None, Some(token)) => Principal::token(&token.name),
        (None, None) => Principal::owner(),
    };
    let audience = requester.audience();

    let mut caller = Caller::new(principal);
    caller.cancel = requester.cancel.clone();
    caller.approver = match requester.token() {
        Some(_) if requester.has_confirmed => Arc::new(NoOwner),
        Some(token) => approver_for_script(app, &token.name),
        None if requester.has_confirmed && requester.chat_sender().is_none() => Arc::new(Answer::Once),
        None => app.broker.approver(audience.clone()),
    };
    let events = app.events.clone();
    caller.progress = Arc::new(move |line| events.emit(&audience, Event::CallProgress(line)));
    caller
}

/// Nobody may be watching a script, so its questions go where those of a task do.
fn approver_for_script(app: &App, token: &str) -> Arc<dyn Approver> {
    let title = format!("the API token {token}");
    match app.owner_chats().into_iter().next() {
        Some(chat) => {
            let route = Route { chat: chat.clone(), owner_chat: chat };
            app.broker.approver(Audience::Job { title, route })
        }
        None if app.has_signed_in_browser() => app.broker.approver(Audience::Unattended { title }),
        None => Arc::new(NoOwner),
    }
}

/// Stands in for the owner where a token would otherwise approve its own call.
struct NoOwner;

#[async_trait]
impl Approver for NoOwner {
    async fn ask(&self, _: &Question) -> Answer {
        Answer::Nobody
    }

    fn remedy(&self) -> &'static str {
        "A token approves nothing. Sign a browser in with `toolkeep web` and approve it there"
    }
}

/// The caller for a call that a person makes themselves, in a session if they are in one, as with `/call`.
pub(crate) fn person_in_session(app: &App, requester: &Requester, session: Option<&SessionId>) -> Caller {
    let caller = person(app, requester);
    match session {
        Some(session) => caller.with_principal(|principal| principal.in_session(session.name().clone())),
        None => caller,
    }
}

/// The caller for a turn in a group's session in which a guest user has written. That guest user's own turn is marked
/// too, since the facts that it saves are the whole group's.
pub(crate) fn person_among_guests(app: &App, requester: &Requester) -> Caller {
    let mut caller = person(app, requester);
    caller.labels.add(Origin::Guests);
    caller
}

fn chat_principal(requester: &Requester, sender: &ChatSender) -> Principal {
    let person = Person {
        user: requester.user().into(),
        identity: Some(sender.identity.to_string().into()),
        chat: Some(sender.conversation.to_string().into()),
    };
    match sender.role {
        Role::Owner => Principal::owner().as_person(person),
        Role::Guest => Principal::guest(&sender.display_name, person),
    }
}

/// The caller for one run of a task or a probe, whose maker has `role` now. The schedule adds the job's own rights.
pub(crate) fn job(app: &App, job: &Job, role: Role, audience: &Audience, cancel: CancellationToken) -> Caller {
    let principal = match role {
        Role::Owner => Principal::owner(),
        Role::Guest => Principal::guest(job.maker.identity.as_deref().unwrap_or_default(), job.maker.person()),
    };
    let mut caller = Caller::new(principal);
    caller.cancel = cancel;
    let can_reach_owner = audience.route().is_some() || app.has_signed_in_browser();
    // A probe that keeps failing must not keep asking.
    if can_reach_owner && job.failures() == 0 {
        caller.approver = app.broker.approver(audience.clone());
    }
    caller
}

/// The caller for what an owner has approved by pressing a button.
pub(crate) fn owner_by_button() -> Caller {
    Caller::new(Principal::owner()).asking(Arc::new(Answer::Once))
}

/// The caller for what an owner has begun by pressing a button, and must still approve.
pub(crate) fn owner_asked_again(app: &App, audience: Audience) -> Caller {
    Caller::new(Principal::owner()).asking(app.broker.approver(audience))
}

/// The caller for the trial calls of `toolkeep doctor` and of a skill's set-up, which ask nobody.
pub(crate) fn doctor() -> Caller {
    Caller::new(Principal::owner())
}
