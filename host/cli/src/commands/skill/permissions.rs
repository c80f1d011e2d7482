//! `toolkeep skill grant` and `revoke`, with the flags that name permissions.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches};
use toolkeep_app::App;
use toolkeep_app::skills::{SkillAction, SkillChange};
use toolkeep_packages::GrantChange;
use toolkeep_packages::permissions::{FlagValue, flags};

use super::consent::{Consent, commit_and_show};

#[derive(clap::Args)]
pub(crate) struct Permissions {
    /// The skill
    name: String,
    #[command(flatten)]
    flags: PermissionFlags,
    #[command(flatten)]
    consent: Consent,
}

/// The flags that each kind of permission declares.
struct PermissionFlags(GrantChange);

impl clap::Args for PermissionFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(flags().map(|flag| {
            let arg = Arg::new(flag.name).long(flag.name).help(flag.help);
            match flag.value {
                FlagValue::None => arg.action(ArgAction::SetTrue),
                FlagValue::Text(placeholder) => arg.action(ArgAction::Append).value_name(placeholder),
                FlagValue::Folder => arg.action(ArgAction::Append).value_name("FOLDER").value_parser(parse_folder),
            }
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for PermissionFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut change = GrantChange::default();
        for flag in flags() {
            if flag.value != FlagValue::None {
                for value in matches.get_many::<String>(flag.name).into_iter().flatten() {
                    change.add(flag, value);
                }
            } else if matches.get_flag(flag.name) {
                change.add(flag, "");
            }
        }
        Ok(Self(change))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

pub(super) async fn grant(app: &App, permissions: &Permissions) -> Result<()> {
    let change = &permissions.flags.0;
    let proposal = app.propose_skill_change(&permissions.name, SkillChange::Grant(change.clone())).await?;
    // The owner is not asked again about permissions that they have named themselves, unless a name has changed its meaning.
    if (proposal.widens()? && change.is_empty()) || proposal.moves_a_folder()? {
        permissions.consent.ask(&proposal, "Grant this?").await?;
    }
    if change.is_empty() {
        permissions.consent.ask_for_secrets(app, &proposal).await?;
    }
    commit_and_show(app, SkillAction::Grant, proposal).await
}

pub(super) async fn revoke(app: &App, permissions: &Permissions) -> Result<()> {
    let change = SkillChange::Revoke(permissions.flags.0.clone());
    commit_and_show(app, SkillAction::Revoke, app.propose_skill_change(&permissions.name, change).await?).await
}

/// A folder that is typed relative to the current one is stored as an absolute path.
fn parse_folder(text: &str) -> Result<String> {
    if text.starts_with(['~', '$', '{']) {
        return Ok(text.to_owned());
    }
    let goes_up = Path::new(text).components().any(|part| part == Component::ParentDir);
    let path: PathBuf =
        if goes_up { std::fs::canonicalize(text)? } else { std::path::absolute(text)?.components().collect() };
    Ok(path.to_string_lossy().into_owned())
}
