//! What a restored database was still to do. The original has done it since, or it has gone stale.

use anyhow::Result;
use toolkeep_store::Store;

/// Drops the messages that wait for an answer or for delivery, and the due times that have passed.
pub fn drop_pending(store: &Store) -> Result<()> {
    store.write(|db| {
        // A message's key stays, so that a second delivery of it is still known.
        db.execute_batch(
            "UPDATE incoming SET message = NULL WHERE message IS NOT NULL;
             DELETE FROM outbox; DELETE FROM undelivered; DELETE FROM drafts; DELETE FROM awaited; DELETE FROM pairing",
        )?;
        toolkeep_schedule::skip_past(db)
    })
}
