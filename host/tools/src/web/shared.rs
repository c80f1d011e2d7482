//! What all three web tools work with.

use std::sync::Arc;

use toolkeep_core::Origin;
use toolkeep_gate::Network;
use toolkeep_web::Reader;
use url::Url;

use crate::machine::Machine;

pub(crate) struct Web {
    pub(super) machine: Arc<Machine>,
    pub(super) reader: Reader,
    pub(super) network: Network,
}

impl Web {
    pub(crate) fn new(machine: &Arc<Machine>, reader: Reader) -> Arc<Self> {
        Arc::new(Self { machine: machine.clone(), reader, network: Network::new(machine.setup.clone()) })
    }
}

/// The label for what was read at `url`.
pub(super) fn site_of(url: &Url) -> Origin {
    Origin::Site(url.host_str().unwrap_or_default().into())
}
