//! What the client and the server say alike.

/// The most that one message may hold, in either direction.
pub(crate) const MAX_MESSAGE_BYTES: usize = 16 << 20;

pub(crate) fn identity() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("toolkeep", env!("CARGO_PKG_VERSION"))
}
