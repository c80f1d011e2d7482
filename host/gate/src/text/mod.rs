//! Tells whose words a call's arguments are. Nothing here does I/O.

mod links;
mod outgoing;
mod values;
mod words;

pub use self::outgoing::{values_not_in_schema, web_addresses_in};

pub(crate) use self::outgoing::MAX_HANDED_VALUES;
pub(crate) use self::values::Leaf;

pub use self::words::Words;
