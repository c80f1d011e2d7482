//! `toolkeep browser`: prepares the browser that the agent uses.

use anyhow::Result;
use toolkeep_app::App;
use url::Url;

use crate::terminal::print_status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Open the browser's profile in a window, to sign in to sites
    Login {
        /// The page to start at
        #[arg(value_parser = toolkeep_gate::urls::parse)]
        url: Option<Url>,
    },
}

pub(crate) async fn run(app: &App, Command::Login { url }: Command) -> Result<()> {
    print_status("Sign in to the sites that the agent may use, then close the window.");
    app.log_in_with_browser(url.as_ref()).await?;
    let is_enabled = app.config().browser.enabled;
    print_status(if is_enabled { "Saved." } else { "Saved. Set browser.enabled to let the agent use it." });
    Ok(())
}
