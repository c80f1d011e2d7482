//! When each holder of grants last used them. This is kept beside the log, which is too long to search for it.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::{Connection, params};
use toolkeep_core::Status;
use toolkeep_store::Store;

use super::holder::Holder;
use super::record::Record;

const CALL: &str = "call";
const HOST: &str = "host";
const TOOL: &str = "tool";

/// The latest times at which a holder did things, in milliseconds since 1970.
#[derive(Default)]
pub struct LastUses {
    /// When it last ran.
    pub call: Option<i64>,
    /// When it last reached each host or mail server.
    pub hosts: Vec<(String, i64)>,
    /// When it last called each other tool.
    pub tools: Vec<(String, i64)>,
}

impl LastUses {
    /// What all of `holders` did, which are the names of one skill or server.
    pub fn of(store: &Store, holders: &[Holder]) -> Result<Self> {
        store.read(|db| {
            let mut query = db.prepare_cached("SELECT kind, target, at FROM last_uses WHERE holder = ?")?;
            let mut uses = Self::default();
            for holder in holders {
                for row in query.query_map([holder], |row| <(String, String, i64)>::try_from(row))? {
                    let (kind, target, at) = row?;
                    match kind.as_str() {
                        HOST => uses.hosts.push((target, at)),
                        TOOL => uses.tools.push((target, at)),
                        _ => uses.call = uses.call.max(Some(at)),
                    }
                }
            }
            Ok(uses)
        })
    }
}

/// The uses in one batch of records. Each is written once, however many calls repeat it.
#[derive(Default)]
pub(super) struct NewUses<'a>(BTreeMap<(&'a Holder, &'static str, &'a str), Use>);

struct Use {
    at: i64,
    record: Option<i64>,
}

impl<'a> NewUses<'a> {
    /// Notes what `record` has used. `id` is the number under which it is stored, if it is.
    pub(super) fn add(&mut self, record: &'a Record, id: impl Into<Option<i64>>) {
        let id = id.into();
        let at = record.started_at;
        let has_run = record.status == Status::Ok.as_str() || record.status == Status::Failed.as_str();
        if let Some(holder) = &record.holder {
            for host in &record.touched.hosts {
                self.0.insert((holder, HOST, host.as_str()), Use { at, record: id });
            }
            if has_run || !record.touched.hosts.is_empty() {
                self.0.insert((holder, CALL, ""), Use { at, record: None });
            }
        }
        if has_run && let Some(plugin) = &record.called_by {
            self.0.insert((plugin, TOOL, record.tool.as_str()), Use { at, record: None });
        }
    }

    pub(super) fn write(self, db: &Connection) -> rusqlite::Result<()> {
        let upsert = "INSERT INTO last_uses VALUES (?1, ?2, ?3, ?4, ?5)
                      ON CONFLICT DO UPDATE SET at = ?4, record = coalesce(?5, record) WHERE at <= ?4";
        for ((holder, kind, target), Use { at, record }) in self.0 {
            db.prepare_cached(upsert)?.execute(params![holder, kind, target, at, record])?;
        }
        Ok(())
    }
}
