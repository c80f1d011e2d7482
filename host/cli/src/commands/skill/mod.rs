mod author;
mod consent;
pub(crate) mod health;
mod install;

use std::path::PathBuf;

use anyhow::{Context, Result};
use toolkeep_channels::Services;
use toolkeep_channels::terminal::say;
use toolkeep_packages::{IndexEntry, Proposal, SearchResults, Summary};

use self::consent::{Consent, Permissions};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show what a skill could do, ask, and install it
    Install(install::Args),
    /// List the skills
    List(Listing),
    /// Search the registry indexes
    Search(Listing),
    /// Show what a skill can do
    Show {
        /// The skill
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Fetch newer versions. A wider grant asks first
    Update {
        /// The skills [default: all]
        names: Vec<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Go back to the version before, with its grants
    Rollback(Named),
    /// Install exactly what a lock file lists, asking about each skill's grants
    Sync {
        /// The lock file [default: this home's]
        file: Option<PathBuf>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Remove a skill, with its store and its own secrets
    Remove(Named),
    /// Switch a skill on
    Enable(Named),
    /// Switch a skill off. It keeps its grants and data
    Disable(Named),
    /// Vouch for the installed version, so that its text and results mark no turn
    Trust {
        #[command(flatten)]
        skill: Named,
        /// Take that back
        #[arg(long)]
        revoke: bool,
    },
    /// Grant the permissions named or, with none, ask for all that the skill wants
    Grant(Permissions),
    /// Take away the permissions named or, with none, all of them
    Revoke(Permissions),
    /// Change a setting. If that widens a grant, this asks again
    Set {
        /// The skill
        name: String,
        /// The setting, or KEY=VALUE
        key: String,
        /// Its value
        #[arg(allow_negative_numbers = true)]
        value: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    #[command(flatten)]
    Author(author::Command),
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// The skill
    name: String,
}

#[derive(clap::Args)]
pub(crate) struct Listing {
    /// Words to look for
    query: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(app: &Services, command: Command) -> Result<()> {
    let packages = &app.packages;
    match command {
        Command::Install(args) => install::install(app, args).await,
        Command::Update { names, consent } => install::update(app, names, &consent).await,
        Command::Sync { file, consent } => install::sync(app, file.as_deref(), &consent).await,
        Command::Author(command) => author::run(app, command).await,
        Command::List(Listing { query, json }) => {
            super::list(&packages.list(&query.join(" ")).await?, json, "No skill matches.", Summary::headline)
        }
        Command::Search(Listing { query, json }) => {
            let SearchResults { entries, problems } = packages.search(&query.join(" ")).await;
            problems.iter().for_each(|problem| tracing::warn!("{problem}"));
            super::list(
                &entries,
                json,
                "No skill matches. More indexes go under [skills] registries.",
                IndexEntry::headline,
            )
        }
        Command::Show { name, json } => {
            let summary = packages.propose_change(&name).await?.summary()?;
            if json { super::say_json(&summary) } else { Ok(say(&summary.to_string())?) }
        }
        Command::Rollback(skill) => commit_and_show(packages.propose_rollback(&skill.name).await?).await,
        Command::Remove(skill) => Ok(say(&format!("Removed {}.", packages.remove(&skill.name).await?))?),
        Command::Enable(skill) => change(app, &skill, "Enabled", |proposal| proposal.set_enabled(true)).await,
        Command::Disable(skill) => change(app, &skill, "Disabled", |proposal| proposal.set_enabled(false)).await,
        Command::Trust { skill, revoke } => {
            let done = if revoke { "You no longer trust" } else { "You trust this version of" };
            change(app, &skill, done, |proposal| proposal.set_trusted(!revoke)).await
        }
        Command::Grant(permissions) => {
            let (mut proposal, change) = (packages.propose_change(&permissions.name).await?, permissions.change());
            proposal.grant(&change)?;
            // What the owner spelled out needs no second asking.
            if proposal.widens()? && change.is_empty() {
                permissions.consent.seek(&proposal, "Grant this?").await?;
            }
            commit_and_show(proposal).await
        }
        Command::Revoke(permissions) => {
            let mut proposal = packages.propose_change(&permissions.name).await?;
            proposal.revoke(&permissions.change())?;
            commit_and_show(proposal).await
        }
        Command::Set { name, key, value, consent } => {
            let (key, value) = value.map_or_else(|| assignment(&key), |value| Ok((key.clone(), value)))?;
            let mut proposal = packages.propose_change(&name).await?;
            proposal.set(&key, &value)?;
            if proposal.widens()? {
                consent.seek(&proposal, "This changes what it can do. Agree?").await?;
            }
            commit(proposal, &format!("Set {key} for")).await
        }
    }
}

async fn change(app: &Services, skill: &Named, done: &str, change: impl FnOnce(&mut Proposal)) -> Result<()> {
    let mut proposal = app.packages.propose_change(&skill.name).await?;
    change(&mut proposal);
    commit(proposal, done).await
}

/// Commits, and says `done` and the skill's name.
async fn commit(proposal: Proposal, done: &str) -> Result<()> {
    let done = format!("{done} {}.", proposal.name());
    proposal.commit().await?;
    Ok(say(&done)?)
}

async fn commit_and_show(proposal: Proposal) -> Result<()> {
    let summary = proposal.summary()?;
    proposal.commit().await?;
    Ok(say(&summary.to_string())?)
}

fn assignment(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').with_context(|| format!("give {text} a value, as in {text}=VALUE"))?;
    Ok((key.to_owned(), value.to_owned()))
}
