//! Following a chat that has got another id.

use rusqlite::Connection;

/// Gives the chat `new` the jobs that were made in `old`, and the notices that its next turn is to be told of.
pub fn move_chat(db: &Connection, old: &str, new: &str) -> rusqlite::Result<()> {
    for update in [
        "UPDATE jobs SET maker = json_set(maker, '$.chat', ?2) WHERE maker ->> 'chat' = ?1",
        "UPDATE jobs SET maker = json_set(maker, '$.user', ?2) WHERE maker ->> 'user' = ?1",
        "UPDATE notices SET sent_in = ?2 WHERE sent_in = ?1",
    ] {
        db.execute(update, [old, new])?;
    }
    Ok(())
}
