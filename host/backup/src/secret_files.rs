//! Says which files of a home hold secrets, and so go into the encrypted part of a backup.

use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::Table;
use toolkeep_config::edit::Withholder;
use toolkeep_config::files::{self, real_path};
use toolkeep_config::{Config, Home};
use toolkeep_core::PLACEHOLDER;
use toolkeep_net::SecretAddress;

use crate::format::{Manifest, is_named_after};

/// A line that was typed in `chat` may be a secret, and a repository at the top has every earlier config.
const OTHER_SECRET_NAMES: [&str; 2] = ["chat_history", ".git"];
const MAX_DOCUMENT_BYTES: u64 = 32 << 20;

/// The files and folders of one home that hold secrets.
pub(crate) struct SecretFiles<'a> {
    home: &'a Home,
    /// The real paths of those that a link or the config has put somewhere unusual.
    moved: Vec<PathBuf>,
}

impl<'a> SecretFiles<'a> {
    pub(crate) fn of(home: &'a Home, config: &Config) -> Self {
        let real = |path: PathBuf| real_path(&path);
        let open = [home.workspace(), home.installed(), config.inbox(home), home.resolve(&config.skills.dir)].map(real);
        // A server that runs among the owner's documents or skills does not make those secret.
        let is_its_own = |dir: &PathBuf| open.iter().all(|open| !dir.starts_with(open) && !open.starts_with(dir));
        let servers = config.mcp.values().map(|server| real(home.resolve(&server.cwd))).filter(is_its_own);

        let profile = home.resolve(&config.browser.user_data_dir);
        let moved = [home.config(), home.secrets(), home.browser(), home.mcp(), profile].map(real);
        Self { home, moved: moved.into_iter().chain(servers).filter(|path| !home.path().starts_with(path)).collect() }
    }

    /// Whether all of `path`, which is relative to the home, is to be encrypted.
    pub(crate) fn include(&self, path: &Path) -> bool {
        let whole = self.home.path().join(path);
        let is_at_top = path.parent() == Some(Path::new(""));
        // A link at the top is saved with the content of the file that it leads to.
        let leads_to_secret = || self.moved.iter().any(|secret| real_path(&whole).starts_with(secret));
        (is_at_top && (is_secret_name(self.home, &path.to_string_lossy()) || leads_to_secret()))
            || self.moved.contains(&whole)
            || is_unencrypted_backup(&whole)
    }
}

/// Whether the entry `name` at the top of `home` holds secrets.
pub(crate) fn is_secret_name(home: &Home, name: &str) -> bool {
    [home.config(), home.secrets()].iter().any(|file| is_named_after(name, file))
        || [home.browser(), home.mcp()].contains(&home.path().join(name))
        || name.ends_with(".key")
        || name.starts_with(".env")
        || OTHER_SECRET_NAMES.contains(&name)
}

fn is_unencrypted_backup(file: &Path) -> bool {
    let is_packed = file.extension().is_some_and(|ending| ending == "tgz" || ending == "gz") && file.is_file();
    is_packed && Manifest::read(file).is_ok_and(|manifest| manifest.recipient.is_none())
}

/// The lock file of `home` without the logins in its sources and the secrets in its settings, if it has any.
pub(crate) fn stripped_lock_file(home: &Home, withholder: &mut Withholder<'_>) -> Result<Option<String>> {
    let original = read_document(&home.skills_lock());
    let mut stripped = original.clone();
    if let Some(skills) = stripped.get_mut("skills").and_then(|skills| skills.as_table_mut()) {
        for (_, entry) in skills.iter_mut() {
            strip_entry(entry, withholder);
        }
    }
    Ok(if stripped == original { None } else { Some(toml::to_string(&stripped)?) })
}

fn strip_entry(entry: &mut toml::Value, withholder: &mut Withholder<'_>) {
    for key in ["source", "pinned", "settings"] {
        if let Some(value) = entry.get_mut(key) {
            withholder.strip(&[key.into()], value);
        }
    }
    if let Some(settings) = entry.get_mut("settings").and_then(toml::Value::as_table_mut) {
        settings.iter_mut().for_each(|(_, value)| strip_keys_of_address(value));
    }
    if let Some(previous) = entry.get_mut("previous") {
        strip_entry(previous, withholder);
    }
}

/// The key in a published calendar's address can be shorter than those that are found by their look anywhere.
fn strip_keys_of_address(setting: &mut toml::Value) {
    if let toml::Value::String(text) = setting
        && let Some(address) = SecretAddress::of(text).filter(|_| text.contains("://"))
    {
        *text = address.keys().fold(text.clone(), |text, key| text.replace(key, PLACEHOLDER));
    }
}

/// The TOML file at `path`, which is empty if it is absent or broken.
pub(crate) fn read_document(path: &Path) -> Table {
    let text = files::read_text(path, MAX_DOCUMENT_BYTES).ok().flatten();
    text.and_then(|text| text.parse().ok()).unwrap_or_default()
}
