//! Saves the home in one file, and restores it from that file.

mod format;
mod restore;
mod save;

pub use crate::restore::restore;
pub use crate::save::save;
