//! Anthropic's Messages API.

mod reply;
mod request;

use anyhow::Result;
use async_trait::async_trait;
use reqwest::Method;
use reqwest::header::HeaderValue;
use toolkeep_config::Provider as Settings;
use toolkeep_core::json::list;
use toolkeep_core::model::{OnProgress, Reply, Request};
use toolkeep_secrets::Secrets;

use self::reply::Assembler;
use crate::client::{Client, MAX_LISTING_PAGES};
use crate::endpoint::{Endpoint, EndpointDefaults};
use crate::failure::Failure;
use crate::quirks::{Quirks, Workaround};

const DEFAULTS: EndpointDefaults =
    EndpointDefaults { default_path: "/v1", pasted_suffixes: &["messages"], key_header: "x-api-key", key_prefix: "" };
const VERSION: &str = "2023-06-01";
const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
const WORKAROUNDS: &[Workaround] = &[
    Workaround::LowerOutputLimit,
    Workaround::BindThinking,
    Workaround::Omit("cache_control"),
    Workaround::Omit("tool_choice"),
    Workaround::SimplifySchemas,
];

pub(crate) struct Anthropic {
    endpoint: Endpoint,
}

impl Anthropic {
    pub(crate) fn new(settings: &Settings, secrets: &Secrets, http: &reqwest::Client) -> Result<Self> {
        let mut endpoint = Endpoint::new(settings, secrets, http, &DEFAULTS)?;
        // Anthropic's own tools add `/v1` to any address, so gateways document theirs without it.
        if !endpoint.address.ends_with("/v1") {
            endpoint.append("v1");
        }
        endpoint.headers.entry("anthropic-version").or_insert(HeaderValue::from_static(VERSION));
        Ok(Self { endpoint })
    }
}

#[async_trait]
impl Client for Anthropic {
    async fn attempt(
        &self,
        request: Request<'_>,
        quirks: &mut Quirks,
        progress: OnProgress<'_>,
    ) -> Result<Reply, Failure> {
        // A gateway may speak several protocols at one address.
        let signer = format!("anthropic {}", self.address());
        let body = request::body(request, &signer, quirks);
        let mut post = self.endpoint.request(Method::POST, &["messages"], &[]).body(body.to_string());
        if body.get("thinking").is_some() {
            post = post.header("anthropic-beta", BINDING_BETA);
        }
        let mut reply = Assembler::new(progress);
        self.endpoint.exchange(post, &mut reply).await?;
        reply.finish(request, &signer)
    }

    fn workarounds(&self) -> &'static [Workaround] {
        WORKAROUNDS
    }

    async fn context_window(&self, model: &str) -> Option<u64> {
        self.endpoint.get(&["models", model], &[]).await.ok()?["max_input_tokens"].as_u64()
    }

    async fn models(&self) -> Result<Vec<String>, Failure> {
        let mut names = Vec::new();
        let mut page = self.endpoint.get(&["models"], &[]).await?;
        for _ in 0..MAX_LISTING_PAGES {
            names.extend(list(&page["data"]).iter().filter_map(|model| Some(model["id"].as_str()?.to_owned())));
            let Some(last) = page["last_id"].as_str() else { break };
            if page["has_more"] != true {
                break;
            }
            page = self.endpoint.get(&["models"], &[("after_id", last)]).await?;
        }
        Ok(names)
    }

    fn address(&self) -> &str {
        &self.endpoint.address
    }
}
