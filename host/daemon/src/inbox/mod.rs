//! The files that people have sent: a folder for each person, and in it one for each file.

mod sweep;

use std::path::PathBuf;

use anyhow::{Context, Result};
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use rusqlite::params;
use toolkeep_agent::SessionId;
use toolkeep_channels::{Incoming, Services};
use toolkeep_config::files::create_private_dir;
use toolkeep_schedule::clock;

use self::sweep::changed_at;
pub(crate) use self::sweep::sweep;
use crate::{random_code, warn_of};

const MAX_NAME_BYTES: usize = 120;

/// The last part of `name`, in characters that need no quoting. Its end is kept.
pub(crate) fn safe_name(name: &str) -> String {
    let last = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let safe = last.replace(|c: char| !c.is_alphanumeric() && !".-_".contains(c), "_");
    match safe[safe.ceil_char_boundary(safe.len().saturating_sub(MAX_NAME_BYTES))..].trim_start_matches(['.', '-']) {
        "" => "file".into(),
        safe => safe.into(),
    }
}

/// Saves a file that came with `message`, for `session`.
pub(crate) fn save(
    services: &Services,
    session: &SessionId,
    message: &Incoming,
    name: &str,
    content: &[u8],
) -> Result<PathBuf> {
    let root = services.config.inbox(&services.home);
    let person = safe_name(&format!("{}-{}", message.place.service.key(), message.sender));
    let folder = PathBuf::from(person).join(random_code()?.to_lowercase());
    let path = folder.join(safe_name(name));
    warn_of(sweep(services, content.len() as u64));

    create_private_dir(&root)?;
    let write = |inbox: Dir| {
        inbox.create_dir_all(&folder)?;
        inbox.write(&path, content)?;
        inbox.metadata(&path)
    };
    let saved =
        Dir::open_ambient_dir(&root, ambient_authority()).and_then(write).context("it cannot be saved in the inbox")?;
    let insert = "REPLACE INTO inbox_files (path, session, arrived_at, changed_at) VALUES (?, ?, ?, ?)";
    let row = params![path.to_string_lossy(), session.name(), clock::now(), changed_at(&saved)];
    services.store.write(|db| db.execute(insert, row))?;
    Ok(root.join(path))
}
