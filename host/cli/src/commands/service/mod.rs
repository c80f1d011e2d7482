//! Hands `toolkeep run` to the system's service manager, with what it needs of this shell's environment.

mod launchd;
mod systemd;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use toolkeep_channels::Services;
use toolkeep_channels::terminal::tell;
use toolkeep_config::HOSTED;
use toolkeep_core::sha256;
use toolkeep_core::text::one_line;

/// What programs, toolchains and connections depend on. A session's own variables would be stale.
const KEPT: [&str; 25] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LC_ALL",
    "TZ",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "PYENV_ROOT",
    "NVM_DIR",
    "JAVA_HOME",
    "GOROOT",
    "GOPATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start the daemon now and with the machine. Run it again after changing a variable
    Install(Args),
    /// Stop it, and remove what `install` wrote
    Uninstall(Args),
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The service manager
    #[arg(long, default_value = if cfg!(target_os = "macos") { "launchd" } else { "systemd" })]
    manager: Manager,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Manager {
    Systemd,
    Launchd,
}

struct Job {
    /// Each home has its own.
    name: String,
    user_home: PathBuf,
    home: PathBuf,
    words: [String; 4],
    variables: BTreeMap<String, String>,
}

pub(crate) async fn run(services: &Services, command: Command) -> Result<()> {
    let job = job(services).await?;
    let is_new =
        matches!(command, Command::Install(_)) && !systemd::files(&job)[0].exists() && !launchd::file(&job).exists();
    ensure!(!is_new || !services.home.has_daemon()?, "`toolkeep run` is running; stop it first");
    match command {
        Command::Install(Args { manager: Manager::Systemd }) => return systemd::install(&job),
        Command::Install(Args { manager: Manager::Launchd }) => return launchd::install(&job),
        Command::Uninstall(Args { manager: Manager::Systemd }) => systemd::uninstall(&job)?,
        Command::Uninstall(Args { manager: Manager::Launchd }) => launchd::uninstall(&job)?,
    }
    tell(&format!("The service is stopped and removed. Your data stays in {}.", job.home.display()));
    Ok(())
}

async fn job(Services { home, packages, .. }: &Services) -> Result<Job> {
    let (user_home, home) = (std::env::home_dir().context("this user has no home folder")?, home.path().to_owned());
    let text = |path: PathBuf| {
        let text = path.to_str().filter(|text| !text.contains(char::is_control));
        text.map(String::from).with_context(|| format!("a service cannot name the path {path:?}; move it"))
    };
    let words = [text(std::env::current_exe()?)?, "--home".into(), text(home.clone())?, "run".into()];
    let is_usual = user_home.join(".toolkeep").canonicalize().is_ok_and(|usual| usual == home);
    let name = if is_usual { "toolkeep".into() } else { format!("toolkeep-{}", &sha256(&words[2])[..8]) };

    let hosted = HOSTED.iter().flat_map(|service| ["BASE_URL", "MODEL"].map(|end| service.variable(end)));
    let granted: Vec<String> = packages.list("").await?.iter().flat_map(|skill| skill.variables().to_vec()).collect();
    let names =
        KEPT.map(String::from).into_iter().chain(packages.setup().uses.variables.clone()).chain(hosted).chain(granted);
    let variables = names.filter_map(|name| Some((name.clone(), std::env::var(name).ok()?))).collect();
    Ok(Job { name, user_home, home, words, variables })
}

/// Runs one of the service manager's commands.
fn control(words: &[&str]) -> Result<()> {
    let output = std::process::Command::new(words[0]).args(&words[1..]).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {}", words[0]))?;
    ensure!(
        output.status.success(),
        "`{}` failed: {}",
        words.join(" "),
        one_line(&String::from_utf8_lossy(&output.stderr), 300)
    );
    Ok(())
}
