//! Connects a model: asks what is missing, checks it, and only then writes the config.

use std::sync::Arc;

use anyhow::{Context, Result};
use secrecy::ExposeSecret;
use toolkeep_app::check_model;
use toolkeep_config::ProviderKind::{self, Local, OpenaiCompatible};
use toolkeep_config::edit::{Edit, literal};
use toolkeep_config::{Config, HOSTED, Home, Hosted, LOCAL_MODEL, Loaded, Provider as ProviderSettings};
use toolkeep_core::model::{Error, Provider};
use toolkeep_exec::Supervisor;
use toolkeep_llm::local;
use toolkeep_secrets::Secrets;

use super::api_key::ApiKey;
use super::choices::{Server, ask, choose_model, choose_server, web_address};
use super::headers::{self, Header, Headers};
use super::local::provide_server;
use crate::terminal::{print_note, print_status, unless_interrupted};

/// What the flags have already answered.
#[derive(Default)]
pub(super) struct ModelOptions {
    pub(super) kind: Option<ProviderKind>,
    pub(super) base_url: Option<String>,
    pub(super) model: Option<String>,
    pub(super) headers: Vec<Header>,
}

/// A provider's settings while they are being tried.
struct Candidate {
    server: Server,
    hosted: Option<&'static Hosted>,
    key: ApiKey,
    headers: Headers,
    /// This is `None` until the owner has chosen a model.
    model: Option<String>,
    secrets: Secrets,
}

pub(super) async fn connect_model(home: &Home, options: ModelOptions) -> Result<()> {
    let supervisor = Supervisor::new(home);
    let local_host = local::Host::new(home, &supervisor);
    let connected = unless_interrupted(connect(home, options, &local_host)).await.flatten();
    supervisor.shut_down();
    connected
}

async fn connect(home: &Home, options: ModelOptions, local_host: &Arc<local::Host>) -> Result<()> {
    let config = Loaded::from_home(home).map_or_else(|_| Config::default(), |loaded| loaded.config);
    let old = config.provider.clone();
    let server = pick_server(options.kind, options.base_url, &old).await?;
    if server.kind == Local {
        provide_server(home, &config).await?;
    }
    let hosted = HOSTED.iter().find(|service| service.address() == server.base_url);
    let key = ApiKey::obtain(server.kind, hosted).await?;
    let secrets = Secrets::new(home);
    secrets.protect(key.value.clone());
    let mut headers = if is_same_server(&old, &server) {
        Headers::for_same_server(&old)
    } else {
        Headers::for_new_server(&old, server.kind)
    };
    for header in options.headers {
        headers.add(header, &secrets);
    }

    let mut candidate = Candidate { server, hosted, key, headers, model: options.model, secrets };
    let model = candidate.try_until_it_works(config, local_host).await?;
    candidate.write(home, &old, &model)
}

impl Candidate {
    /// Returns the model that works. Whenever the provider wants another header, the owner is asked for it.
    async fn try_until_it_works(&mut self, mut config: Config, local_host: &Arc<local::Host>) -> Result<String> {
        config.provider.kind = self.server.kind;
        config.provider.base_url.clone_from(&self.server.base_url);
        config.provider.api_key = self.key.value.expose_secret().into();
        config.provider.models.fallback.clear();
        loop {
            config.provider.headers = self.headers.all();
            let provider = toolkeep_llm::connect(&config, &self.secrets, local_host)?;
            let error = match self.try_model(&*provider).await {
                Ok(model) => return Ok(model),
                Err(error) => error,
            };
            let header = match error.downcast_ref() {
                Some(Error::HeaderNeeded { name, .. }) if !self.headers.was_added(name) => {
                    headers::ask_for(name).await?
                }
                _ => None,
            };
            self.headers.add(header.ok_or(error).context("nothing was written")?, &self.secrets);
        }
    }

    /// Checks the chosen model. If there is none yet, the owner chooses it first.
    async fn try_model(&mut self, provider: &dyn Provider) -> Result<String> {
        let is_local = self.server.kind == Local;
        let mut model = match &self.model {
            Some(model) => model.clone(),
            None if is_local => ask("Model: a Hugging Face repository, or a GGUF file", LOCAL_MODEL).await?,
            None => choose_model(listed_models(provider).await?, self.hosted.map(|service| service.model)).await?,
        };
        // A relative path in the config starts at the home, but a typed one starts in the current folder.
        if is_local
            && let Ok(file) = std::path::absolute(&model)
            && file.is_file()
        {
            model = file.to_string_lossy().into_owned();
        }
        self.model = Some(model.clone());
        print_status(&format!("Checking {model}…"));
        check_model(provider, &model, &print_note).await?;
        Ok(model)
    }

    fn write(&self, home: &Home, old: &ProviderSettings, model: &str) -> Result<()> {
        let server_name = origin(&self.server.base_url).unwrap_or_default().replace("://", "_");
        let kind = literal(self.server.kind.key());
        let base_url = literal(&self.server.base_url);
        let api_key = self.key.store(&self.secrets, &server_name)?;
        let model = literal(model);
        let emptied = if is_same_server(old, &self.server) { Vec::new() } else { other_model_keys(old) };
        let header_changes = self.headers.store(&self.secrets, &server_name)?;

        let mut changes: Vec<(&str, &str)> = vec![
            ("provider.kind", &kind),
            ("provider.base_url", &base_url),
            ("provider.api_key", &api_key),
            ("provider.models.primary", &model),
        ];
        changes.extend(&emptied);
        changes.extend(header_changes.iter().map(|(key, value)| (key.as_str(), value.as_str())));
        Edit::Set(&changes).apply(home)?;

        if self.headers.has_dropped_any() {
            print_note(
                "provider.headers was for the old provider; `toolkeep init --header NAME=VALUE` sets one for this",
            );
        }
        for (key, _) in emptied {
            print_note(&format!("{key} was for the old provider, and is now empty"));
        }
        let path = home.config();
        print_status(&format!(
            "The model answers and calls tools. Wrote {}; `toolkeep chat` talks to it.",
            path.display()
        ));
        Ok(())
    }
}

/// Takes the protocol and the address from the flags, or else asks the owner.
async fn pick_server(kind: Option<ProviderKind>, address: Option<String>, old: &ProviderSettings) -> Result<Server> {
    match (kind, address) {
        (Some(Local), _) => Ok(Server { kind: Local, base_url: String::new() }),
        (kind, Some(address)) => {
            let base_url = web_address(address)?;
            let kind = kind.unwrap_or_else(|| guess_kind(&base_url, old));
            Ok(Server { kind, base_url })
        }
        (Some(kind), None) => {
            let base_url = kind.hosted().map_or_else(|| kind.default_address().into(), Hosted::address);
            Ok(Server { kind, base_url })
        }
        (None, None) => choose_server().await,
    }
}

fn guess_kind(base_url: &str, old: &ProviderSettings) -> ProviderKind {
    let is_at = |known: &str| known.trim_end_matches('/') == base_url.trim_end_matches('/');
    if is_at(&old.base_url) {
        return old.kind;
    }
    HOSTED.iter().find(|service| is_at(service.base_url)).map_or(OpenaiCompatible, |service| service.kind)
}

/// Some servers list no models, so most failures here are left for the check to judge.
async fn listed_models(provider: &dyn Provider) -> Result<Vec<String>, Error> {
    match provider.models().await {
        Err(error) if !matches!(error, Error::HeaderNeeded { .. }) => {
            print_note(&format!("no list of models: {error:#}"));
            Ok(Vec::new())
        }
        listed => listed,
    }
}

/// The keys that name other models of the old provider, each with its empty value.
fn other_model_keys(old: &ProviderSettings) -> Vec<(&'static str, &'static str)> {
    let mut keys = Vec::new();
    if !old.models.fast.is_empty() {
        keys.push(("provider.models.fast", "\"\""));
    }
    if !old.models.fallback.is_empty() {
        keys.push(("provider.models.fallback", "[]"));
    }
    keys
}

fn is_same_server(old: &ProviderSettings, server: &Server) -> bool {
    origin(&old.base_url) == origin(&server.base_url)
}

fn origin(address: &str) -> Option<String> {
    Some(url::Url::parse(address).ok()?.origin().ascii_serialization())
}
