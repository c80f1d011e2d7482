//! The agent loop. It knows a [`Provider`] and the [`Gate`], and nothing of what is behind them.

mod calls;
mod context;
mod find_tools;
mod group;
mod input;
mod iterations;
mod offered;
mod prompt;
mod read_result;
mod repeats;
mod session;
mod small;
mod subagent;
mod turn;
pub mod usage;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use toolkeep_config::{Config, Home};
use toolkeep_core::model::{CutOff, Provider, Usage};
use toolkeep_core::{Caller, Mark, Outcome, SkillSource, ToolCall};
use toolkeep_gate::Gate;
use toolkeep_store::Store;

pub use crate::input::{Input, MAX_IMAGES, MAX_INPUT_BYTES, Queue, image};
pub use crate::read_result::{prune_results, whole_result};
pub use crate::session::{SessionId, forget_session, last_taken, latest_answers, session_model, set_session_model};

/// Answers messages.
pub struct Agent {
    home: Home,
    config: Arc<Config>,
    store: Store,
    gate: Arc<Gate>,
    connect: Connect,
    provider: OnceLock<Arc<dyn Provider>>,
    skills: Arc<dyn SkillSource>,
    warned_of_truncation: AtomicBool,
}

/// Gives the provider, or says why there is none and how to get one.
pub type Connect = Box<dyn Fn() -> Result<Arc<dyn Provider>> + Send + Sync>;

/// What happens during a turn, for a channel to show.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// More of the model's text.
    Text(&'a str),
    /// A request starts over for this reason, and its text so far is void.
    Restart(&'a str),
    /// A call starts.
    Calling(&'a ToolCall),
    /// A call has ended.
    Called(&'a ToolCall, &'a Outcome),
    /// Something that the owner should know.
    Notice(&'a str),
}

/// Receives a turn's [`Event`]s.
pub type Observer<'a> = &'a (dyn Fn(Event<'_>) + Sync);

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The model answered.
    Answered,
    /// The provider stopped the answer before its end.
    CutOff(CutOff),
    /// The turn's iterations ran out, and the text is a summary.
    OutOfIterations,
    /// The model kept repeating a call, and the text is a summary.
    Repeating,
    /// The user stopped it.
    Cancelled,
}

impl Ending {
    /// What the person is told of it.
    pub fn remark(self) -> Option<&'static str> {
        match self {
            Self::Answered => None,
            Self::CutOff(reason) => Some(reason.remark()),
            Self::OutOfIterations => Some("The turn used all its rounds of calls (agent.max_iterations)."),
            Self::Repeating => Some("The turn was stopped, since the model kept repeating a call."),
            Self::Cancelled => Some("Stopped."),
        }
    }
}

/// The result of a turn.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The last thing that the model said.
    pub text: String,
    /// Why the turn ended.
    pub ending: Ending,
    /// What all its requests used.
    pub usage: Usage,
    /// The untrusted content that it read.
    pub mark: Option<Mark>,
}

impl Agent {
    /// An agent that keeps its sessions in `store`.
    pub fn new(
        home: Home,
        config: Arc<Config>,
        store: Store,
        gate: Arc<Gate>,
        connect: Connect,
        skills: Arc<dyn SkillSource>,
    ) -> Self {
        let (provider, warned_of_truncation) = Default::default();
        Self { home, config, store, gate, connect, provider, skills, warned_of_truncation }
    }

    /// The way to its tools.
    pub fn gate(&self) -> &Arc<Gate> {
        &self.gate
    }

    /// Its provider, connected when first needed.
    pub fn provider(&self) -> Result<&Arc<dyn Provider>> {
        match self.provider.get() {
            Some(provider) => Ok(provider),
            None => (self.connect)().map(|provider| self.provider.get_or_init(|| provider)),
        }
    }

    /// Answers `input` in `session`, for the person that `caller` describes. After an error or a
    /// kill, the session holds all that happened before it and takes further turns.
    pub async fn turn(
        &self,
        session: &SessionId,
        input: Input,
        caller: Caller,
        observe: Observer<'_>,
    ) -> Result<Answer> {
        turn::run(self, session, Some(input), None, caller, observe).await
    }

    /// As [`turn`](Self::turn), for a message from `queue`. With no `input`, it goes on with the session's last turn,
    /// and repeats no call that had begun.
    pub async fn queued_turn(
        &self,
        session: &SessionId,
        input: Option<Input>,
        queue: &dyn Queue,
        caller: Caller,
        observe: Observer<'_>,
    ) -> Result<Answer> {
        turn::run(self, session, input, Some(queue), caller, observe).await
    }
}
