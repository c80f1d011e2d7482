//! Whether a call runs, asks or is refused. `docs/security.md` has the same rules as a table.

mod decide;
mod decision;
mod rule;
#[cfg(test)]
mod tests;

pub use self::decide::decide;
pub use self::decision::{Decision, Request};
pub use self::rule::Rule;
