//! Asks where the model runs, and which model it is.

use anyhow::{Context, Result};
use toolkeep_config::ProviderKind::{self, Local, OpenaiCompatible};
use toolkeep_config::{HOSTED, check_base_url};
use toolkeep_core::text::one_line;

use crate::terminal::{print_status, prompt};

/// The servers that people run themselves, each with its usual address.
const SELF_HOSTED: [(&str, &str); 3] = [
    ("Ollama, which you already run", "http://localhost:11434/v1"),
    ("A llama.cpp server, which you already run", "http://localhost:8080/v1"),
    ("Another OpenAI-compatible server, such as vLLM", ""),
];
const LOCAL: &str = "On this machine: a local model, with no key and no account (a download of 2.7 GB)";
/// Providers also list models that cannot chat, whose names hold one of these words.
const NOT_FOR_CHAT: [&str; 9] =
    ["embed", "rerank", "moderation", "whisper", "transcribe", "tts", "realtime", "dall-e", "gpt-image"];
/// A list that is longer than this is sorted, and set in columns.
const SHORT_LIST: usize = 20;
const LINE_WIDTH: usize = 100;

/// Where a model runs.
pub(super) struct Server {
    pub(super) kind: ProviderKind,
    /// This is empty for a local model.
    pub(super) base_url: String,
}

struct ServerChoice {
    name: &'static str,
    server: Server,
    /// Whether the owner is asked for the address, with the usual one as the default.
    asks_address: bool,
}

pub(super) async fn choose_server() -> Result<Server> {
    let choices = server_choices();
    print_status("Where does your model run?");
    for (choice, number) in choices.iter().zip(1..) {
        print_status(&format!("  {number}. {}", choice.name));
    }
    let answer = ask("Number", "").await?;
    let chosen = if answer.parse::<usize>().is_ok() {
        prompt::numbered(&choices, &answer)
    } else {
        choices.iter().find(|choice| choice.name.to_lowercase().contains(&answer.to_lowercase()))
    };
    let chosen =
        chosen.with_context(|| format!("\"{answer}\" is not one of the choices; run `toolkeep init` again"))?;
    let Server { kind, base_url } = &chosen.server;
    let base_url = if chosen.asks_address { web_address(ask("Address", base_url).await?)? } else { base_url.clone() };
    Ok(Server { kind: *kind, base_url })
}

fn server_choices() -> Vec<ServerChoice> {
    let mut choices = Vec::new();
    for service in HOSTED.iter() {
        let server = Server { kind: service.kind, base_url: service.address() };
        choices.push(ServerChoice { name: service.name, server, asks_address: false });
    }
    for (name, address) in SELF_HOSTED {
        let server = Server { kind: OpenaiCompatible, base_url: address.into() };
        choices.push(ServerChoice { name, server, asks_address: true });
    }
    let server = Server { kind: Local, base_url: String::new() };
    choices.push(ServerChoice { name: LOCAL, server, asks_address: false });
    // The OpenAI-compatible servers are listed first.
    choices.sort_by_key(|choice| choice.server.kind != OpenaiCompatible);
    choices
}

/// Checks a typed address, after giving it a scheme if it has none.
pub(super) fn web_address(typed: String) -> Result<String> {
    let address = if typed.contains("://") { typed } else { format!("http://{typed}") };
    check_base_url(&address).with_context(|| address.clone())?;
    Ok(address)
}

/// Offers the provider's `models`. The `usual` one is the default for as long as the provider lists it.
pub(super) async fn choose_model(mut models: Vec<String>, usual: Option<&str>) -> Result<String> {
    models.retain(|name| !NOT_FOR_CHAT.iter().any(|word| name.contains(word)));
    let usual = usual.filter(|usual| models.is_empty() || models.iter().any(|name| name == usual));
    let default = usual.or(models.first().map(String::as_str)).unwrap_or_default().to_owned();
    if models.len() > SHORT_LIST {
        models.sort();
    }
    print_numbered(&models);
    let answer = ask("Model", &default).await?;
    Ok(prompt::numbered(&models, &answer).cloned().unwrap_or(answer))
}

fn print_numbered(models: &[String]) {
    let entries: Vec<String> =
        models.iter().zip(1..).map(|(name, number)| format!("  {number}. {}", one_line(name, 100))).collect();
    let width = entries.iter().map(String::len).max().unwrap_or_default();
    let columns = if models.len() > SHORT_LIST { (LINE_WIDTH / width).max(1) } else { 1 };
    for row in entries.chunks(columns) {
        print_status(&row.iter().map(|entry| format!("{entry:width$}")).collect::<String>());
    }
}

/// Asks until there is an answer. Enter alone gives `default`, unless that is empty.
pub(super) async fn ask(question: &str, default: &str) -> Result<String> {
    let shown = if default.is_empty() { format!("{question}: ") } else { format!("{question} [{default}]: ") };
    loop {
        let answer = prompt::line(&shown)
            .await
            .context("no answer came; run this in a terminal, or pass --model with --kind or --base-url")?;
        if !answer.is_empty() {
            return Ok(answer);
        }
        if !default.is_empty() {
            return Ok(default.into());
        }
    }
}
