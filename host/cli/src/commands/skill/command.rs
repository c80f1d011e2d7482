//! The subcommands of `toolkeep skill`, and those of them that only show or switch something.

use std::path::PathBuf;

use anyhow::Result;
use toolkeep_app::skills::{SkillAction, SkillChange};
use toolkeep_app::{App, Requester};
use toolkeep_packages::{IndexEntry, SearchResults, Summary};

use super::consent::{Consent, commit, commit_and_show, commit_with_packages};
use super::install::Assignment;
use super::permissions::Permissions;
use super::{author, install, permissions, setup, vet};
use crate::terminal::prompt::NeedlessYes;
use crate::terminal::{print_json, print_list, print_note, print_result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show what a skill could do, ask, and install it
    Install(install::Args),
    /// Ask for what an installed skill lacks, and test its login
    Setup(setup::Args),
    /// List a skill's scripts, packages and keys, and the signs of a bad skill, without installing it
    Vet(vet::Args),
    /// List the skills
    List(Listing),
    /// Search the indexes and the public collections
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
    Rollback(SkillName),
    /// Install exactly what a lock file lists, asking about each skill's grants
    Sync {
        /// The lock file [default: this home's]
        file: Option<PathBuf>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Remove a skill, with its store and its own secrets
    Remove {
        #[command(flatten)]
        skill: SkillName,
        #[command(flatten)]
        _yes: NeedlessYes,
    },
    /// Switch a skill on
    Enable(SkillName),
    /// Switch a skill off. It keeps its grants and data
    Disable(SkillName),
    /// Vouch for the installed version, so that its text and results mark no turn
    Trust {
        #[command(flatten)]
        skill: SkillName,
        /// Take that back
        #[arg(long)]
        revoke: bool,
    },
    /// Grant the permissions named or, with none, ask for all that the skill wants
    Grant(Permissions),
    /// Take away the permissions named or, with none, all of them
    Revoke(Permissions),
    /// Let a guest user or a group use a skill without asking or, with no arguments, list what is shared
    Share {
        /// The skill
        #[arg(requires = "who")]
        name: Option<String>,
        /// The name or id of the guest user or the group
        #[arg(allow_negative_numbers = true)]
        who: Vec<String>,
    },
    /// Take a shared skill back
    Unshare {
        /// The skill
        name: String,
        /// The name or id of the guest user or the group [default: everyone]
        #[arg(allow_negative_numbers = true)]
        who: Vec<String>,
    },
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
pub(crate) struct SkillName {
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

pub(crate) async fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Install(args) => install::install(app, args).await,
        Command::Update { names, consent } => install::update(app, names, &consent).await,
        Command::Sync { file, consent } => install::sync(app, file.as_deref(), &consent).await,
        Command::Setup(args) => setup::run(app, args).await,
        Command::Vet(args) => vet::run(app, args).await,
        Command::Author(command) => author::run(app, command).await,
        Command::Grant(permissions) => permissions::grant(app, &permissions).await,
        Command::Revoke(permissions) => permissions::revoke(app, &permissions).await,
        Command::List(listing) => list(app, &listing).await,
        Command::Search(listing) => search(app, &listing).await,
        Command::Show { name, json } => {
            let summary = app.describe_skill(&name).await?;
            if json { print_json(&summary) } else { print_result(&summary.to_string()) }
        }
        Command::Rollback(skill) => {
            let proposal = app.propose_skill_change(&skill.name, SkillChange::RollBack).await?;
            commit_and_show(app, SkillAction::RollBack, proposal).await
        }
        Command::Remove { skill, .. } => {
            print_result(&format!("Removed {}.", app.uninstall_skill(&Requester::terminal(), &skill.name).await?))
        }
        Command::Share { name: None, .. } => print_result(&app.describe_shares().await?),
        Command::Share { name: Some(name), who } => print_result(&app.share_skill(&name, &who.join(" ")).await?),
        Command::Unshare { name, who } => {
            let whom = (!who.is_empty()).then(|| who.join(" "));
            print_result(&app.unshare_skill(&name, whom.as_deref())?)
        }
        Command::Enable(skill) => change(app, &skill, SkillAction::Enable, SkillChange::Enable(true)).await,
        Command::Disable(skill) => change(app, &skill, SkillAction::Disable, SkillChange::Enable(false)).await,
        Command::Trust { skill, revoke } => {
            let action = if revoke { SkillAction::Distrust } else { SkillAction::Trust };
            change(app, &skill, action, SkillChange::Trust(!revoke)).await
        }
        Command::Set { name, key, value, consent } => {
            let setting = match value {
                Some(value) => Assignment { key, value },
                None => Assignment::parse(&key)?,
            };
            set(app, &name, &setting, &consent).await
        }
    }
}

async fn list(app: &App, listing: &Listing) -> Result<()> {
    let skills = app.find_skills(&listing.query.join(" ")).await?;
    if listing.json {
        return print_json(&skills);
    }
    print_list(&skills, "No skill matches.", Summary::headline)
}

async fn search(app: &App, listing: &Listing) -> Result<()> {
    let SearchResults { entries, problems } = app.search_skills(&listing.query.join(" ")).await;
    for problem in problems {
        tracing::warn!("{problem}");
    }
    if listing.json {
        return print_json(&entries);
    }
    print_list(&entries, "No skill matches. More indexes go under [skills] registries.", IndexEntry::headline)
}

async fn set(app: &App, skill: &str, setting: &Assignment, consent: &Consent) -> Result<()> {
    let mut proposal = app.propose_skill_change(skill, SkillChange::Configure).await?;
    let note = app.answer_setting(&mut proposal, &setting.key, &setting.value).await?;
    if proposal.widens()? {
        consent.ask(&proposal, "This changes what it can do. Agree?").await?;
    } else if let Some(note) = note {
        print_note(&note);
    }
    let done = format!("Set {} for {}.", setting.key, proposal.name());
    commit_with_packages(app, SkillAction::Configure, proposal).await?;
    print_result(&done)
}

/// Makes a `change` that needs no consent.
async fn change(app: &App, skill: &SkillName, action: SkillAction, change: SkillChange) -> Result<()> {
    commit(app, action, app.propose_skill_change(&skill.name, change).await?).await
}
