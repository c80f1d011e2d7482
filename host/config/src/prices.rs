//! `[prices.MODEL]`: what a model costs, where its provider does not say.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// US dollars for a million tokens.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Price {
    /// The price of input that no cache served.
    pub input: f64,
    /// The price of input that the provider's cache served. Without it, such input has no known price.
    pub cached_input: Option<f64>,
    /// The price of output, reasoning included.
    pub output: f64,
}
