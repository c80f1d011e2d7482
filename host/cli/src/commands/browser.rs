use std::sync::Arc;

use anyhow::Result;
use toolkeep_channels::Services;
use toolkeep_channels::terminal::tell;
use toolkeep_exec::Supervisor;
use url::Url;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Open the browser's profile in a window, to sign in to sites
    Login {
        /// The page to start at
        #[arg(value_parser = toolkeep_tools::parse_url)]
        url: Option<Url>,
    },
}

pub(crate) async fn run(
    services: &Services,
    supervisor: &Arc<Supervisor>,
    Command::Login { url }: Command,
) -> Result<()> {
    let setup = toolkeep_tools::browser_setup(services.packages.setup(), supervisor)?;
    tell("Sign in to the sites that the agent may use, then close the window.");
    setup.log_in(supervisor, url.as_ref()).await?;
    let is_on = services.config.browser.enabled;
    tell(if is_on { "Saved." } else { "Saved. Set browser.enabled to let the agent use it." });
    Ok(())
}
