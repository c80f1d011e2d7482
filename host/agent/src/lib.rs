//! The agent loop. It knows a [`Provider`] and the [`Gate`], and nothing of what is behind them.

mod calls;
mod context;
mod iterations;
pub mod memory;
mod prompt;
mod read_result;
mod repeats;
mod session;
mod subagent;
mod turn;
pub mod usage;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use toolkeep_config::{Config, Home};
use toolkeep_core::model::{Provider, Usage};
use toolkeep_core::{Caller, Image, Mark, Outcome, SkillSource, ToolCall};
use toolkeep_gate::Gate;
use toolkeep_store::Store;

pub use crate::session::{SessionId, session_model, set_session_model};

/// The most text that one message may hold.
pub const MAX_INPUT_BYTES: usize = 1 << 20;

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

/// A person's message.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// What they wrote.
    pub text: String,
    /// The pictures that they sent.
    pub images: Vec<Image>,
}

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
    /// The turn's iterations ran out, and the text is a summary.
    OutOfIterations,
    /// The model kept repeating a call, and the text is a summary.
    Repeating,
    /// The user stopped it.
    Cancelled,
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
        turn::run(self, session, input, caller, observe).await
    }
}
