//! The commands with which an author writes, tests and publishes a skill.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use tokio::task::block_in_place;
use toolkeep_app::App;
use toolkeep_app::skills::SkillAction;
use toolkeep_packages::authoring::{self, Kind, Language, SigningKey, TESTS_FILE};
use toolkeep_packages::{ChosenBy, Fetched};

use super::consent::{Consent, commit_with_packages};
use crate::terminal::{print_error, print_note, print_result, print_status, prompt};

const WATCH_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a project in the folder NAME
    New {
        /// The skill's name
        name: PathBuf,
        /// tool, events or channel
        #[arg(long, default_value = "tool")]
        kind: Kind,
        /// script, rust, python, js or markdown [default: script, and rust for a channel]
        #[arg(long)]
        lang: Option<Language>,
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

pub(super) async fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::New { name, kind, lang } => create(&name, kind, lang.unwrap_or(kind.usual_language())),
        Command::Build(project) => {
            let skill = build(app, &project.path).await?;
            print_result(&app.packages().inspect(&skill).await?.to_string())
        }
        Command::Dev { project, consent } => watch(app, &project.path, &consent).await,
        Command::Test { project, file } => {
            let file = file.unwrap_or_else(|| project.path.join(TESTS_FILE));
            test(app, &read(app, &project.path).await?, &file).await
        }
        Command::Pack { project, output } => {
            let archive = authoring::pack(&project.path, output.as_deref())?;
            print_result(&archive.display().to_string())
        }
        Command::Sign { project, listing: true, .. } => print_result(&authoring::listing(&project.path)?),
        Command::Sign { project, key, .. } => {
            let key = signing_key(app, key).await?;
            let signature = authoring::sign(&project.path, &key)?;
            print_result(&format!("Wrote {}. The public key is {}", signature.display(), key.public()?))
        }
        Command::Publish { target, project } => {
            // A skill that could not be installed is not published.
            app.packages().inspect(&read(app, &project.path).await?).await?;
            let source = app.packages().publish(&project.path, &target).await?;
            print_result(&format!("Published. Others run: toolkeep skill install {source}"))
        }
    }
}

fn create(folder: &Path, kind: Kind, language: Language) -> Result<()> {
    authoring::create(folder, kind, language)?;
    let next_step = match language {
        Language::Markdown => "edit its SKILL.md, then `toolkeep skill dev`",
        Language::Script => "`toolkeep skill test`, or `toolkeep skill dev` while you edit it",
        _ => "`toolkeep skill build`",
    };
    print_result(&format!("Created {}. Next, in that folder: {next_step}.", folder.display()))
}

async fn read(app: &App, path: &Path) -> Result<Fetched> {
    let source = std::path::absolute(path)?.to_string_lossy().parse()?;
    app.packages().fetch(&source, ChosenBy::Owner).await
}

async fn build(app: &App, path: &Path) -> Result<Fetched> {
    block_in_place(|| authoring::build(path))?;
    read(app, path).await
}

async fn test(app: &App, skill: &Fetched, file: &Path) -> Result<()> {
    let cases = app.plugins().test(skill, file).await?;
    for case in &cases {
        let verdict = if case.failures.is_empty() { "ok" } else { "FAILED" };
        print_result(&format!("{verdict:<6} {}", case.name))?;
        for failure in &case.failures {
            print_result(&format!("       {failure}"))?;
        }
    }
    let failed = cases.iter().filter(|case| !case.failures.is_empty()).count();
    ensure!(failed == 0, "{failed} of {} cases failed", cases.len());
    Ok(())
}

/// Builds, installs and tests the project at `path` whenever it changes. The owner is asked the first time, and again
/// only if the skill asks for more.
async fn watch(app: &App, path: &Path, consent: &Consent) -> Result<()> {
    ensure!(path.exists(), "there is no folder {}", path.display());
    let mut has_agreed = false;
    loop {
        let fingerprint = authoring::fingerprint(path);
        let reload = async {
            let skill = build(app, path).await?;
            let mut proposal = app.packages().propose_install(&skill, None).await?;
            if !has_agreed || proposal.widens()? {
                consent.ask_with_setup(app, &mut proposal, "Install it?").await?;
            }
            let loaded = format!("Loaded {}.", proposal.name());
            commit_with_packages(app, SkillAction::Install, proposal).await?;
            print_result(&loaded)?;
            has_agreed = true;
            let tests = path.join(TESTS_FILE);
            if tests.exists() { test(app, &skill, &tests).await } else { Ok(()) }
        };
        if let Err(error) = reload.await {
            print_error(&error);
        }
        print_status("Watching for changes; Ctrl-C ends this.");
        while authoring::fingerprint(path) == fingerprint {
            tokio::time::sleep(WATCH_EVERY).await;
        }
    }
}

async fn signing_key(app: &App, given: Option<PathBuf>) -> Result<SigningKey> {
    let default = app.setup().home.path().join("signing.key");
    if given.is_none() && !default.exists() {
        print_note(&format!("making the key {}. Keep it: updates must be signed with the same key", default.display()));
        return SigningKey::generate(&default);
    }
    let path = given.unwrap_or(default);
    if let Some(key) = SigningKey::read(&path, None)? {
        return Ok(key);
    }
    let password = prompt::hidden("The key's password: ").await?;
    block_in_place(|| SigningKey::read(&path, Some(password.expose_secret())))?.context("the key needs a password")
}
