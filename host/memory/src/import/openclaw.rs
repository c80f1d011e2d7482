//! Reads OpenClaw's memory. Each item of its `MEMORY.md` becomes a fact, and each file of its `memory` folder becomes a
//! session, with a message for each item.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use toolkeep_config::files;
use toolkeep_core::text::{head, squeeze};
use toolkeep_core::{Origin, sha256};
use toolkeep_setup::Setup;

use super::History;
use crate::facts::{Fact, MAX_NAME_CHARS, MAX_VALUE_CHARS};
use crate::index::{date_in_name, text_files_in};
use crate::sessions::Said;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_KEY_WORDS: usize = 5;

/// A paragraph, or an item of a list with those below it.
struct Item {
    heading: String,
    text: String,
}

/// `path` is one file, the `memory` folder, or the workspace that holds both, or the folder that holds that.
pub(super) fn read(setup: &Setup, path: &Path) -> Result<History> {
    let mut history = History::default();
    let mut names = HashSet::new();
    for file in files_at(path) {
        read_file(setup, &file, is_curated(&file).then_some(&mut names), &mut history)?;
    }
    Ok(history)
}

/// Reads the memory in OpenClaw's `workspace`, which may have none. Also returns why each file that it skips is unread.
pub fn read_openclaw(setup: &Setup, workspace: &Path) -> (History, Vec<Error>) {
    let mut history = History::default();
    let mut unread = Vec::new();
    let curated = ["MEMORY.md", "memory.md"].map(|name| workspace.join(name)).into_iter().find(|file| file.is_file());
    if let Some(file) = curated {
        unread.extend(read_file(setup, &file, Some(&mut HashSet::new()), &mut history).err());
    }
    for (note, _) in text_files_in(&workspace.join("memory"), &["md", "markdown"]) {
        unread.extend(read_file(setup, &note, None, &mut history).err());
    }
    (history, unread)
}

/// A file that holds facts comes with the `names` that facts have been given so far.
fn read_file(setup: &Setup, file: &Path, mut names: Option<&mut HashSet<String>>, history: &mut History) -> Result<()> {
    let content = files::read_text(file, MAX_FILE_BYTES)?.unwrap_or_default();
    let at = date_in_name(file, &setup.config.time_zone()?).unwrap_or(file.metadata()?.mtime() * 1000);
    // A fact's key is made of its words in lower case, in which a secret would no longer be found.
    for item in items(&setup.secrets.redactor()?.redact(content)) {
        match &mut names {
            Some(names) if item.text.chars().count() <= MAX_VALUE_CHARS => add_fact(history, names, &item, at)?,
            _ => add_message(history, file, &item, at),
        }
    }
    Ok(())
}

fn is_curated(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("MEMORY.md"))
}

/// A workspace's other files are instructions, and not memory.
fn files_at(path: &Path) -> Vec<PathBuf> {
    let workspace = if path.join("workspace").is_dir() { path.join("workspace") } else { path.to_owned() };
    let daily = workspace.join("memory");
    let mut files: Vec<PathBuf> =
        text_files_in(&workspace, &["md", "markdown"]).into_iter().map(|(file, _)| file).collect();
    let is_own_file = |file: &Path| is_curated(file) && file.parent() == Some(&workspace);
    if daily.is_dir() || files.iter().any(|file| is_own_file(file)) {
        files.retain(|file| is_own_file(file) || file.starts_with(&daily));
    }
    files
}

fn items(markdown: &str) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    // The headings above the present line, each with its level.
    let mut headings: Vec<(usize, String)> = Vec::new();
    let mut is_open = false;
    let mut is_in_code = false;
    for line in markdown.lines() {
        let is_fence = line.trim_start().starts_with("```");
        is_in_code ^= is_fence;
        let is_plain = !is_in_code && !is_fence;
        let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let bullet = ["- ", "* ", "+ ", ". ", ") "].iter().find_map(|mark| after_number.strip_prefix(mark));
        match items.last_mut() {
            _ if is_plain && line.trim_start_matches('#').starts_with(' ') && line.starts_with('#') => {
                let title = line.trim_start_matches('#');
                let level = line.len() - title.len();
                headings.retain(|(above, _)| *above < level);
                headings.push((level, squeeze(&title.replace(['*', '`'], ""))));
                is_open = false;
            }
            _ if is_plain && line.chars().all(|c| " \t-*_=".contains(c)) => is_open = false,
            Some(last) if is_open && (bullet.is_none() || !is_plain) => last.text += &format!("\n{}", line.trim_end()),
            _ => {
                // A first heading that stands above others only names the file.
                let is_title = headings.len() > 1 && headings[0].0 == 1;
                let names: Vec<&str> = headings.iter().skip(is_title.into()).map(|(_, name)| name.as_str()).collect();
                items.push(Item { heading: names.join(" "), text: bullet.unwrap_or(line).trim().into() });
                is_open = true;
            }
        }
    }
    items.retain(|item| item.text.contains(char::is_alphanumeric));
    items
}

/// An item such as "**Editor:** Helix" names its own key. Any other goes by its first words and a digest, so
/// that two which begin alike are never taken for one.
fn add_fact(history: &mut History, names: &mut HashSet<String>, item: &Item, at: i64) -> Result<()> {
    let text = item.text.replace("**", "");
    let named = text.split_once(": ").filter(|(key, value)| {
        (1..=MAX_KEY_WORDS).contains(&key.split_whitespace().count()) && !value.trim().is_empty()
    });
    let (key, value) = named.unwrap_or((&text, &text));
    let name =
        |text: &str| head(text, MAX_NAME_CHARS - 10).replace(char::is_control, " ").replace('/', " ").to_lowercase();
    let key = name(&key.split_whitespace().take(MAX_KEY_WORDS).collect::<Vec<_>>().join(" "));
    let key = if key.trim().is_empty() { "note".into() } else { key };

    let mut fact = Fact { saved_at: at, ..Fact::new(&name(&item.heading), &key, value)? };
    if named.is_none() || !names.insert(fact.name()) {
        fact.key = format!("{} {}", fact.key, &sha256(value.as_bytes())[..4]);
    }
    history.facts.push((fact, Vec::new()));
    Ok(())
}

fn add_message(history: &mut History, file: &Path, item: &Item, at: i64) {
    let name = file.file_stem().unwrap_or_default().to_string_lossy().replace(char::is_control, " ");
    let session = format!("openclaw-{}", head(&name, 100));
    let is_about_something = item.heading.contains(char::is_alphabetic);
    let text = if is_about_something { format!("{}: {}", item.heading, item.text) } else { item.text.clone() };
    let id = format!("{name}#{}", &sha256(text.as_bytes())[..8]).into();
    // The agent may have copied a stranger's text into its notes.
    let labels = Origin::Agent("OpenClaw".into()).carried().into();
    history.messages.push(Said { id, session, at, speaker: "assistant".into(), text, labels });
}
