//! Notices a model that goes round in circles.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use serde_json::Value;
use toolkeep_core::ToolCall;

/// The same call with the same result this often earns a warning, and once more ends the turn.
const WARN_AT: u32 = 3;

#[derive(Default)]
pub(crate) struct Repeats {
    hasher: RandomState,
    counts: HashMap<u64, Count>,
    is_stuck: bool,
}

#[derive(Default)]
struct Count {
    times: u32,
    warned_in_round: Option<u32>,
}

impl Repeats {
    /// Counts a finished call, and returns the warning that it earns.
    pub(crate) fn count(&mut self, round: u32, call: &ToolCall, result: &str) -> Option<&'static str> {
        // As a value, the arguments hash alike whatever their spacing and order.
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let count = self.counts.entry(self.hasher.hash_one((&call.name, arguments, result))).or_default();
        count.times += 1;
        if count.times < WARN_AT {
            return None;
        }
        // Only a repeat in a later round was made after reading the warning.
        self.is_stuck |= *count.warned_in_round.get_or_insert(round) < round;
        Some("Warning: you have repeated this call with the same result. Change your approach, or the turn will stop.")
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.is_stuck
    }
}
