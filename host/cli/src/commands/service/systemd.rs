use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use toolkeep_channels::terminal::tell;
use toolkeep_config::files::write_atomic;

use super::{Job, control};

/// The unit, and the file of its variables. Keys are kept out of the unit, which `systemctl show` prints.
pub(super) fn files(job: &Job) -> [PathBuf; 2] {
    let config = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = config.unwrap_or_else(|| job.user_home.join(".config")).join("systemd/user");
    [folder.join(format!("{}.service", job.name)), job.home.join("service.env")]
}

pub(super) fn install(job: &Job) -> Result<()> {
    let ([unit, variables], name) = (files(job), &job.name);
    let line = |(name, value): (&String, &String)| format!("{name}={}\n", quoted(value, "\\\"$`"));
    write_atomic(&variables, job.variables.iter().map(line).collect::<String>().as_bytes())?;
    // The program's own path is the one word in which systemd expands no variable.
    let word = |(place, word): (usize, &String)| quoted(word, "\\\"").replace('$', if place == 0 { "$" } else { "$$" });
    // Without `OOMPolicy`, systemd may stop the whole unit when the kernel kills one command for its memory.
    let text = format!(
        "[Unit]\nDescription=toolkeep\nStartLimitIntervalSec=0\n\n\
         [Service]\nExecStart={}\nEnvironmentFile={}\nRestart=always\nRestartSec=5\nKillMode=mixed\nOOMPolicy=continue\n\n\
         [Install]\nWantedBy=default.target\n",
        job.words.iter().enumerate().map(word).collect::<Vec<_>>().join(" "),
        variables.display(),
    );
    write_atomic(&unit, text.replace('%', "%%").as_bytes())?;
    tell(&format!("Wrote {}, and its variables to {}.", unit.display(), variables.display()));

    let steps = [&["daemon-reload"][..], &["enable", name], &["restart", name]];
    let started = steps.iter().try_for_each(|step| control(&[&["systemctl", "--user"], *step].concat()));
    started.with_context(|| {
        format!("it is not started; after a login of your own, run `systemctl --user enable --now {name}`")
    })?;
    control(&["loginctl", "enable-linger"])
        .context("it runs, but only until you log out; run `sudo loginctl enable-linger $USER`")?;
    tell(&format!("It runs, also after you log out. Its log: journalctl --user -u {name} -f"));
    Ok(())
}

pub(super) fn uninstall(job: &Job) -> Result<()> {
    ensure!(files(job)[0].exists(), "no service is installed for this home");
    control(&["systemctl", "--user", "disable", "--now", &job.name])?;
    files(job).iter().filter(|file| file.exists()).try_for_each(std::fs::remove_file)?;
    control(&["systemctl", "--user", "daemon-reload"])
}

fn quoted(text: &str, special: &str) -> String {
    let escaped = text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c]));
    format!("\"{}\"", escaped.collect::<String>())
}
