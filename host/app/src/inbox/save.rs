//! Saves a file that came with a message.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use rusqlite::params;
use toolkeep_agent::SessionId;
use toolkeep_channels::ChatAddress;
use toolkeep_config::files::{create_private_dir, personal_folder};
use toolkeep_core::text::last_bytes;
use toolkeep_schedule::clock;
use toolkeep_setup::Setup;

use super::sweep::{changed_at, sweep};
use crate::random::random_code;

const MAX_NAME_BYTES: usize = 120;

/// Returns the last part of the path `name`, in characters that need no quoting. A long name loses its start.
pub(crate) fn safe_name(name: &str) -> String {
    let last_part = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let plain = last_part.replace(|c: char| !c.is_alphanumeric() && !".-_".contains(c), "_");
    match last_bytes(&plain, MAX_NAME_BYTES).trim_start_matches(['.', '-']) {
        "" => "file".into(),
        safe => safe.into(),
    }
}

/// Saves a file that `sender` has sent to `session`, and returns its path.
pub(crate) fn save(
    setup: &Setup,
    session: &SessionId,
    sender: &ChatAddress,
    name: &str,
    content: &[u8],
) -> Result<PathBuf> {
    if let Err(error) = sweep(setup, content.len() as u64) {
        tracing::warn!("{error:#}");
    }
    let root = setup.inbox();
    create_private_dir(&root)?;
    let folder = PathBuf::from(personal_folder(&sender.to_string())).join(random_code()?.to_lowercase());
    let path = folder.join(safe_name(name));
    let write = || {
        let inbox = Dir::open_ambient_dir(&root, ambient_authority())?;
        inbox.create_dir_all(&folder)?;
        inbox.write(&path, content)?;
        inbox.metadata(&path)
    };
    let metadata = write().context("it cannot be saved in the inbox")?;

    let insert = "REPLACE INTO inbox_files (path, session, arrived_at, changed_at) VALUES (?, ?, ?, ?)";
    let row = params![path.to_string_lossy(), session.name(), clock::now(), changed_at(&metadata)];
    setup.store.write(|db| db.execute(insert, row))?;
    Ok(root.join(path))
}
