//! The commands that fetch a skill's files: `install`, `update` and `sync`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use toolkeep_app::App;
use toolkeep_app::skills::{SkillAction, SkillPick};
use toolkeep_packages::{Fetched, MissingSkill};

use super::consent::{Consent, commit};
use super::{collection, setup};
use crate::terminal::{print_error, print_result, print_status, prompt};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A name from an index, a path, a URL, oci://REF or git+URL[#ref[:folder]]
    source: String,
    /// Which skill, where the source holds several
    #[arg(long = "skill", value_name = "NAME")]
    picks: Vec<String>,
    /// Install every skill that the source holds, after one review
    #[arg(long, conflicts_with_all = ["picks", "settings"])]
    all: bool,
    /// Install a second copy under this name, for another account
    #[arg(long = "as", value_name = "NAME", conflicts_with = "all")]
    copy_name: Option<String>,
    /// Give a setting a value
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = Assignment::parse)]
    settings: Vec<Assignment>,
    #[command(flatten)]
    consent: Consent,
}

/// A value for a setting.
#[derive(Clone)]
pub(super) struct Assignment {
    pub(super) key: String,
    pub(super) value: String,
}

impl Assignment {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (key, value) = text.split_once('=').with_context(|| format!("give {text} a value, as in {text}=VALUE"))?;
        Ok(Self { key: key.into(), value: value.into() })
    }
}

pub(super) async fn install(app: &App, args: Args) -> Result<()> {
    let fetched = app.fetch_skills(&args.source).await?;
    ensure!(args.copy_name.is_none() || args.picks.len() <= 1, "--as names one copy, so give one --skill");
    if args.all {
        return collection::install_all(app, &fetched, &args.consent).await;
    }
    if args.picks.is_empty() {
        let pick = ask_which_skill(&fetched).await?;
        return install_one(app, &fetched, pick.as_deref(), &args).await;
    }
    for pick in &args.picks {
        install_one(app, &fetched, Some(pick), &args).await?;
    }
    Ok(())
}

async fn install_one(app: &App, fetched: &Fetched, pick: Option<&str>, args: &Args) -> Result<()> {
    let mut proposal =
        app.propose_install(fetched, SkillPick { skill: pick, copy_name: args.copy_name.as_deref() }).await?;
    for setting in &args.settings {
        proposal.set(&setting.key, &setting.value)?;
    }
    args.consent.ask_with_setup(app, &mut proposal, "Install it?").await?;
    setup::install_and_test(app, proposal, &args.consent).await
}

/// Returns `None` if the source holds only one skill, or nobody can be asked.
async fn ask_which_skill(fetched: &Fetched) -> Result<Option<String>> {
    let choices = fetched.choices();
    if choices.len() < 2 || !prompt::is_interactive() {
        return Ok(None);
    }
    for (choice, number) in choices.iter().zip(1..) {
        print_status(&format!("{number:>3}. {}", choice.headline()));
    }
    let answer = prompt::line("Which skill (its number or name)? ").await.context("nothing was picked")?;
    match prompt::numbered(&choices, &answer) {
        Some(choice) => Ok(Some(choice.folder.clone())),
        None => Ok(Some(answer)),
    }
}

/// Updates the skills with these `names`, or all if there are none. One that fails does not stop the others.
pub(super) async fn update(app: &App, names: Vec<String>, consent: &Consent) -> Result<()> {
    let names = if names.is_empty() { app.updatable_skills()? } else { names };
    let mut failed = Vec::new();
    for name in names {
        if let Err(error) = update_one(app, &name, consent).await {
            print_error(&error.context(name.clone()));
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "not updated, so the old version still runs: {}", failed.join(", "));
    Ok(())
}

async fn update_one(app: &App, name: &str, consent: &Consent) -> Result<()> {
    let Some(mut proposal) = app.propose_update(name).await? else {
        return print_result(&format!("{name} is up to date."));
    };
    if proposal.widens()? {
        consent.ask_with_setup(app, &mut proposal, "It asks for more than it has. Update it?").await?;
    } else {
        print_status(&proposal.summary()?.to_string());
    }
    commit(app, SkillAction::Update, proposal).await
}

/// Installs the skills and packages that `lock_file` lists and this home lacks. One skill that fails does not stop the others.
pub(super) async fn sync(app: &App, lock_file: Option<&Path>, consent: &Consent) -> Result<()> {
    let missing = app.missing_skills(lock_file)?;
    let was_complete = missing.is_empty();
    let mut failed = Vec::new();
    for skill in missing {
        let name = skill.name.clone();
        if let Err(error) = sync_one(app, skill, consent).await {
            print_error(&error.context(name.clone()));
            failed.push(name);
        }
    }
    let errors = app.install_missing_packages(&print_status).await?;
    errors.iter().for_each(print_error);
    ensure!(failed.is_empty(), "not installed: {}", failed.join(", "));
    ensure!(errors.is_empty(), "the skills are installed, but not all of their packages");
    if was_complete { print_result("Every skill in the lock file is installed.") } else { Ok(()) }
}

async fn sync_one(app: &App, skill: MissingSkill, consent: &Consent) -> Result<()> {
    let mut proposal = app.propose_sync(skill).await?;
    consent.ask_with_setup(app, &mut proposal, "Install it?").await?;
    commit(app, SkillAction::Install, proposal).await
}
