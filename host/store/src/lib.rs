//! The SQLite database: opening, migrations and durability. Each feature keeps its own queries.
//!
//! Work runs on the caller's thread. A commit takes tens of microseconds, which is less than
//! handing it to another thread would.

mod approval_scopes;
mod error;
mod inspect;
mod migrations;
mod open;
mod store;

pub use crate::inspect::{is_foreign, is_in_use};
pub use crate::store::{Store, now_ms};
