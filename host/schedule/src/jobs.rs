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

use crate::clock;
use crate::events::{listeners, queue};
use crate::job::{Job, Kind, Source};

const OF_KINDS: &str = "source != 'send' AND kind IN (SELECT value FROM json_each(?))";

/// The jobs in one database, with the config that some of them come from.
#[derive(Clone)]
pub struct Jobs {
    /// The database.
    pub store: Store,
    /// The config.
    pub config: Arc<Config>,
}

pub(crate) fn parsed<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str_or_null()?.unwrap_or("null"))
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}

fn kinds_as_json(kinds: &[Kind]) -> String {
    json!(kinds.iter().map(|kind| kind.as_str()).collect::<Vec<_>>()).to_string()
}

impl Jobs {
    /// All jobs of these kinds that tools manage, oldest first.
    pub fn all(&self, kinds: &[Kind]) -> Result<Vec<Job>> {
        self.store.read(|db| self.select(db, &format!("{OF_KINDS} ORDER BY id"), [kinds_as_json(kinds)]))
    }

    /// Up to `limit` of those jobs after the first `offset`. The newest come first, and those that are over come last.
    pub fn page(&self, kinds: &[Kind], offset: u32, limit: u32) -> Result<Vec<Job>> {
        let order = "coalesce(next_at, wanted_at, holder) IS NULL AND id NOT IN (SELECT job FROM listeners), id DESC";
        let clause = format!("{OF_KINDS} ORDER BY {order} LIMIT ? OFFSET ?");
        self.store.read(|db| self.select(db, &clause, params![kinds_as_json(kinds), limit, offset]))
    }

    /// The job with this id.
    pub fn get(&self, id: i64) -> Result<Option<Job>> {
        self.store.read(|db| self.get_in(db, id))
    }

    pub(crate) fn get_in(&self, db: &Connection, id: i64) -> rusqlite::Result<Option<Job>> {
        Ok(self.select(db, "id = ?", [id])?.pop())
    }

    /// The jobs that fit the SQL `clause`. A job that has just left the config is left out.
    pub(crate) fn select(&self, db: &Connection, clause: &str, values: impl Params) -> rusqlite::Result<Vec<Job>> {
        let read = |row: &Row<'_>| {
            let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str()?);
            let kind = text("kind")?;
            let name = text("name")?;
            let source = text("source")?;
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

    /// How many jobs of these kinds have runs to come. With an `identity`, only that person's are counted.
    pub fn count(&self, kinds: &[Kind], identity: Option<&str>) -> Result<u32> {
        let query = "SELECT count(*) FROM jobs WHERE kind = ?1
                     AND (coalesce(next_at, wanted_at) IS NOT NULL OR id IN (SELECT job FROM listeners))
                     AND (?2 IS NULL OR maker ->> 'identity' = ?2)";
        let mut count = 0;
        for kind in kinds {
            count += self
                .store
                .read(|db| db.query_one(query, params![kind.as_str(), identity], |row| row.get::<_, u32>(0)))?;
        }
        Ok(count)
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
            if job.wanted_at.is_none() {
                queue::plan_run(db, &mut job)?;
            }
            save(db, &mut job).map(|()| Some(job))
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

    let row = params![
        job.id,
        job.work.kind().as_str(),
        job.source.as_str(),
        job.name(),
        work,
        timing,
        maker,
        state,
        job.is_paused,
        job.next_at,
        clock::now(),
        job.wanted_at
    ];
    job.id = save.query_one(row, |row| row.get(0))?;
    if job.work.kind() == Kind::Probe { Ok(()) } else { listeners::follow(db, job) }
}

pub(crate) fn remove(db: &Connection, id: i64) -> rusqlite::Result<()> {
    forget_session(db, &Job::session(id))?;
    db.execute("DELETE FROM jobs WHERE id = ?", [id]).map(drop)
}
