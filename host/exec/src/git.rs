//! What git needs to run confined: the folders of its repository, and those of the user's settings that hold no secret.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use toolkeep_config::files::{self, real_path};
use toolkeep_config::{Home, expand_tilde};

use crate::confine::Confinement;
use crate::environment::find_program;
use crate::places::{Places, secret_names};

/// The settings that change what git shows or records, and that name no program.
const HARMLESS_SETTINGS: &str = r"^(user\.(name|email)|safe\.directory|init\.defaultbranch|log\.date|color\.ui|core\.(autocrlf|eol|editor|excludesfile|quotepath|ignorecase|filemode)|diff\.(algorithm|renames))$";
/// A repository's settings can name a program to run only with one of these words.
const WORDS_THAT_RUN: [&str; 9] =
    ["filter", "pager", "textconv", "external", "command", "include", "program", "submodule", "promisor"];
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The top of the repository that the real folder `dir` lies in.
pub fn repository_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|folder| folder.join(".git").exists())
}

/// The folders that hold the history of the repository at `top`. Those of a worktree or a submodule lie elsewhere.
pub(crate) fn history_folders(top: &Path) -> Vec<PathBuf> {
    let pointed_at = |from: &Path, file: &Path| {
        let text = files::read_plain_file(file, MAX_FILE_BYTES).ok()??;
        let folder = real_path(&from.join(text.trim().trim_start_matches("gitdir:").trim_start()));
        folder.join("HEAD").is_file().then_some(folder)
    };
    let own = pointed_at(top, &top.join(".git")).unwrap_or_else(|| top.join(".git"));
    let shared = pointed_at(&own, &own.join("commondir"));
    [own].into_iter().chain(shared).collect()
}

/// Whether the settings of the repository at `top` could make even a reading command run a program.
pub(crate) fn may_name_programs(top: &Path) -> bool {
    let settings =
        history_folders(top).into_iter().flat_map(|folder| ["config", "config.worktree"].map(|name| folder.join(name)));
    settings.into_iter().any(|file| match files::read_plain_file(&file, MAX_FILE_BYTES) {
        Ok(text) => text.is_some_and(|text| WORDS_THAT_RUN.iter().any(|word| text.to_lowercase().contains(word))),
        Err(_) => true,
    })
}

/// Gives a confined git the user's harmless settings. Their own file may hold tokens, and so stays out of reach.
/// The git that reads it runs unconfined, and is looked for on `search_path`.
pub fn lend_settings(confinement: &mut Confinement, places: &Places, home: &Home, search_path: &OsStr) -> Result<()> {
    let mut folders = std::env::split_paths(search_path);
    let Some(git) = folders.find_map(|folder| find_program(folder.join("git"), places)) else { return Ok(()) };
    let mut query = Command::new(git);
    query.env("PATH", search_path);
    query.args(["config", "--global", "--includes", "--null", "--get-regexp", HARMLESS_SETTINGS]);
    let listed = query.current_dir("/").stdin(Stdio::null()).output()?.stdout;

    let config_home = std::env::var_os("XDG_CONFIG_HOME").map_or_else(|| places.user.join(".config"), PathBuf::from);
    let mut ignore_file = config_home.join("git/ignore");
    let mut text = String::new();
    for (key, value) in String::from_utf8_lossy(&listed).split('\0').filter_map(|entry| entry.split_once('\n')) {
        if key == "core.excludesfile" {
            ignore_file = expand_tilde(value.as_ref());
        } else {
            text += &setting(key, value);
        }
    }
    if ignore_file.is_file() {
        text += &setting("core.excludesfile", &ignore_file.to_string_lossy());
        confinement.read.push(ignore_file);
    }

    let file = cached(home, "gitconfig", &text)?;
    confinement.variables.insert("GIT_CONFIG_GLOBAL".into(), file.clone().into());
    confinement.read.push(file);
    Ok(())
}

/// A file for `core.attributesFile`, with which git takes each file that is named like a secret for a binary one. A
/// difference or a search then names such a file, and shows none of its lines.
pub fn attributes_hiding_secrets(home: &Home) -> Result<PathBuf> {
    let in_any_case = |name: &str| -> String {
        let either =
            |c: char| if c.is_ascii_lowercase() { format!("[{c}{}]", c.to_ascii_uppercase()) } else { c.into() };
        name.chars().map(either).collect()
    };
    // The last line that matches a file decides.
    let [files, public_files, folders] = secret_names();
    let mut text = String::new();
    text.extend(files.iter().map(|name| format!("{} -diff\n", in_any_case(name))));
    text.extend(public_files.iter().map(|name| format!("{} !diff\n", in_any_case(name))));
    text.extend(folders.iter().map(|name| format!("**/{}/** -diff\n", in_any_case(name))));
    cached(home, "gitattributes", &text)
}

/// The file `name` in the cache, which then holds `text`.
fn cached(home: &Home, name: &str, text: &str) -> Result<PathBuf> {
    let file = home.cache().join(name);
    if files::read_text(&file, MAX_FILE_BYTES).ok().flatten().as_deref() != Some(text) {
        files::write_atomic(&file, text.as_bytes())?;
    }
    Ok(file)
}

fn setting(key: &str, value: &str) -> String {
    let (section, name) = key.split_once('.').unwrap_or((key, ""));
    let quoted = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("[{section}]\n{name} = \"{quoted}\"\n")
}
