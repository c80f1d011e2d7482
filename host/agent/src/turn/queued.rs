//! What a turn from a queue can do besides: take in later messages, and go on after a kill.

use std::sync::Arc;

use anyhow::Result;
use rusqlite::params;
use toolkeep_core::{Caller, Mark, Message, Role, ToolCall};

use super::Turn;
use crate::session::{interrupted, last_taken};

impl Turn<'_> {
    /// `caller` for one call, whose start is then stored.
    pub(super) fn caller_of(&self, call: &ToolCall, caller: &Caller) -> Caller {
        let (store, session, id) = (self.agent.store.clone(), self.session.id.name().clone(), call.id.clone());
        let update = "UPDATE sessions SET started = json_insert(started, '$[#]', ?) WHERE id = ?";
        let record = move || store.write(|db| db.prepare_cached(update)?.execute(params![id, session]).map(drop));
        Caller { on_start: self.queue.map(|_| Arc::new(record) as _), ..caller.clone() }
    }

    /// Takes up the session's last turn with the mark that it had. Returns its calls that never began.
    pub(super) fn resume(&mut self) -> Result<Vec<ToolCall>> {
        let so_far = self.session.messages[self.session.turn_start()..].iter().map(|stored| &stored.message);
        so_far.clone().for_each(|message| Mark::raise(&mut self.caller.mark, &message.any_mark()));
        self.rounds = so_far.filter(|message| !message.calls.is_empty()).count() as u32;

        let (query, id) = ("SELECT started FROM sessions WHERE id = ?", self.session.id.name());
        let started: String = self.agent.store.read(|db| db.query_one(query, [id], |row| row.get(0)))?;
        let started: Vec<String> = serde_json::from_str(&started)?;
        let (begun, rest): (Vec<_>, Vec<_>) =
            self.session.open_calls().into_iter().partition(|call| started.contains(&call.id));
        self.session.append(begun.iter().map(interrupted).collect())?;
        self.rounds -= u32::from(!rest.is_empty());
        Ok(rest)
    }

    /// Adds what the person has written since the turn began.
    pub(super) fn take_in_later_messages(&mut self) -> Result<()> {
        let Some(queue) = self.queue.filter(|_| !self.caller.cancel.is_cancelled()) else { return Ok(()) };
        let (id, later) = (self.session.id.clone(), queue.after(last_taken(&self.agent.store, &self.session.id)?)?);
        let Some(last) = later.last().map(|input| input.number) else { return Ok(()) };
        let mut note = String::from("The user wrote this while you worked");
        for input in later.iter().filter(|input| !input.note.is_empty()) {
            note.extend(["\n", &input.note]);
        }
        let text = later.into_iter().map(|input| input.text).collect::<Vec<_>>().join("\n");
        self.note_urls(&text)?;
        // Some servers take a person's message only after one of the model's.
        let joined = Message { note, joins: true, mark: self.caller.mark.clone(), ..Message::new(Role::User, text) };
        let messages = vec![Message::new(Role::Assistant, "…"), joined];
        let update = "UPDATE sessions SET last_taken = ? WHERE id = ?";
        self.session.append_with(messages, |db| db.execute(update, params![last, id.name()]).map(drop))
    }
}
