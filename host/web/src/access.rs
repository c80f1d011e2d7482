//! What one call may connect to, and the refusal of anything else.

use std::sync::Arc;

use toolkeep_core::Denied;
use toolkeep_net::{Error, HostPattern, Net, Reach};

/// What one call may connect to.
#[derive(Clone)]
pub struct Access {
    /// The clients, which know the private hosts that the caller is allowed.
    pub net: Arc<Net>,
    /// One more private origin, which the owner has approved for this call.
    pub approved: Option<HostPattern>,
}

impl Access {
    pub(crate) fn reach(&self, origin: &HostPattern) -> Reach {
        if self.approved.as_ref() == Some(origin) { Reach::Private } else { Reach::Public }
    }
}

/// The refusal of a private `origin`, with its remedy.
pub(crate) fn private_address_denial(origin: &HostPattern) -> Denied {
    Denied(format!(
        "Denied: {} is a private address. The owner can type its URL in a message, or add \"{}\" to network.allow_private.",
        origin.in_full(),
        origin.server(),
    ))
}

pub(crate) fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::Private(origin) | Error::Refused(origin) => private_address_denial(&origin).into(),
        Error::Failed(why) => anyhow::anyhow!(why),
    }
}
