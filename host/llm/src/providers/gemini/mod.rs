//! Google's Gemini API.

mod names;
mod reply;
mod request;

use anyhow::Result;
use async_trait::async_trait;
use reqwest::Method;
use serde_json::Value;
use toolkeep_config::Provider as Settings;
use toolkeep_core::json::list;
use toolkeep_core::model::{OnProgress, Reply, Request};
use toolkeep_secrets::Secrets;

use self::reply::Assembler;
use crate::client::{Client, MAX_LISTING_PAGES};
use crate::endpoint::{Endpoint, EndpointDefaults};
use crate::failure::Failure;
use crate::quirks::{Quirks, Workaround};

const DEFAULTS: EndpointDefaults = EndpointDefaults {
    default_path: "/v1beta",
    pasted_suffixes: &["models"],
    key_header: "x-goog-api-key",
    key_prefix: "",
};
/// The most requests over which one answer is continued.
const MAX_PARTS: usize = 8;

pub(crate) struct Gemini {
    endpoint: Endpoint,
}

impl Gemini {
    pub(crate) fn new(settings: &Settings, secrets: &Secrets, http: &reqwest::Client) -> Result<Self> {
        Ok(Self { endpoint: Endpoint::new(settings, secrets, http, &DEFAULTS)? })
    }
}

#[async_trait]
impl Client for Gemini {
    async fn attempt(&self, request: Request<'_>, _: &mut Quirks, progress: OnProgress<'_>) -> Result<Reply, Failure> {
        // A gateway may speak several protocols at one address.
        let signer = format!("gemini {}", self.address());
        let action = format!("{}:streamGenerateContent", without_prefix(request.model));
        let mut body = request::body(request, &signer);
        let mut reply = Assembler::new(request, &signer, progress);
        for part in 1.. {
            let post = self.endpoint.request(Method::POST, &["models", &action], &[("alt", "sse")]);
            self.endpoint.exchange(post.body(body.to_string()), &mut reply).await?;
            if part == MAX_PARTS {
                break;
            }
            let Some(token) = reply.take_continuation() else { break };
            body["continuationToken"] = token.into();
        }
        reply.finish()
    }

    fn workarounds(&self) -> &'static [Workaround] {
        &[Workaround::AvoidSystemRole]
    }

    async fn context_window(&self, model: &str) -> Option<u64> {
        self.endpoint.get(&["models", without_prefix(model)], &[]).await.ok()?["inputTokenLimit"].as_u64()
    }

    async fn models(&self) -> Result<Vec<String>, Failure> {
        let mut names = Vec::new();
        let mut page = self.endpoint.get(&["models"], &[]).await?;
        for _ in 0..MAX_LISTING_PAGES {
            let can_chat =
                |model: &&Value| list(&model["supportedGenerationMethods"]).contains(&"generateContent".into());
            let chat_models = list(&page["models"]).iter().filter(can_chat);
            names.extend(chat_models.filter_map(|model| Some(without_prefix(model["name"].as_str()?).to_owned())));
            let Some(next) = page["nextPageToken"].as_str().filter(|token| !token.is_empty()) else { break };
            page = self.endpoint.get(&["models"], &[("pageToken", next)]).await?;
        }
        Ok(names)
    }

    fn address(&self) -> &str {
        &self.endpoint.address
    }
}

fn without_prefix(model: &str) -> &str {
    model.trim_start_matches("models/")
}
