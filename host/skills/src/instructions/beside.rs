//! The files that a skill has beside its instructions.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cap_std::fs::Dir;
use toolkeep_config::{expand_tilde, files, look_alike};
use toolkeep_core::text::one_line;

use super::MAX_BYTES;

const MAX_NAMED: usize = 30;
const MAX_ENTRIES: usize = 1000;
/// What running a skill's scripts leaves in its folder.
const GENERATED: [&str; 2] = ["__pycache__", "node_modules"];

/// The text of `file`, which must lie in `folder`.
pub(super) fn read(folder: &Path, file: &str) -> Result<String> {
    let shown = one_line(file, 200);
    let typed = expand_tilde(file.as_ref());
    let inside = typed.strip_prefix(folder).or_else(|_| typed.strip_prefix("{baseDir}")).unwrap_or(&typed);
    let file = look_alike::respell(folder, inside)?;

    let root = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
    let absent =
        || format!("there is no file {shown} inside the skill's folder, which has: {}", listed(&names(folder)));
    let kind = root.metadata(&file).ok().filter(|kind| kind.is_file()).with_context(absent)?;
    ensure!(kind.len() <= MAX_BYTES as u64, "{shown} is larger than the limit of {} MiB", MAX_BYTES >> 20);
    let mut bytes = Vec::new();
    root.open(&file)?.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
    files::decode(&bytes, &file)
}

/// A line that says where the files beside `instructions` are, and names them. It is empty if there are none.
pub(super) fn note(folder: &Path, instructions: &str) -> String {
    let mut others = names(folder);
    others.retain(|name| name != instructions);
    if others.is_empty() {
        return String::new();
    }
    format!(
        "[This skill's folder is {}, where its paths start. Its other files, to read with `file`: {}]\n",
        folder.display(),
        listed(&others)
    )
}

/// The files in `folder`, and then those in the folders there.
fn names(folder: &Path) -> Vec<String> {
    let paths = visible(folder).into_iter().flat_map(|path| if path.is_dir() { visible(&path) } else { vec![path] });
    let mut names: Vec<String> =
        paths.filter_map(|path| Some(path.strip_prefix(folder).ok()?.to_str()?.to_owned())).collect();
    names.sort_by_cached_key(|name| (name.contains('/'), name.clone()));
    names
}

fn visible(folder: &Path) -> Vec<PathBuf> {
    let is_shown = |name: &str| !name.starts_with('.') && !GENERATED.contains(&name);
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
    entries.filter(|entry| is_shown(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect()
}

fn listed(names: &[String]) -> String {
    match names.split_at_checked(MAX_NAMED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
