//! A module for each command: its arguments, and how it shows its result.

pub(crate) mod ask;
pub(crate) mod audit;
pub(crate) mod init;
pub(crate) mod secret;
pub(crate) mod skill;
pub(crate) mod tool;

use anyhow::Result;
use serde::Serialize;
use toolkeep_agent::SessionId;
use toolkeep_channels::terminal::{self, prompt, say, tell};
use toolkeep_config::{Home, Loaded};

use crate::args::{Args, Command};
use crate::wiring::App;

pub(crate) async fn run(args: Args) -> Result<()> {
    let home = Home::open(args.home.as_deref().filter(|dir| !dir.as_os_str().is_empty()))?;
    match args.command {
        // These two must work while the config is broken, since they may be its remedy.
        Command::Init(args) => init::run(&home, args).await,
        Command::Secret(command) => secret::run(&home, command).await,
        Command::Chat { session } => chat(home, session).await,
        Command::Ask(args) => ask::run(&App::open(home)?.with_agent(), args).await,
        Command::Tool(command) => tool::run(&App::open(home)?, command).await,
        Command::Skill(command) => skill::run(&App::open(home)?, command).await,
        Command::Audit(args) => audit::run(&App::open(home)?, &args),
        Command::Compile => unreachable!("main starts the compiler"),
    }
}

async fn chat(home: Home, session: Option<SessionId>) -> Result<()> {
    let offer =
        prompt::is_interactive() && !home.config().exists() && Loaded::from_home(&home)?.config.provider.is_unset();
    if offer
        && prompt::confirm("No model is connected yet. Connect one now?").await == Some(true)
        && let Err(error) = init::run(&home, init::Args::default()).await
    {
        tell(&format!("error: {error:#}"));
    }
    terminal::chat(&App::open(home)?.with_agent(), session.unwrap_or_else(SessionId::fresh)).await
}

/// Prints `items` as JSON, or as a line each. `none` is for a person who would otherwise see nothing.
fn list<T: Serialize>(items: &[T], json: bool, none: &str, line: impl Fn(&T) -> String) -> Result<()> {
    if json {
        return say_json(&items);
    }
    if items.is_empty() {
        tell(none);
    }
    Ok(items.iter().try_for_each(|item| say(&line(item)))?)
}

fn say_json(value: &impl Serialize) -> Result<()> {
    Ok(say(&serde_json::to_string_pretty(value)?)?)
}
