//! The lock file, `skills.lock`. Installed versions load only through it, so replacing it is what commits a change.

mod entry;
mod file;
mod transaction;

pub use self::entry::LockEntry;
pub(crate) use self::entry::{BUNDLED_PREFIX, INLINE_SOURCE};
pub use self::file::LockFile;
pub(crate) use self::transaction::Transaction;
