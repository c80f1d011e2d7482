//! Takes in the owner's history from elsewhere. A file is read whole before anything is stored, and what is there
//! already is left as it is.

mod chatgpt;
mod lines;
mod openclaw;
mod store;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use toolkeep_config::files;
use toolkeep_setup::Setup;

pub use self::openclaw::read_openclaw;
use crate::facts::Fact;
use crate::sessions::Said;

const MAX_FILE_BYTES: u64 = 1 << 30;
const FORMATS: &str = "toolkeep imports JSON lines with id, session, time, speaker and text, its own export, OpenClaw's \
    MEMORY.md and memory folder, and ChatGPT's conversations.json";

/// What an import has done.
#[derive(Default)]
pub struct Imported {
    /// How many messages it has added.
    pub messages: usize,
    /// How many facts it has added.
    pub facts: usize,
    /// How many of either were there already.
    pub known: usize,
}

/// What an import has read, and not stored yet.
#[derive(Default)]
pub struct History {
    messages: Vec<Said>,
    /// The names of sessions, each with its title.
    titles: Vec<(String, String)>,
    /// Each fact with what it said before.
    facts: Vec<(Fact, Vec<Fact>)>,
}

impl History {
    /// Its facts.
    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.facts.iter().map(|(fact, _)| fact)
    }

    /// How many messages it holds.
    pub fn message_count(&self) -> usize {
        self.messages.len()
    }

    /// Stores what is not there yet. This blocks.
    pub fn save(self, setup: &Setup) -> Result<Imported> {
        store::save(setup, self)
    }

    /// Takes out the messages that are stored already, and each fact whose name is taken. Returns how many that were.
    pub fn drop_known(&mut self, setup: &Setup) -> Result<usize> {
        let before = self.facts.len() + self.messages.len();
        store::drop_known(setup, self)?;
        Ok(before - self.facts.len() - self.messages.len())
    }
}

/// The time that `count` gives as seconds or milliseconds since 1970. A small number is more likely a year or an id.
fn time_from_count(count: f64) -> Option<jiff::Timestamp> {
    let milliseconds = match count {
        1e8..1e11 => count * 1000.0,
        1e11.. => count,
        _ => return None,
    };
    jiff::Timestamp::from_millisecond(milliseconds as i64).ok()
}

/// Imports the file or folder at `path` as the owner's own. This blocks.
pub fn import(setup: &Setup, path: &Path) -> Result<Imported> {
    let history = read(setup, path).with_context(|| format!("nothing was imported from {}", path.display()))?;
    history.save(setup)
}

fn read(setup: &Setup, path: &Path) -> Result<History> {
    let zone = setup.config.time_zone()?;
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let chatgpt_file = path.join("conversations.json");
    if chatgpt_file.is_file() {
        return read(setup, &chatgpt_file);
    }
    ensure!(path.exists(), "there is no such file or folder");
    ensure!(extension != "zip", "it is an archive; unpack it, and name the conversations.json in it");

    let history = if path.is_dir() || extension == "md" || extension == "markdown" {
        openclaw::read(setup, path)?
    } else {
        let text = files::read_text(path, MAX_FILE_BYTES)?.unwrap_or_default();
        match text.trim_start().chars().next() {
            Some('[') if chatgpt::is_export(&text) => chatgpt::read(&text)?,
            Some('[' | '{') => lines::read(&text, &zone)?,
            Some(_) => bail!("it does not begin with JSON; {FORMATS}"),
            None => History::default(),
        }
    };
    ensure!(!history.messages.is_empty() || !history.facts.is_empty(), "it holds no messages or facts; {FORMATS}");
    Ok(history)
}
