//! Shows the owner a proposed change to a skill, gets their consent, and commits it.

use anyhow::{Result, bail};
use secrecy::ExposeSecret;
use toolkeep_app::skills::SkillAction;
use toolkeep_app::{App, Requester};
use toolkeep_packages::{MissingSecret, OpenSetting, Proposal};

use crate::terminal::{print_note, print_result, print_status, prompt};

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
        self.confirm(question).await
    }

    /// Fails unless the owner agrees to what has been shown.
    pub(super) async fn confirm(&self, question: &str) -> Result<()> {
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
        self.ask_for_settings(app, proposal).await?;
        self.ask(proposal, question).await?;
        self.ask_for_secrets(app, proposal).await
    }

    /// Asks for the settings that a grant needs. This also fails for a grant that cannot be given, which the owner
    /// should not be asked about.
    pub(super) async fn ask_for_settings(&self, app: &App, proposal: &mut Proposal) -> Result<()> {
        let mut note = app.find_servers(proposal).await?;
        let mut asked = Vec::new();
        while self.is_attended()
            && let Some(setting) = proposal.open_settings()?.into_iter().find(|open| !asked.contains(open))
        {
            note.inspect(|note| print_note(note));
            let OpenSetting { key, question, is_optional } = &setting;
            let name = proposal.name();
            let question = match question {
                Some(words) => format!("{name} asks: {words} (Enter to skip): "),
                None if *is_optional => format!("{name} may need the setting {key} (Enter for none): "),
                None => format!("{name} needs the setting {key} (Enter to skip): "),
            };
            let answer = prompt::line(&question).await.unwrap_or_default();
            note = app.answer_setting(proposal, key, &answer).await?;
            asked.push(setting);
        }
        proposal.widens().map(drop)
    }

    pub(super) async fn ask_for_secrets(&self, app: &App, proposal: &Proposal) -> Result<()> {
        if !self.is_attended() {
            return Ok(());
        }
        let skill = proposal.name();
        for MissingSecret { name, host } in proposal.missing_secrets()? {
            let what = match host {
                Some(host) => format!("Its secret {name}, for {host}"),
                None => format!("The key {name}, which the scripts of {skill} will see"),
            };
            let value = prompt::hidden(&format!("{what} (hidden; Enter to skip): ")).await?;
            if !value.expose_secret().is_empty() {
                app.set_secret(&name, Some(skill), &value)?;
            }
        }
        Ok(())
    }

    pub(super) fn is_attended(&self) -> bool {
        prompt::is_interactive() && !self.yes
    }
}

/// Commits `proposal`, and says that `action` is done.
pub(super) async fn commit(app: &App, action: SkillAction, proposal: Proposal) -> Result<()> {
    let message = action.done(proposal.name());
    commit_with_packages(app, action, proposal).await?;
    print_result(&message)
}

/// Commits `proposal`, and prints what the skill can do now.
pub(super) async fn commit_and_show(app: &App, action: SkillAction, proposal: Proposal) -> Result<()> {
    let mut summary = proposal.summary()?;
    let has_pins = !summary.pins.is_empty() || proposal.brings_packages();
    commit_with_packages(app, action, proposal).await?;
    if has_pins {
        summary.pins = app.describe_skill(&summary.name).await?.pins;
    }
    print_result(&summary.to_string())
}

pub(super) async fn commit_with_packages(app: &App, action: SkillAction, proposal: Proposal) -> Result<()> {
    if let Some(warning) = app.accept_proposal(&Requester::terminal(), action, proposal, &print_status).await? {
        print_status(&format!("warning: {warning}"));
    }
    Ok(())
}
