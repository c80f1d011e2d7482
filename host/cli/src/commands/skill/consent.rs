//! Shows the owner a proposed change to a skill, gets their consent, and commits it.

use anyhow::{Result, bail};
use secrecy::ExposeSecret;
use toolkeep_app::App;
use toolkeep_packages::{MissingSecret, Proposal};

use crate::terminal::{print_result, print_status, prompt};

#[derive(clap::Args)]
pub(crate) struct Consent {
    /// Grant what is asked, without asking
    #[arg(long, short)]
    yes: bool,
}

impl Consent {
    /// Shows what the skill could do after `proposal`, and fails unless the owner agrees.
    pub(super) async fn ask(&self, proposal: &Proposal, question: &str) -> Result<()> {
        print_status(&proposal.summary()?.to_string());
        if self.yes {
            return Ok(());
        }
        match prompt::confirm(question).await {
            Some(true) => Ok(()),
            Some(false) => bail!("you declined, so nothing was changed"),
            None => bail!("nobody answered, so nothing was changed; pass --yes to grant what is asked"),
        }
    }

    /// Asks for the settings that a grant needs, then for consent, and then for the skill's secrets.
    pub(super) async fn ask_with_setup(&self, app: &App, proposal: &mut Proposal, question: &str) -> Result<()> {
        let is_attended = prompt::is_interactive() && !self.yes;
        if is_attended {
            ask_for_settings(proposal).await?;
        }
        // This fails for a grant that cannot be given, which the owner should not be asked about.
        proposal.widens()?;
        self.ask(proposal, question).await?;
        if is_attended {
            ask_for_secrets(app, proposal).await?;
        }
        Ok(())
    }
}

async fn ask_for_settings(proposal: &mut Proposal) -> Result<()> {
    for key in proposal.empty_settings()? {
        let question = format!("{} needs the setting {key} (Enter to skip): ", proposal.name());
        proposal.set(&key, &prompt::line(&question).await.unwrap_or_default())?;
    }
    Ok(())
}

async fn ask_for_secrets(app: &App, proposal: &Proposal) -> Result<()> {
    for MissingSecret { name, host } in proposal.missing_secrets()? {
        let value = prompt::hidden(&format!("Its secret {name}, for {host} (hidden; Enter to skip): ")).await?;
        if !value.expose_secret().is_empty() {
            app.set_secret(&name, Some(proposal.name()), &value)?;
        }
    }
    Ok(())
}

/// Commits `proposal`, and prints `done` followed by the skill's name.
pub(super) async fn commit(proposal: Proposal, done: &str) -> Result<()> {
    let message = format!("{done} {}.", proposal.name());
    proposal.commit().await?;
    print_result(&message)
}

/// Commits `proposal`, and prints what the skill can do now.
pub(super) async fn commit_and_show(proposal: Proposal) -> Result<()> {
    let summary = proposal.summary()?;
    proposal.commit().await?;
    print_result(&summary.to_string())
}
