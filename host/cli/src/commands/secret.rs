use anyhow::{Result, ensure};
use secrecy::SecretString;
use toolkeep_channels::terminal::{prompt, tell};
use toolkeep_config::Home;
use toolkeep_packages::skill_name;
use toolkeep_secrets::{Listed, Secrets, check_secret_name, store_in_keychain};

const MAX_STDIN_BYTES: usize = 64 << 10;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Store a secret. Its value comes from a hidden prompt, or from stdin
    Set {
        #[command(flatten)]
        secret: Named,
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
    Remove(Named),
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// The secret's name
    name: String,
    /// The skill that it belongs to alone
    #[arg(long, value_parser = skill_name)]
    skill: Option<String>,
}

pub(crate) async fn run(home: &Home, command: Command) -> Result<()> {
    let secrets = Secrets::new(home);
    match command {
        Command::Set { secret: Named { name, skill }, keychain } => {
            check_secret_name(&name)?;
            let value: SecretString = match prompt::is_interactive() {
                true => prompt::hidden(&format!("Value of {name} (hidden): ")).await?,
                false => prompt::read_stdin(MAX_STDIN_BYTES)?.trim().into(),
            };
            if keychain {
                store_in_keychain(&name, &value)?
            } else {
                secrets.set(&name, skill.as_deref(), &value)?
            }
            tell(&format!("Stored {name}."));
        }
        Command::List { json } => super::list(&secrets.list()?, json, "No secret is set.", describe)?,
        Command::Remove(Named { name, skill }) => {
            ensure!(
                secrets.remove(&name, skill.as_deref())?,
                "no such secret {name}; `toolkeep secret list` shows them"
            );
            tell(&format!("Removed {name}."));
        }
    }
    Ok(())
}

fn describe(Listed { name, skill, host }: &Listed) -> String {
    match (skill, host) {
        (Some(skill), _) => format!("{name} (--skill {skill})"),
        (None, Some(host)) => format!("{name} (bound to {host})"),
        (None, None) => name.clone(),
    }
}
