//! The agent loop. It knows a [`Provider`] and the [`Gate`], and nothing of what is behind them.

mod calls;
mod context;
mod iterations;
pub mod memory;
mod prompt;
mod read_result;
mod repeats;
mod session;
mod turn;
pub mod usage;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use jiff::tz::TimeZone;
use toolkeep_config::{Config, Home};
use toolkeep_core::model::{Provider, Usage};
use toolkeep_core::{Caller, Image, Outcome, SkillSource, ToolCall};
use toolkeep_gate::Gate;
use toolkeep_store::Store;

pub use crate::session::{SessionId, session_model, set_session_model};

/// The most text that one message may hold.
pub const MAX_INPUT_BYTES: usize = 1 << 20;

/// Answers messages.
pub struct Agent {
    home: Home,
    config: Arc<Config>,
    zone: TimeZone,
    store: Store,
    gate: Arc<Gate>,
    provider: Arc<dyn Provider>,
    skills: Arc<dyn SkillSource>,
    warned_of_truncation: AtomicBool,
}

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
}

impl Agent {
    /// An agent that keeps its sessions in `store`.
    pub fn new(
        home: Home,
        config: Arc<Config>,
        store: Store,
        gate: Arc<Gate>,
        provider: Arc<dyn Provider>,
        skills: Arc<dyn SkillSource>,
    ) -> Result<Self> {
        let zone = config.time_zone()?;
        Ok(Self { home, config, zone, store, gate, provider, skills, warned_of_truncation: AtomicBool::new(false) })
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
