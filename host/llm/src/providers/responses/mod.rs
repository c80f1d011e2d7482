//! OpenAI's Responses API. Nothing is stored at the provider: each request holds the whole conversation, with the
//! model's earlier reasoning in encrypted form.

mod reply;
mod request;

use anyhow::Result;
use async_trait::async_trait;
use reqwest::Method;
use toolkeep_config::Provider as Settings;
use toolkeep_core::model::{OnProgress, Reply, Request};
use toolkeep_secrets::Secrets;

use self::reply::Assembler;
use super::openai::{DEFAULTS, listing};
use crate::client::Client;
use crate::endpoint::Endpoint;
use crate::failure::{Failure, Kind};
use crate::quirks::{Quirks, Workaround};

/// `store` is never left out, since the provider would store a request without it.
const WORKAROUNDS: &[Workaround] = &[
    Workaround::Omit("include"),
    Workaround::OmitFeature { field: "include", feature: "encrypted" },
    Workaround::Omit("tool_choice"),
    Workaround::OmitEchoed("phase"),
    Workaround::Omit("strict"),
    Workaround::AvoidSystemRole,
    Workaround::SimplifySchemas,
];

pub(crate) struct Responses {
    endpoint: Endpoint,
}

impl Responses {
    pub(crate) fn new(settings: &Settings, secrets: &Secrets, http: &reqwest::Client) -> Result<Self> {
        Ok(Self { endpoint: Endpoint::new(settings, secrets, http, &DEFAULTS)? })
    }

    /// Replaces a refusal of `store: false` with an error that says why the field stays, and what to do instead.
    fn explain_store(&self, failure: Failure) -> Failure {
        let body = &failure.body;
        let is_refused = body.names("store") && body.is_refusal() && !body.is_about_reasoning();
        if failure.kind != Kind::Rejected || !is_refused {
            return failure;
        }
        let message = format!(
            "{} refuses `store: false`. toolkeep never leaves that out, since the Responses API would then keep your \
             conversations. Set provider.kind = \"openai_compatible\" to use the server's Chat Completions instead",
            self.address()
        );
        Failure::new(Kind::Permanent, message)
    }
}

#[async_trait]
impl Client for Responses {
    async fn attempt(
        &self,
        request: Request<'_>,
        quirks: &mut Quirks,
        progress: OnProgress<'_>,
    ) -> Result<Reply, Failure> {
        // A server may speak several protocols at one address.
        let signer = format!("responses {}", self.address());
        let body = request::body(request, &signer, quirks);
        let post = self.endpoint.request(Method::POST, &["responses"], &[]).body(body.to_string());
        let mut reply = Assembler::new(quirks, progress);
        self.endpoint.exchange(post, &mut reply).await.map_err(|failure| self.explain_store(failure))?;
        reply.finish(request, &signer, quirks)
    }

    fn workarounds(&self) -> &'static [Workaround] {
        WORKAROUNDS
    }

    async fn context_window(&self, model: &str) -> Option<u64> {
        listing::context_window(&self.endpoint, model).await
    }

    async fn models(&self) -> Result<Vec<String>, Failure> {
        listing::models(&self.endpoint).await
    }

    fn address(&self) -> &str {
        &self.endpoint.address
    }
}
