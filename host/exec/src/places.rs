//! The folders that matter to a command, and which paths may hold secrets.

use std::borrow::Cow;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;
use toolkeep_backup::{backups_of, is_backup};
use toolkeep_config::files::real_path;
use toolkeep_config::{Config, Home, ProgramLimits};
use toolkeep_core::text::matches;

pub(crate) const IS_A_BACKUP: &str = "is a backup of toolkeep";

static SECRETS: LazyLock<Secrets> =
    LazyLock::new(|| toml::from_str(include_str!("../rules/secrets.toml")).expect("a test reads this file"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Secrets {
    folders: Vec<String>,
    files: Vec<String>,
    public_files: Vec<String>,
    system: Vec<PathBuf>,
    public_devices: Vec<PathBuf>,
    public_of_a_process: Vec<String>,
    public_in_home: Vec<PathBuf>,
    vital: Vec<PathBuf>,
}

/// Where things are for one home. Every path has its links resolved.
pub struct Places {
    /// Where commands run by default.
    pub workspace: PathBuf,
    /// The home folder of the user who runs toolkeep.
    pub(crate) user: PathBuf,
    /// Where files from chats are put.
    pub inbox: PathBuf,
    pub(crate) installed_skills: PathBuf,
    /// The folder of the skills that the owner wrote.
    pub(crate) own_skills: PathBuf,
    /// toolkeep's home, and those of its files that lie elsewhere.
    state: Vec<PathBuf>,
    /// Where the user's folders of keys really are.
    keys: Vec<PathBuf>,
    /// What `terminal.toolchains` lists.
    pub(crate) toolchains: Vec<PathBuf>,
    pub(crate) limits: ProgramLimits,
    home: Home,
}

impl Places {
    /// The places of `home`, for the user who runs toolkeep.
    pub fn new(home: &Home, config: &Config) -> Self {
        Self::for_user(home, config, &std::env::home_dir().unwrap_or_else(|| "/nonexistent".into()))
    }

    pub(crate) fn for_user(home: &Home, config: &Config, user: &Path) -> Self {
        let database = |suffix: &str| home.resolve(format!("{}{suffix}", config.state.db_path));
        let state = [home.path().into(), home.config(), home.secrets(), database(""), database("-wal")];
        let workspace = real_path(&home.workspace());
        let keys = SECRETS.folders.iter().filter_map(|name| real_place(&user.join(name)));
        Self {
            // `~/.toolkeep` is among them for the sake of other homes.
            keys: keys.filter(|keys| !workspace.starts_with(keys)).collect(),
            workspace,
            user: real_path(user),
            inbox: real_path(&config.inbox(home)),
            installed_skills: real_path(&home.installed()),
            own_skills: real_path(&home.resolve(&config.skills.dir)),
            state: state.iter().map(|path| real_path(path)).collect(),
            toolchains: config.terminal.toolchains.iter().map(|path| home.resolve(path)).collect(),
            limits: config.confinement.clone(),
            home: home.clone(),
        }
    }

    /// The part of `path` inside the workspace or the inbox, which are open although the home is not.
    fn within_open_folder<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(&self.workspace).or_else(|_| path.strip_prefix(&self.inbox)).ok()
    }

    /// Why even the names under `path` are private, if they are. The text completes a sentence about the path.
    pub(crate) fn why_private(&self, path: &Path) -> Option<&'static str> {
        let open = self.within_open_folder(path);
        if open.is_none() && self.state.iter().any(|own| path.starts_with(own)) {
            return Some("is part of toolkeep's home");
        }
        if is_process_secret(path) {
            return Some("is private to a process");
        }
        let is_key_folder = |name: &std::ffi::OsStr| SECRETS.folders.iter().any(|keys| name.eq_ignore_ascii_case(keys));
        let holds_keys =
            open.unwrap_or(path).iter().any(is_key_folder) || self.keys.iter().any(|keys| path.starts_with(keys));
        holds_keys.then_some("may hold keys")
    }

    /// Why the content of `path` is private, if it is.
    pub fn secret(&self, path: &Path) -> Option<&'static str> {
        let is_secret = path.file_name().is_some_and(|name| is_secret_name(&name.to_string_lossy()))
            || self.within_open_folder(path).is_none() && (self.is_user_setting(path) || is_system_secret(path));
        let why = self.why_private(path).or(is_secret.then_some("may hold keys or credentials"));
        why.or_else(|| is_backup(path).then_some(IS_A_BACKUP))
    }

    /// The backups that were made of this home. Another can be made at any time, so the list is read anew.
    pub(crate) fn backups(&self) -> Vec<PathBuf> {
        backups_of(&self.home)
    }

    /// Programs keep their tokens in the dot files of a home folder, under every name there is.
    fn is_user_setting(&self, path: &Path) -> bool {
        let Some(rest) = self.within_user_folder(path) else { return false };
        let is_hidden = rest.as_os_str().as_encoded_bytes().starts_with(b".") || rest.starts_with("Library");
        is_hidden && !SECRETS.public_in_home.iter().any(|public| rest.starts_with(public))
    }

    /// The part of `path` inside the home folder of any user.
    fn within_user_folder(&self, path: &Path) -> Option<PathBuf> {
        if let Ok(rest) = path.strip_prefix(&self.user).or(path.strip_prefix("/root")) {
            return Some(rest.into());
        }
        let from_user_name = path.strip_prefix("/home").or(path.strip_prefix("/Users")).ok()?;
        Some(from_user_name.iter().skip(1).collect())
    }

    /// Whether `path` lies among the skills, which a confined command may read.
    pub fn is_skills(&self, path: &Path) -> bool {
        path.starts_with(&self.installed_skills) || path.starts_with(&self.own_skills)
    }

    /// toolkeep's state and the user's keys, wherever they lie.
    pub(crate) fn private_folders(&self) -> Vec<PathBuf> {
        self.state.iter().chain(&self.keys).cloned().collect()
    }

    /// Where those of the user's dot files really are that are links to elsewhere in their home, as into `~/dotfiles`.
    pub(crate) fn linked_user_settings(&self) -> Vec<PathBuf> {
        let entries = self.user.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let targets =
            entries.filter(|path| is_dot_file(path) && path.is_symlink()).filter_map(|link| real_place(&link));
        targets.filter(|target| target.starts_with(&self.user) && *target != self.user).collect()
    }

    /// Whether a file right in `folder` could be a secret whatever its name.
    pub(crate) fn has_secrets_by_place(&self, folder: &Path) -> bool {
        let folder = &*without_private_prefix(folder);
        let mut fixed = self.state.iter().chain(&SECRETS.system);
        fixed.any(|path| path.parent() == Some(folder))
            || ["/etc", "/dev", "/proc"].iter().any(|top| folder.starts_with(top))
            || self.is_user_setting(&folder.join(".any"))
    }

    /// Whether losing the folder `path` would lose the system or all of the user's files.
    pub(crate) fn is_vital(&self, path: &Path) -> bool {
        self.user.starts_with(path) || SECRETS.vital.iter().any(|vital| without_private_prefix(path) == *vital)
    }
}

pub(crate) fn is_dot_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Where `path` really is, also if it is a link into a folder that cannot be entered for the moment.
fn real_place(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| Some(real_path(&path.parent()?.join(path.read_link().ok()?))))
}

/// On macOS, `/etc` and `/var` are links into `/private`.
fn without_private_prefix(path: &Path) -> Cow<'_, Path> {
    path.strip_prefix("/private").map_or(path.into(), |rest| Path::new("/").join(rest).into())
}

/// Whether a file of this name usually holds a key or a password.
pub(crate) fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let among = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, &name));
    among(&SECRETS.folders) || among(&SECRETS.files) && !among(&SECRETS.public_files)
}

/// The patterns for the names of secret files, of the public ones among those, and of secret folders.
pub(crate) fn secret_names() -> [&'static [String]; 3] {
    [&SECRETS.files, &SECRETS.public_files, &SECRETS.folders]
}

pub(crate) fn is_system_secret(path: &Path) -> bool {
    let path = &*without_private_prefix(path);
    let is_device = path.starts_with("/dev") && !SECRETS.public_devices.iter().any(|public| path.starts_with(public));
    // Run as root, a command could read what the system keeps from its users.
    let is_withheld = path.starts_with("/etc") && path.metadata().is_ok_and(|file| file.mode() & 0o004 == 0);
    is_device || is_withheld || is_process_secret(path) || SECRETS.system.iter().any(|own| path.starts_with(own))
}

/// Whether `path` is a private entry of a process in `/proc`. A link there leads elsewhere for a command than for
/// toolkeep.
pub(crate) fn is_process_secret(path: &Path) -> bool {
    let mut parts = path.strip_prefix("/proc").into_iter().flatten().map(|part| part.to_string_lossy());
    let is_process = |part: &str| part.ends_with("self") || part.bytes().all(|byte| byte.is_ascii_digit());
    parts.next().is_some_and(|part| is_process(&part))
        && parts.next().is_some_and(|entry| !SECRETS.public_of_a_process.iter().any(|public| *public == entry))
}
