//! Lets the owner prepare the browser that the agent uses.

use anyhow::Result;
use toolkeep_web::browser;
use url::Url;

use crate::app::App;

impl App {
    /// Opens the browser's profile in a window, at `url`, and waits until the owner has closed it.
    pub async fn log_in_with_browser(&self, url: Option<&Url>) -> Result<()> {
        self.browser_setup()?.log_in(&self.resources.programs.supervisor, url).await
    }

    pub(crate) fn browser_setup(&self) -> Result<browser::Setup> {
        toolkeep_tools::browser_setup(self.packages().setup(), &self.resources.programs.supervisor)
    }
}
