//! The stored jobs.

use std::sync::Arc;

use anyhow::Result;
use rusqlite::types::Type;
use rusqlite::{Connection, Params, Row, params};
use serde::de::DeserializeOwned;
use serde_json::json;
use toolkeep_agent::forget_session;
use toolkeep_config::Config;
use toolkeep_store::Store;

use crate::{Job, Kind, Source, clock};

/// The jobs in one database, with the config that some of them come from.
#[derive(Clone)]
pub struct Jobs {
    /// That database.
    pub store: Store,
    /// That config.
    pub config: Arc<Config>,
}

pub(crate) fn parsed<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str_or_null()?.unwrap_or("null"))
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}

impl Jobs {
    /// All of these kinds that tools manage, oldest first.
    pub fn all(&self, kinds: &[Kind]) -> Result<Vec<Job>> {
        let kinds = json!(kinds.iter().map(|kind| kind.as_str()).collect::<Vec<_>>()).to_string();
        let clause = "source != 'send' AND kind IN (SELECT value FROM json_each(?)) ORDER BY id";
        self.store.read(|db| self.select(db, clause, [kinds]))
    }

    /// The one with this id.
    pub fn get(&self, id: i64) -> Result<Option<Job>> {
        self.store.read(|db| self.get_in(db, id))
    }

    pub(crate) fn get_in(&self, db: &Connection, id: i64) -> rusqlite::Result<Option<Job>> {
        Ok(self.select(db, "id = ?", [id])?.pop())
    }

    /// Leaves out one that has just left the config.
    pub(crate) fn select(&self, db: &Connection, clause: &str, values: impl Params) -> rusqlite::Result<Vec<Job>> {
        let read = |row: &Row<'_>| {
            let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str()?);
            let (kind, name, source) = (text("kind")?, text("name")?, text("source")?);
            let stored: Option<_> = parsed(row, "work")?;
            let Some(work) = stored.or_else(|| self.configured(kind, name)) else { return Ok(None) };
            Ok(Some(Job {
                id: row.get("id")?,
                source: Source::ALL.into_iter().find(|own| own.as_str() == source).unwrap_or(Source::Tool),
                work,
                timing: parsed(row, "timing")?,
                maker: parsed(row, "maker")?,
                is_paused: row.get("paused")?,
                is_running: row.get::<_, Option<String>>("holder")?.is_some(),
                next_at: row.get("next_at")?,
                wanted_at: row.get("wanted_at")?,
                state: parsed(row, "state")?,
            }))
        };
        let mut query = db.prepare_cached(&format!("SELECT * FROM jobs WHERE {clause}"))?;
        query.query_map(values, read)?.filter_map(Result::transpose).collect()
    }

    /// How many of these kinds have runs to come: in all, and of those that `identity` made.
    pub fn count(&self, kinds: &[Kind], identity: Option<&str>) -> Result<(u32, u32)> {
        let query = "SELECT count(*), count(*) FILTER (WHERE ?2 IS NOT NULL AND maker ->> 'identity' = ?2) FROM jobs
                     WHERE kind = ?1 AND coalesce(next_at, wanted_at) IS NOT NULL";
        kinds.iter().try_fold((0, 0), |(all, own), kind| {
            let more: (u32, u32) =
                self.store.read(|db| db.query_one(query, params![kind.as_str(), identity], |row| row.try_into()))?;
            Ok((all + more.0, own + more.1))
        })
    }

    /// How many of `toolkeep send`'s prompts are still to be answered.
    pub fn count_sent(&self) -> Result<u32> {
        self.store.read(|db| db.query_one("SELECT count(*) FROM jobs WHERE source = 'send'", [], |row| row.get(0)))
    }

    /// Stores `job`, so that it survives a power cut, and gives it its id.
    pub fn add(&self, job: &mut Job) -> Result<()> {
        self.store.write_synced(|db| save(db, job))
    }

    /// Makes a `change` to the job `id` as it is at that moment, and returns it.
    pub fn change(&self, id: i64, change: impl FnOnce(&mut Job)) -> Result<Option<Job>> {
        self.store.write_synced(|db| {
            let Some(mut job) = self.get_in(db, id)? else { return Ok(None) };
            change(&mut job);
            save(db, &mut job).map(|()| Some(job))
        })
    }

    /// Sets the schedule of the job `id` aside, or takes it up from now on.
    pub fn set_paused(&self, id: i64, is_paused: bool) -> Result<Option<Job>> {
        self.change(id, |job| {
            if job.is_paused && !is_paused && !job.is_once() {
                job.next_at = job.timing.after(clock::now());
            }
            (job.is_paused, job.wanted_at) = (is_paused, job.wanted_at.filter(|_| !is_paused));
            // Its one run is still owed.
            if !is_paused && job.is_once() && job.state.refusals > 0 {
                job.wanted_at = Some(clock::now());
            }
            (job.state.retries, job.state.refusals) = (0, 0);
        })
    }

    /// Removes `job` with its history.
    pub fn remove(&self, job: &Job) -> Result<()> {
        self.store.write_synced(|db| remove(db, job.id))
    }
}

pub(crate) fn save(db: &Connection, job: &mut Job) -> rusqlite::Result<()> {
    let mut save = db.prepare_cached(
        "INSERT INTO jobs (id, kind, source, name, work, timing, maker, state, paused, next_at, planned_at, wanted_at)
         VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
         ON CONFLICT DO UPDATE SET kind = ?2, name = ?4, work = ?5, timing = ?6, maker = ?7, state = ?8, paused = ?9,
             planned_at = iif(next_at IS ?10, planned_at, ?11), next_at = ?10, wanted_at = ?12
         RETURNING id",
    )?;
    let work = (job.source != Source::Config).then(|| json!(job.work).to_string());
    let [timing, maker, state] = [json!(job.timing), json!(job.maker), json!(job.state)].map(|value| value.to_string());
    let (kind, source, now) = (job.work.kind().as_str(), job.source.as_str(), clock::now());
    let row = params![
        job.id,
        kind,
        source,
        job.name(),
        work,
        timing,
        maker,
        state,
        job.is_paused,
        job.next_at,
        now,
        job.wanted_at
    ];
    job.id = save.query_one(row, |row| row.get(0))?;
    Ok(())
}

pub(crate) fn remove(db: &Connection, id: i64) -> rusqlite::Result<()> {
    forget_session(db, &Job::session(id))?;
    db.execute("DELETE FROM jobs WHERE id = ?", [id]).map(drop)
}
