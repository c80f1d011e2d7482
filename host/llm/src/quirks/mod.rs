//! How one model at one server differs from its protocol. Quirks are learnt from errors, and kept between processes.

mod adapted;
mod cache;
mod known;
mod pictures;
mod search;
mod workarounds;

pub(crate) use self::adapted::Adapted;
pub(crate) use self::cache::QuirkCache;
pub(crate) use self::known::Quirks;
pub(crate) use self::search::{Guessing, Search};
pub(crate) use self::workarounds::Workaround;
