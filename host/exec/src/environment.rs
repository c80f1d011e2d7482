//! The variables that a child process starts with.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use toolkeep_config::Uses;
use toolkeep_config::files::real_path;
use toolkeep_core::Redactor;

use crate::places::Places;

/// Variables by name.
pub type Variables = BTreeMap<OsString, OsString>;

/// What any program needs. These are passed on even where the config refers to them.
const BASIC: [&str; 8] = ["HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR"];
/// How a program finds the owner's proxy. Each counts in either letter case.
const PROXY: [&str; 5] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY"];
/// How a program comes to trust a proxy or a mirror that inspects TLS.
const CERTIFICATES: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
];
/// What a confined command gets beside the basic variables, to find its toolchains.
const TOOLCHAINS: [&str; 8] =
    ["CARGO_HOME", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "JAVA_HOME", "GOROOT", "VIRTUAL_ENV", "CONDA_PREFIX"];
/// These would make a line mean something else than it was judged to.
const MISLEADING: [&str; 7] =
    ["CDPATH", "ENV", "BASH_ENV", "BASHOPTS", "SHELLOPTS", "POSIXLY_CORRECT", "PS_PERSONALITY"];
/// These tell programs that nobody is there to page or to answer.
const UNATTENDED: [(&str, &str); 6] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
];

/// toolkeep's own variables, without those that the config uses or that hold a secret.
pub fn without_secrets(places: &Places, uses: &Uses, redactor: &Redactor) -> Variables {
    let mut variables: Variables = std::env::vars_os().collect();
    variables.retain(|name, value| {
        let name = name.to_string_lossy();
        let value = value.to_string_lossy();
        let is_secret = uses.variables.contains(&*name) || redactor.redact(&*value) != value;
        BASIC.contains(&&*name) || !(is_secret || MISLEADING.contains(&&*name))
    });
    variables.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
    set_search_path(&mut variables, &program_folders(places));
    variables
}

/// Only what any program needs.
pub fn basic(places: &Places) -> Variables {
    let mut variables = own_variables(&BASIC);
    set_search_path(&mut variables, &program_folders(places));
    variables
}

/// What a program needs to reach the network as toolkeep does.
pub fn network() -> Variables {
    let is_known = |name: &OsString| PROXY.iter().chain(&CERTIFICATES).any(|known| name.eq_ignore_ascii_case(known));
    std::env::vars_os().filter(|(name, _)| is_known(name)).collect()
}

/// The variables of a confined program that keeps its settings and caches in `home`.
pub(crate) fn with_own_home(home: &Path, places: &Places) -> Variables {
    let in_home = [
        ("XDG_CACHE_HOME", ".cache"),
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_DATA_HOME", ".local/share"),
        ("npm_config_cache", ".npm"),
    ];
    let mut variables: Variables = in_home.map(|(name, folder)| (name.into(), home.join(folder).into())).into();
    variables.insert("HOME".into(), home.into());
    // Without this, rustup would look for its toolchains in the new home.
    variables.insert("RUSTUP_HOME".into(), places.user.join(".rustup").into());
    variables.extend(own_variables(&["RUSTUP_HOME", "PYENV_ROOT", "JAVA_HOME", "GOROOT"]));
    variables.extend(own_variables(&CERTIFICATES));
    variables
}

/// The certificates that the owner's variables name.
pub(crate) fn certificate_files() -> Vec<PathBuf> {
    own_variables(&CERTIFICATES).into_values().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

/// The parts of toolchains that the owner's variables name, and that do not lie beside their programs.
pub(crate) fn toolchain_folders() -> Vec<PathBuf> {
    let parts = [("RUSTUP_HOME", ""), ("CARGO_HOME", "registry"), ("JAVA_HOME", ""), ("GOROOT", "")];
    let folders = parts.into_iter().filter_map(|(name, part)| Some(Path::new(&std::env::var_os(name)?).join(part)));
    folders.filter(|folder| folder.is_absolute()).collect()
}

fn own_variables(names: &[&str]) -> Variables {
    names.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))).collect()
}

/// Leaves only what is needed, and points caches and settings away from what cannot be read.
pub(crate) fn confine(variables: &mut Variables, program_folders: &[PathBuf], temporary: &Path) {
    let is_needed = |name: &str| {
        BASIC.contains(&name) || TOOLCHAINS.contains(&name) || UNATTENDED.iter().any(|(own, _)| *own == name)
    };
    variables.retain(|name, _| is_needed(&name.to_string_lossy()));
    set_search_path(variables, program_folders);
    for name in ["TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "npm_config_cache"] {
        variables.insert(name.into(), temporary.into());
    }
    variables.extend(["GIT_CONFIG_GLOBAL", "npm_config_userconfig"].map(|name| (name.into(), "/dev/null".into())));
    variables.insert("npm_config_update_notifier".into(), "false".into());
}

/// The folders on PATH, except those where a plugin could put a program named `ls`.
pub(crate) fn program_folders(places: &Places) -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    std::env::split_paths(&path)
        .filter(|dir| dir.is_absolute() && !real_path(dir).starts_with(&places.workspace))
        .collect()
}

fn set_search_path(variables: &mut Variables, folders: &[PathBuf]) {
    variables.insert("PATH".into(), joined(folders));
}

/// The owner's PATH, without the workspace.
pub fn search_path(places: &Places) -> OsString {
    joined(&program_folders(places))
}

fn joined(folders: &[PathBuf]) -> OsString {
    // An empty PATH would mean the present folder.
    std::env::join_paths(folders).ok().filter(|path| !path.is_empty()).unwrap_or_else(|| "/usr/bin".into())
}

/// The file that `name` runs: found on PATH, or named by its absolute path.
pub fn find_program(name: impl AsRef<Path>, places: &Places) -> Option<PathBuf> {
    program_folders(places).iter().map(|dir| dir.join(&name)).find(|path| is_program(path))
}

/// As [`find_program`], with `search_path` in place of PATH.
pub fn find_program_on(name: impl AsRef<Path>, search_path: &OsStr) -> Option<PathBuf> {
    std::env::split_paths(search_path).map(|dir| dir.join(&name)).find(|path| is_program(path))
}

/// Whether a folder on PATH lies in the real `folder`.
pub fn has_programs_in(folder: &Path, places: &Places) -> bool {
    program_folders(places).iter().any(|programs| real_path(programs).starts_with(folder))
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
