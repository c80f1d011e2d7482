//! Model providers: a thin client for each protocol, under shared rules for retries and fallbacks.

mod failure;
mod markup;
mod openai;
mod retry;

use std::sync::Arc;

use anyhow::Result;
use toolkeep_config::{Config, Provider as Settings, ProviderKind, Secrets};
use toolkeep_core::model::Provider;
use toolkeep_net::Net;

use crate::openai::OpenAi;
use crate::retry::Retrying;

/// The provider that `settings` describe. Nothing is sent yet.
pub fn connect(settings: &Settings, secrets: &Secrets, net: &Net) -> Result<Arc<dyn Provider>> {
    let client = match settings.kind {
        ProviderKind::OpenaiCompatible => OpenAi::new(settings, secrets, net)?,
    };
    Ok(Arc::new(Retrying::new(client, settings.models.fallback.clone())))
}

/// The names of the models that the provider offers.
pub async fn list_models(settings: &Settings, secrets: &Secrets, net: &Net) -> Result<Vec<String>> {
    let models = OpenAi::new(settings, secrets, net)?.models().await;
    let models = models.map_err(|failure| anyhow::anyhow!(failure.message))?;
    Ok(models.iter().filter_map(|model| Some(model["id"].as_str()?.to_owned())).collect())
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
    let words = OpenAi::new(&settings, secrets, net)?.transcribe(&own.model, name, audio).await;
    words.map_err(|failure| anyhow::anyhow!("it could not be transcribed (see [transcription]): {}", failure.message))
}
