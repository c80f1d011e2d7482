//! Chats that get another id, as a group does when it becomes a supergroup.
//!
//! The move is recorded at once, and from then on the old chat's courier forwards its letters. What a turn works on
//! (the session, facts, tasks and queue) is handed over by the old chat's worker, between two messages. The record
//! stays, since a config may name the old id for ever.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use toolkeep_channels::Place;
use toolkeep_store::Store;

use crate::Daemon;

/// Each chat that has moved, with where it is now.
pub(crate) struct Moves(Mutex<HashMap<String, Place>>);

impl Moves {
    /// Also completes the moves that a kill cut short.
    pub(crate) fn load(store: &Store) -> Result<Self> {
        let query = "SELECT old, new FROM moved_chats";
        let rows: Vec<(String, String)> =
            store.read(|db| db.prepare(query)?.query_map([], |row| row.try_into())?.collect())?;
        let mut moves = HashMap::new();
        for (old, new) in rows {
            let new = Place::parse(&new).with_context(|| format!("{old} has moved to {new}, which is no chat"))?;
            hand_over(store, &old, &new)?;
            moves.insert(old, new);
        }
        Ok(Self(Mutex::new(moves)))
    }

    /// Where `chat` is now, if it has moved.
    pub(crate) fn destination(&self, chat: &str) -> Option<Place> {
        self.0.lock().get(chat).cloned()
    }

    /// The id that `chat` had before, if it has moved.
    pub(crate) fn origin(&self, chat: &str) -> Option<String> {
        self.0.lock().iter().find(|(_, new)| new.to_string() == chat).map(|(old, _)| old.clone())
    }
}

impl Daemon {
    /// Records that `old` has the id `new_id` now, and says whether it counts as moved. A chat moves once, so that no
    /// answer of a service can send a letter round in circles.
    pub(crate) fn follow_move(self: &Arc<Self>, old: &Place, new_id: &str) -> Result<bool> {
        let new = old.service.chat_with(new_id);
        let (old_name, new_name) = (old.to_string(), new.to_string());
        let mut moves = self.moves.0.lock();
        if moves.contains_key(&old_name) {
            return Ok(true);
        }
        if *old == new || moves.contains_key(&new_name) || moves.values().any(|known| known == old) {
            return Ok(false);
        }
        let insert = "REPLACE INTO moved_chats (old, new) VALUES (?, ?)";
        self.store.write_synced(|db| db.execute(insert, [&old_name, &new_name]))?;
        moves.insert(old_name.clone(), new);
        drop(moves);

        tracing::info!("{old_name} is now {new_name}");
        self.wake_courier(old);
        self.wake_worker(old_name);
        Ok(true)
    }
}

/// Gives `new` all that belongs to `old`. Where both have a session, or a fact of one name, the newer holds. No
/// turn may be under way in either.
pub(crate) fn hand_over(store: &Store, old: &str, new: &Place) -> Result<()> {
    let name = new.to_string();
    store.write(|db| {
        let drop_older = "DELETE FROM facts WHERE user IN (?1, ?2) AND EXISTS (
                              SELECT 1 FROM facts AS newer
                              WHERE newer.user IN (?1, ?2) AND newer.id > facts.id
                                  AND newer.category = facts.category AND newer.key = facts.key)";
        db.execute(drop_older, [old, &name])?;
        if db.execute("UPDATE facts SET user = ?2 WHERE user = ?1", [old, &name])? > 0 {
            // A session is told only of facts that are newer than the last that it knows.
            db.execute("UPDATE sessions SET facts_told = 0 WHERE user = ?", [&name])?;
        }
        db.execute("UPDATE sessions SET user = ?2 WHERE user = ?1", [old, &name])?;
        db.execute("UPDATE OR IGNORE chats SET id = ?2 WHERE id = ?1", [old, &name])?;
        // A message's id would name another message in the new chat.
        let move_waiting = "UPDATE incoming SET chat = ?2, message_id = NULL,
                                message = json_set(message, '$.place.chat', ?3, '$.conversation.chat', ?3, '$.id', NULL)
                            WHERE chat = ?1 AND message IS NOT NULL";
        db.execute(move_waiting, [old, &name, &new.chat])?;
        toolkeep_schedule::move_chat(db, old, &name)
    })
}
