//! `toolkeep secret`: keeps keys and tokens. It reads no config, since a missing secret may be what breaks that.

use anyhow::{Result, ensure};
use secrecy::SecretString;
use toolkeep_config::Home;
use toolkeep_packages::skill_name;
use toolkeep_secrets::{Listed, Secrets, check_secret_name, store_in_keychain};

use crate::terminal::prompt::NeedlessYes;
use crate::terminal::{print_json, print_list, print_status, prompt};

const MAX_STDIN_BYTES: usize = 64 << 10;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Store a secret. Its value comes from a hidden prompt, or from stdin
    Set {
        #[command(flatten)]
        secret: SecretName,
        /// Put it in the system's keychain, for the config key NAME = "keychain"
        #[arg(long, conflicts_with = "skill")]
        keychain: bool,
    },
    /// List the secrets, without their values
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a secret
    Remove {
        #[command(flatten)]
        secret: SecretName,
        #[command(flatten)]
        _yes: NeedlessYes,
    },
}

#[derive(clap::Args)]
pub(crate) struct SecretName {
    /// The secret's name
    name: String,
    /// The skill that it belongs to alone
    #[arg(long, value_parser = skill_name)]
    skill: Option<String>,
}

pub(crate) async fn run(home: &Home, command: Command) -> Result<()> {
    let secrets = Secrets::new(home);
    match command {
        Command::Set { secret: SecretName { name, skill }, keychain } => {
            check_secret_name(&name)?;
            let value = read_value(&name).await?;
            if keychain {
                store_in_keychain(&name, &value)?
            } else {
                secrets.set(&name, skill.as_deref(), &value)?
            }
            print_status(&format!("Stored {name}."));
        }
        Command::List { json: true } => print_json(&secrets.list()?)?,
        Command::List { json: false } => print_list(&secrets.list()?, "No secret is set.", describe)?,
        Command::Remove { secret: SecretName { name, skill }, .. } => {
            let was_there = secrets.remove(&name, skill.as_deref())?;
            ensure!(was_there, "no such secret {name}; `toolkeep secret list` shows them");
            print_status(&format!("Removed {name}."));
        }
    }
    Ok(())
}

async fn read_value(name: &str) -> Result<SecretString> {
    if prompt::is_interactive() {
        return prompt::hidden(&format!("Value of {name} (hidden): ")).await;
    }
    Ok(prompt::read_stdin(MAX_STDIN_BYTES)?.trim().into())
}

fn describe(Listed { name, skill, host }: &Listed) -> String {
    match (skill, host) {
        (Some(skill), _) => format!("{name} (--skill {skill})"),
        (None, Some(host)) => format!("{name} (bound to {host})"),
        (None, None) => name.clone(),
    }
}
