//! Keeps what one request has prepared until a later one asks for it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::sleep;

use crate::frame::{Error, Result};

const KEPT_MINUTES: u64 = 30;
/// Each may hold a whole download, so the oldest gives way to a new one.
const MAX_HELD: usize = 8;

/// Values under random ids. Each is dropped after a while, so that an idle daemon gets its memory back.
pub(super) struct Held<T>(Mutex<Vec<(String, T)>>);

impl<T> Default for Held<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Send + 'static> Held<T> {
    /// Keeps `value`, and returns its id.
    pub(super) fn add(self: &Arc<Self>, value: T) -> Result<String> {
        let id = toolkeep_secrets::new_token()?;
        self.put(id.clone(), value);
        Ok(id)
    }

    /// Keeps `value` under an `id` that it had before.
    pub(super) fn put(self: &Arc<Self>, id: String, value: T) {
        let mut all = self.0.lock();
        if all.len() == MAX_HELD {
            all.remove(0);
        }
        all.push((id.clone(), value));
        let held = self.clone();
        tokio::spawn(async move {
            sleep(Duration::from_secs(KEPT_MINUTES * 60)).await;
            held.0.lock().retain(|(other, _)| *other != id);
        });
    }

    /// Gives the value up, so that no other request can have it.
    pub(super) fn take(&self, id: &str) -> Result<T> {
        let mut all = self.0.lock();
        let place = all.iter().position(|(own, _)| own == id).ok_or_else(gone)?;
        Ok(all.remove(place).1)
    }

    /// What `look` makes of the value, which stays.
    pub(super) fn with<R>(&self, id: &str, look: impl FnOnce(&T) -> R) -> Result<R> {
        self.0.lock().iter().find(|(own, _)| own == id).map(|(_, value)| look(value)).ok_or_else(gone)
    }
}

fn gone() -> Error {
    Error::not_found(format!("that has been used, or is over {KEPT_MINUTES} minutes old; begin again"))
}
