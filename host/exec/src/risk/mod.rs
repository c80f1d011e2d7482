//! How risky a command line is. Safe means known to only read, with these very options, and to reach
//! no secret. Whatever is not understood is not safe.

mod assessor;
mod command;
mod harmless;
mod options;
mod paths;
mod reach;
mod rules;
#[cfg(test)]
mod tests;
mod verdict;

pub use self::assessor::assess;
pub use self::verdict::{Level, Part, Reach, Risk};
