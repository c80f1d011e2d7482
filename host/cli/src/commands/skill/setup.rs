//! `toolkeep skill setup`, and the end of an install: the test of a skill's login.

use anyhow::{Context, Result, bail};
use secrecy::ExposeSecret;
use toolkeep_app::skills::{SkillAction, SkillChange};
use toolkeep_app::{App, SetupState};
use toolkeep_packages::Proposal;

use super::consent::{Consent, commit_with_packages};
use super::install::Assignment;
use crate::commands::login::sign_in;
use crate::terminal::{print_result, print_status, prompt};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The skill
    name: String,
    /// Give a setting a value
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = Assignment::parse)]
    settings: Vec<Assignment>,
    #[command(flatten)]
    consent: Consent,
}

pub(super) async fn run(app: &App, Args { name, settings, consent }: Args) -> Result<()> {
    let mut proposal = app.propose_skill_change(&name, SkillChange::Configure).await?;
    for setting in &settings {
        proposal.set(&setting.key, &setting.value)?;
    }
    consent.ask_for_settings(app, &mut proposal).await?;
    if proposal.widens()? {
        consent.ask(&proposal, "This changes what it can do. Agree?").await?;
    }
    consent.ask_for_secrets(app, &proposal).await?;
    let name = proposal.name().to_owned();
    commit_with_packages(app, SkillAction::Configure, proposal).await?;

    let needs = app.propose_skill_change(&name, SkillChange::Configure).await?.needs();
    match test(app, &name, &consent).await? {
        SetupState::Untested if needs.is_empty() => {
            print_result(&format!("{name} lacks nothing, and has no login to test."))
        }
        SetupState::Untested => bail!("{name} is not set up yet.{needs}"),
        SetupState::Incomplete(lack) => bail!("{name} is not set up yet. {lack}"),
        SetupState::Works(said) => print_result(&format!("{name} is set up. {said}")),
        SetupState::Fails(why) => bail!("the test of {name} failed: {why}"),
    }
}

/// Commits the `proposal` of an install, and tests the skill's login before it says so.
pub(super) async fn install_and_test(app: &App, proposal: Proposal, consent: &Consent) -> Result<()> {
    let name = proposal.name().to_owned();
    commit_with_packages(app, SkillAction::Install, proposal).await?;
    let again = format!("toolkeep skill setup {name}");
    match test(app, &name, consent).await? {
        SetupState::Untested => print_result(&format!("Installed {name}.")),
        SetupState::Incomplete(lack) => print_result(&format!("Installed {name}. {lack}\nThen test it: {again}")),
        SetupState::Works(said) => print_result(&format!("Installed {name}. {said}")),
        SetupState::Fails(why) => {
            bail!("{name} is installed, but its test failed: {why}\nMend that, then run: {again}")
        }
    }
}

/// At a terminal, the owner first signs in where that is needed, and can retype a password that fails.
async fn test(app: &App, name: &str, consent: &Consent) -> Result<SetupState> {
    if consent.is_attended()
        && app.propose_skill_change(name, SkillChange::Configure).await?.missing_secrets()?.is_empty()
    {
        for account in app.missing_sign_ins(name).await? {
            sign_in(app, &account).await.with_context(|| format!("{name} is installed, but not signed in"))?;
        }
    }
    loop {
        let state = app.test_skill(name).await?;
        let (SetupState::Fails(why), true) = (&state, consent.is_attended()) else { return Ok(state) };
        let Some(secret) = app.propose_skill_change(name, SkillChange::Configure).await?.password_name()? else {
            return Ok(state);
        };
        print_status(&format!("The test failed: {}", why.lines().next().unwrap_or_default()));
        let value = prompt::hidden(&format!("Its secret {secret} again (hidden; Enter to stop): ")).await?;
        if value.expose_secret().is_empty() {
            return Ok(state);
        }
        app.set_secret(&secret, Some(name), &value)?;
    }
}
