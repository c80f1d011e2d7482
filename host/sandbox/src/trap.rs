//! Turns Wasmtime's trap into an error that names its cause.

use std::collections::HashMap;

use toolkeep_core::text::one_line;
use wasmtime::component::ResourceTableError;
use wasmtime::{Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use crate::call::Call;
use crate::error::Error;
use crate::layout::BACKTRACE_FRAMES;
use crate::limits::Limit;

/// Says why the instance of `call` trapped.
pub(crate) fn explain(error: &wasmtime::Error, call: &Call) -> Error {
    if let Some(own) = error.downcast_ref::<Error>() {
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
    if is_stack_overflow(error) {
        return Error::Stack;
    }

    let reason = match error.downcast_ref() {
        Some(I32Exit(status)) => format!("it exited with status {status}"),
        None => one_line(&cause, 300),
    };
    match call.printed().trim() {
        "" => Error::Crashed(reason),
        printed => Error::Crashed(format!("{printed}\n({reason})")),
    }
}

fn is_stack_overflow(error: &wasmtime::Error) -> bool {
    match error.downcast_ref() {
        Some(Trap::StackOverflow) => true,
        // Compilers keep a second stack in linear memory, and it often runs out first.
        Some(Trap::MemoryOutOfBounds) => error.downcast_ref().is_some_and(is_recursing),
        _ => false,
    }
}

fn is_recursing(backtrace: &WasmBacktrace) -> bool {
    let mut visits = HashMap::<u32, usize>::new();
    for frame in backtrace.frames() {
        *visits.entry(frame.func_index()).or_default() += 1;
    }
    visits.values().any(|&times| times >= BACKTRACE_FRAMES.get() / 8)
}
