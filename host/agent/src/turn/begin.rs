//! Begins a turn: takes its session's lock, and stores the person's message with what the host adds to it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use toolkeep_config::PermissionMode;
use toolkeep_config::files::Lock;
use toolkeep_core::model::Usage;
use toolkeep_core::{Labels, Message, Origin, Role, SkillList, SkillText, ToolCall};
use toolkeep_gate::approvals::shares;
use toolkeep_gate::urls::{self, Author};
use toolkeep_gate::{Caller, Gate, Issuer};
use tracing::Instrument;

use super::state::Turn;
use crate::agent::Agent;
use crate::answer::{Answer, Ending};
use crate::context::{Window, labels_in_sight};
use crate::event::{Event, Observer};
use crate::input::{Input, MAX_INPUT_BYTES, Queue};
use crate::iterations::Iterations;
use crate::prompt;
use crate::repeats::Repeats;
use crate::session::{Session, SessionId, Stored, try_lock_session};
use crate::small::is_small;

const LOCK_POLL: Duration = Duration::from_millis(50);

/// Where a turn takes place, and for whom.
pub struct TurnRequest<'a> {
    /// The way to the tools.
    pub gate: &'a Arc<Gate>,
    /// The session.
    pub session: &'a SessionId,
    /// The person for whom the model acts.
    pub caller: Caller,
    /// Where their messages wait, if they come from a queue. Later ones can then join the turn.
    pub queue: Option<&'a dyn Queue>,
    /// Is told what happens.
    pub observe: Observer<'a>,
}

impl Agent {
    /// Answers `input`. After an error or a kill, the session holds all that happened before it and takes further turns.
    pub async fn turn(&self, input: Input, request: TurnRequest<'_>) -> Result<Answer> {
        ensure!(!(input.text.trim().is_empty() && input.images.is_empty()), "the message is empty");
        ensure!(input.text.len() <= MAX_INPUT_BYTES, "a message holds at most {} KiB", MAX_INPUT_BYTES >> 10);
        let span = tracing::debug_span!("turn", session = %request.session);
        self.run(Some(input), request).instrument(span).await
    }

    /// Goes on with the session's last turn, which a kill has cut off. No call that had begun is repeated.
    pub async fn resume_turn(&self, request: TurnRequest<'_>) -> Result<Answer> {
        let span = tracing::debug_span!("turn", session = %request.session, resumed = true);
        self.run(None, request).instrument(span).await
    }

    async fn run(&self, input: Option<Input>, request: TurnRequest<'_>) -> Result<Answer> {
        self.provider()?;
        request.gate.prepare_tools();
        let locking = self.lock_session(request.session, request.observe);
        let Some(_lock) = request.caller.cancel.run_until_cancelled(locking).await.transpose()? else {
            let labels = Labels::default();
            return Ok(Answer { text: String::new(), ending: Ending::Cancelled, usage: Usage::default(), labels });
        };

        let mut turn = Turn::new(self, request).await?;
        let earlier_labels = turn.session.labels.clone();
        let mut open_calls = Vec::new();
        match input {
            Some(input) => turn.begin(input).await?,
            None => open_calls = turn.resume()?,
        }
        if turn.caller.principal.is_guest_in_group() {
            turn.session.withhold_earlier_calls();
        }
        // What the model wrote after untrusted content stays in the context, which exposes this turn, or marks it.
        let is_cautious = self.setup.config.terminal.permission_mode == PermissionMode::Cautious;
        turn.caller.labels.join(&if is_cautious { earlier_labels } else { earlier_labels.carried() });
        turn.recall_results();

        let (text, ending) = match turn.session.answer() {
            Some(text) => (text.into(), Ending::Answered),
            None => turn.converse(open_calls).await?,
        };
        tracing::debug!(
            "the turn has ended: {ending:?}, after {} rounds and {} tokens",
            turn.rounds,
            turn.usage.tokens()
        );
        Ok(Answer { text, ending, usage: turn.usage, labels: turn.caller.labels })
    }

    /// Waits for the session's lock.
    async fn lock_session(&self, id: &SessionId, observe: Observer<'_>) -> Result<Lock> {
        let try_lock = || try_lock_session(&self.setup.home, id.name());
        if let Some(lock) = try_lock()? {
            return Ok(lock);
        }
        observe(Event::Notice("waiting for another turn in this session to end"));
        loop {
            tokio::time::sleep(LOCK_POLL).await;
            if let Some(lock) = try_lock()? {
                return Ok(lock);
            }
        }
    }
}

impl<'a> Turn<'a> {
    async fn new(agent: &'a Agent, request: TurnRequest<'a>) -> Result<Self> {
        let TurnRequest { gate, session: id, caller, queue, observe } = request;
        let setup = &agent.setup;
        let mut caller = caller.with_principal(|person| person.issued_by(Issuer::Model).in_session(id.name().clone()));
        let session = Session::load(&setup.store, id, &caller.principal)?;
        let model = session.model.clone().unwrap_or_else(|| setup.config.provider.models.primary.clone());
        let is_small = is_small(setup.config.agent.toolset, &model);

        // A small model is not offered the tool that loads a skill.
        let lists_skills = caller.principal.may_learn_about_machine() && !is_small;
        let skills = if lists_skills { agent.skills.catalogue().await? } else { SkillList::default() };
        caller.labels.join(&skills.labels);
        let system = prompt::system(&setup.home, &skills.text, is_small)?;

        Ok(Self {
            agent,
            gate,
            observe,
            queue,
            iterations: Iterations::new(&setup.config, &caller.principal),
            caller,
            session,
            zone: setup.config.time_zone()?,
            model,
            is_small,
            system: setup.secrets.redactor()?.redact(system).into(),
            window: Window::new(setup.config.agent.context_tokens),
            repeats: Repeats::default(),
            rounds: 0,
            usage: Usage::default(),
            instruction_files_read: HashSet::new(),
        })
    }

    async fn begin(&mut self, input: Input) -> Result<()> {
        let mut message = Message {
            images: input.images,
            note: self.redact(input.note)?,
            quote: self.redact(input.quote)?,
            labels: input.labels,
            ..Message::new(Role::User, self.redact(input.text)?)
        };
        message.labels.join(&self.caller.labels);
        message.labels.join(&labels_in_sight(&self.session));
        self.caller.labels = message.labels.clone();

        let store = &self.agent.setup.store;
        let quoted_author = if input.may_have_composed_links { Author::Model } else { Author::Content };
        self.take_note_of(&message.text)?;
        urls::note(store, &self.caller.principal, quoted_author, &message.quote)?;

        message.skills = self.load_skills(&message.text).await?;
        message.add_note(&prompt::time(&self.zone));
        let facts = self.facts_for(&message.text).await?;
        if let Some(line) = facts.line() {
            message.add_note(&self.redact(line)?);
            message.labels.join(&facts.labels());
            self.caller.labels.join(&facts.labels());
        }

        let mut messages = self.session.loose_ends();
        messages.push(message);
        self.session.begin_turn(messages, facts.newest, input.number)
    }

    /// Tells the gate of the untrusted results of earlier turns, which may be handed back to the tools that gave them.
    fn recall_results(&self) {
        let mut calls: &[ToolCall] = &[];
        for Stored { message, .. } in &self.session.messages {
            if !message.calls.is_empty() {
                calls = &message.calls;
            }
            let is_from_plugin = message.labels.iter().any(|origin| matches!(origin, Origin::Plugin(_)));
            if is_from_plugin && let Some(call) = calls.iter().find(|call| Some(&call.id) == message.call_id.as_ref()) {
                self.caller.note_result(&call.name, &message.text);
            }
        }
    }

    /// A guest user gets only the skills that are shared with them, and no error that could tell of another.
    async fn skills_called_for(&self, text: &str) -> Result<Vec<SkillText>> {
        let called_for = self.agent.skills.called_for(text, self.window.bytes() / 4);
        if self.caller.principal.may_learn_about_machine() {
            return called_for.await;
        }
        let shared = shares::held_by(&self.agent.setup.store, &self.caller.principal)?;
        if shared.is_empty() {
            return Ok(Vec::new());
        }
        let mut skills = called_for.await.unwrap_or_default();
        skills.retain(|skill| shared.contains(&skill.name));
        Ok(skills)
    }

    /// The skills that `text` calls for and that the context does not hold yet.
    async fn load_skills(&mut self, text: &str) -> Result<Vec<SkillText>> {
        let mut loaded = Vec::new();
        for mut skill in self.skills_called_for(text).await? {
            skill.text = self.redact(skill.text)?;
            // An untrusted skill leaves the context with its turn, and a guest user in a group sees no earlier one.
            let stays = skill.labels.is_clean() && !self.caller.principal.is_guest_in_group();
            let mut earlier = self.session.messages.iter().flat_map(|stored| &stored.message.skills);
            if stays && earlier.any(|known| *known == skill) {
                continue;
            }
            self.notify(&format!("loaded the skill {}", skill.name));
            self.caller.labels.join(&skill.labels);
            loaded.push(skill);
        }
        Ok(loaded)
    }
}
