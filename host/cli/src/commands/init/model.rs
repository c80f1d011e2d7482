//! Connects a model: asks what is missing, checks it, and only then writes the config.

use std::sync::Arc;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};
use toolkeep_channels::terminal::{prompt, tell};
use toolkeep_config::ProviderKind::{self, Local, OpenaiCompatible};
use toolkeep_config::edit::{Edit, literal};
use toolkeep_config::{Config, HOSTED, Home, Hosted, LOCAL_MODEL, Loaded, Provider as Settings};
use toolkeep_core::model::{Error, Provider};
use toolkeep_core::names;
use toolkeep_exec::Supervisor;
use toolkeep_llm::local::Host;
use toolkeep_secrets::Secrets;

use super::choices::{choose_model, choose_server, web_address};
use super::headers::{self, Headers};
use super::{Args, answer, check_model, provide_server};

pub(crate) async fn connect_model(home: &Home, args: Args) -> Result<()> {
    let supervisor = Supervisor::new(home);
    let host = Host::new(home, &supervisor);
    let connected = crate::commands::unless_interrupted(connect(home, args, &host)).await.flatten();
    supervisor.shut_down();
    connected
}

async fn connect(home: &Home, args: Args, host: &Arc<Host>) -> Result<()> {
    let mut config = Loaded::from_home(home).map_or_else(|_| Config::default(), |loaded| loaded.config);
    let old = config.provider.clone();
    let (kind, base_url) = server(args.kind, args.base_url, &old).await?;
    let hosted = HOSTED.iter().find(|service| service.address() == base_url);
    let from_environment =
        hosted.and_then(|service| Some((service.key_variable, std::env::var(service.key_variable).ok()?)));
    let key: SecretString = match &from_environment {
        Some((_, key)) => key.as_str().into(),
        None if kind == Local => provide_server(home, &config).await.map(|()| "".into())?,
        None => prompt::hidden("API key (hidden; Enter for none): ").await?,
    };
    let secrets = Secrets::new(home);
    secrets.protect(key.clone());

    let is_same_server = origin(&old.base_url) == origin(&base_url);
    let mut headers = Headers::after(&old, kind, is_same_server);
    for header in args.header {
        headers.add(header, &secrets);
    }
    config.provider.kind = kind;
    config.provider.base_url.clone_from(&base_url);
    config.provider.api_key = key.expose_secret().into();
    config.provider.models.fallback.clear();
    let mut chosen = args.model;
    let model = loop {
        config.provider.headers = headers.all();
        let provider = toolkeep_llm::connect(&config, &secrets, host)?;
        let error = match working_model(&*provider, &mut chosen, kind, hosted).await {
            Ok(model) => break model,
            Err(error) => error,
        };
        let header = match error.downcast_ref() {
            Some(Error::HeaderNeeded { name, .. }) if !headers.was_added(name) => headers::ask_for(name).await?,
            _ => None,
        };
        headers.add(header.ok_or(error).context("nothing was written")?, &secrets);
    };

    // A name for each server, so that a failed write never pairs one's key with another.
    let server_name = origin(&base_url).unwrap_or_default().replace("://", "_");
    let key_reference = match from_environment {
        Some((variable, _)) => format!("\"${{{variable}}}\""),
        None if key.expose_secret().is_empty() => literal(""),
        None => {
            let name = names::portable(&server_name);
            secrets.set(&name, None, &key)?;
            literal(&format!("secret:{name}"))
        }
    };
    let new: [(&str, &str); 4] = [
        ("provider.kind", &literal(kind.key())),
        ("provider.base_url", &literal(&base_url)),
        ("provider.api_key", &key_reference),
        ("provider.models.primary", &literal(&model)),
    ];
    let leftovers = if is_same_server { Vec::new() } else { old_models(&old) };
    let header_changes = headers.store(&secrets, &server_name)?;
    let mut changes = [&new[..], &leftovers].concat();
    changes.extend(header_changes.iter().map(|(key, value)| (key.as_str(), value.as_str())));
    Edit::Set(&changes).apply(home)?;

    if headers.has_dropped_any() {
        tell("note: provider.headers was for the old provider; `toolkeep init --header NAME=VALUE` sets one for this");
    }
    for (key, _) in leftovers {
        tell(&format!("note: {key} was for the old provider, and is now empty"));
    }
    tell(&format!(
        "The model answers and calls tools. Wrote {}; `toolkeep chat` talks to it.",
        home.config().display()
    ));
    Ok(())
}

/// The protocol and the address, from the flags or else from the owner.
async fn server(kind: Option<ProviderKind>, address: Option<String>, old: &Settings) -> Result<(ProviderKind, String)> {
    match (kind, address) {
        (Some(Local), _) => Ok((Local, String::new())),
        (kind, Some(address)) => {
            let address = web_address(address)?;
            let is_at = |known: &str| known.trim_end_matches('/') == address.trim_end_matches('/');
            let hosted = HOSTED.iter().find(|service| is_at(service.base_url)).map(|service| service.kind);
            let as_before = is_at(&old.base_url).then_some(old.kind);
            Ok((kind.or(as_before).or(hosted).unwrap_or(OpenaiCompatible), address))
        }
        (Some(kind), None) => Ok((kind, kind.hosted().map_or_else(|| kind.default_address().into(), Hosted::address))),
        (None, None) => choose_server().await,
    }
}

/// Checks the `chosen` model. If there is none yet, the owner chooses it first.
async fn working_model(
    provider: &dyn Provider,
    chosen: &mut Option<String>,
    kind: ProviderKind,
    hosted: Option<&Hosted>,
) -> Result<String> {
    let mut model = match chosen {
        Some(model) => model.clone(),
        None if kind == Local => answer("Model: a Hugging Face repository, or a GGUF file", LOCAL_MODEL).await?,
        None => choose_model(listed_models(provider).await?, hosted.map(|service| service.model)).await?,
    };
    // The config's paths start at the home, and a typed one starts here.
    if let Some(file) = std::path::absolute(&model).ok().filter(|file| kind == Local && file.is_file()) {
        model = file.to_string_lossy().into_owned();
    }
    *chosen = Some(model.clone());
    tell(&format!("Checking {model}…"));
    check_model(provider, &model).await?;
    Ok(model)
}

/// Some servers list no models, so most failures here are left for the check to judge.
async fn listed_models(provider: &dyn Provider) -> Result<Vec<String>, Error> {
    match provider.models().await {
        Err(error) if !matches!(error, Error::HeaderNeeded { .. }) => {
            tell(&format!("note: no list of models: {error:#}"));
            Ok(Vec::new())
        }
        listed => listed,
    }
}

/// The keys that name other models of the old provider, each with its empty value.
fn old_models(old: &Settings) -> Vec<(&'static str, &'static str)> {
    let mut keys = Vec::new();
    if !old.models.fast.is_empty() {
        keys.push(("provider.models.fast", "\"\""));
    }
    if !old.models.fallback.is_empty() {
        keys.push(("provider.models.fallback", "[]"));
    }
    keys
}

fn origin(address: &str) -> Option<String> {
    Some(url::Url::parse(address).ok()?.origin().ascii_serialization())
}
