//! A model on this machine: its file comes from the [`hub`], and llama.cpp's server runs it while it is needed.

mod hub;
mod program;
mod server;

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use toolkeep_config::{Config, Provider as Settings};
use toolkeep_core::model::{OnProgress, Progress, Reply, Request};
use toolkeep_exec::Places;
use toolkeep_net::Net;

pub use self::program::{find_server, installer};
pub use self::server::Host;
use self::server::Lease;
use crate::failure::{Failure, Kind};
use crate::openai;
use crate::quirks::{Quirks, Workaround};
use crate::retry::Client;

pub(crate) struct Local {
    settings: Settings,
    places: Places,
    net: Net,
    host: Arc<Host>,
    /// Holds the context's size, since that is remembered by address.
    address: String,
}

impl Local {
    pub(crate) fn new(config: &Config, net: Net, host: &Arc<Host>) -> Self {
        let address = format!("llama-server with {} tokens", config.provider.local.context_tokens);
        Self {
            settings: config.provider.clone(),
            places: Places::new(host.home(), config),
            net,
            host: host.clone(),
            address,
        }
    }

    async fn lease(&self, model: &str, progress: OnProgress<'_>) -> Result<Lease> {
        let program = find_server(self.host.home(), &self.settings, &self.places)?;
        let file = hub::file_of(model, self.host.home(), &self.net, &|why| progress(Progress::Notice(why))).await?;
        self.host.lease(&program, &file, self).await
    }
}

#[async_trait]
impl Client for Local {
    async fn attempt(
        &self,
        request: Request<'_>,
        quirks: &mut Quirks,
        progress: OnProgress<'_>,
    ) -> Result<Reply, Failure> {
        let lease = self.lease(request.model, progress).await;
        let server = lease.map_err(|error| Failure::new(Kind::Lasting, format!("{error:#}")))?;
        let mut result = server.client.attempt(request, quirks, progress).await;
        if let Err(failure @ Failure { kind: Kind::Passing(_) | Kind::Internal | Kind::Unreachable, .. }) = &mut result
            && let Some(words) = server.last_words().await
        {
            failure.message = words;
        }
        result
    }

    fn workarounds(&self) -> &'static [Workaround] {
        openai::WORKAROUNDS
    }

    async fn context_window(&self, _: &str) -> Option<u64> {
        Some(self.settings.local.context_tokens.into())
    }

    async fn models(&self) -> Result<Vec<String>, Failure> {
        Ok(vec![self.settings.models.primary.clone()])
    }

    fn address(&self) -> &str {
        &self.address
    }
}
