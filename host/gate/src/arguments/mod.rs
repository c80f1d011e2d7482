//! Checks a call's arguments before its tool sees them.

mod bounds;
mod check;
mod coerce;
mod unknown;
mod unused;

pub(crate) use self::check::Checker;
pub use self::check::{MAX_ARGUMENT_BYTES, check_schema};
pub use self::unused::ActionParameters;
pub(crate) use self::unused::check_used;
