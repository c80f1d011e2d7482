//! Google's Gemini API.

mod reply;
mod request;

use anyhow::Result;
use async_trait::async_trait;
use reqwest::Method;
use toolkeep_config::Provider as Settings;
use toolkeep_core::model::{OnProgress, Reply, Request};
use toolkeep_secrets::Secrets;

use self::reply::Assembler;
use crate::endpoint::{Endpoint, Manner};
use crate::failure::Failure;
use crate::quirks::{Quirks, Workaround};
use crate::reply::{MAX_LISTING_PAGES, list};
use crate::retry::Client;

const MANNER: Manner = Manner { root: "/v1beta", leaves: &["models"], key: ("x-goog-api-key", "") };
/// The most requests over which one answer is continued.
const MAX_PARTS: usize = 8;

pub(crate) struct Gemini(Endpoint);

impl Gemini {
    pub(crate) fn new(settings: &Settings, secrets: &Secrets, http: &reqwest::Client) -> Result<Self> {
        Endpoint::new(settings, secrets, http, &MANNER).map(Self)
    }
}

#[async_trait]
impl Client for Gemini {
    async fn attempt(&self, request: Request<'_>, _: &mut Quirks, progress: OnProgress<'_>) -> Result<Reply, Failure> {
        // A gateway may speak several protocols at one address.
        let signer = format!("gemini {}", self.address());
        let action = format!("{}:streamGenerateContent", bare(request.model));
        let mut body = request::body(request, &signer);
        let mut reply = Assembler::new(request, &signer, progress);
        for part in 1.. {
            let post = self.0.request(Method::POST, &["models", &action], &[("alt", "sse")]);
            self.0.exchange(post.body(body.to_string()), &mut reply).await?;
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
        self.0.get(&["models", bare(model)], &[]).await.ok()?["inputTokenLimit"].as_u64()
    }

    async fn models(&self) -> Result<Vec<String>, Failure> {
        let mut names = Vec::new();
        let mut page = self.0.get(&["models"], &[]).await?;
        for _ in 0..MAX_LISTING_PAGES {
            let talkers = list(&page["models"])
                .iter()
                .filter(|model| list(&model["supportedGenerationMethods"]).contains(&"generateContent".into()));
            names.extend(talkers.filter_map(|model| Some(bare(model["name"].as_str()?).to_owned())));
            let Some(next) = page["nextPageToken"].as_str().filter(|token| !token.is_empty()) else { break };
            page = self.0.get(&["models"], &[("pageToken", next)]).await?;
        }
        Ok(names)
    }

    fn address(&self) -> &str {
        &self.0.address
    }
}

fn bare(model: &str) -> &str {
    model.trim_start_matches("models/")
}

/// A function's name must start with a letter or an underscore, and may hold a dot, which ours never do.
fn wire_name(name: &str) -> String {
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { name.into() } else { format!("_.{name}") }
}

fn own_name(wire_name: &str) -> &str {
    wire_name.trim_start_matches("_.")
}
