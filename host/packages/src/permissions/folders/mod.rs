//! The permission to use folders: `read`, and `write` for reading and writing.

mod folder;
mod permission;

pub use self::folder::{Folder, may_hold_keys};
pub use self::permission::Folders;
