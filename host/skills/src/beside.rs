//! Lists and reads the files that a skill has beside its instructions.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use cap_std::fs::Dir;
use toolkeep_config::{expand_tilde, files, look_alike};
use toolkeep_core::text::one_line;
use toolkeep_packages::instructions::MAX_BYTES;

const MAX_FILES_NAMED: usize = 30;
const MAX_ENTRIES_PER_FOLDER: usize = 1000;
/// Running a skill's scripts leaves these folders behind.
const GENERATED_FOLDERS: [&str; 2] = ["__pycache__", "node_modules"];

/// Reads the text of `file`, which must lie in `folder`.
pub(super) fn read(folder: &Path, file: &str) -> Result<String> {
    let shown = one_line(file, 200);
    // The model may write the path as the instructions do, with the skill's folder in front.
    let typed = expand_tilde(file.as_ref());
    let relative = typed.strip_prefix(folder).or_else(|_| typed.strip_prefix("{baseDir}")).unwrap_or(&typed);
    let path = look_alike::respell(folder, relative)?;

    // The file is opened through `root`, so that no link leads out of the folder.
    let root = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
    let size = match root.metadata(&path) {
        Ok(metadata) if metadata.is_file() => metadata.len(),
        _ => bail!("there is no file {shown} inside the skill's folder, which has: {}", as_list(&file_names(folder))),
    };
    ensure!(size <= MAX_BYTES as u64, "{shown} is larger than the limit of {} MiB", MAX_BYTES >> 20);
    let mut bytes = Vec::new();
    root.open(&path)?.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
    files::decode(&bytes, &path)
}

/// Returns a line that says where the files beside `instructions` are, and names them. It is empty if there are none.
pub(super) fn note(folder: &Path, instructions: &str) -> String {
    let mut others = file_names(folder);
    others.retain(|name| name != instructions);
    if others.is_empty() {
        return String::new();
    }
    format!(
        "[This skill's folder is {}, where its paths start. Its other files, to read with `file`: {}]\n",
        folder.display(),
        as_list(&others)
    )
}

/// Lists the files in `folder`, and then what its subfolders hold, by their paths within `folder`.
fn file_names(folder: &Path) -> Vec<String> {
    let mut paths = Vec::new();
    for path in visible_entries(folder) {
        if path.is_dir() {
            paths.extend(visible_entries(&path));
        } else {
            paths.push(path);
        }
    }
    let relative = paths.iter().filter_map(|path| path.strip_prefix(folder).ok()?.to_str());
    let mut names: Vec<String> = relative.map(str::to_owned).collect();
    names.sort_by_cached_key(|name| (name.contains('/'), name.clone()));
    names
}

fn visible_entries(folder: &Path) -> Vec<PathBuf> {
    let is_visible = |name: &str| !name.starts_with('.') && !GENERATED_FOLDERS.contains(&name);
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES_PER_FOLDER);
    entries.filter(|entry| is_visible(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect()
}

fn as_list(names: &[String]) -> String {
    if names.len() <= MAX_FILES_NAMED {
        return names.join(", ");
    }
    format!("{} and {} more", names[..MAX_FILES_NAMED].join(", "), names.len() - MAX_FILES_NAMED)
}
