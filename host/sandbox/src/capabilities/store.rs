//! Storage that outlives a call.

use super::bindings::wit::toolkeep::plugin::store;
use super::bindings::wit::toolkeep::plugin::types::Error;
use crate::host::{Denial, Store};
use crate::limits::Limit;
use crate::state::State;

const MAX_KEY_BYTES: usize = 1024;

impl State {
    fn with_store<T>(&self, key: &str, work: impl FnOnce(&dyn Store) -> anyhow::Result<T>) -> Result<T, Error> {
        let Some(store) = &self.call.grants.store else {
            self.call.host.denied(Denial::Store);
            return Err(Error::Denied("the store is not granted".into()));
        };
        if key.len() > MAX_KEY_BYTES {
            return Err(Error::Limit(format!("a key holds at most {MAX_KEY_BYTES} bytes")));
        }
        work(&**store).map_err(|error| Error::Failed(format!("{error:#}")))
    }
}

impl store::Host for State {
    fn get(&mut self, key: String) -> Result<Option<Vec<u8>>, Error> {
        self.with_store(&key, |store| store.get(&key))
    }

    fn set(&mut self, key: String, value: Vec<u8>) -> Result<(), Error> {
        let quota = self.call.grants.amount(Limit::StoreMb);
        let fitted = self.with_store(&key, |store| store.set(&key, &value, quota))?;
        if fitted { Ok(()) } else { Err(self.call.over_quota(Limit::StoreMb)) }
    }

    fn delete(&mut self, key: String) -> Result<(), Error> {
        self.with_store(&key, |store| store.delete(&key))
    }

    fn keys(&mut self, prefix: String) -> Result<Vec<String>, Error> {
        self.with_store(&prefix, |store| store.keys(&prefix))
    }
}
