//! Works out what the service runs, and what it needs of this shell's environment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toolkeep_app::App;
use toolkeep_config::HOSTED;
use toolkeep_core::sha256;

/// Programs, toolchains and connections depend on these. A login session's own variables would go stale.
const COPIED_VARIABLES: [&str; 25] = [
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

pub(super) struct ServiceDefinition {
    /// The service's name, which differs for each home.
    pub(super) name: String,
    pub(super) user_home: PathBuf,
    pub(super) home: PathBuf,
    /// The program and its arguments.
    pub(super) command: [String; 4],
    pub(super) variables: BTreeMap<String, String>,
}

impl ServiceDefinition {
    pub(super) async fn new(app: &App) -> Result<Self> {
        let user_home = std::env::home_dir().context("this user has no home folder")?;
        let home = app.setup().home.path().to_owned();
        let program = as_text(&std::env::current_exe()?)?;
        let home_text = as_text(&home)?;
        let is_default_home = user_home.join(".toolkeep").canonicalize().is_ok_and(|default| default == home);
        let name = if is_default_home { "toolkeep".into() } else { format!("toolkeep-{}", &sha256(&home_text)[..8]) };
        let command = [program, "--home".into(), home_text, "run".into()];
        Ok(Self { name, user_home, home, command, variables: variables(app).await? })
    }
}

fn as_text(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    text.map(String::from).with_context(|| format!("a service cannot name the path {path:?}; move it"))
}

async fn variables(app: &App) -> Result<BTreeMap<String, String>> {
    let mut names = Vec::from(COPIED_VARIABLES.map(String::from));
    names.extend(app.setup().uses.variables.iter().cloned());
    for service in HOSTED.iter() {
        names.extend([service.variable("BASE_URL"), service.variable("MODEL")]);
    }
    names.extend(app.variables_granted_to_skills().await?);
    Ok(names.into_iter().filter_map(|name| Some((name.clone(), std::env::var(name).ok()?))).collect())
}
