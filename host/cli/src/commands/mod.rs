//! A module for each command: its arguments, and how it shows its result.

pub(crate) mod approvals;
pub(crate) mod ask;
pub(crate) mod audit;
mod backup;
pub(crate) mod browser;
pub(crate) mod doctor;
pub(crate) mod init;
pub(crate) mod mcp;
pub(crate) mod reference;
pub(crate) mod secret;
pub(crate) mod send;
pub(crate) mod service;
pub(crate) mod skill;
pub(crate) mod tool;
pub(crate) mod usage;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use toolkeep_agent::SessionId;
use toolkeep_channels::Live;
use toolkeep_channels::terminal::{self, prompt, say, tell};
use toolkeep_config::{Home, Loaded, ProviderKind};

use crate::args::Command;
use crate::wiring::App;

pub(crate) async fn run(home: Option<PathBuf>, command: Command) -> Result<()> {
    let mut home = Home::open(home.as_deref().filter(|dir| !dir.as_os_str().is_empty()))?;
    let command = match command {
        // These must work while the config is broken, since they may be its remedy.
        Command::Init(args) => return init::run(&home, args).await,
        Command::Doctor(args) => return doctor::run(&home, &args).await,
        Command::Restore { file } => return backup::restore(&home, &file),
        // It would put an empty backup in place of a good one.
        Command::Backup { .. } if home.path().read_dir()?.next().is_none() => {
            anyhow::bail!("{} is empty; check --home and TOOLKEEP_HOME", home.path().display())
        }
        Command::Run => return run_daemon(&home).await,
        Command::Secret(command) => return secret::run(&home, command).await,
        other => other,
    };
    if let Command::Chat { .. } = command {
        offer_init(&home).await;
    }
    if let Command::Mcp(mcp::Command::Serve { workspace: Some(dir), .. }) = &command {
        home = home.with_workspace(dir)?;
    }
    let needs_no_config = matches!(&command, Command::Tool(tool::Command::Call { name, .. }) if name == "manage_config")
        || matches!(&command, Command::Service(service::Command::Uninstall(_)) | Command::Backup { .. });
    let is_a_turn = matches!(command, Command::Chat { .. } | Command::Ask(_));
    let app = Arc::new(App::open(&home, needs_no_config)?);
    close_on_signals(&app)?;
    let services = &*app.services();
    let result = match command {
        Command::Chat { session } => {
            app.mcp.start();
            terminal::chat(&*app, session.unwrap_or_else(SessionId::fresh)).await
        }
        Command::Ask(args) => ask::run(services, &app.mcp, args).await,
        Command::Send(args) => send::run(services, &args),
        Command::Tool(command) => tool::run(services, &app.mcp, command).await,
        Command::Skill(command) => skill::run(services, command).await,
        Command::Approvals(command) => approvals::run(services, command),
        Command::Audit(args) => audit::run(services, &args),
        Command::Usage(args) => usage::run(services, &args),
        Command::Mcp(command) => mcp::run(&app, command).await,
        Command::Browser(command) => browser::run(services, &app.lasting.supervisor, command).await,
        Command::Service(command) => service::run(services, command).await,
        Command::Backup { file } => backup::save(services, &file),
        _ => unreachable!("the others have returned"),
    };
    if is_a_turn {
        toolkeep_daemon::prune_daily(services).await;
    }
    app.close().await;
    result
}

async fn run_daemon(home: &Home) -> Result<()> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::hangup(), SignalKind::interrupt()] {
        let (stop, mut signals) = (stop.clone(), signal(kind)?);
        tokio::spawn(async move { signals.recv().await.map(|()| stop.cancel()) });
    }
    let app = Arc::new(App::open(home, true)?);
    app.mcp.start();
    let result = toolkeep_daemon::run(app.clone(), stop).await;
    app.close().await;
    result
}

/// A closed terminal or a `kill` must not leave commands running.
fn close_on_signals(app: &Arc<App>) -> Result<()> {
    for kind in [SignalKind::terminate(), SignalKind::hangup()] {
        let (app, mut signals) = (app.clone(), signal(kind)?);
        tokio::spawn(async move {
            signals.recv().await;
            app.close().await;
            std::process::exit(128 + kind.as_raw_value())
        });
    }
    Ok(())
}

async fn offer_init(home: &Home) {
    let Some(Ok(Loaded { config, .. })) = prompt::is_interactive().then(|| Loaded::from_home(home)) else { return };
    let is_new = !home.config().exists() && config.provider.is_unset();
    let outcome = if config.provider.kind == ProviderKind::Local {
        init::provide_server(home, &config).await
    } else if is_new && prompt::confirm("No model is connected yet. Connect one now?").await == Some(true) {
        init::connect_model(home, init::Args::default()).await
    } else {
        Ok(())
    };
    outcome.err().inspect(|error| tell(&format!("error: {error:#}")));
}

/// Lets Ctrl-C end a wait for programs, which are in sessions of their own and must be ended by us.
async fn unless_interrupted<T>(work: impl Future<Output = T>) -> Result<T> {
    tokio::select! {
        biased;
        done = work => Ok(done),
        _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
    }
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
