//! The questions about where the model runs, and which it is.

use anyhow::{Context, Result};
use toolkeep_channels::terminal::tell;
use toolkeep_config::ProviderKind::{self, Local, OpenaiCompatible};
use toolkeep_config::{HOSTED, check_base_url};
use toolkeep_core::text::one_line;

use super::answer;

/// Servers that people run themselves, each with its usual address.
const OWN: [(&str, &str); 3] = [
    ("Ollama, which you already run", "http://localhost:11434/v1"),
    ("A llama.cpp server, which you already run", "http://localhost:8080/v1"),
    ("Another OpenAI-compatible server, such as vLLM", ""),
];
const LOCAL: &str = "On this machine: a local model, with no key and no account (a download of 2.7 GB)";
/// Providers list their other models among those that can chat.
const NOT_FOR_CHAT: [&str; 9] =
    ["embed", "rerank", "moderation", "whisper", "transcribe", "tts", "realtime", "dall-e", "gpt-image"];
/// A longer list is set in columns.
const SHORT_LIST: usize = 20;
const LINE_WIDTH: usize = 100;

pub(super) async fn choose_server() -> Result<(ProviderKind, String)> {
    tell("Where does your model run?");
    let mut servers: Vec<_> = HOSTED.iter().map(|service| (service.name, service.kind, service.address())).collect();
    servers.extend(OWN.map(|(name, address)| (name, OpenaiCompatible, address.into())));
    servers.push((LOCAL, Local, String::new()));
    servers.sort_by_key(|(_, kind, _)| *kind != OpenaiCompatible);
    servers.iter().zip(1..).for_each(|((name, ..), number)| tell(&format!("  {number}. {name}")));
    let answer = answer("Number", "").await?;
    let by_name = || servers.iter().find(|(name, ..)| name.to_lowercase().contains(&answer.to_lowercase()));
    let chosen = answer.parse::<usize>().map_or_else(|_| by_name(), |number| servers.get(number.checked_sub(1)?));
    let (name, kind, address) =
        chosen.with_context(|| format!("\"{answer}\" is not one of the choices; run `toolkeep init` again"))?;
    let is_own = OWN.contains(&(name, address));
    Ok((*kind, if is_own { web_address(super::answer("Address", address).await?)? } else { address.into() }))
}

pub(super) fn web_address(typed: String) -> Result<String> {
    let address = if typed.contains("://") { typed } else { format!("http://{typed}") };
    check_base_url(&address).with_context(|| address.clone()).map(|()| address)
}

/// Offers the provider's `models`. The `usual` one is the default for as long as the provider lists it.
pub(super) async fn choose_model(mut models: Vec<String>, usual: Option<&str>) -> Result<String> {
    models.retain(|name| !NOT_FOR_CHAT.iter().any(|part| name.contains(part)));
    let usual = usual.filter(|usual| models.is_empty() || models.iter().any(|name| name == usual));
    let default = usual.or(models.first().map(String::as_str)).unwrap_or_default().to_owned();
    if models.len() > SHORT_LIST {
        models.sort();
    }
    show_numbered(&models);
    let answer = answer("Model", &default).await?;
    let numbered = answer.parse::<usize>().ok().and_then(|number| models.get(number.checked_sub(1)?));
    Ok(numbered.cloned().unwrap_or(answer))
}

fn show_numbered(models: &[String]) {
    let entries: Vec<String> =
        models.iter().zip(1..).map(|(name, number)| format!("  {number}. {}", one_line(name, 100))).collect();
    let width = entries.iter().map(String::len).max().unwrap_or_default();
    let columns = if models.len() > SHORT_LIST { (LINE_WIDTH / width).max(1) } else { 1 };
    for row in entries.chunks(columns) {
        tell(&row.iter().map(|entry| format!("{entry:width$}")).collect::<String>());
    }
}
