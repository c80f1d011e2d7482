//! Sends the stored notices, and tells the model of them in the chat's next turn.

use std::sync::Arc;

use anyhow::Result;
use rusqlite::OptionalExtension;
use toolkeep_agent::Input;
use toolkeep_channels::Place;
use toolkeep_channels::markup::Text;
use toolkeep_config::PermissionMode;
use toolkeep_core::text::printable;
use toolkeep_schedule::{Notice, clock, notices};

use crate::Daemon;
use crate::outbox::Letter;

/// A notice that waited longer for a daemon says when it was written.
const STALE_MS: i64 = 60_000;

impl Daemon {
    /// Moves some of those that wait into the outbox. Returns whether there were any.
    pub(crate) fn announce(self: &Arc<Self>) -> Result<bool> {
        let waiting = notices::list(&self.store, None)?;
        for (id, notice) in &waiting {
            let services = self.live.services();
            let notice = Notice { text: services.secrets.redactor()?.redact(&notice.text).into(), ..notice.clone() };
            let mut text = if notice.is_answer { Text::markdown(&notice.text) } else { Text::plain(&notice.text) }
                .then_aside(&notice.aside);
            if clock::now() - notice.at > STALE_MS {
                text = text.then_aside(&format!(
                    "This is late: it is from {}.",
                    clock::tell(notice.at, &services.config.time_zone()?)
                ));
            }
            let places = if self.role_of(&notice.maker).is_some() { self.places_for(&notice)? } else { Vec::new() };
            let letters = places.iter().flat_map(|place| Letter::all_of(place, text.clone())).collect();
            let chats: Vec<String> = places.iter().map(Place::to_string).collect();
            self.post(letters, |db| notices::sent(db, *id, &notice, &chats))?;
            if places.is_empty() {
                tracing::info!("with no chat to send it to, {} says: {}", notice.source, printable(&text.unstyled()));
            }
        }
        Ok(!waiting.is_empty())
    }

    /// The owner gets what is for a chat that cannot be found.
    fn places_for(&self, notice: &Notice) -> Result<Vec<Place>> {
        let (config, mut places) = (self.config(), Vec::new());
        for name in &notice.chats {
            let query = "SELECT id FROM chats WHERE session = ?";
            let chat: Option<String> =
                self.store.read(|db| db.query_row(query, [name], |row| row.get(0)).optional())?;
            let place = Place::parse(chat.as_ref().unwrap_or(name)).filter(|place| place.service.is_on(&config));
            let place = place.map(|place| self.moves.destination(&place.to_string()).unwrap_or(place));
            for place in place.map_or_else(|| self.owners_places(), |place| vec![place]) {
                places.extend((!places.contains(&place)).then_some(place));
            }
        }
        Ok(if notice.chats.is_empty() { self.owners_places() } else { places })
    }

    /// Adds to `input` what `chat` has been sent since its last turn, and returns the number of the last of that.
    pub(crate) fn recall_notices(&self, chat: &str, input: &mut Input) -> Result<i64> {
        let (config, sent) = (self.config(), notices::list(&self.store, Some(chat))?);
        for (_, Notice { text, source, mark, at, is_answer, .. }) in &sent {
            let heading =
                format!("On {} this chat got a message from {source}", clock::tell(*at, &config.time_zone()?));
            // The model's own words stay in a context, as they do after any marked turn.
            let is_own = *is_answer && config.terminal.permission_mode != PermissionMode::Cautious;
            let (part, line) = match mark.as_ref().filter(|_| !is_own) {
                Some(mark) => {
                    toolkeep_core::Mark::raise(&mut input.mark, &Some(mark.clone()));
                    input.quotes_the_bot = true;
                    (&mut input.quote, format!("{heading}:\n{text}"))
                }
                None => (&mut input.note, format!("{heading}: {}", serde_json::json!(text))),
            };
            part.extend([if part.is_empty() { "" } else { "\n" }, &line]);
        }
        Ok(sent.last().map_or(0, |(id, _)| *id))
    }
}
