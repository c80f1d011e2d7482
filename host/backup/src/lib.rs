//! Saves the home in one file, with its secrets encrypted, and restores it from that file.

mod archive;
mod find;
mod format;
mod key;
mod restore;
mod rows;
mod save;
mod scratch;
mod secret_files;
mod without_key;

pub use crate::find::{backups_in, backups_of, is_backup};
pub use crate::restore::{Restored, Unpacked};
pub use crate::save::{remove_unfinished, save};
