use anyhow::{Context, Result, bail};
use secrecy::ExposeSecret;
use toolkeep_channels::terminal::{prompt, tell};
use toolkeep_config::edit::{Edit, literal};
use toolkeep_config::{Config, HOSTED, Home, Loaded, Secrets, check_base_url};
use toolkeep_core::model::{Progress, Provider, Request};
use toolkeep_core::text::one_line;
use toolkeep_core::{Message, Role, names};
use toolkeep_net::Net;

use super::{Args, answer};

/// Servers that people run themselves, each with its usual address.
const OWN: [(&str, &str); 3] = [
    ("Ollama, which you already run", "http://localhost:11434/v1"),
    ("A llama.cpp server, which you already run", "http://localhost:8080/v1"),
    ("Another OpenAI-compatible server, such as vLLM", ""),
];
const MAX_MODELS_SHOWN: usize = 20;

pub(crate) async fn connect_model(home: &Home, args: Args) -> Result<()> {
    let mut config = Loaded::from_home(home).map_or_else(|_| Config::default(), |loaded| loaded.config);
    let base_url = match args.base_url {
        Some(address) => address,
        None => choose_server().await?,
    };
    let base_url = if base_url.contains("://") { base_url } else { format!("http://{base_url}") };
    check_base_url(&base_url).with_context(|| base_url.clone())?;
    let hosted = HOSTED.iter().find(|service| service.base_url == base_url);
    let from_environment =
        hosted.and_then(|service| Some((service.key_variable, std::env::var(service.key_variable).ok()?)));
    let key = match &from_environment {
        Some((_, key)) => key.as_str().into(),
        None => prompt::hidden("API key (hidden; Enter for none): ").await?,
    };

    (config.provider.base_url, config.provider.api_key) = (base_url.clone(), key.expose_secret().into());
    config.provider.models.fallback.clear();
    let (secrets, net) = (Secrets::new(home), Net::new(config.trusted_certs(home)));
    secrets.protect(key.clone());
    let model = match args.model {
        Some(model) => model,
        None => {
            choose_model(
                toolkeep_llm::list_models(&config.provider, &secrets, &net).await,
                hosted.map(|service| service.model),
            )
            .await?
        }
    };
    tell(&format!("Checking {model}…"));
    check_model(&*toolkeep_llm::connect(&config.provider, &secrets, &net)?, &model)
        .await
        .context("nothing was written")?;

    let key_reference = match from_environment {
        Some((variable, _)) => format!("\"${{{variable}}}\""),
        None if key.expose_secret().is_empty() => literal(""),
        None => {
            // A name for each server, so that a failed write never pairs one's key with another.
            let name = names::portable(&url::Url::parse(&base_url)?.origin().ascii_serialization().replace("://", "_"));
            secrets.set(&name, None, &key)?;
            literal(&format!("secret:{name}"))
        }
    };
    Edit::Set(&[
        ("provider.kind", &literal("openai_compatible")),
        ("provider.base_url", &literal(&base_url)),
        ("provider.api_key", &key_reference),
        ("provider.models.primary", &literal(&model)),
    ])
    .apply(home)?;
    tell(&format!("The model answers. Wrote {}; `toolkeep chat` talks to it.", home.config().display()));
    Ok(())
}

async fn choose_server() -> Result<String> {
    tell("Where does your model run?");
    let servers: Vec<(&str, &str)> = HOSTED.iter().map(|service| (service.name, service.base_url)).chain(OWN).collect();
    servers.iter().zip(1..).for_each(|((name, _), number)| tell(&format!("  {number}. {name}")));
    let answer = answer("Number", "").await?;
    let by_name = || servers.iter().position(|(name, _)| name.to_lowercase().contains(&answer.to_lowercase()));
    match answer.parse::<usize>().map_or_else(|_| by_name(), |number| number.checked_sub(1)) {
        Some(place) if place < HOSTED.len() => Ok(servers[place].1.into()),
        Some(place) if place < servers.len() => super::answer("Address", servers[place].1).await,
        _ => bail!("\"{answer}\" is not one of the choices; run `toolkeep init` again"),
    }
}

/// Some servers list no models, so a failure here is left for the check to judge.
async fn choose_model(listed: Result<Vec<String>>, usual: Option<&str>) -> Result<String> {
    let mut models =
        listed.inspect_err(|error| tell(&format!("note: no list of models: {error:#}"))).unwrap_or_default();
    if models.len() > MAX_MODELS_SHOWN {
        models.clear();
    }
    models.iter().zip(1..).for_each(|(name, number)| tell(&format!("  {number}. {}", one_line(name, 100))));
    let answer = answer("Model", usual.or(models.first().map(String::as_str)).unwrap_or_default()).await?;
    let numbered = answer.parse::<usize>().ok().and_then(|number| models.get(number.checked_sub(1)?));
    Ok(numbered.cloned().unwrap_or(answer))
}

/// Makes one small request.
pub(crate) async fn check_model(provider: &dyn Provider, model: &str) -> Result<()> {
    let messages = [Message::new(Role::User, "Say OK.")];
    let request = Request { model, system: "Answer in one word.", messages: &messages, tools: &[], may_call: false };
    let progress = |progress: Progress<'_>| {
        if let Progress::Restart(why) = progress {
            tell(&format!("note: {why}"));
        }
    };
    provider.complete(request, &progress).await?;
    Ok(())
}
