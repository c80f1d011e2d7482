//! What ran, for whom, under which rule, and what it touched.
//!
//! A call with an effect outside toolkeep is on disk before it runs. Everything else is batched, so
//! that a small call does not pay for a commit.

mod callbacks;
mod holder;
mod log;
mod pending;
mod record;
mod timeline;
mod uses;

pub use self::callbacks::{CallbackLog, CallbackRun};
pub use self::holder::Holder;
pub(crate) use self::log::Log;
pub(crate) use self::pending::PendingRecord;
pub use self::record::{Record, ToolChange, Touched, prune, recent, record_tool_changes};
pub use self::timeline::{CallKind, Filter, Position, Stretch, timeline};
pub use self::uses::LastUses;
