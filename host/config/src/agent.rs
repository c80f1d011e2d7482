//! `[agent]`: how a turn runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::section::section;

/// Which tools a model is offered.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Toolset {
    /// The small set for a model whose name states a small size, and otherwise the full one.
    Auto,
    /// Every tool, with all its actions.
    Full,
    /// Fewer and plainer tools.
    Small,
}

section! {
    /// How a turn runs.
    Agent {
        /// Rounds of tool calls that a turn starts with.
        #[schemars(range(min = 1))]
        max_iterations: u32 = 10,
        /// The most rounds that a turn can ask for.
        #[schemars(range(min = 1))]
        max_iterations_cap: u32 = 50,
        /// How many tools a request holds. The rest are found by search.
        #[schemars(range(min = 1))]
        max_tools: u32 = 32,
        /// Which tools the model is offered.
        toolset: Toolset = Toolset::Auto,
        /// The model's context; 0 to ask the provider or learn it from an overflow.
        context_tokens: u64 = 0,
        /// The owner's time zone, as an IANA name, a city or a country; empty for the system's.
        timezone: String = String::new(),
    }
}
