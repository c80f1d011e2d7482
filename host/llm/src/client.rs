//! The trait that each provider implements.

use async_trait::async_trait;
use toolkeep_core::model::{OnProgress, Reply, Request};

use crate::failure::Failure;
use crate::quirks::{Quirks, Workaround};

/// The most pages that a client reads of a list of models.
pub(crate) const MAX_LISTING_PAGES: usize = 20;

/// A protocol's client. It makes one attempt at a time, and leaves retries and fallbacks to its caller.
#[async_trait]
pub(crate) trait Client: Send + Sync {
    /// Sends `request` as `quirks` demand, and adds to them what the reply shows.
    async fn attempt(
        &self,
        request: Request<'_>,
        quirks: &mut Quirks,
        progress: OnProgress<'_>,
    ) -> Result<Reply, Failure>;

    /// The ways in which a request in this protocol can be changed after a refusal.
    fn workarounds(&self) -> &'static [Workaround];

    /// The size of the model's context in tokens, if the server tells it.
    async fn context_window(&self, model: &str) -> Option<u64>;

    /// The names of the models that the server offers.
    async fn models(&self) -> Result<Vec<String>, Failure>;

    /// The server's address, without credentials.
    fn address(&self) -> &str;
}
