//! The commands that bring files in.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use toolkeep_channels::Services;
use toolkeep_channels::terminal::{prompt, say, tell};
use toolkeep_packages::{ChosenBy, Fetched, MissingSecret, Proposal};

use super::{Consent, assignment, commit};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A name from an index, a path, a URL, oci://REF or git+URL[#ref[:folder]]
    source: String,
    /// Which skill, where the source holds several
    #[arg(long = "skill", value_name = "NAME")]
    picks: Vec<String>,
    /// Give a setting a value
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    settings: Vec<(String, String)>,
    #[command(flatten)]
    consent: Consent,
}

pub(super) async fn install(app: &Services, args: Args) -> Result<()> {
    let fetched = app.packages.fetch(&args.source.parse()?, ChosenBy::Owner).await?;
    let mut picks: Vec<Option<String>> = args.picks.into_iter().map(Some).collect();
    if picks.is_empty() {
        picks.push(pick(&fetched).await?);
    }
    for pick in picks {
        let mut proposal = app.packages.propose_install(&fetched, pick.as_deref()).await?;
        args.settings.iter().try_for_each(|(key, value)| proposal.set(key, value))?;
        agree(app, &mut proposal, &args.consent, "Install it?").await?;
        commit(proposal, "Installed").await?;
    }
    Ok(())
}

async fn pick(fetched: &Fetched) -> Result<Option<String>> {
    let choices = fetched.choices();
    if choices.len() < 2 || !prompt::is_interactive() {
        return Ok(None);
    }
    choices.iter().zip(1..).for_each(|(choice, number)| tell(&format!("{number:>3}. {}", choice.headline())));
    let answer = prompt::line("Which skill (its number or name)? ").await.context("nothing was picked")?;
    let numbered = answer.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
    Ok(Some(numbered.map_or(answer, |choice| choice.folder.clone())))
}

/// Asks for the settings that a grant needs, then for consent, then for the secrets.
pub(super) async fn agree(app: &Services, proposal: &mut Proposal, consent: &Consent, question: &str) -> Result<()> {
    let may_ask = prompt::is_interactive() && !consent.yes;
    for key in proposal.empty_settings()?.iter().filter(|_| may_ask) {
        let question = format!("{} needs the setting {key} (Enter to skip): ", proposal.name());
        proposal.set(key, &prompt::line(&question).await.unwrap_or_default())?;
    }
    proposal.widens()?;
    consent.seek(proposal, question).await?;
    for MissingSecret { name, host } in proposal.missing_secrets()?.iter().filter(|_| may_ask) {
        let value = prompt::hidden(&format!("Its secret {name}, for {host} (hidden; Enter to skip): ")).await?;
        if !value.expose_secret().is_empty() {
            app.secrets.set(name, Some(proposal.name()), &value)?;
        }
    }
    Ok(())
}

pub(super) async fn update(app: &Services, names: Vec<String>, consent: &Consent) -> Result<()> {
    let names = if names.is_empty() { app.packages.updatable()? } else { names };
    let mut failed = Vec::new();
    for name in names {
        let update = async {
            let Some(mut proposal) = app.packages.propose_update(&name).await? else {
                return Ok(say(&format!("{name} is up to date."))?);
            };
            if proposal.widens()? {
                agree(app, &mut proposal, consent, "It asks for more than it has. Update it?").await?;
            } else {
                tell(&proposal.summary()?.to_string());
            }
            commit(proposal, "Updated").await
        };
        let result = update.await;
        note_failure(&mut failed, name, result);
    }
    ensure!(failed.is_empty(), "not updated, so the old version still runs: {}", failed.join(", "));
    Ok(())
}

pub(super) async fn sync(app: &Services, file: Option<&Path>, consent: &Consent) -> Result<()> {
    let (missing, mut failed) = (app.packages.missing(file)?, Vec::new());
    if missing.is_empty() {
        say("Every skill in the lock file is installed.")?;
    }
    for skill in missing {
        let name = skill.name.clone();
        let sync = async {
            let mut proposal = app.packages.propose_sync(skill).await?;
            agree(app, &mut proposal, consent, "Install it?").await?;
            commit(proposal, "Installed").await
        };
        let result = sync.await;
        note_failure(&mut failed, name, result);
    }
    ensure!(failed.is_empty(), "not installed: {}", failed.join(", "));
    Ok(())
}

/// One skill that fails does not stop the others.
fn note_failure(failed: &mut Vec<String>, name: String, result: Result<()>) {
    if let Err(error) = result {
        tell(&format!("error: {name}: {error:#}"));
        failed.push(name);
    }
}
