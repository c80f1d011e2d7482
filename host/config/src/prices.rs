//! `[prices.MODEL]`: what a model costs, where its provider does not say.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Config;

/// US dollars for a million tokens.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Price {
    /// Of input that no cache served.
    pub input: f64,
    /// Of input that the provider's cache served. Without it, such input has no known price.
    pub cached_input: Option<f64>,
    /// Of output, reasoning included.
    pub output: f64,
}

impl Config {
    /// The price of `model`, whose name matches in any letter case.
    pub fn price_of(&self, model: &str) -> Option<Price> {
        self.prices.iter().find(|(name, _)| name.eq_ignore_ascii_case(model)).map(|(_, price)| *price)
    }
}
