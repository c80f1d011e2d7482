//! Long runs, most of them with kills at random moments. `SOAK_KILLS` says how many, and `SOAK_SEED` chooses them.

#[cfg(target_os = "linux")]
mod calls;
mod channel;
mod events;
mod kills;
mod orders;
mod processes;
mod provider;
mod upkeep;
mod verdict;

use rusqlite::types::FromSql;

use crate::support::Home;

#[track_caller]
fn query<T: FromSql>(home: &Home, sql: &str) -> T {
    home.database().query_one(sql, [], |row| row.get(0)).unwrap()
}

#[track_caller]
fn check_database(home: &Home) {
    assert_eq!(query::<String>(home, "PRAGMA integrity_check"), "ok");
}
