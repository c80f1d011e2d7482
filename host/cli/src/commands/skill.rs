use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use secrecy::ExposeSecret;
use toolkeep_channels::terminal::{prompt, say, tell};
use toolkeep_skills::{Change, Proposal, Summary};

use crate::wiring::App;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show what a skill could do, ask, and install it
    Install {
        /// A .wasm file, a folder, or the name of a bundled skill
        source: String,
        /// Give a setting a value
        #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
        settings: Vec<(String, String)>,
        #[command(flatten)]
        consent: Consent,
    },
    /// List the skills
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what a skill can do
    Show {
        /// The skill
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a skill, with its store and its own secrets
    Remove(Named),
    /// Switch a skill on
    Enable(Named),
    /// Switch a skill off. It keeps its grants and data
    Disable(Named),
    /// Grant the permissions named or, with none, ask for all that the skill wants
    Grant(Permissions),
    /// Take away the permissions named or, with none, all of them
    Revoke(Permissions),
    /// Change a setting. If a permission names it, this asks again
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
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// The skill
    name: String,
}

#[derive(clap::Args)]
pub(crate) struct Consent {
    /// Grant what is asked, without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(clap::Args)]
pub(crate) struct Permissions {
    /// The skill
    name: String,
    /// Requests to [scheme://]host[:port], *.example.com or *
    #[arg(long, value_name = "HOST")]
    net: Vec<String>,
    /// Requests to a host whose name resolves to a private address
    #[arg(long, value_name = "HOST")]
    private: Vec<String>,
    /// Reading a folder
    #[arg(long, value_name = "FOLDER", value_parser = folder)]
    read: Vec<String>,
    /// Reading and writing a folder
    #[arg(long, value_name = "FOLDER", value_parser = folder)]
    write: Vec<String>,
    /// Reading an environment variable
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Calling another tool
    #[arg(long = "tool", value_name = "NAME")]
    tools: Vec<String>,
    /// Sending a secret as the skill's manifest describes
    #[arg(long = "secret", value_name = "NAME")]
    secrets: Vec<String>,
    /// A limit, such as memory_mb=256
    #[arg(long = "limit", value_name = "NAME=NUMBER")]
    limits: Vec<String>,
    /// Keeping data between calls
    #[arg(long)]
    store: bool,
    /// Giving you files
    #[arg(long)]
    attachments: bool,
    #[command(flatten)]
    consent: Consent,
}

pub(crate) async fn run(app: &App, command: Command) -> Result<()> {
    let skills = &app.skills;
    match command {
        Command::Install { source, settings, consent } => install(app, &source, &settings, &consent).await,
        Command::List { json } => super::list(&skills.list().await?, json, "No skill is installed.", Summary::headline),
        Command::Show { name, json } => {
            let summary = skills.propose_change(&name).await?.summary()?;
            if json { super::say_json(&summary) } else { Ok(say(&summary.to_string())?) }
        }
        Command::Remove(Named { name }) => Ok(say(&format!("Removed {}.", skills.remove(&name)?))?),
        Command::Enable(Named { name }) => switch(skills.propose_change(&name).await?, true).await,
        Command::Disable(Named { name }) => switch(skills.propose_change(&name).await?, false).await,
        Command::Grant(permissions) => {
            let (mut proposal, change) = (skills.propose_change(&permissions.name).await?, permissions.change());
            proposal.grant(&change)?;
            // What the owner spelled out needs no second asking.
            if proposal.widens()? && change == Change::default() {
                permissions.consent.seek(&proposal, "Grant this?").await?;
            }
            commit_and_show(proposal).await
        }
        Command::Revoke(permissions) => {
            let mut proposal = skills.propose_change(&permissions.name).await?;
            proposal.revoke(&permissions.change())?;
            commit_and_show(proposal).await
        }
        Command::Set { name, key, value, consent } => {
            let (key, value) = value.map_or_else(|| assignment(&key), |value| Ok((key.clone(), value)))?;
            let mut proposal = skills.propose_change(&name).await?;
            proposal.set(&key, &value)?;
            if proposal.widens()? {
                consent.seek(&proposal, "This changes what it can do. Agree?").await?;
            }
            proposal.commit().await?;
            Ok(say(&format!("Set {key} for {name}."))?)
        }
    }
}

async fn install(app: &App, source: &str, settings: &[(String, String)], consent: &Consent) -> Result<()> {
    let mut proposal = app.skills.propose_install(source).await?;
    settings.iter().try_for_each(|(key, value)| proposal.set(key, value))?;
    let may_ask = prompt::is_interactive() && !consent.yes;
    for key in proposal.empty_settings()?.iter().filter(|_| may_ask) {
        let value = prompt::line(&format!("{} needs the setting {key} (Enter to skip): ", proposal.name())).await;
        proposal.set(key, &value.unwrap_or_default())?;
    }
    consent.seek(&proposal, "Install it?").await?;
    for (name, host) in proposal.missing_secrets()?.iter().filter(|_| may_ask) {
        let value = prompt::hidden(&format!("Its secret {name}, for {host} (hidden; Enter to skip): ")).await?;
        if !value.expose_secret().is_empty() {
            app.secrets.set(name, Some(proposal.name()), &value)?;
        }
    }
    let summary = proposal.summary()?;
    proposal.commit().await?;
    Ok(say(&format!("Installed {}.", summary.name))?)
}

async fn switch(mut proposal: Proposal, enabled: bool) -> Result<()> {
    let done = format!("{} {}.", if enabled { "Enabled" } else { "Disabled" }, proposal.name());
    proposal.set_enabled(enabled);
    proposal.commit().await?;
    Ok(say(&done)?)
}

async fn commit_and_show(proposal: Proposal) -> Result<()> {
    let summary = proposal.summary()?;
    proposal.commit().await?;
    Ok(say(&summary.to_string())?)
}

impl Consent {
    async fn seek(&self, proposal: &Proposal, question: &str) -> Result<()> {
        tell(&proposal.summary()?.to_string());
        match if self.yes { Some(true) } else { prompt::confirm(question).await } {
            Some(true) => Ok(()),
            Some(false) => bail!("you declined, so nothing was changed"),
            None => bail!("nobody answered, so nothing was changed; pass --yes to grant what is asked"),
        }
    }
}

impl Permissions {
    fn change(&self) -> Change {
        let [net, private, read, write, env, tools, secrets, limits] =
            [&self.net, &self.private, &self.read, &self.write, &self.env, &self.tools, &self.secrets, &self.limits]
                .map(Vec::clone);
        Change {
            net,
            private,
            read,
            write,
            env,
            tools,
            secrets,
            limits,
            store: self.store,
            attachments: self.attachments,
        }
    }
}

fn assignment(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').with_context(|| format!("give {text} a value, as in {text}=VALUE"))?;
    Ok((key.to_owned(), value.to_owned()))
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
