//! What model calls have used, and the daily budget for them.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rusqlite::{Connection, params};
use toolkeep_core::model::Usage;
use toolkeep_store::Store;

use crate::SessionId;

/// What has been used today, by all sessions.
pub fn today(store: &Store, zone: &TimeZone) -> Result<Usage> {
    sum(store, "day", &day(zone))
}

/// What one session has used.
pub fn of_session(store: &Store, session: &SessionId) -> Result<Usage> {
    sum(store, "session", session.name())
}

/// Refuses a model call once today's budget is spent.
pub(crate) fn check_budget(store: &Store, zone: &TimeZone, budget: u64) -> Result<()> {
    if budget > 0 {
        let used = today(store, zone)?.tokens();
        ensure!(
            used < budget,
            "today's token budget is spent ({used} of {budget}), so no model is called until midnight. Commands \
             still work. To go on now, raise state.daily_token_budget"
        );
    }
    Ok(())
}

pub(crate) fn record(
    db: &Connection,
    zone: &TimeZone,
    session: &str,
    model: &str,
    usage: Usage,
) -> rusqlite::Result<()> {
    let mut add = db.prepare_cached(
        "INSERT INTO usage VALUES (?1, ?2, ?3, 1, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET requests = requests + 1,
             input_tokens = input_tokens + ?4, cached_tokens = cached_tokens + ?5,
             output_tokens = output_tokens + ?6, cost = cost + ?7",
    )?;
    let [input, cached, output] = [usage.input_tokens, usage.cached_tokens, usage.output_tokens].map(u64::cast_signed);
    add.execute(params![day(zone), session, model, input, cached, output, usage.cost]).map(drop)
}

fn day(zone: &TimeZone) -> String {
    zone.to_datetime(Timestamp::now()).date().to_string()
}

fn sum(store: &Store, column: &'static str, value: &str) -> Result<Usage> {
    let query = format!(
        "SELECT total(input_tokens), total(cached_tokens), total(output_tokens), total(cost) FROM usage WHERE {column} = ?"
    );
    let (input, cached, output, cost): (f64, f64, f64, f64) =
        store.read(|db| db.prepare_cached(&query)?.query_one([value], |row| row.try_into()))?;
    Ok(Usage { input_tokens: input as u64, cached_tokens: cached as u64, output_tokens: output as u64, cost })
}
