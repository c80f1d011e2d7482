//! The answer to one message: who it is for, and what the chat sees of it while it is made.

use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use toolkeep_agent::{Ending, Event, Input, Queue, last_taken};
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Command, Incoming, Place, Response, Services};
use toolkeep_core::text::one_line;
use toolkeep_core::{Caller, FollowUp, Mark, Report};
use toolkeep_schedule::notices;

use crate::chats::Chat;
use crate::outbox::Letter;
use crate::questions::ChatApprover;
use crate::queue::{self, Waiting};
use crate::{Daemon, Role, edits, input, parts, setup, warn_of};

pub(crate) struct Reply {
    daemon: Arc<Daemon>,
    services: Arc<Services>,
    message: Incoming,
    role: Role,
    caller: Caller,
    /// The private chat of the owner who is responsible.
    owner: Place,
    /// Where that owner is asked and told about this turn.
    owners_place: Place,
    notices: Mutex<Vec<String>>,
    /// A skill that lacks a setting or a secret.
    unfinished: Mutex<Option<String>>,
    /// The last notice that its turn was told of.
    recalled: Mutex<i64>,
}

impl Reply {
    pub(crate) fn new(daemon: &Arc<Daemon>, message: &Incoming, role: Role, cancel: CancellationToken) -> Result<Self> {
        let (services, place) = (daemon.live.services(), &message.place);
        let first_owner = place.service.owners(&services.config).into_iter().next().filter(|_| role == Role::Guest);
        let owner = place.service.chat_with(first_owner.as_ref().unwrap_or(&message.sender));
        let owners_place = if role == Role::Owner { place } else { &owner }.clone();
        let approver = ChatApprover {
            daemon: daemon.clone(),
            asked_in: owners_place.clone(),
            waiting_in: place.clone(),
            about: None,
        };
        let (shower, shown_in) = (daemon.clone(), place.clone());
        let mut caller = Caller {
            cancel,
            guest: (role == Role::Guest).then(|| input::name(message).into()),
            identity: Some(place.service.chat_with(&message.sender).to_string().into()),
            chat: Some(message.conversation.to_string().into()),
            progress: Arc::new(move |line| shower.draft(&shown_in, |draft| draft.activity = line.into())),
            ..Caller::owner(Arc::new(approver))
        };
        // A group has facts of its own, as has each guest user.
        if role == Role::Guest || !message.is_private() {
            caller.user = place.without_thread().to_string().into();
        }
        let (daemon, message, (notices, unfinished, recalled)) = (daemon.clone(), message.clone(), Default::default());
        Ok(Self { daemon, services, message, role, caller, owner, owners_place, notices, unfinished, recalled })
    }

    fn chat_id(&self) -> String {
        self.message.conversation.to_string()
    }

    /// `all` is its message, with the rest of that one's album. A turn that `is_resumed` has them in its session already.
    pub(crate) async fn answer(&self, all: &[Waiting], is_resumed: bool) -> Result<Text> {
        let (store, id) = (&self.daemon.store, self.chat_id());
        let mut chat = Chat::load_or_begin(store, &id)?;
        self.daemon.begin_draft(&self.message.place);
        let install = input::to_install(&self.daemon, &chat.session, &self.message, self.role).await?;
        if let Some(command) = install.as_deref().and_then(Command::parse).or(self.message.command()) {
            return self.command(&command, chat).await;
        }

        let mut caller = self.caller.clone();
        if self.role == Role::Guest && !chat.has_guests && !self.message.is_private() {
            chat = Chat { has_guests: true, ..chat }.save(store, &id)?;
        }
        // Also a guest user's own turn, since the facts that it saves are the whole group's.
        caller.mark = chat.has_guests.then(|| Mark::new("what guest users wrote in this chat"));
        let mut input = None;
        if !is_resumed {
            let gathering = input::gather(&self.daemon, &chat.session, all, self.role);
            let Some(gathered) = caller.cancel.run_until_cancelled(gathering).await else {
                return Ok(Text::plain("Stopped."));
            };
            let Some(mut gathered) = gathered? else { return Ok(Text::default()) };
            *self.recalled.lock() = self.daemon.recall_notices(&id, &mut gathered)?;
            input = Some(gathered);
        }
        let answer =
            self.services.agent.queued_turn(&chat.session, input, self, caller, &|event| self.show(event)).await?;
        let text =
            if answer.ending == Ending::Cancelled { self.daemon.drafted(&self.message.place) } else { answer.text };
        let notices = self.notices.lock().join("\n");
        Ok(Text::markdown(&text).then_aside(&notices).then_aside(answer.ending.remark().unwrap_or_default()))
    }

    async fn command(&self, command: &Command<'_>, chat: Chat) -> Result<Text> {
        let is_shared = self.role == Role::Guest && !self.message.is_private();
        ensure!(!(is_shared && command.name() == "new"), "only an owner may use /new in a group");
        let mut session = chat.session.clone();
        let manners = self.daemon.channel(self.owner.service)?.manners(&self.owner.chat);
        let response = command.run(&self.services, &mut session, &self.caller, Some(manners.command_sign)).await?;
        if session != chat.session {
            Chat { session, has_guests: false }.save(&self.daemon.store, &self.chat_id())?;
        }
        Ok(match response {
            Response::Text(text) => Text::plain(&text),
            Response::Call(outcome) => {
                self.pass_on(&outcome.report)?;
                Text::plain(if outcome.text.trim().is_empty() { "Done." } else { &outcome.text })
            }
        })
    }

    fn show(&self, event: Event<'_>) {
        let place = &self.message.place;
        match event {
            Event::Text(text) => self.daemon.draft(place, |draft| draft.add(text)),
            Event::Restart(_) => self.daemon.draft(place, |draft| draft.text.clear()),
            Event::Calling(call) => {
                self.daemon.draft(place, |draft| draft.activity = format!("Running {}…", one_line(&call.name, 64)))
            }
            Event::Called(_, outcome) => warn_of(self.pass_on(&outcome.report)),
            Event::Notice(notice) if self.role == Role::Owner => self.notices.lock().push(format!("Note: {notice}")),
            Event::Notice(_) => {}
        }
    }

    fn pass_on(&self, report: &Report) -> Result<()> {
        for follow_up in &report.follow_ups {
            if let FollowUp::SetUp { skill } = follow_up {
                *self.unfinished.lock() = Some(skill.clone());
            }
        }
        self.daemon.pass_on(report, &self.message.place, &self.owners_place)
    }

    /// Stores the answer in one commit with the end of the wait, for the messages up to `last` and those that joined them.
    pub(crate) async fn finish(self, answer: Result<Text>, last: i64) -> Result<()> {
        let (daemon, id, place) = (&self.daemon, self.chat_id(), &self.message.place);
        let redactor = self.services.secrets.redactor().ok();
        let text = answer.unwrap_or_else(|error| {
            let why = redactor.map_or(format!("{error:#}"), |redactor| redactor.redact(format!("{error:#}")).into());
            tracing::warn!("no answer in {id}: {why}");
            // A failed turn's error tells of the owner's machine.
            let is_shown = self.role == Role::Owner || self.message.command().is_some();
            Text::plain(&format!(
                "I could not answer: {}.",
                if is_shown { why.trim_end_matches('.') } else { "the owner's log says why" }
            ))
        });
        let session = Chat::load_or_begin(&daemon.store, &id)?.session;
        let last = last.max(last_taken(&self.services.store, &session)?);
        daemon.end_draft(place);
        daemon.post(Letter::answer(place, text), |db| {
            queue::finish(db, &id, last, None).and(notices::forget(db, &id, *self.recalled.lock()))
        })?;
        if let Some(skill) = self.unfinished.into_inner() {
            warn_of(setup::ask_for_needs(self.daemon, self.owner, skill).await);
        }
        Ok(())
    }
}

impl Daemon {
    /// Sends what a call has beside its result: its files to `place`, and its denials to the owner at `owners`.
    pub(crate) fn pass_on(self: &Arc<Self>, report: &Report, place: &Place, owners: &Place) -> Result<()> {
        let mut denials = report.denials.clone();
        for follow_up in report.follow_ups.iter().cloned() {
            if let FollowUp::Grant(refused) = follow_up {
                denials.retain(|denial| *denial != refused.denial);
                tokio::spawn(self.clone().offer_grant(owners.clone(), refused));
            }
        }
        let mut letters = Letter::all_of(owners, Text::default().then_block(&denials.join("\n")));
        for attachment in &report.attachments {
            letters.extend(Letter::of_attachment(place, attachment, self.channel(place.service)?.manners(&place.chat)));
        }
        if letters.is_empty() { Ok(()) } else { self.post(letters, |_| Ok(())) }
    }
}

impl Queue for Reply {
    /// Another person's message waits for a turn of its own, with that person's rights.
    fn after(&self, number: i64) -> Result<Vec<Input>> {
        let own = &self.message;
        let joins = |Waiting { message: next, .. }: &Waiting| {
            let is_plain = next.files.is_empty() && next.quote.is_none() && !next.is_forwarded;
            is_plain && next.sender == own.sender && !next.text.trim().is_empty() && !next.text.starts_with('/')
        };
        let mut later: Vec<Waiting> = Vec::new();
        for next in queue::waiting(&self.daemon.store, &self.chat_id(), number)? {
            if !later.last_mut().is_some_and(|whole| parts::absorb(whole, &next)) {
                later.push(next);
            }
        }
        // The rest of a long text may still be on its way.
        later.pop_if(|last| !parts::time_to_wait(last).is_zero());
        let input = |next: Waiting| {
            let note = if next.message.is_edit { edits::NOTE.into() } else { String::new() };
            Input { text: next.message.text, note, number: next.number, ..Input::default() }
        };
        Ok(later.into_iter().take_while(joins).map(input).collect())
    }
}
