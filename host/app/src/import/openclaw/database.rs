//! Reads the SQLite databases in which OpenClaw has kept its state since version 2026.6.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;
use toolkeep_config::files::{Stamp, create_private_dir};
use url::Url;

const MAX_ROWS: usize = 20_000;
const PAIRED: &str = "channel_pairing_allow_entries";

/// What all agents share. It is empty for an older version.
#[derive(Default)]
pub(in crate::import) struct Database {
    /// The scheduled jobs.
    pub(in crate::import) jobs: Vec<Value>,
    /// The checklist of each job that has one, by the job's id.
    pub(in crate::import) checklists: BTreeMap<String, String>,
    /// The people whom pairing has let in, as `CHANNEL/ACCOUNT` and their id.
    pub(in crate::import) paired: Vec<(String, String)>,
    /// Whether it has a table for those people.
    pub(in crate::import) has_pairing: bool,
    pub(super) auth_profiles: Value,
    pub(super) secrets: BTreeMap<String, String>,
}

impl Database {
    pub(super) fn read(folder: &Path, scratch: &Path) -> Result<Self> {
        read_unchanged(&folder.join("state/openclaw.sqlite"), scratch, |db| {
            let jobs = pairs(db, "cron_jobs", "job_id, job_json", "true ORDER BY rowid")?;
            let profiles = pairs(db, "config_machine_state", "'', value_json", "state_key = 'authProfiles.store'")?;
            let is_live = "scope_kind = 'team' AND deleted_at_ms IS NULL";
            Ok(Self {
                jobs: jobs.iter().map(|(_, job)| serde_json::from_str(job).unwrap_or_default()).collect(),
                checklists: pairs(db, "cron_job_scratch", "job_id, content", "content NOT NULL")?.into_iter().collect(),
                paired: pairs(db, PAIRED, "channel_key || '/' || account_id, entry", "true")?,
                has_pairing: db.table_exists(None, PAIRED)?,
                auth_profiles: first_as_json(&profiles),
                secrets: pairs(db, "secret_store_entries", "name, value", is_live)?.into_iter().collect(),
            })
        })
    }
}

/// The keys and sign-ins in the database of the agent whose state is in `folder`.
pub(super) fn auth_profiles_of_agent(folder: &Path, scratch: &Path) -> Result<Value> {
    read_unchanged(&folder.join("openclaw-agent.sqlite"), scratch, |db| {
        Ok(first_as_json(&pairs(db, "auth_profile_store", "store_key, store_json", "true")?))
    })
}

fn first_as_json(rows: &[(String, String)]) -> Value {
    rows.first().and_then(|(_, json)| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// Two columns of the rows that fit `condition`. An earlier version may lack the table.
fn pairs(db: &Connection, table: &str, columns: &str, condition: &str) -> Result<Vec<(String, String)>> {
    if !db.table_exists(None, table)? {
        return Ok(Vec::new());
    }
    let mut query = db.prepare(&format!("SELECT {columns} FROM {table} WHERE {condition}"))?;
    let rows = query.query_map([], |row| row.try_into())?.take(MAX_ROWS + 1).collect::<Result<Vec<_>, _>>()?;
    ensure!(rows.len() <= MAX_ROWS, "its table {table} has more than {MAX_ROWS} rows");
    Ok(rows)
}

/// Even a reader writes files beside a database that has a log, so such a one is read from a copy.
fn read_unchanged<T: Default>(file: &Path, scratch: &Path, read: impl Fn(&Connection) -> Result<T>) -> Result<T> {
    if !file.is_file() {
        return Ok(T::default());
    }
    let log = file.with_extension("sqlite-wal");
    let read_once = || {
        let before = Stamp::of(file);
        let content = if log.metadata().is_ok_and(|log| log.len() > 0) {
            create_private_dir(scratch)?;
            let copy = tempfile::tempdir_in(scratch)?;
            std::fs::copy(file, copy.path().join("copy"))?;
            std::fs::copy(&log, copy.path().join("copy-wal"))?;
            read(&Connection::open(copy.path().join("copy"))?)?
        } else {
            let address = Url::from_file_path(file).map_err(|()| anyhow!("its path is not absolute"))?;
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            read(&Connection::open_with_flags(format!("{address}?immutable=1"), flags)?)?
        };
        ensure!(Stamp::of(file) == before, "it is being written; stop OpenClaw, and try again");
        Ok(content)
    };
    read_once().with_context(|| format!("cannot read {}", file.display()))
}
