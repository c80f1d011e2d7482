//! `toolkeep init`. Each part is checked before it is written.

mod chat;
mod check;
mod choices;
mod headers;
mod local;
mod model;
mod zone;

use anyhow::{Context, Result};
use toolkeep_channels::terminal::prompt;
use toolkeep_config::{Home, ProviderKind};

pub(crate) use self::check::check_model;
pub(crate) use self::local::provide_server;
pub(crate) use self::model::connect_model;

#[derive(Default, clap::Args)]
pub(crate) struct Args {
    /// Connect only this chat. A script gives its tokens on stdin, a line each
    #[arg(ignore_case = true, conflicts_with_all = ["kind", "base_url", "model", "header"])]
    chat: Option<chat::Choice>,
    /// The kind of provider: openai_compatible, openai_responses, anthropic, google_genai or local
    #[arg(long, value_parser = kind)]
    kind: Option<ProviderKind>,
    /// The server's address, in place of the first questions
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The model, in place of the last question
    #[arg(long)]
    model: Option<String>,
    /// A header to send with every request to the provider; it may be given several times
    #[arg(long, value_name = "NAME=VALUE", value_parser = headers::parse)]
    header: Vec<headers::Header>,
    /// Your time zone, such as Europe/Berlin or "new york". Alone, it changes only that in an existing config
    #[arg(long, value_name = "ZONE", value_parser = toolkeep_config::typed_time_zone)]
    timezone: Option<jiff::tz::TimeZone>,
}

pub(crate) async fn run(home: &Home, args: Args) -> Result<()> {
    let timezone = args.timezone.clone();
    let has_other_flags = args.chat.is_some()
        || args.kind.is_some()
        || args.base_url.is_some()
        || args.model.is_some()
        || !args.header.is_empty();
    if let Some(zone) = &timezone
        && !has_other_flags
        && home.config().exists()
    {
        return zone::save(home, zone);
    }
    let mut asks_zone = false;
    let mut choice = args.chat;
    if choice.is_none() {
        let is_scripted = (args.base_url.is_some() || args.kind.is_some()) && args.model.is_some();
        connect_model(home, args).await?;
        // That has taken over Ctrl-C for good.
        tokio::spawn(async { tokio::signal::ctrl_c().await.map(|()| std::process::exit(130)) });
        choice = if is_scripted { None } else { chat::choose().await? };
        asks_zone = !is_scripted;
    }
    if let Some(choice) = choice {
        chat::connect(home, choice).await?;
    }
    match timezone {
        Some(zone) => zone::save(home, &zone),
        None if asks_zone => zone::ask(home).await,
        None => Ok(()),
    }
}

fn kind(word: &str) -> Result<ProviderKind, serde_json::Error> {
    serde_json::from_value(toolkeep_config::toml_file::normal(word).into())
}

async fn answer(question: &str, default: &str) -> Result<String> {
    let shown = if default.is_empty() { format!("{question}: ") } else { format!("{question} [{default}]: ") };
    loop {
        let answer = prompt::line(&shown).await;
        let answer =
            answer.context("no answer came; run this in a terminal, or pass --model with --kind or --base-url")?;
        if let Some(answer) = [&answer, default].into_iter().find(|text| !text.is_empty()) {
            return Ok(answer.to_owned());
        }
    }
}
