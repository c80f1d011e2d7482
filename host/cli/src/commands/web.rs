//! `toolkeep web`: signs a browser in to the web page, and makes and revokes the API's tokens.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use secrecy::ExposeSecret;
use tokio::time::{sleep, timeout};
use toolkeep_api::Handover;
use toolkeep_app::{App, BrokenConfig, LINK_MINUTES, PageAddress, Requester, WebKey};
use toolkeep_config::Home;
use toolkeep_schedule::clock;

use super::run;
use crate::terminal::{open_in_browser, print_list, print_result, print_status};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const BROWSER_TIMEOUT: Duration = Duration::from_secs(60);
const START_POLL: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    /// Only print the link, and open no browser
    #[arg(long)]
    pub(crate) no_open: bool,
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a token for scripts and OpenAI's clients, which cannot answer approvals
    Token {
        /// What the lists and the audit log call it
        #[arg(default_value = "script")]
        name: String,
    },
    /// List the signed-in browsers and the tokens
    List,
    /// Sign browsers out, and revoke tokens
    Revoke {
        /// Their numbers, from the list
        #[arg(required_unless_present = "all", value_name = "NUMBER")]
        ids: Vec<i64>,
        /// All of them
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
}

/// Prints a link to the running daemon's page. If none runs, this process becomes the daemon.
pub(crate) async fn sign_in(home: &Home, no_open: bool) -> Result<()> {
    check_is_owners_own()?;
    let app = App::open(home, BrokenConfig::UseLastGood)?;
    if home.has_daemon()? {
        let link = show_link(&app).await;
        app.close().await;
        let link = link?;
        if !no_open {
            open_link(&link).await;
        }
        return Ok(());
    }
    run::serve(&app, async {
        let link = show_link(&app).await?;
        print_status(
            "No daemon was running, so this is it, until Ctrl-C. `toolkeep service install` keeps one running.",
        );
        if !no_open {
            open_link(&link).await;
        }
        Ok(())
    })
    .await
}

pub(crate) async fn run(app: &Arc<App>, command: Command) -> Result<()> {
    // A key from a plugin's chat holds only while its maker is known as an owner there.
    app.refresh_channels().await;
    let owner = Requester::terminal();
    let zone = app.config().time_zone()?;
    let describe = |key: &WebKey| {
        let used = key.used_at.map_or("never used".into(), |at| format!("last used {}", clock::tell(at, &zone)));
        format!("{:>4}  {:<7}  {} ({used})", key.id, key.kind.as_str(), key.name)
    };
    match command {
        Command::Token { name } => {
            check_is_owners_own()?;
            let (id, token) = app.create_web_token(&owner, &name).await?;
            print_result(token.expose_secret())?;
            print_status(&format!("It is shown only this once. `toolkeep web revoke {id}` revokes it."));
            Ok(())
        }
        Command::List => print_list(&app.web_keys()?, "No browser is signed in, and there is no token.", describe),
        Command::Revoke { ids, all } => {
            let ids = if all { app.web_keys()?.iter().map(|key| key.id).collect() } else { ids };
            for key in app.revoke_web_keys(&owner, &ids).await? {
                print_status(&format!("Revoked {}", describe(&key).trim_start()));
            }
            Ok(())
        }
    }
}

async fn show_link(app: &App) -> Result<String> {
    let address = timeout(START_TIMEOUT, wait_for_page(app))
        .await
        .ok()
        .context("the daemon that is running serves no web page. If it is an older toolkeep, restart it")??;
    let link = app.sign_in_link(&address)?;
    print_result(&link)?;
    print_status(&format!("This link signs one browser in, within {LINK_MINUTES} minutes."));
    Ok(link)
}

/// The link has been printed, so a browser that fails is only worth a remark.
async fn open_link(link: &str) {
    if !matches!(timeout(BROWSER_TIMEOUT, hand_to_browser(link)).await, Ok(Ok(()))) {
        print_status("No browser has taken the link, so open it yourself.");
    }
}

async fn hand_to_browser(link: &str) -> Result<()> {
    let Some(handover) = Handover::of(link).await? else {
        open_in_browser(link);
        return Ok(());
    };
    let Some(mut browser) = open_in_browser(&handover.address()?) else { return Ok(()) };
    // An opener may end at once, or stay for as long as its window, so only a failure tells anything.
    let has_failed = async { browser.wait().await.is_ok_and(|status| !status.success()) };
    tokio::select! {
        finished = handover.finish() => finished,
        true = has_failed => bail!("the browser did not start"),
    }
}

async fn wait_for_page(app: &App) -> Result<PageAddress> {
    loop {
        if let Some(address) = app.page_address()? {
            return Ok(address);
        }
        sleep(START_POLL).await;
    }
}

/// A command that the agent runs could otherwise sign itself in, and then answer its own approvals.
fn check_is_owners_own() -> Result<()> {
    ensure!(
        std::env::var_os(toolkeep_exec::JOB_VARIABLE).is_none(),
        "a command that toolkeep itself has started gets no way into the web page. Run this in your own terminal"
    );
    Ok(())
}
