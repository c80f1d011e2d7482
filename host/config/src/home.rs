//! Where each of toolkeep's files lies in its home folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files::{Lock, create_private_dir};

/// The most that `config.toml` may hold.
pub(crate) const MAX_CONFIG_BYTES: u64 = 1 << 20;
/// The most that `instructions.md` may hold.
pub const MAX_INSTRUCTIONS_BYTES: u64 = 256 << 10;

/// The folder that holds all of toolkeep's state.
#[derive(Clone, Debug)]
pub struct Home {
    path: PathBuf,
    workspace: Option<PathBuf>,
}

impl Home {
    /// Opens `dir`, or `~/.toolkeep`, and creates it on first use.
    pub fn open(dir: Option<&Path>) -> Result<Self> {
        const REMEDY: &str = "name a folder with --home or TOOLKEEP_HOME";
        let dir = match dir {
            Some(dir) => expand_tilde(dir),
            None => std::env::home_dir()
                .with_context(|| format!("this user has no home folder; {REMEDY}"))?
                .join(".toolkeep"),
        };
        create_private_dir(&dir).with_context(|| format!("no home for toolkeep ({REMEDY})"))?;
        Ok(Self { path: dir.canonicalize()?, workspace: None })
    }

    /// The same home, with the owner's folder `dir` as its workspace.
    pub fn with_workspace(self, dir: &Path) -> Result<Self> {
        let real = expand_tilde(dir).canonicalize().ok().filter(|real| real.is_dir());
        let real = real.with_context(|| format!("there is no folder {}", dir.display()))?;
        let overlaps =
            self.path.starts_with(&real) || real.starts_with(&self.path) && !real.starts_with(self.workspace());
        ensure!(!overlaps, "{} cannot be the workspace, since toolkeep's state is in it; name another", real.display());
        Ok(Self { workspace: Some(real), ..self })
    }

    /// The folder itself, with every link resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A path from the config: `~` is expanded, and a relative one starts at the home.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.join(expand_tilde(path.as_ref()))
    }

    /// `config.toml`.
    pub fn config(&self) -> PathBuf {
        self.path.join("config.toml")
    }

    /// `secrets.toml`.
    pub fn secrets(&self) -> PathBuf {
        self.path.join("secrets.toml")
    }

    /// The owner's standing instructions.
    pub fn instructions(&self) -> PathBuf {
        self.path.join("instructions.md")
    }

    /// The text of the standing instructions, which is empty if there are none.
    pub fn read_instructions(&self) -> Result<String> {
        Ok(crate::files::read_text(&self.instructions(), MAX_INSTRUCTIONS_BYTES)?.unwrap_or_default())
    }

    /// Keeps others from changing the standing instructions until the lock is dropped.
    pub fn lock_instructions(&self) -> Result<Lock> {
        Lock::wait(&self.lock("instructions"))
    }

    /// Where the agent works on files.
    pub fn workspace(&self) -> PathBuf {
        self.workspace.clone().unwrap_or_else(|| self.path.join("workspace"))
    }

    /// Where attachments are saved.
    pub fn attachments(&self) -> PathBuf {
        self.path.join("files/attachments")
    }

    /// Saves a file for the user. Each gets a folder of its own, so that it keeps its name and replaces no other.
    pub fn save_attachment(&self, file_name: &str, data: &[u8]) -> Result<PathBuf> {
        create_private_dir(&self.attachments())?;
        crate::files::ensure_room(&self.attachments())?;
        let folder = tempfile::Builder::new().prefix("").tempdir_in(self.attachments())?;
        std::fs::write(folder.path().join(file_name), data)?;
        Ok(folder.keep().join(file_name))
    }

    /// The lines that were typed in the terminal's chat.
    pub fn chat_history(&self) -> PathBuf {
        self.path.join("chat_history")
    }

    /// The browser's profile.
    pub fn browser(&self) -> PathBuf {
        self.path.join("browser")
    }

    /// A folder for each MCP server to run in, and the token of toolkeep's own MCP server.
    pub fn mcp(&self) -> PathBuf {
        self.path.join("mcp")
    }

    /// The installed versions of skills.
    pub fn installed(&self) -> PathBuf {
        self.path.join("installed")
    }

    /// The list of installed skills.
    pub fn skills_lock(&self) -> PathBuf {
        self.path.join("skills.lock")
    }

    /// The earlier contents of files, for `undo`.
    pub fn undo(&self) -> PathBuf {
        self.path.join("undo")
    }

    /// The paths of the backups that were made of this home, each followed by a zero byte.
    pub fn backup_list(&self) -> PathBuf {
        self.path.join("backups")
    }

    /// The key to which the secrets in a backup are encrypted.
    pub fn backup_key(&self) -> PathBuf {
        self.path.join("backup.key")
    }

    /// What can be rebuilt when it is deleted.
    pub fn cache(&self) -> PathBuf {
        self.path.join("cache")
    }

    /// Plugins as native code, each named by its SHA-256, a dash and the engine that it is for.
    pub fn compiled(&self) -> PathBuf {
        self.cache().join("components")
    }

    /// Records of the processes that each toolkeep has started.
    pub fn running(&self) -> PathBuf {
        self.path.join("run")
    }

    /// The file that processes lock to take turns at `name`.
    pub fn lock(&self, name: &str) -> PathBuf {
        self.path.join("locks").join(name)
    }

    /// Shows that this process is the home's daemon, for as long as it is held. `None` if another is.
    pub fn claim_daemon(&self) -> Result<Option<Lock>> {
        // Whoever only asks holds the lock for a moment, and must not be taken for a daemon.
        let _turn = Lock::wait(&self.lock("daemon-check"))?;
        Lock::try_take(&self.lock("daemon"))
    }

    /// Whether a daemon is running for this home.
    pub fn has_daemon(&self) -> Result<bool> {
        let _turn = Lock::wait(&self.lock("daemon-check"))?;
        Ok(Lock::try_take(&self.lock("daemon"))?.is_none())
    }
}

/// `path` with a leading `~` replaced by the user's home folder.
pub fn expand_tilde(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
