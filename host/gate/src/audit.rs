//! What ran, for whom, on whose approval, and what it touched.
//!
//! A call with an effect outside toolkeep is on disk before it runs. Everything else is batched, so
//! that a small call does not pay for a commit.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use toolkeep_core::text::shorten;
use toolkeep_core::{Caller, Redactor, Report, Status};
use toolkeep_store::{Store, now_ms};

const BATCH_DELAY: Duration = Duration::from_millis(200);
const BATCH_SIZE: usize = 256;
/// This bounds the memory that records take while the database cannot be written.
const MAX_WAITING: usize = 10_000;
const MAX_ARGUMENT_CHARS: usize = 8000;
const MAX_ERROR_CHARS: usize = 500;
const MAX_NAME_CHARS: usize = 100;

/// One call.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Record {
    /// Its number, once it is stored.
    pub id: Option<i64>,
    /// When it began, in milliseconds since 1970.
    pub started_at: i64,
    /// How long it took.
    pub micros: Option<i64>,
    /// The tool that was asked for.
    pub tool: String,
    /// The arguments, redacted and shortened.
    pub arguments: String,
    /// What issued it.
    pub origin: String,
    /// For whom.
    pub user: String,
    /// In which session.
    pub session: Option<String>,
    /// The untrusted content that its caller had read.
    pub mark: Option<String>,
    /// How its approval went, if it needed one.
    pub approval: Option<String>,
    /// How it ended; `started` if it is running, or toolkeep was killed meanwhile.
    pub status: String,
    /// Why it gave no result.
    pub error: Option<String>,
    /// What it touched.
    #[serde(flatten)]
    pub touched: Touched,
}

/// What a call touched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Touched {
    /// The origins that it reached.
    pub hosts: BTreeSet<String>,
    /// The folders that it held.
    pub folders: Vec<String>,
    /// The files that it handed to the user.
    pub attachments: Vec<PathBuf>,
    /// What it was refused.
    pub denials: Vec<String>,
}

/// The last `limit` records, oldest first, of one tool or session if those are given.
pub fn recent(
    store: &Store,
    limit: u32,
    tool: Option<&str>,
    session: Option<&str>,
    since: Option<i64>,
) -> Result<Vec<Record>> {
    let mut records: Vec<Record> = store.read(|db| {
        let mut query = db.prepare(
            "SELECT * FROM audit WHERE (?1 IS NULL OR tool = ?1) AND (?2 IS NULL OR session = ?2)
             AND (?4 IS NULL OR started_at >= ?4) ORDER BY id DESC LIMIT ?3",
        )?;
        let rows = query.query_map(params![tool, session, limit, since], |row| {
            let touched: Option<String> = row.get("touched")?;
            Ok(Record {
                id: row.get("id")?,
                started_at: row.get("started_at")?,
                micros: row.get("micros")?,
                tool: row.get("tool")?,
                arguments: row.get("arguments")?,
                origin: row.get("origin")?,
                user: row.get("user")?,
                session: row.get("session")?,
                mark: row.get("mark")?,
                approval: row.get("approval")?,
                status: row.get("status")?,
                error: row.get("error")?,
                touched: touched.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default(),
            })
        })?;
        rows.collect()
    })?;
    records.sort_by_key(|record| (record.started_at, record.id));
    Ok(records)
}

/// Records that `origin` has changed what each of these tools is, in the way that its word says, to its text.
pub fn changes(store: &Store, origin: &str, changes: &[(&str, &str, String)]) -> Result<()> {
    let record = |(tool, word, text): &(&str, &str, String)| Record {
        started_at: now_ms(),
        tool: (*tool).into(),
        arguments: shorten(text, MAX_ARGUMENT_CHARS).into_owned(),
        origin: origin.into(),
        user: "owner".into(),
        status: (*word).into(),
        ..Record::default()
    };
    store.write(|db| changes.iter().try_for_each(|change| write(db, &record(change)).map(drop)))
}

/// Removes the records from before the time `oldest`, a batch in each commit so that no turn waits for long.
pub fn prune(store: &Store, oldest: i64) -> Result<()> {
    let delete = "DELETE FROM audit WHERE id IN (SELECT id FROM audit ORDER BY id LIMIT 1000) AND started_at < ?";
    while store.write(|db| db.execute(delete, [oldest]))? > 0 {}
    Ok(())
}

/// Blanks the records whose tool, arguments and error `is_about` holds for. An error becomes `gone`.
pub fn erase(db: &Connection, gone: &str, is_about: impl Fn(&str, &str, &str) -> bool) -> rusqlite::Result<()> {
    let mut calls = db.prepare("SELECT id, tool, arguments, coalesce(error, '') FROM audit")?;
    let calls = calls.query_map([], |row| <(i64, String, String, String)>::try_from(row))?;
    let calls = calls.filter(|call| call.as_ref().map_or(true, |(_, tool, args, error)| is_about(tool, args, error)));
    let blank = "UPDATE audit SET arguments = '{}', error = iif(error IS NULL, NULL, ?) WHERE id = ?";
    calls.collect::<Result<Vec<_>, _>>()?.iter().try_for_each(|(id, ..)| db.execute(blank, params![gone, id]).map(drop))
}

/// Writes `record`, over its earlier form if it has one, and returns its number.
fn write(db: &Connection, record: &Record) -> rusqlite::Result<i64> {
    let r = record;
    let touched = (r.touched != Touched::default()).then(|| serde_json::to_string(&r.touched).ok()).flatten();
    db.prepare_cached(
        "REPLACE INTO audit (id, started_at, micros, tool, origin, user, session, mark, approval, status, error,
             touched, arguments) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?
    .insert(params![
        r.id,
        r.started_at,
        r.micros,
        r.tool,
        r.origin,
        r.user,
        r.session,
        r.mark,
        r.approval,
        r.status,
        r.error,
        touched,
        r.arguments
    ])
}

pub(crate) struct Log {
    store: Store,
    batch: Mutex<Batch>,
    /// Held while a batch is being written, so that a flush returns only once all earlier records are stored.
    writer: Mutex<()>,
    is_full: Notify,
}

#[derive(Default)]
struct Batch {
    records: Vec<Record>,
    /// Whether a task is running that will write them.
    has_task: bool,
}

impl Log {
    pub(crate) fn new(store: Store) -> Arc<Self> {
        Arc::new(Self { store, batch: Mutex::default(), writer: Mutex::default(), is_full: Notify::new() })
    }

    pub(crate) fn begin(self: &Arc<Self>, tool: &str, args: &str, caller: &Caller, redactor: Arc<Redactor>) -> Pending {
        let record = Record {
            started_at: now_ms(),
            tool: shorten(&redactor.redact(tool), MAX_NAME_CHARS).into_owned(),
            origin: caller.origin.to_string(),
            user: caller.guest.as_ref().unwrap_or(&caller.user).to_string(),
            session: caller.session.as_deref().map(str::to_owned),
            mark: caller.mark.as_ref().map(ToString::to_string),
            status: Status::Cancelled.as_str().into(),
            ..Record::default()
        };
        let mut pending =
            Pending { log: self.clone(), record, report: Arc::default(), redactor, started: Instant::now() };
        pending.set_arguments(args);
        pending
    }

    /// A batch that cannot be written is kept for the next try.
    pub(crate) fn flush(&self) -> Result<()> {
        // The lock is not held while writing, since every call would then wait for a database that is busy.
        let _writer = self.writer.lock();
        let records = std::mem::take(&mut self.batch.lock().records);
        if records.is_empty() {
            return Ok(());
        }
        let written = self.store.write(|db| records.iter().try_for_each(|record| write(db, record).map(drop)));
        if written.is_err() {
            self.batch.lock().records.splice(..0, records);
        }
        written
    }

    fn add(self: &Arc<Self>, record: Record) {
        let mut batch = self.batch.lock();
        batch.records.push(record);
        if batch.records.len() == BATCH_SIZE {
            self.is_full.notify_one();
        }
        if !batch.has_task
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            batch.has_task = true;
            runtime.spawn(self.clone().write_batches());
        }
    }

    /// Writes until no record waits. After a failure it keeps trying, so that none waits for another call to come.
    async fn write_batches(self: Arc<Self>) {
        let mut is_behind = false;
        loop {
            let _ = tokio::time::timeout(BATCH_DELAY, self.is_full.notified()).await;
            let log = self.clone();
            let Ok(written) = tokio::task::spawn_blocking(move || log.flush()).await else { return };
            if let Err(error) = &written
                && !is_behind
            {
                tracing::warn!("the audit log is behind, and is written as soon as that works again: {error:#}");
            }
            is_behind = written.is_err();

            let mut batch = self.batch.lock();
            if batch.records.is_empty() {
                batch.has_task = false;
                return;
            }
        }
    }

    /// Fails if so many records wait that another call must not run.
    pub(crate) fn check_room(&self) -> Result<()> {
        if self.batch.lock().records.len() < MAX_WAITING {
            return Ok(());
        }
        self.flush().context("not run, since the audit log cannot be written")
    }
}

/// The record of a running call. It is logged when dropped, so also if the call is abandoned.
pub(crate) struct Pending {
    log: Arc<Log>,
    record: Record,
    report: Arc<Mutex<Report>>,
    redactor: Arc<Redactor>,
    started: Instant,
}

impl Pending {
    pub(crate) fn report(&self) -> Arc<Mutex<Report>> {
        self.report.clone()
    }

    pub(crate) fn set_arguments(&mut self, args: &str) {
        self.record.arguments = shorten(&self.redactor.redact(args), MAX_ARGUMENT_CHARS).into_owned();
    }

    /// Puts the record on disk before the call runs.
    pub(crate) async fn write_ahead(&mut self) -> Result<()> {
        self.record.approval = self.report.lock().approval.map(Into::into);
        let (store, record) = (self.log.store.clone(), Record { status: "started".into(), ..self.record.clone() });
        let written = tokio::task::spawn_blocking(move || store.write_synced(|db| write(db, &record)));
        self.record.id = Some(written.await??);
        Ok(())
    }

    /// Ends the record, and returns the call's report. `text` has been redacted.
    pub(crate) fn finish(mut self, status: Status, text: &str, redactor: Arc<Redactor>) -> Report {
        if !Arc::ptr_eq(&self.redactor, &redactor) {
            self.record.arguments = redactor.redact(&self.record.arguments).into_owned();
            self.redactor = redactor;
        }
        self.record.status = status.as_str().into();
        self.record.error = (status != Status::Ok).then(|| shorten(text, MAX_ERROR_CHARS).into_owned());
        self.redacted_report()
    }

    fn redacted_report(&self) -> Report {
        let mut report = self.report.lock().clone();
        report.denials.iter_mut().for_each(|denial| *denial = self.redactor.redact(&*denial).into_owned());
        report
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let report = self.redacted_report();
        let (attachments, Report { approval, hosts, folders, denials, .. }) = (report.paths(), report);
        self.record.approval = approval.map(Into::into);
        self.record.touched = Touched { hosts, folders, attachments, denials };
        self.record.micros = Some(self.started.elapsed().as_micros() as i64);
        self.log.add(std::mem::take(&mut self.record));
    }
}
