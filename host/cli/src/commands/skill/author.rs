//! The commands that write a skill.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use tokio::task::block_in_place;
use toolkeep_channels::Services;
use toolkeep_channels::terminal::{prompt, say, tell};
use toolkeep_packages::authoring::{self, Language, SigningKey, TESTS_FILE};
use toolkeep_packages::{ChosenBy, Fetched};

use super::{Consent, commit, install};

const WATCH_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a project in the folder NAME
    New {
        /// The skill's name
        name: PathBuf,
        /// script, rust, python, js or markdown
        #[arg(long, default_value = "script")]
        lang: Language,
    },
    /// Build a project's plugin, and show the skill as its users will see it
    Build(Project),
    /// Build and install a project, and again whenever it changes
    Dev {
        #[command(flatten)]
        project: Project,
        #[command(flatten)]
        consent: Consent,
    },
    /// Run a file of calls in the sandbox, with canned HTTP answers
    Test {
        #[command(flatten)]
        project: Project,
        /// The file of calls [default: the project's tests.toml]
        #[arg(long)]
        file: Option<PathBuf>,
    },
    /// Write the skill as a .tar.gz
    Pack {
        #[command(flatten)]
        project: Project,
        /// The archive [default: in the project's dist folder]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Sign the skill in minisign's format
    Sign {
        #[command(flatten)]
        project: Project,
        /// A minisign secret key [default: signing.key in the home, made on first use]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
        /// Only print the listing that a signature covers
        #[arg(long, conflicts_with = "key")]
        listing: bool,
    },
    /// Publish the skill to an OCI registry, or as an entry in an index file
    Publish {
        /// oci://registry/repository[:tag], or the path of an index
        target: String,
        #[command(flatten)]
        project: Project,
    },
}

#[derive(clap::Args)]
pub(crate) struct Project {
    /// The skill's folder or file
    #[arg(default_value = ".")]
    path: PathBuf,
}

pub(super) async fn run(app: &Services, command: Command) -> Result<()> {
    let done = match command {
        Command::New { name, lang } => {
            authoring::create(&name, lang)?;
            let next = match lang {
                Language::Markdown => "edit its SKILL.md, then `toolkeep skill dev`",
                Language::Script => "`toolkeep skill test`, or `toolkeep skill dev` while you edit it",
                _ => "`toolkeep skill build`",
            };
            format!("Created {}. Next, in that folder: {next}.", name.display())
        }
        Command::Build(Project { path }) => app.packages.inspect(&build(app, &path).await?).await?.to_string(),
        Command::Dev { project, consent } => return dev(app, &project.path, &consent).await,
        Command::Test { project: Project { path }, file } => {
            return test(app, &read(app, &path).await?, &file.unwrap_or_else(|| path.join(TESTS_FILE))).await;
        }
        Command::Pack { project, output } => authoring::pack(&project.path, output.as_deref())?.display().to_string(),
        Command::Sign { project, listing: true, .. } => authoring::listing(&project.path)?,
        Command::Sign { project, key, .. } => {
            let key = signing_key(app, key).await?;
            format!("Wrote {}. The public key is {}", authoring::sign(&project.path, &key)?.display(), key.public()?)
        }
        Command::Publish { target, project } => {
            app.packages.inspect(&read(app, &project.path).await?).await?;
            format!(
                "Published. Others run: toolkeep skill install {}",
                app.packages.publish(&project.path, &target).await?
            )
        }
    };
    Ok(say(&done)?)
}

async fn read(app: &Services, path: &Path) -> Result<Fetched> {
    app.packages.fetch(&std::path::absolute(path)?.to_string_lossy().parse()?, ChosenBy::Owner).await
}

async fn build(app: &Services, path: &Path) -> Result<Fetched> {
    block_in_place(|| authoring::build(path))?;
    read(app, path).await
}

async fn test(app: &Services, skill: &Fetched, file: &Path) -> Result<()> {
    let results = app.plugins.test(skill, file).await?;
    for case in &results {
        say(&format!("{} {}", if case.failures.is_empty() { "ok    " } else { "FAILED" }, case.name))?;
        case.failures.iter().try_for_each(|failure| say(&format!("       {failure}")))?;
    }
    let failed = results.iter().filter(|case| !case.failures.is_empty()).count();
    ensure!(failed == 0, "{failed} of {} cases failed", results.len());
    Ok(())
}

async fn dev(app: &Services, path: &Path, consent: &Consent) -> Result<()> {
    ensure!(path.exists(), "there is no folder {}", path.display());
    let mut agreed = false;
    loop {
        let seen = authoring::fingerprint(path);
        let reload = async {
            let skill = build(app, path).await?;
            let mut proposal = app.packages.propose_install(&skill, None).await?;
            if !agreed || proposal.widens()? {
                install::agree(app, &mut proposal, consent, "Install it?").await?;
            }
            commit(proposal, "Loaded").await?;
            agreed = true;
            let tests = path.join(TESTS_FILE);
            if tests.exists() { test(app, &skill, &tests).await } else { Ok(()) }
        };
        if let Err(error) = reload.await {
            tell(&format!("error: {error:#}"));
        }
        tell("Watching for changes; Ctrl-C ends this.");
        while authoring::fingerprint(path) == seen {
            tokio::time::sleep(WATCH_EVERY).await;
        }
    }
}

async fn signing_key(app: &Services, given: Option<PathBuf>) -> Result<SigningKey> {
    let own = app.home.path().join("signing.key");
    if given.is_none() && !own.exists() {
        tell(&format!("note: making the key {}. Keep it: updates must be signed with the same key", own.display()));
        return SigningKey::generate(&own);
    }
    let path = given.unwrap_or(own);
    if let Some(key) = SigningKey::read(&path, None)? {
        return Ok(key);
    }
    let password = prompt::hidden("The key's password: ").await?;
    block_in_place(|| SigningKey::read(&path, Some(password.expose_secret())))?.context("the key needs a password")
}
