//! The lock file, `skills.lock`. Installed versions load only through it, so replacing it is what commits a change.

mod entry;
mod file;
mod transaction;

pub(crate) use self::entry::INLINE_SOURCE;
pub use self::entry::LockEntry;
pub use self::file::LockFile;
pub(crate) use self::transaction::Transaction;
