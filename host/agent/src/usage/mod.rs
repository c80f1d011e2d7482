//! What model calls have used, and the daily budget for them.

mod period;
mod report;
mod total;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rusqlite::{Connection, params};
use toolkeep_config::Price;
use toolkeep_core::model::Usage;
use toolkeep_store::Store;

pub use self::period::Period;
pub use self::report::Report;
use self::total::Total;

/// Refuses a model call once today's budget is spent.
pub(crate) fn check_budget(store: &Store, zone: &TimeZone, budget: u64) -> Result<()> {
    if budget == 0 {
        return Ok(());
    }
    let query = "SELECT total(input_tokens) + total(output_tokens) FROM usage WHERE day = ?";
    let today = day(Timestamp::now(), zone);
    let used: f64 = store.read(|db| db.prepare_cached(query)?.query_one([today], |row| row.get(0)))?;
    ensure!(
        (used as u64) < budget,
        "today's token budget is spent ({used} of {budget}), so no model is called until midnight. Commands \
         still work. To go on now, raise state.daily_token_budget"
    );
    Ok(())
}

/// One request's `usage`, with its cost at `price` unless the provider has reported one.
pub(crate) fn priced(usage: Usage, price: Option<Price>) -> Usage {
    Total::priced(1, usage, price).usage
}

pub(crate) fn record(
    db: &Connection,
    zone: &TimeZone,
    session: &str,
    model: &str,
    usage: Usage,
) -> rusqlite::Result<()> {
    let mut add = db.prepare_cached(
        "INSERT INTO usage (day, at, session, model, requests, input_tokens, cached_tokens, output_tokens, cost)
         VALUES (?1, ?2, ?3, ?4, 1, ?5, ?6, ?7, ?8)
         ON CONFLICT DO UPDATE SET requests = requests + 1, input_tokens = input_tokens + ?5,
             cached_tokens = cached_tokens + ?6, output_tokens = output_tokens + ?7, cost = cost + ?8",
    )?;
    let now = Timestamp::now();
    let [input, cached, output] = [usage.input_tokens, usage.cached_tokens, usage.output_tokens].map(u64::cast_signed);
    add.execute(params![day(now, zone), now.as_millisecond(), session, model, input, cached, output, usage.cost])?;
    Ok(())
}

/// Counts what `session` uses for the task with this `name`, also once that task is gone.
/// Tasks without an `id` share one line of the report.
pub fn name_task(db: &Connection, session: &str, id: Option<i64>, name: &str) -> rusqlite::Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO usage_tasks VALUES (?, ?, ?)")?.execute(params![session, id, name])?;
    Ok(())
}

fn day(time: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(time).date().to_string()
}
