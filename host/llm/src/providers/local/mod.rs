//! A model on this machine: its file comes from the hub, and llama.cpp's server runs it while it is needed.

mod gguf;
mod program;
mod server;

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use toolkeep_config::Config;
use toolkeep_core::model::{OnProgress, Progress, Reply, Request};
use toolkeep_exec::Places;
use toolkeep_net::Net;

pub use self::program::{find_server, installer};
pub use self::server::Host;
use self::server::{Lease, ServerSetup};
use super::openai;
use crate::client::Client;
use crate::failure::{Failure, Kind};
use crate::quirks::{Quirks, Workaround};

pub(crate) struct Local {
    setup: ServerSetup,
    host: Arc<Host>,
}

impl Local {
    pub(crate) fn new(config: &Config, net: Net, host: &Arc<Host>) -> Self {
        let address = format!("llama-server with {} tokens", config.provider.local.context_tokens);
        let settings = config.provider.clone();
        let places = Places::new(host.home(), config);
        Self { setup: ServerSetup { settings, places, net, address }, host: host.clone() }
    }

    async fn lease(&self, model: &str, progress: OnProgress<'_>) -> Result<Lease> {
        let home = self.host.home();
        let program = find_server(home, &self.setup.settings, &self.host.search_path(&self.setup)?)?;
        let file = gguf::file_of(model, home, &self.setup.net, &|notice| progress(Progress::Notice(notice))).await?;
        self.host.lease(&program, &file, &self.setup).await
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
        let server = lease.map_err(|error| Failure::new(Kind::Permanent, format!("{error:#}")))?;
        let mut result = server.client.attempt(request, quirks, progress).await;
        if let Err(failure @ Failure { kind: Kind::Transient(_) | Kind::Internal | Kind::Unreachable, .. }) =
            &mut result
            && let Some(message) = server.exit_message().await
        {
            failure.message = message;
        }
        result
    }

    fn workarounds(&self) -> &'static [Workaround] {
        openai::WORKAROUNDS
    }

    async fn context_window(&self, _: &str) -> Option<u64> {
        Some(self.setup.settings.local.context_tokens.into())
    }

    async fn models(&self) -> Result<Vec<String>, Failure> {
        Ok(vec![self.setup.settings.models.primary.clone()])
    }

    fn address(&self) -> &str {
        &self.setup.address
    }
}
