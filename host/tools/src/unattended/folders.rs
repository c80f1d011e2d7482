//! Finds the folders that a task's prompt needs and that are not granted. Nobody is there to grant one when it runs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use toolkeep_config::files::real_path;
use toolkeep_config::{Task, expand_tilde};
use toolkeep_core::text::one_line;
use toolkeep_packages::Packages;
use toolkeep_setup::Setup;

const MAX_PATHS: usize = 20;
const MAX_PATH_CHARS: usize = 300;
/// These hold programs and the kernel's state, which a task reaches by commands.
const SYSTEM_FOLDERS: [&str; 6] = ["/proc", "/sys", "/dev", "/bin", "/sbin", "/usr/bin"];
const WRITING_VERBS: [&str; 6] = ["save", "write", "store", "put", "create", "keep"];
const READING_VERBS: [&str; 8] = ["read", "check", "look", "list", "find", "search", "summarise", "summarize"];
const MAX_WORDS_TO_VERB: usize = 6;
const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];

/// A file or folder that a prompt names.
struct Mention {
    path: PathBuf,
    /// Whether it is where something goes, as in "save it to ~/reports".
    is_written: bool,
}

/// A line for each folder that the prompt of `task` names and no skill may use, with the command that grants it.
pub async fn ungranted_folders(task: &Task, packages: &Packages) -> Result<Vec<String>> {
    let mut mentions = mentions(&task.prompt);
    let in_commands = self::mentions(&task.commands.join("\n"));
    mentions.retain(|mention| in_commands.iter().all(|known| known.path != mention.path));
    if mentions.is_empty() {
        return Ok(Vec::new());
    }

    let enabled = packages.list("").await?.into_iter().filter(|skill| skill.enabled);
    let granted: Vec<_> = enabled.flat_map(|skill| skill.folders).collect();
    let mut notes = Vec::new();
    for mention in mentions {
        let real = real_path(&mention.path);
        let is_granted =
            granted.iter().any(|folder| real.starts_with(&folder.real) && (folder.writable || !mention.is_written));
        let note = mention.note(packages.setup());
        if !is_granted && !notes.contains(&note) {
            notes.push(note);
        }
    }
    Ok(notes)
}

impl Mention {
    fn note(&self, setup: &Setup) -> String {
        let is_file = self.path.is_file() || !self.path.exists() && self.path.extension().is_some();
        let folder = if is_file { self.path.parent().unwrap_or(&self.path) } else { &self.path };
        let shown = one_line(&folder.to_string_lossy(), MAX_PATH_CHARS);
        let (purpose, flag) = if self.is_written { ("writing", "--write") } else { ("reading", "--read") };
        let problem = format!("Its prompt needs the folder {shown}, which is not granted for {purpose}.");

        let real = real_path(folder);
        let home = setup.home.path();
        let is_inbox = real.starts_with(real_path(&setup.inbox())) && !self.is_written;
        if home.starts_with(&real) || real.starts_with(home) && !is_inbox {
            return format!(
                "{problem} It cannot be, since toolkeep's state is there; use a folder of its own instead."
            );
        }
        let condition = if folder.exists() { "" } else { ", once it exists" };
        let argument = shlex::try_quote(&shown).unwrap_or_default();
        format!("{problem} The owner can grant it{condition}: toolkeep skill grant files {flag} {argument}")
    }
}

/// The paths in `text`, and the folders of the user's home that it names as in "my Downloads folder".
fn mentions(text: &str) -> Vec<Mention> {
    let words = words(text);
    let mut found = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let is_called_folder = words.get(index + 1).is_some_and(|next| ["folder", "directory"].contains(next));
        let path = if is_called_folder { as_path(word).or_else(|| in_users_home(word)) } else { as_path(word) };
        let Some(path) = path else { continue };
        found.push(Mention { path, is_written: is_destination(&words[..index]) });
        if found.len() == MAX_PATHS {
            break;
        }
    }
    found
}

/// Whether the path that follows `before` is where something goes, as in "move it to" and "save the report in".
fn is_destination(before: &[&str]) -> bool {
    let preposition = before.iter().rfind(|word| !["my", "the", "folder", "file"].contains(word));
    let mut nearby = before.iter().rev().take(MAX_WORDS_TO_VERB).map(|word| word.to_lowercase());
    let last_verb =
        nearby.find(|word| WRITING_VERBS.contains(&word.as_str()) || READING_VERBS.contains(&word.as_str()));
    match preposition {
        Some(&"to" | &"into") => true,
        Some(&"in" | &"under" | &"at" | &"as") => last_verb.is_some_and(|verb| WRITING_VERBS.contains(&verb.as_str())),
        _ => false,
    }
}

/// The words of `text` without their punctuation. A path in quotes is one word.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let quoted_path = rest.strip_prefix(QUOTES).filter(|inside| inside.starts_with(['/', '~']));
        let quoted_path = quoted_path.and_then(|inside| inside.split_once(QUOTES));
        let (word, after) = quoted_path.or_else(|| rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        words.push(
            word.trim_start_matches(['(', '[', '<']).trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '>']),
        );
        rest = after.trim_start();
    }
    words
}

/// A word such as `/tasks` or `/api/health` is no path, since the machine has no such top folder.
fn as_path(word: &str) -> Option<PathBuf> {
    let before_pattern = word.split('*').next()?;
    let before_pattern = if word.contains('*') { before_pattern.rsplit_once('/')?.0 } else { word };
    let path = expand_tilde(Path::new(&before_pattern.replacen("$HOME/", "~/", 1)));
    let top: PathBuf = path.components().take(2).collect();
    let is_path = word.contains('/') && path.is_absolute() && top.parent().is_some() && top.is_dir();
    let is_systems = SYSTEM_FOLDERS.iter().any(|system| path.starts_with(system));
    (is_path && !is_systems).then(|| path.components().collect())
}

fn in_users_home(name: &str) -> Option<PathBuf> {
    let entries = std::env::home_dir()?.read_dir().ok()?.flatten();
    let mut named = entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path());
    named.find(|path| path.is_dir())
}
