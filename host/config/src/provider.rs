//! `[provider]`, and the services that a key in the environment is enough for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::section::section;

/// The protocol that a provider speaks.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProviderKind {
    /// OpenAI's Chat Completions. At OpenAI's own address, its Responses API is used instead.
    OpenaiCompatible,
    /// OpenAI's Responses API.
    OpenaiResponses,
    /// Anthropic's Messages.
    Anthropic,
    /// Google's Gemini API.
    GoogleGenai,
    /// A model that toolkeep runs itself, through llama.cpp.
    Local,
    /// aidaemon's word for xAI, which takes OpenAI's protocol.
    XaiNative,
}

section! {
    /// Where models run.
    Provider {
        /// The provider's protocol.
        kind: ProviderKind = ProviderKind::OpenaiCompatible,
        /// The provider's address; empty for the kind's public one.
        base_url: String = String::new(),
        /// The key, `secret:NAME` or `keychain`.
        api_key: String = String::new(),
        /// Headers that are sent with every request. A value may be `secret:NAME`.
        headers: BTreeMap<String, String> = BTreeMap::new(),
        /// How long the provider may stay silent.
        #[schemars(range(min = 1))]
        idle_timeout_secs: u64 = 600,
        /// `[provider.models]`
        models: Models = Models::default(),
        /// `[provider.local]`
        local: Local = Local::default(),
    }
}

section! {
    /// Which models to use.
    Models {
        /// The model for turns.
        primary: String = String::new(),
        /// The model for summaries; empty for the turn's own.
        fast: String = String::new(),
        /// The models that are tried in order when a model fails.
        fallback: Vec<String> = Vec::new(),
    }
}

section! {
    /// The server of a local model.
    Local {
        /// llama.cpp's `llama-server`; empty to look for it.
        server: String = String::new(),
        /// More arguments for it.
        args: Vec<String> = Vec::new(),
        /// The context that it is started with.
        #[schemars(range(min = 512))]
        context_tokens: u32 = 16_384,
        /// How long the server may be idle before it is stopped.
        #[schemars(range(min = 1))]
        idle_stop_secs: u32 = 600,
    }
}

/// Qwen3.5 with 4B parameters: Apache 2.0, trained to call tools, and 2.7 GB at four bits.
pub const LOCAL_MODEL: &str = "unsloth/Qwen3.5-4B-GGUF";

const XAI_ADDRESS: &str = "https://api.x.ai/v1";
const XAI_MODEL: &str = "grok-4.6";

/// A public service that runs models.
pub struct Hosted {
    /// What people call it.
    pub name: &'static str,
    /// Its protocol.
    pub kind: ProviderKind,
    /// Its address.
    pub base_url: &'static str,
    /// The variable in which its own tools look for a key.
    pub key_variable: &'static str,
    /// The model to start with.
    pub model: &'static str,
}

/// The services that toolkeep knows by name. The first of a kind gives that kind's default address.
pub const HOSTED: [Hosted; 4] = [
    Hosted {
        name: "OpenAI",
        kind: ProviderKind::OpenaiCompatible,
        base_url: "https://api.openai.com/v1",
        key_variable: "OPENAI_API_KEY",
        model: "gpt-6-luna",
    },
    Hosted {
        name: "OpenRouter",
        kind: ProviderKind::OpenaiCompatible,
        base_url: "https://openrouter.ai/api/v1",
        key_variable: "OPENROUTER_API_KEY",
        model: "openrouter/auto",
    },
    Hosted {
        name: "Anthropic",
        kind: ProviderKind::Anthropic,
        base_url: "https://api.anthropic.com",
        key_variable: "ANTHROPIC_API_KEY",
        model: "claude-sonnet-5-6",
    },
    Hosted {
        name: "Google Gemini",
        kind: ProviderKind::GoogleGenai,
        base_url: "https://generativelanguage.googleapis.com",
        key_variable: "GEMINI_API_KEY",
        model: "gemini-flash-latest",
    },
];

impl Hosted {
    fn is_of(&self, kind: ProviderKind) -> bool {
        self.kind == kind || (kind == ProviderKind::OpenaiResponses && is_openai(self.base_url))
    }

    /// The name of the service's variable that ends in `ending`, such as `OPENAI_BASE_URL` for `BASE_URL`.
    pub fn variable(&self, ending: &str) -> String {
        self.key_variable.replace("API_KEY", ending)
    }

    /// Its address, or the one that the environment puts in its place.
    pub fn address(&self) -> String {
        variable(&self.variable("BASE_URL")).unwrap_or_else(|| self.base_url.into())
    }
}

impl ProviderKind {
    /// The word for it in the config.
    pub fn key(self) -> &'static str {
        match self {
            Self::OpenaiCompatible => "openai_compatible",
            Self::OpenaiResponses => "openai_responses",
            Self::Anthropic => "anthropic",
            Self::GoogleGenai => "google_genai",
            Self::Local => "local",
            Self::XaiNative => "xai_native",
        }
    }

    /// The address that it has when the config names none.
    pub fn default_address(self) -> &'static str {
        match self.hosted() {
            Some(service) => service.base_url,
            None if self == Self::XaiNative => XAI_ADDRESS,
            None => "",
        }
    }

    /// The model that it starts with when the config names none.
    fn default_model(self) -> &'static str {
        match self.hosted() {
            Some(service) => service.model,
            None if self == Self::XaiNative => XAI_MODEL,
            None => LOCAL_MODEL,
        }
    }

    /// The public service of this kind.
    pub fn hosted(self) -> Option<&'static Hosted> {
        HOSTED.iter().find(|service| service.is_of(self))
    }
}

impl Provider {
    /// The protocol to speak. Several of OpenAI's models take tools only in its Responses API.
    pub fn protocol(&self) -> ProviderKind {
        if self.kind == ProviderKind::OpenaiCompatible && is_openai(&self.base_url) {
            return ProviderKind::OpenaiResponses;
        }
        self.kind
    }

    /// Whether neither the config nor the environment says how to reach a model.
    pub fn is_unset(&self) -> bool {
        let is_public = self.kind.hosted().is_some_and(|service| service.base_url == self.base_url);
        is_public && self.api_key.is_empty() && self.headers.is_empty()
    }

    /// Whether a key of `service` would be used. With nothing chosen, any kind's is.
    pub fn could_use(&self, service: &Hosted) -> bool {
        service.is_of(self.kind) || self.kind == ProviderKind::OpenaiCompatible && self.models.primary.is_empty()
    }

    /// Fills in what the config leaves out. A key from the environment never goes to an address from the config.
    pub(crate) fn complete(&mut self) {
        let mut fitting = HOSTED.iter().filter(|service| self.could_use(service));
        if self.base_url.is_empty()
            && self.api_key.is_empty()
            && let Some((service, key)) = fitting.find_map(|s| Some((s, variable(s.key_variable)?)))
        {
            if !service.is_of(self.kind) {
                self.kind = service.kind;
            }
            self.api_key = key;
            self.base_url = service.address();
            if self.models.primary.is_empty() {
                self.models.primary = variable(&service.variable("MODEL")).unwrap_or_else(|| service.model.into());
            }
        }
        let base_url = self.kind.default_address();
        if self.base_url.is_empty() {
            self.base_url = base_url.into();
        }
        if self.models.primary.is_empty() && self.base_url.starts_with(base_url) && !self.is_unset() {
            self.models.primary = self.kind.default_model().into();
        }
    }

    /// The variables that may hold its key. Another kind's are left to the programs that need them.
    pub(crate) fn key_variables(&self) -> impl Iterator<Item = &'static str> {
        let own =
            HOSTED.iter().filter(|service| service.is_of(self.kind) || service.is_of(ProviderKind::OpenaiCompatible));
        own.map(|service| service.key_variable)
    }
}

/// Whether `base_url` is OpenAI's own, in any region.
fn is_openai(base_url: &str) -> bool {
    let Ok(url) = url::Url::parse(base_url) else { return false };
    url.host_str().is_some_and(|host| host == "api.openai.com" || host.ends_with(".api.openai.com"))
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}
