//! What a turn tells its front end while it runs.

use toolkeep_core::{Outcome, ToolCall};

/// What happens during a turn, for a channel to show.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// More of the model's text.
    Text(&'a str),
    /// A request starts over for this reason, and its text so far is void.
    Restart(&'a str),
    /// A call starts.
    Calling(&'a ToolCall),
    /// A call has ended.
    Called(&'a ToolCall, &'a Outcome),
    /// Something that the owner should know.
    Notice(&'a str),
}

/// Receives a turn's [`Event`]s.
pub type Observer<'a> = &'a (dyn Fn(Event<'_>) + Sync);
