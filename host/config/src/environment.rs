//! Providers that a key in the environment is enough for.

use crate::Provider;

/// A public service that speaks OpenAI's protocol.
pub struct Hosted {
    /// What people call it.
    pub name: &'static str,
    /// Its address.
    pub base_url: &'static str,
    /// The variable in which its own tools look for a key.
    pub key_variable: &'static str,
    /// The model to start with.
    pub model: &'static str,
}

/// The services that toolkeep knows by name. The first is the default address.
pub const HOSTED: [Hosted; 2] = [
    Hosted {
        name: "OpenAI",
        base_url: "https://api.openai.com/v1",
        key_variable: "OPENAI_API_KEY",
        model: "gpt-6-luna",
    },
    Hosted {
        name: "OpenRouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variable: "OPENROUTER_API_KEY",
        model: "openrouter/auto",
    },
];

impl Provider {
    /// Whether neither the config nor the environment says how to reach a model.
    pub fn is_unset(&self) -> bool {
        self.base_url == HOSTED[0].base_url && self.api_key.is_empty() && self.headers.is_empty()
    }
}

/// Fills in a provider for which the config gives neither an address nor a key. A key from the
/// environment never goes to an address from the config.
pub(crate) fn complete(provider: &mut Provider) {
    if provider.base_url.is_empty()
        && provider.api_key.is_empty()
        && let Some((service, key)) = HOSTED.iter().find_map(|s| Some((s, variable(s.key_variable)?)))
    {
        let own = |suffix: &str| variable(&service.key_variable.replace("API_KEY", suffix));
        provider.api_key = key;
        provider.base_url = own("BASE_URL").unwrap_or_else(|| service.base_url.into());
        if provider.models.primary.is_empty() {
            provider.models.primary = own("MODEL").unwrap_or_else(|| service.model.into());
        }
    }
    if provider.base_url.is_empty() {
        provider.base_url = HOSTED[0].base_url.into();
    }
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}
