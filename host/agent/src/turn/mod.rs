//! One turn: ask the model, run its calls, and go round until it answers.

mod queued;
mod recovery;
mod repository;
mod request;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use toolkeep_config::PermissionMode;
use toolkeep_config::files::Lock;
use toolkeep_core::model::Usage;
use toolkeep_core::{Builtin, Caller, Mark, Message, Origin, Role, SkillText, Status, ToolCall, sha256};
use toolkeep_gate::Tools;
use toolkeep_gate::urls::{self, Source};

use self::request::Said;
use crate::context::{Window, mark_in_sight};
use crate::iterations::Iterations;
use crate::offered::OfferedTools;
use crate::read_result::ReadResult;
use crate::repeats::Repeats;
use crate::session::Session;
use crate::small::is_small;
use crate::{Agent, Answer, Ending, Event, Input, MAX_INPUT_BYTES, Observer, Queue, SessionId, calls, prompt};

const LOCK_POLL: Duration = Duration::from_millis(50);
const MAX_FACTS_BYTES: usize = 16_000;

struct Turn<'a> {
    agent: &'a Agent,
    observe: Observer<'a>,
    queue: Option<&'a dyn Queue>,
    caller: Caller,
    session: Session,
    zone: TimeZone,
    model: String,
    /// Whether the model gets fewer and plainer tools.
    is_small: bool,
    system: String,
    window: Window,
    iterations: Iterations,
    repeats: Repeats,
    rounds: u32,
    usage: Usage,
    /// The `AGENTS.md` files that this turn has tried, so that each is read once.
    instruction_files_read: HashSet<PathBuf>,
}

/// With no `input`, it resumes.
pub(crate) async fn run(
    agent: &Agent,
    id: &SessionId,
    input: Option<Input>,
    queue: Option<&dyn Queue>,
    caller: Caller,
    observe: Observer<'_>,
) -> Result<Answer> {
    if let Some(Input { text, images, .. }) = &input {
        ensure!(!(text.trim().is_empty() && images.is_empty()), "the message is empty");
        ensure!(text.len() <= MAX_INPUT_BYTES, "a message holds at most {} KiB", MAX_INPUT_BYTES >> 10);
    }
    agent.provider()?;
    let Some(_lock) = caller.cancel.run_until_cancelled(lock(agent, id, observe)).await.transpose()? else {
        return Ok(Answer { text: String::new(), ending: Ending::Cancelled, usage: Usage::default(), mark: None });
    };
    let session = Session::load(&agent.store, id, &caller)?;
    let model = session.model.clone().unwrap_or_else(|| agent.config.provider.models.primary.clone());
    let is_small = is_small(agent.config.agent.toolset, &model);
    // The owner's skills are no guest user's business, and a small model is not offered the tool that loads one.
    let skills = if caller.guest.is_none() && !is_small { agent.skills.catalogue().await? } else { "".into() };
    // What the model wrote after untrusted content stays in the context.
    let lasting = session.mark.clone().filter(|_| agent.config.terminal.permission_mode == PermissionMode::Cautious);
    let mut turn = Turn {
        agent,
        observe,
        queue,
        iterations: Iterations::new(&agent.config, &caller),
        zone: agent.config.time_zone()?,
        caller: Caller { origin: Origin::Model, session: Some(id.name().clone()), ..caller },
        model,
        is_small,
        session,
        system: agent.gate.redactor()?.redact(prompt::system(&agent.home, &skills, is_small)?).into(),
        window: Window::new(agent.config.agent.context_tokens),
        repeats: Repeats::default(),
        rounds: 0,
        usage: Usage::default(),
        instruction_files_read: HashSet::new(),
    };
    let open_calls = match input {
        Some(input) => turn.begin(input).await.map(|()| Vec::new())?,
        None => turn.resume()?,
    };
    if turn.caller.is_guest_in_group() {
        turn.session.withhold_earlier_calls();
    }
    Mark::raise(&mut turn.caller.mark, &lasting);
    let (text, ending) = match turn.session.answer() {
        Some(text) => (text.into(), Ending::Answered),
        None => turn.converse(open_calls).await?,
    };
    Ok(Answer { text, ending, usage: turn.usage, mark: turn.caller.mark })
}

/// One turn at a time in a session, also across processes.
async fn lock(agent: &Agent, id: &SessionId, observe: Observer<'_>) -> Result<Lock> {
    let path = agent.home.lock(&format!("session-{}", sha256(id.name().as_bytes())));
    let mut notice = Some("waiting for another turn in this session to end");
    loop {
        if let Some(lock) = Lock::try_take(&path)? {
            return Ok(lock);
        }
        notice.take().inspect(|notice| observe(Event::Notice(notice)));
        tokio::time::sleep(LOCK_POLL).await;
    }
}

impl Turn<'_> {
    async fn begin(&mut self, input: Input) -> Result<()> {
        let Input { text, images, note, quote, quotes_the_bot, mark, number } = input;
        let redactor = self.agent.gate.redactor()?;
        let [text, note, quote] = [text, note, quote].map(|text| redactor.redact(text).into_owned());
        self.note_urls(&text)?;
        urls::note(
            &self.agent.store,
            &self.caller,
            if quotes_the_bot { Source::Model } else { Source::Content },
            &quote,
        )?;
        let earlier = [std::mem::replace(&mut self.caller.mark, mark), mark_in_sight(&self.session)];
        earlier.iter().for_each(|mark| Mark::raise(&mut self.caller.mark, mark));
        let mut message =
            Message { images, note, quote, mark: self.caller.mark.clone(), ..Message::new(Role::User, text) };
        if self.caller.guest.is_none() {
            message.skills = self.skills_for(&message.text).await?;
        }
        message.add_note(&prompt::time(&self.zone));
        let (facts, told) = self.facts_after(self.session.facts_told, self.window.bytes() / 8)?;
        facts.inspect(|facts| message.add_note(facts));
        let mut messages = self.session.loose_ends();
        messages.push(message);
        self.session.begin_turn(messages, told, number)
    }

    /// Of a message that begins or joins this turn. A sub-agent's is from a model.
    fn note_urls(&self, text: &str) -> Result<()> {
        let source = match &self.caller {
            Caller { parents, .. } if !parents.is_empty() => Source::Model,
            Caller { guest: Some(_), .. } | Caller { unattended: Some(_), .. } => Source::Content,
            _ => Source::Owner,
        };
        urls::note(&self.agent.store, &self.caller, source, text)
    }

    /// The skills that `text` calls for and that the context does not hold yet.
    async fn skills_for(&mut self, text: &str) -> Result<Vec<SkillText>> {
        let mut skills = self.agent.skills.called_for(text, self.window.bytes() / 4).await?;
        let redactor = self.agent.gate.redactor()?;
        skills.iter_mut().for_each(|skill| skill.text = redactor.redact(&skill.text).into_owned());
        let held = || self.session.messages.iter().flat_map(|stored| &stored.message.skills);
        skills.retain(|skill| skill.mark.is_some() || held().all(|known| known != skill));
        for skill in &skills {
            (self.observe)(Event::Notice(&format!("loaded the skill {}", skill.name)));
            Mark::raise(&mut self.caller.mark, &skill.mark);
        }
        Ok(skills)
    }

    /// The recent facts newer than `told`, and the number of the newest.
    fn facts_after(&self, told: i64, max_bytes: usize) -> Result<(Option<String>, i64)> {
        let facts =
            toolkeep_memory::recent(&self.agent.store, &self.caller.user, told, self.agent.config.state.max_facts)?;
        let (line, redactor) = (prompt::facts(&facts, max_bytes.min(MAX_FACTS_BYTES)), self.agent.gate.redactor()?);
        Ok((line.map(|line| redactor.redact(line).into()), facts.first().map_or(told, |fact| fact.id)))
    }

    /// Begins with `calls`, if any are open.
    async fn converse(&mut self, mut calls: Vec<ToolCall>) -> Result<(String, Ending)> {
        let mut asked_again = false;
        let mut latest: Option<(Arc<Tools>, OfferedTools)> = None;
        loop {
            let all = self.agent.gate.tools().await?;
            latest.take_if(|(known, _)| !Arc::ptr_eq(known, &all));
            let (_, offered) = latest.get_or_insert_with(|| (all.clone(), self.offer(all)));
            if !calls.is_empty() {
                let real_calls: Vec<ToolCall> = calls.drain(..).map(|call| offered.real_call(&call)).collect();
                self.round(&real_calls, &offered.callable).await?;
                self.take_in_later_messages()?;
                continue;
            }
            let ending = self.forced_ending();
            match (self.ask(&offered.offers(&self.session), ending.is_none()).await?, ending) {
                (Said::Cancelled, _) => return Ok((String::new(), Ending::Cancelled)),
                (Said::Text(text), _) => return Ok((text, ending.unwrap_or(Ending::Answered))),
                (Said::CutOff(text, reason), _) => return Ok((text, Ending::CutOff(reason))),
                (Said::Calls(new), _) => (calls, asked_again) = (new, false),
                (Said::Nothing, Some(ending)) => return Ok((self.own_summary()?, ending)),
                // A task may have nothing to say.
                (Said::Nothing, None) if asked_again && self.caller.unattended.is_some() => {
                    return Ok((String::new(), Ending::Answered));
                }
                (Said::Nothing, None) if asked_again => {
                    bail!("the model {} gave no answer, twice. Ask again, or try another model", self.model)
                }
                (Said::Nothing, None) => {
                    asked_again = true;
                    let nudge = Message { note: "You gave no answer. Answer now.".into(), ..Message::default() };
                    self.session.append(vec![Message::new(Role::Assistant, "…"), nudge])?;
                }
            }
        }
    }

    fn offer(&self, all: Arc<Tools>) -> OfferedTools {
        let own = [self.iterations.clone().into_tool(), ReadResult(self.agent.store.clone()).into_tool()];
        let max_tools = self.agent.config.agent.max_tools as usize;
        let allowed = match &self.caller.granted {
            Some(granted) => all.only(granted).into(),
            None => all,
        };
        if self.is_small {
            OfferedTools::small(&allowed, max_tools, &own)
        } else {
            OfferedTools::full(allowed, max_tools, &own)
        }
    }

    /// Runs the calls of one reply, and stores each group's results as soon as it has them.
    async fn round(&mut self, calls: &[ToolCall], tools: &Tools) -> Result<()> {
        self.rounds += 1;
        // The model wrote all of these calls before it read any of their results.
        let caller = self.caller.clone();
        for call in calls {
            urls::note(&self.agent.store, &caller, Source::Model, &calls::texts_in(&call.arguments))?;
        }
        let mut groups = calls::groups(calls, tools, &caller).into_iter().peekable();
        while let Some(group) = groups.next() {
            let outcomes =
                calls::run(group, &self.agent.gate, tools, |call| self.caller_of(call, &caller), self.observe).await?;
            let mut results = Vec::new();
            for (call, outcome) in group.iter().zip(outcomes) {
                self.usage += outcome.report.usage;
                let has_run = matches!(outcome.status, Status::Ok | Status::Failed);
                let mut result = calls::result(call, outcome);
                if has_run {
                    self.add_repository_instructions(call, &mut result, tools).await;
                }
                self.repeats.count(self.rounds, call, &result.text).inspect(|warning| result.add_note(warning));
                Mark::raise(&mut self.caller.mark, &result.mark);
                results.push(result);
            }
            if let (None, Some(last), Some(advice)) = (groups.peek(), results.last_mut(), self.advice()) {
                last.add_note(advice);
            }
            self.session.append(results)?;
        }
        Ok(())
    }

    fn forced_ending(&self) -> Option<Ending> {
        if self.repeats.is_stuck() {
            return Some(Ending::Repeating);
        }
        self.iterations.is_spent(self.rounds).then_some(Ending::OutOfIterations)
    }

    fn advice(&self) -> Option<&'static str> {
        match self.forced_ending() {
            Some(_) => {
                Some("No more calls can run in this turn. Give the user a summary of what is done and what is left.")
            }
            None => self.iterations.warning(self.rounds),
        }
    }

    /// The summary for a model that would not give one. It names tools only, since their results may
    /// be untrusted.
    fn own_summary(&mut self) -> Result<String> {
        let this_turn = &self.session.messages[self.session.turn_start()..];
        let mut names: Vec<&str> =
            this_turn.iter().flat_map(|stored| &stored.message.calls).map(|call| &*call.name).collect();
        names.sort_unstable();
        let counts: Vec<String> =
            names.chunk_by(PartialEq::eq).map(|same| format!("{} × {}", same.len(), same[0])).collect();
        let text =
            format!("I stopped before finishing, after these calls: {}. Say \"continue\" to go on.", counts.join(", "));
        (self.observe)(Event::Text(&text));
        self.session.append(vec![Message::new(Role::Assistant, &text)])?;
        Ok(text)
    }
}
