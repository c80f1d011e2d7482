//! What the agent changed in files. The journal keeps their earlier contents, so that a turn can be undone, and their
//! labels, so that untrusted content is still known for that when it is read back.
//!
//! A call begins a [`Watch`] on a file or a folder before it changes anything there. The journal then brings its copy
//! of that place up to date. When the watch ends, whatever differs from the copy is that call's work.

mod contents;
mod journal;
mod labels;
mod paths;
mod prune;
mod scan;
mod state;
mod traces;
mod undo;
mod watch;

pub use crate::journal::Journal;
pub use crate::prune::{KEPT_DAYS, forget_changes};
pub use crate::undo::{ChangeKind, ChangedFile, IfChangedSince, TurnChanges, Undone};
pub use crate::watch::{Target, TooLarge, Watch};
