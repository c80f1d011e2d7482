//! Chooses the client for the provider that the config names.
//!
//! Each provider is a folder here that implements [`Client`], and is registered by its arm in [`connect`].

mod anthropic;
mod gemini;
pub mod local;
pub(crate) mod openai;
mod responses;

use std::sync::Arc;

use anyhow::Result;
use toolkeep_config::{Config, ProviderKind};
use toolkeep_core::model::Provider;
use toolkeep_net::Net;
use toolkeep_secrets::Secrets;

use crate::client::Client;
use crate::quirks::QuirkCache;
use crate::retry::Retrying;

/// Builds the provider that `config` describes, with retries and fallbacks. Nothing is sent or started yet.
pub fn connect(config: &Config, secrets: &Secrets, host: &Arc<local::Host>) -> Result<Arc<dyn Provider>> {
    let settings = &config.provider;
    let net = Net::new(config.trusted_certs(host.home()));
    let protocol = settings.protocol();
    let client: Box<dyn Client> = match protocol {
        ProviderKind::OpenaiCompatible | ProviderKind::XaiNative => {
            Box::new(openai::OpenAi::new(settings, secrets, net.trusted()?)?)
        }
        ProviderKind::OpenaiResponses => Box::new(responses::Responses::new(settings, secrets, net.trusted()?)?),
        ProviderKind::Anthropic => Box::new(anthropic::Anthropic::new(settings, secrets, net.trusted()?)?),
        ProviderKind::GoogleGenai => Box::new(gemini::Gemini::new(settings, secrets, net.trusted()?)?),
        ProviderKind::Local => Box::new(local::Local::new(config, net, host)),
    };
    let quirks = QuirkCache::new(host.home(), format!("{} {}", protocol.key(), client.address()));
    Ok(Arc::new(Retrying::new(client, quirks, settings.models.fallback.clone())))
}
