//! `toolkeep backup` and `toolkeep restore`.

use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use secrecy::{ExposeSecret, SecretString};
use toolkeep_app::{App, restore_backup};
use toolkeep_config::{Home, expand_tilde, files};
use toolkeep_core::text::visible;

use crate::terminal::{print_result, print_status, prompt, unless_interrupted};

const MAX_KEY_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub(crate) struct RestoreArgs {
    /// What `toolkeep backup` wrote
    file: PathBuf,
    /// The key to its secrets, or - to read that from stdin [default: backup.key in the home]
    #[arg(long, value_name = "KEY_FILE")]
    key: Option<PathBuf>,
    /// Also bring back the grants and approvals that were revoked since, without asking
    #[arg(long, short)]
    yes: bool,
    /// Leave out the grants and approvals that were revoked since, without asking
    #[arg(long, conflicts_with = "yes")]
    without_revoked: bool,
}

/// A mistyped home must not put an empty backup in place of a good one.
pub(crate) fn check_is_not_empty(home: &Home) -> Result<()> {
    let has_entries = home.path().read_dir()?.next().is_some();
    ensure!(has_entries, "{} is empty; check --home and TOOLKEEP_HOME", home.path().display());
    Ok(())
}

/// Only a terminal is shown a new key, since cron and service managers keep what is printed in a mail or a log.
pub(crate) fn save(app: &App, file: &Path) -> Result<()> {
    let new_key = app.save_backup(file)?;
    let home = app.setup().home;
    print_result(&format!(
        "Saved {} to {}. Its secrets are encrypted to the key in {}, which no backup holds.",
        home.path().display(),
        file.display(),
        home.backup_key().display()
    ))?;
    let Some(key) = new_key.filter(|_| stdout().is_terminal()) else {
        return print_result("Keep a copy of that key elsewhere, or the secrets are lost with this machine.");
    };
    print_result(&format!(
        "That key is new, and is shown only this once:\n\n{}\n\nKeep a copy away from this machine and from the backups, \
         as in a password manager. Another machine needs it to restore the secrets.",
        key.expose_secret()
    ))
}

pub(crate) async fn restore(home: &Home, args: &RestoreArgs) -> Result<()> {
    let key = match &args.key {
        Some(path) => Some(read_key(path).await?),
        None => None,
    };
    let should_bring_back = async |revoked: &[String]| {
        print_status(&format!("The backup holds rights that this home no longer has:{}", as_list(revoked)));
        args.should_bring_back().await
    };
    let restored = restore_backup(home, &args.file, key.as_ref(), should_bring_back).await?;

    let replaced = restored.replaced.map(|folder| format!(" What it held is in {}.", folder.display()));
    print_result(&format!("Restored {}.{}", home.path().display(), replaced.unwrap_or_default()))?;
    let Some(missing) = restored.to_enter_again else { return Ok(()) };
    print_result(
        "The backup's secrets were not restored, since this home does not have their key. Any that it had itself are \
         kept. If you have the key, restore again with --key KEY_FILE.",
    )?;
    if missing.is_empty() {
        Ok(())
    } else {
        print_result(&format!("Otherwise, enter these again:{}", as_list(&missing)))
    }
}

impl RestoreArgs {
    async fn should_bring_back(&self) -> Result<bool> {
        if self.yes || self.without_revoked {
            print_status(if self.yes { "They are brought back." } else { "They are left out." });
            return Ok(self.yes);
        }
        const REMEDY: &str = "pass --yes to bring them back, or --without-revoked to restore without them";
        // What is piped in was written before these rights were shown, so it cannot be an answer about them.
        ensure!(prompt::is_interactive(), "nobody can be asked about those rights; {REMEDY}");
        let question = "Bring them back? y: yes, w: restore without them, n: change nothing [y/w/N] ";
        let answer = unless_interrupted(prompt::line(question)).await?;
        match &*answer.with_context(|| format!("nobody answered; {REMEDY}"))?.to_lowercase() {
            "y" | "yes" => Ok(true),
            "w" | "without" => Ok(false),
            _ => bail!("you declined"),
        }
    }
}

async fn read_key(path: &Path) -> Result<SecretString> {
    if path == "-" && prompt::is_interactive() {
        return prompt::hidden("The backup's key (hidden): ").await;
    }
    if path == "-" {
        return Ok(prompt::read_stdin(MAX_KEY_BYTES)?.into());
    }
    // The error for a missing file would print the key.
    let is_the_key = path.to_string_lossy().to_uppercase().contains("AGE-SECRET-KEY-1");
    ensure!(!is_the_key, "--key takes the key's file; to type or pipe the key itself, pass --key -");
    let text = files::read_text(&expand_tilde(path), MAX_KEY_BYTES as u64)?;
    Ok(text.with_context(|| format!("there is no key file {}", path.display()))?.into())
}

fn as_list(lines: &[String]) -> String {
    lines.iter().map(|line| format!("\n  - {}", visible(line).replace('\n', "\\n"))).collect()
}
