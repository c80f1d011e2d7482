//! Runs the command that the arguments name, and opens the app for each command that needs it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use toolkeep_app::BrokenConfig::{Fail, UseLastGood};
use toolkeep_app::{App, BrokenConfig};
use toolkeep_config::Home;

use crate::args::Command;
use crate::commands::{
    approvals, ask, audit, backup, browser, chat, doctor, import, init, login, mcp, memory, run, secret, send, service,
    sessions, skill, tool, undo, usage, web, webhook,
};
use crate::reference;

pub(crate) async fn run_command(home: Option<PathBuf>, command: Command) -> Result<()> {
    // An empty TOOLKEEP_HOME counts as none.
    let home = home.filter(|path| !path.as_os_str().is_empty());
    let home = || Home::open(home.as_deref());
    match command {
        Command::Completions { shell } => reference::print_completions(shell),

        // These must work while the config is broken, since they may be its remedy.
        Command::Init(args) => init::run(&home()?, args).await,
        Command::Doctor(args) => doctor::run(&home()?, &args).await,
        Command::Restore(args) => backup::restore(&home()?, &args).await,
        Command::Secret(command) => secret::run(&home()?, command).await,
        Command::Run => run::run(&home()?).await,
        Command::Web(web::Args { command: None, no_open }) => web::sign_in(&home()?, no_open).await,
        Command::Web(web::Args { command: Some(command), .. }) => {
            with_app(&home()?, UseLastGood, async |app| web::run(app, command).await).await
        }

        Command::Chat { session, continues } => {
            let home = home()?;
            init::offer_to_connect_model(&home).await;
            with_app(&home, Fail, async |app| chat::run(app, session, continues).await).await
        }
        Command::Ask(args) => with_app(&home()?, Fail, async |app| ask::run(app, args).await).await,
        Command::Import(command) => with_app(&home()?, Fail, async |app| import::run(app, command).await).await,
        Command::Send(args) => with_app(&home()?, Fail, async |app| send::run(app, &args)).await,
        Command::Webhook(command) => with_app(&home()?, Fail, async |app| webhook::run(app, command).await).await,
        Command::Tool(command) => {
            with_app(&home()?, command.if_config_is_broken(), async |app| tool::run(app, command).await).await
        }
        Command::Skill(command) => with_app(&home()?, Fail, async |app| skill::run(app, command).await).await,
        Command::Login(args) => with_app(&home()?, Fail, async |app| login::run(app, args).await).await,
        Command::Logout { name } => with_app(&home()?, UseLastGood, async |app| login::logout(app, &name).await).await,
        Command::Memory(command) => with_app(&home()?, Fail, async |app| memory::run(app, command).await).await,
        Command::Sessions(command) => with_app(&home()?, Fail, async |app| sessions::run(app, command).await).await,
        Command::Approvals(command) => with_app(&home()?, Fail, async |app| approvals::run(app, command)).await,
        Command::Audit(args) => with_app(&home()?, Fail, async |app| audit::run(app, &args)).await,
        Command::Undo(args) => with_app(&home()?, UseLastGood, async |app| undo::run(app, &args)).await,
        Command::Usage(args) => with_app(&home()?, Fail, async |app| usage::run(app, &args)).await,
        Command::Mcp(command) => {
            with_app(&command.apply_workspace(home()?)?, Fail, async |app| mcp::run(app, command).await).await
        }
        Command::Browser(command) => with_app(&home()?, Fail, async |app| browser::run(app, command).await).await,
        Command::Service(command) => {
            with_app(&home()?, command.if_config_is_broken(), async |app| service::run(app, command).await).await
        }
        Command::Backup { file } => {
            let home = home()?;
            backup::check_is_not_empty(&home)?;
            with_app(&home, UseLastGood, async |app| backup::save(app, &file)).await
        }
    }
}

/// Opens the app for `command`, and closes it afterwards or when the process is told to end.
async fn with_app(
    home: &Home,
    if_broken: BrokenConfig,
    command: impl AsyncFnOnce(&Arc<App>) -> Result<()>,
) -> Result<()> {
    let app = App::open(home, if_broken)?;
    close_on_signals(&app)?;
    let result = command(&app).await;
    app.close().await;
    result
}

/// A closed terminal or a `kill` must not leave commands running.
fn close_on_signals(app: &Arc<App>) -> Result<()> {
    for kind in [SignalKind::terminate(), SignalKind::hangup()] {
        let app = app.clone();
        let mut signals = signal(kind)?;
        tokio::spawn(async move {
            signals.recv().await;
            app.close().await;
            std::process::exit(128 + kind.as_raw_value())
        });
    }
    Ok(())
}
