//! Plans the provider, its key and the models.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use toolkeep_config::edit::{config_as_written, is_plain_setting, literal};
use toolkeep_config::{HOSTED, Provider, ProviderKind};
use toolkeep_core::json::list;
use toolkeep_core::names::portable;
use url::Url;

use super::leftovers::{OWN_RULES, other_keys};
use super::openclaw::{OpenClaw, entries, text};
use super::plan::{Change, ConfigChange, Planner};

const TITLE: &str = "The provider";
/// OpenClaw's names for the services of [`HOSTED`], in that order.
const HOSTED_IDS: [&str; 4] = ["openai", "openrouter", "anthropic", "google"];
/// More services that OpenClaw knows by name and that speak OpenAI's protocol. The key of each is in `NAME_API_KEY`.
const COMPATIBLE: [(&str, &str); 10] = [
    ("cerebras", "https://api.cerebras.ai/v1"),
    ("deepseek", "https://api.deepseek.com"),
    ("fireworks", "https://api.fireworks.ai/inference/v1"),
    ("groq", "https://api.groq.com/openai/v1"),
    ("lmstudio", "http://localhost:1234/v1"),
    ("mistral", "https://api.mistral.ai/v1"),
    ("moonshot", "https://api.moonshot.ai/v1"),
    ("ollama", "http://127.0.0.1:11434"),
    ("together", "https://api.together.xyz/v1"),
    ("xai", "https://api.x.ai/v1"),
];

/// A service that OpenClaw needs no settings for.
struct Known {
    kind: ProviderKind,
    base_url: &'static str,
    key_variable: String,
}

/// Returns OpenClaw's name for the provider, if that is imported.
pub(super) fn plan(planner: &mut Planner<'_>) -> Option<String> {
    let ours = config_as_written(&planner.setup.home).provider;
    let unset = Provider { idle_timeout_secs: ours.idle_timeout_secs, ..Provider::default() };
    if ours != unset {
        planner.keep(TITLE);
        return None;
    }
    let planned = plan_provider(planner);
    planner.leave_if_failed(TITLE, planned)
}

fn plan_provider(planner: &mut Planner<'_>) -> Result<String> {
    let openclaw = planner.openclaw;
    let models = openclaw.agent_setting("model");
    let default_models = &openclaw.config["agents"]["defaults"]["model"];
    let primary = [models, default_models].into_iter().find_map(|model| text(model).or(text(&model["primary"])));
    let primary = primary.context("OpenClaw's config names no model; `toolkeep init` connects one")?;
    let (id, model) = split_model(openclaw, primary)
        .with_context(|| format!("the model {primary} names no provider; `toolkeep init` connects one"))?;

    let settings = entries(&openclaw.config["models"]["providers"]).find(|(name, _)| name.eq_ignore_ascii_case(&id));
    let settings = settings.map_or(&Value::Null, |(_, settings)| settings);
    let known = known_service(&id);
    let base_url = text(&settings["baseUrl"]).or(known.as_ref().map(|known| known.base_url));
    let base_url =
        base_url.with_context(|| format!("toolkeep does not know {id}; `toolkeep init` connects another"))?;
    planner.check_address(base_url).with_context(|| format!("models.providers.{id}.baseUrl"))?;
    let own_entry = list(&settings["models"]).iter().find(|entry| entry["id"] == model).unwrap_or(&Value::Null);
    let kind = match text(&own_entry["api"]).or(text(&settings["api"])) {
        Some(api) => kind_of(api)?,
        None => known.as_ref().map_or(ProviderKind::OpenaiCompatible, |known| known.kind),
    };

    let mut change = ConfigChange::default();
    change.set_text("provider.kind", kind.key());
    change.set_text("provider.base_url", base_url);
    change.set_text("provider.models.primary", model);
    let is_public = known.as_ref().is_some_and(|known| known.base_url == base_url && base_url.starts_with("https:"));
    match find_key(openclaw, &id, settings, known.as_ref())? {
        Some(key) if !is_placeholder(&key) => change.set_secret(&planner.setup, "provider.api_key", "api_key", key)?,
        Some(word) => change.set_text("provider.api_key", &word),
        None => ensure!(
            !is_public,
            "OpenClaw has no API key for {id}, and a subscription cannot be moved; `toolkeep init` takes a key"
        ),
    }
    for (name, value) in entries(&settings["headers"]) {
        if let Some(value) = openclaw.secret(value)? {
            let key = format!("provider.headers.{}", literal(name));
            if is_plain_setting(name, &value) {
                change.set_text(&key, &value);
            } else {
                change.set_secret(&planner.setup, &key, &portable(&format!("provider_{name}")), value)?;
            }
        }
    }

    let mut fallbacks = Vec::new();
    for fallback in list(&models["fallbacks"]).iter().filter_map(text) {
        match model_at(openclaw, &id, fallback) {
            Some(model) => fallbacks.push(model),
            None => planner.leave(&format!("The fallback {fallback}"), "toolkeep uses one provider"),
        }
    }
    if let Some(keys) = other_keys(settings, &["baseUrl", "api", "apiKey", "headers", "models"]) {
        planner.leave(&format!("{keys} in models.providers.{id}"), OWN_RULES);
    }
    // The rest of an address may hold a key that nothing names as one.
    let server = Url::parse(base_url)?.origin().ascii_serialization();
    let mut notes = vec![format!("{model} at {server}")];
    if !fallbacks.is_empty() {
        change.set_list("provider.models.fallback", fallbacks.iter().map(|model| literal(model)));
        notes.push(format!("It falls back on {}.", fallbacks.join(", ")));
    }
    let mut others: Vec<&str> = openclaw.providers_in_profiles().collect();
    others.extend(entries(&openclaw.config["models"]["providers"]).map(|(name, _)| name.as_str()));
    others.retain(|other| !other.eq_ignore_ascii_case(&id));
    others.sort_unstable();
    others.dedup();
    if !others.is_empty() {
        planner.leave(&format!("The keys and sign-ins for {}", others.join(", ")), "toolkeep uses one provider");
    }
    planner.add(TITLE, notes, Change::Config(change));
    Ok(id)
}

/// The name at `provider` of the model that `written` refers to, unless that runs elsewhere.
pub(super) fn model_at<'a>(openclaw: &'a OpenClaw, provider: &str, written: &'a str) -> Option<&'a str> {
    split_model(openclaw, written).filter(|(own, _)| own == provider).map(|(_, model)| model)
}

/// Splits `PROVIDER/MODEL`, or the alias for one.
fn split_model<'a>(openclaw: &'a OpenClaw, written: &'a str) -> Option<(String, &'a str)> {
    let is_meant = |entry: &Value| text(&entry["alias"]).is_some_and(|alias| alias.eq_ignore_ascii_case(written));
    let aliased = entries(openclaw.agent_setting("models")).find(|(_, entry)| is_meant(entry));
    let (provider, model) = aliased.map_or(written, |(full, _)| full.as_str()).split_once('/')?;
    // OpenRouter's own models have its name in theirs, which OpenClaw does not repeat.
    let model = if provider == "openrouter" && model == "auto" { "openrouter/auto" } else { model };
    Some((provider.to_lowercase(), model))
}

fn known_service(id: &str) -> Option<Known> {
    if let Some((_, hosted)) = HOSTED_IDS.iter().zip(&HOSTED).find(|(known, _)| **known == id) {
        return Some(Known { kind: hosted.kind, base_url: hosted.base_url, key_variable: hosted.key_variable.into() });
    }
    let (_, base_url) = COMPATIBLE.into_iter().find(|(known, _)| *known == id)?;
    let key_variable = format!("{}_API_KEY", id.to_uppercase());
    Some(Known { kind: ProviderKind::OpenaiCompatible, base_url, key_variable })
}

fn kind_of(api: &str) -> Result<ProviderKind> {
    Ok(match api {
        "openai-completions" | "ollama" => ProviderKind::OpenaiCompatible,
        "openai-responses" => ProviderKind::OpenaiResponses,
        "anthropic-messages" => ProviderKind::Anthropic,
        "google-generative-ai" => ProviderKind::GoogleGenai,
        _ => bail!("toolkeep does not speak the protocol {api}; `toolkeep init` connects another provider"),
    })
}

fn find_key(openclaw: &OpenClaw, id: &str, settings: &Value, known: Option<&Known>) -> Result<Option<String>> {
    if let Some(key) = openclaw.secret(&settings["apiKey"])? {
        // Older configs give the bare name of a variable.
        return Ok(Some(openclaw.variable(&key).map_or(key.clone(), str::to_owned)));
    }
    let in_variable = known.and_then(|known| openclaw.variable(&known.key_variable));
    Ok(openclaw.key_in_profiles(id)?.or(in_variable.map(str::to_owned)))
}

/// A local server takes any word as its key. Stored as a secret, that word would be redacted wherever it stands.
fn is_placeholder(key: &str) -> bool {
    ["x", "none", "dummy", "local", "ollama", "ollama-local", "lmstudio", "lm-studio"]
        .contains(&key.to_lowercase().as_str())
}
