//! A skill's store. It is kept by the skill's name, so it survives updates.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use toolkeep_store::Store;

/// What a row costs beyond its key and value, so that tiny ones are bounded too.
const ROW_BYTES: i64 = 128;

pub(crate) struct Storage {
    pub(crate) store: Store,
    pub(crate) skill: String,
}

impl Storage {
    pub(crate) fn clear(&self) -> Result<()> {
        self.store.write(|db| db.execute("DELETE FROM plugin_store WHERE skill = ?", [&self.skill]).map(drop))
    }
}

impl toolkeep_sandbox::Store for Storage {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let query = "SELECT value FROM plugin_store WHERE skill = ? AND key = ?";
        self.store.read(|db| db.prepare_cached(query)?.query_one([&self.skill, key], |row| row.get(0)).optional())
    }

    fn set(&self, key: &str, value: &[u8], quota: u64) -> Result<bool> {
        let size = (key.len() + value.len()) as i64 + ROW_BYTES;
        self.store.write(|db| {
            let others = "SELECT coalesce((SELECT bytes FROM plugin_store_sizes WHERE skill = ?1), 0)
                 - coalesce((SELECT bytes FROM plugin_store WHERE skill = ?1 AND key = ?2), 0)";
            let others: i64 = db.prepare_cached(others)?.query_one([&self.skill, key], |row| row.get(0))?;
            let fits = others + size <= quota as i64;
            if fits {
                let mut upsert = db.prepare_cached(
                    "INSERT INTO plugin_store VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET bytes = ?3, value = ?4",
                )?;
                upsert.execute(params![self.skill, key, size, value])?;
            }
            Ok(fits)
        })
    }

    fn delete(&self, key: &str) -> Result<()> {
        self.store.write(|db| {
            db.execute("DELETE FROM plugin_store WHERE skill = ? AND key = ?", [&self.skill, key]).map(drop)
        })
    }

    fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.store.read(|db| {
            let mut from =
                db.prepare_cached("SELECT key FROM plugin_store WHERE skill = ? AND key >= ? ORDER BY key")?;
            let keys = from.query_map([&self.skill, prefix], |row| row.get::<_, String>(0))?;
            keys.take_while(|key| key.as_ref().map_or(true, |key| key.starts_with(prefix))).collect()
        })
    }
}
