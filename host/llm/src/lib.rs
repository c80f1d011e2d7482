//! Model providers: a thin client for each protocol, under shared rules for retries and fallbacks.

mod anthropic;
mod endpoint;
mod failure;
mod gemini;
pub mod local;
mod markup;
mod openai;
mod quirks;
mod reply;
mod responses;
mod retry;
mod schema;

use std::sync::Arc;

use anyhow::Result;
use toolkeep_config::{Config, Provider as Settings, ProviderKind};
use toolkeep_core::model::Provider;
use toolkeep_net::Net;
use toolkeep_secrets::Secrets;

use crate::anthropic::Anthropic;
use crate::gemini::Gemini;
use crate::local::{Host, Local};
use crate::openai::OpenAi;
use crate::quirks::QuirkCache;
use crate::responses::Responses;
use crate::retry::{Client, Retrying};

/// The provider that `config` describes. Nothing is sent or started yet.
pub fn connect(config: &Config, secrets: &Secrets, host: &Arc<Host>) -> Result<Arc<dyn Provider>> {
    let (settings, net) = (&config.provider, Net::new(config.trusted_certs(host.home())));
    let protocol = settings.protocol();
    let client: Box<dyn Client> = match protocol {
        ProviderKind::OpenaiCompatible | ProviderKind::XaiNative => {
            Box::new(OpenAi::new(settings, secrets, net.trusted()?)?)
        }
        ProviderKind::OpenaiResponses => Box::new(Responses::new(settings, secrets, net.trusted()?)?),
        ProviderKind::Anthropic => Box::new(Anthropic::new(settings, secrets, net.trusted()?)?),
        ProviderKind::GoogleGenai => Box::new(Gemini::new(settings, secrets, net.trusted()?)?),
        ProviderKind::Local => Box::new(Local::new(config, net, host)),
    };
    let quirks = QuirkCache::new(host.home(), format!("{} {}", protocol.key(), client.address()));
    Ok(Arc::new(Retrying::new(client, quirks, settings.models.fallback.clone())))
}

/// The words in the recording `audio`, whose format the ending of `name` tells.
pub async fn transcribe(config: &Config, secrets: &Secrets, net: &Net, name: &str, audio: Vec<u8>) -> Result<String> {
    let (own, mut settings) = (&config.transcription, config.provider.clone());
    // The provider's key goes to no other address.
    if !own.base_url.is_empty() {
        settings = Settings { base_url: own.base_url.clone(), ..Settings::default() };
    }
    if !own.api_key.is_empty() {
        settings.api_key =
            secrecy::ExposeSecret::expose_secret(&secrets.resolve("transcription.api_key", &own.api_key)?).into();
    }
    let words = OpenAi::new(&settings, secrets, net.trusted()?)?.transcribe(&own.model, name, audio).await;
    words.map_err(|failure| anyhow::anyhow!("it could not be transcribed (see [transcription]): {}", failure.message))
}
