//! The flags with which the owner grants, and the asking.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};
use toolkeep_channels::terminal::{prompt, tell};
use toolkeep_skills::{Change, Proposal};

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
    pub(super) fn change(&self) -> Change {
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
