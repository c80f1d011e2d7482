//! What every call of a plugin needs from the host.

use std::sync::Arc;

use toolkeep_gate::audit::CallbackLog;
use toolkeep_llm::Transcriber;
use toolkeep_setup::Setup;

use crate::canned::CannedHttp;
use crate::loader::Loader;
use crate::mail::MailConnections;

pub(crate) struct Runtime {
    pub(crate) setup: Setup,
    pub(crate) loader: Arc<Loader>,
    pub(crate) transcriber: Arc<Transcriber>,
    pub(crate) mail: MailConnections,
    pub(crate) callback_log: CallbackLog,
    /// This stands in for the network while `skill test` runs.
    pub(crate) canned: Option<Arc<CannedHttp>>,
}
