//! `toolkeep memory`: searches, lists, moves and erases what the agent remembers of the owner.

mod index;
mod show;

use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use toolkeep_app::App;
use toolkeep_app::memory::Erasable;
use toolkeep_config::files::write_atomic;
use toolkeep_core::text::{counted, visible};
use toolkeep_memory::MAX_HITS;

pub(crate) use self::index::{agree_to_model, how_to_get_model};
pub(crate) use self::show::time;
use crate::terminal::{print_result, print_status, prompt, unless_interrupted};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Search facts, past messages and notes
    Search {
        /// What to look for, as in "the dentist last March"
        #[arg(required = true)]
        query: Vec<String>,
        /// The most results
        #[arg(long, short = 'n', default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_HITS as i64))]
        limit: u32,
        /// Print an array of JSON, the best result first
        #[arg(long)]
        json: bool,
    },
    /// List the facts, the pinned ones first
    List {
        /// Also show what each said before it was corrected
        #[arg(long)]
        history: bool,
        /// Print them as JSON, with their history
        #[arg(long)]
        json: bool,
    },
    /// Have every session told of a fact, however old it is
    Pin(Key),
    /// Let a fact come only with the messages that it bears on
    Unpin(Key),
    /// Erase a fact from messages, summaries, results, tasks and logs
    Forget {
        #[command(flatten)]
        key: Key,
        /// Erase these words wherever they stand, whether they are a fact or not
        #[arg(long)]
        text: bool,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Take in JSON lines, an export, OpenClaw's MEMORY.md and memory folder, or ChatGPT's conversations.json
    Import {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Write all facts and sessions as JSON lines, which `import` reads
    Export {
        /// The file to write, by default stdout
        file: Option<PathBuf>,
    },
    /// Bring the index up to date, and wait for that
    Index,
}

#[derive(clap::Args)]
pub(crate) struct Key {
    /// The fact's key, or CATEGORY/KEY
    #[arg(required = true, value_name = "KEY")]
    words: Vec<String>,
}

pub(crate) async fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Search { query, limit, json } => {
            let query = query.join(" ");
            ensure!(!query.trim().is_empty(), "the query is empty; say what to look for");
            show::results(app, &unless_interrupted(app.search_memory(&query, limit as usize)).await??, json)
        }
        Command::List { history, json } => show::facts(app, history, json),
        Command::Pin(key) => print_result(&format!("Pinned {}.", app.pin_fact(&key.words.join(" "), true)?.name())),
        Command::Unpin(key) => {
            print_result(&format!("Unpinned {}.", app.pin_fact(&key.words.join(" "), false)?.name()))
        }
        Command::Forget { key, text, yes } => {
            let words = key.words.join(" ");
            let what = if text { Erasable::Text(words) } else { Erasable::Fact(app.owners_fact(&words)?) };
            forget(app, what, yes).await
        }
        Command::Import { files } => import(app, &files).await,
        Command::Export { file } => write_export(file.as_deref(), |out| app.export_memory(out)),
        Command::Index => index::run(app).await,
    }
}

async fn forget(app: &App, what: Erasable, is_agreed: bool) -> Result<()> {
    if !is_agreed && prompt::is_interactive() {
        print_status(&visible(&format!("This erases for good:\n  {}", app.preview_erasure(&what)?.join("\n  "))));
        ensure!(prompt::confirm("Go on?").await == Some(true), "nothing was erased");
    }
    print_result(&app.erase_at_once(what)?.to_string())
}

async fn import(app: &App, files: &[PathBuf]) -> Result<()> {
    for file in files {
        let imported = app.import_memory(file).await?;
        let known = if imported.known > 0 { format!("; {} were there already", imported.known) } else { String::new() };
        let added = format!("{} and {}", counted(imported.messages, "message"), counted(imported.facts, "fact"));
        print_result(&format!("Imported {added} from {}{known}.", file.display()))?;
    }
    if app.config().memory.embedding_model().is_some() {
        print_status(
            "They are found by their words now, and by meaning once the daemon or `toolkeep memory index` has read them.",
        );
    }
    Ok(())
}

/// Has `write` fill `file`, which only this user can then read, or else stdout.
pub(crate) fn write_export(
    file: Option<&Path>,
    write: impl FnOnce(&mut dyn std::io::Write) -> Result<()>,
) -> Result<()> {
    let Some(file) = file.filter(|file| *file != Path::new("-")) else {
        let mut stdout = BufWriter::new(std::io::stdout().lock());
        write(&mut stdout)?;
        return Ok(std::io::Write::flush(&mut stdout)?);
    };
    let mut lines = Vec::new();
    write(&mut lines)?;
    write_atomic(&std::path::absolute(file)?, &lines)?;
    print_status(&format!("Wrote {}.", file.display()));
    Ok(())
}
