//! What comes of a turn.

use toolkeep_core::Labels;
use toolkeep_core::model::{CutOff, Usage};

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
    pub labels: Labels,
}
