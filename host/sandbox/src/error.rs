use std::collections::HashMap;
use std::fmt;

use toolkeep_core::text::one_line;
use wasmtime::component::ResourceTableError;
use wasmtime::{Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use crate::Limit;
use crate::instance::Call;
use crate::layout::BACKTRACE_FRAMES;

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

impl Error {
    /// Says why an instance trapped.
    pub(crate) fn from_trap(error: &wasmtime::Error, call: &Call) -> Self {
        if let Some(own) = error.downcast_ref::<Self>() {
            return own.clone();
        }
        let cause = error.root_cause().to_string();
        // Wasmtime gives these two no public type. The tests of each limit pin their wording.
        if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) || cause.contains("handle limit exceeded") {
            return call.limit_error(Limit::Handles);
        }
        if cause.contains("fuel allocated for hostcalls") {
            return call.limit_error(Limit::ResultKb);
        }
        let what = match (error.downcast_ref(), error.downcast_ref()) {
            (Some(Trap::StackOverflow), _) => return Self::Stack,
            // Compilers keep a second stack in linear memory, and it often runs out first.
            (Some(Trap::MemoryOutOfBounds), _) if error.downcast_ref().is_some_and(is_recursing) => return Self::Stack,
            (_, Some(I32Exit(status))) => format!("it exited with status {status}"),
            _ => one_line(&cause, 300),
        };
        Self::Crashed(match call.printed().trim() {
            "" => what,
            printed => format!("{printed}\n({what})"),
        })
    }
}

fn is_recursing(backtrace: &WasmBacktrace) -> bool {
    let mut visits = HashMap::<u32, usize>::new();
    for frame in backtrace.frames() {
        *visits.entry(frame.func_index()).or_default() += 1;
    }
    visits.values().any(|&times| times >= BACKTRACE_FRAMES.get() / 8)
}
