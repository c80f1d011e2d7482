//! Erases a fact, a person or a session from all that toolkeep has stored, and says what it could not reach.
//!
//! Each feature keeps its own queries elsewhere. Those that erase stand together here, so that one can see at a glance
//! whether a table is covered.

mod erasure;
mod files;
mod messages;
mod plain;
mod records;
mod remains;
mod rewrite;
mod session;
mod subject;
mod wording;

pub use crate::erasure::{Erased, Erasure};
pub use crate::rewrite::recover;
pub use crate::session::SessionDeletion;
pub use crate::subject::{Subject, texts_in};
pub use crate::wording::Wording;
