//! Reading pages, searching, and the browser. Whatever a stranger wrote is parsed in a child process, the [`Reader`].
//! Which addresses a caller may ask for is not decided here.

pub mod browser;
mod charset;
mod download;
mod html;
mod reader;
pub mod search;

use std::sync::Arc;

use toolkeep_core::Denied;
use toolkeep_net::{HostPattern, Net, Reach};

pub use crate::download::{Body, Download, MAX_BODY_BYTES, download};
pub use crate::html::Wall;
pub use crate::reader::{Expecting, Reader, Reading, run_reader};

/// What one call may connect to.
#[derive(Clone)]
pub struct Access {
    /// With the private hosts that are open to its caller.
    pub net: Arc<Net>,
    /// One more private origin, which the owner has approved for it.
    pub approved: Option<HostPattern>,
}

impl Access {
    fn reach(&self, origin: &HostPattern) -> Reach {
        if self.approved.as_ref() == Some(origin) { Reach::Private } else { Reach::Public }
    }
}

/// The refusal of a private `origin`.
pub fn closed(origin: &HostPattern) -> Denied {
    Denied(format!(
        "Denied: {} is a private address. The owner can type its URL in a message, or add \"{}\" to network.allow_private.",
        origin.in_full(),
        origin.server(),
    ))
}

fn explain(error: toolkeep_net::Error) -> anyhow::Error {
    match error {
        toolkeep_net::Error::Private(origin) | toolkeep_net::Error::Refused(origin) => closed(&origin).into(),
        toolkeep_net::Error::Failed(why) => anyhow::anyhow!(why),
    }
}
