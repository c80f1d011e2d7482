//! The ways in which a call can fail.

use std::fmt;

use crate::limits::Limit;

/// Why a call gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The plugin returned this error.
    Returned(String),
    /// It was stopped at this limit, which has this value.
    Limit(Limit, u32),
    /// It recursed past the end of its stack.
    Stack,
    /// It trapped. The text holds the last that it printed, such as a panic's message.
    Crashed(String),
    /// It could not be started.
    Setup(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Returned(text) | Self::Setup(text) => f.write_str(text),
            Self::Limit(limit, value) => write!(f, "the plugin {} ({} = {value})", limit.breach(), limit.name()),
            Self::Stack => f.write_str("the plugin overflowed its stack by recursing too deeply"),
            Self::Crashed(why) => write!(f, "the plugin crashed: {why}"),
        }
    }
}

impl std::error::Error for Error {}
