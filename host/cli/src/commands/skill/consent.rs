//! The flags with which the owner grants, and the asking.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches};
use toolkeep_channels::terminal::{prompt, tell};
use toolkeep_packages::permissions::{FlagValue, flags};
use toolkeep_packages::{GrantChange, Proposal};

#[derive(clap::Args)]
pub(crate) struct Consent {
    /// Grant what is asked, without asking
    #[arg(long, short)]
    pub(super) yes: bool,
}

#[derive(clap::Args)]
pub(crate) struct Permissions {
    /// The skill
    pub(super) name: String,
    #[command(flatten)]
    flags: PermissionFlags,
    #[command(flatten)]
    pub(super) consent: Consent,
}

impl Consent {
    pub(super) async fn seek(&self, proposal: &Proposal, question: &str) -> Result<()> {
        tell(&proposal.summary()?.to_string());
        match if self.yes { Some(true) } else { prompt::confirm(question).await } {
            Some(true) => Ok(()),
            Some(false) => bail!("you declined, so nothing was changed"),
            None => bail!("nobody answered, so nothing was changed; pass --yes to grant what is asked"),
        }
    }
}

impl Permissions {
    pub(super) fn change(&self) -> GrantChange {
        self.flags.0.clone()
    }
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
                FlagValue::Folder => arg.action(ArgAction::Append).value_name("FOLDER").value_parser(folder),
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

/// A folder that is typed relative to the current one is stored as an absolute path.
fn folder(text: &str) -> Result<String> {
    if text.starts_with(['~', '$', '{']) {
        return Ok(text.to_owned());
    }
    let path: PathBuf = match Path::new(text).components().any(|part| part == Component::ParentDir) {
        true => std::fs::canonicalize(text)?,
        false => std::path::absolute(text)?.components().collect(),
    };
    Ok(path.to_string_lossy().into_owned())
}
