//! Instruction skills: their catalogue in the system prompt, the words that load them, and reading their text.

mod beside;
mod prompt;
mod read;
mod skills;
mod triggers;

pub use crate::skills::Skills;
