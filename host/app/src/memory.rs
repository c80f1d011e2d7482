//! Lets the owner search, change, import and export their memory, and keeps its index up to date.

mod corrections;
mod erasures;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{Instant, sleep};
use toolkeep_core::names::OWNER;
use toolkeep_core::text::one_line;
use toolkeep_memory::{Fact, Found, Imported, IndexProgress, facts};

pub use self::erasures::Erasable;
use crate::app::App;
use crate::tick::next_tick;

const CHECK_EVERY: Duration = Duration::from_secs(3);
/// A search looks at the notes itself, so this only keeps their vectors from falling behind.
const FOLLOW_NOTES_EVERY: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(300);

impl App {
    /// The best `limit` results for `query` among the owner's facts, past messages and notes.
    pub async fn search_memory(&self, query: &str, limit: usize) -> Result<Found> {
        self.services().memory.search(OWNER, query, limit).await
    }

    /// The owner's facts, the pinned ones first and then the newest.
    pub fn list_facts(&self) -> Result<Vec<Fact>> {
        facts::all(self.store(), OWNER)
    }

    /// What `fact` said before it was corrected, the oldest first.
    pub fn history_of(&self, fact: &Fact) -> Result<Vec<Fact>> {
        facts::history(self.store(), fact)
    }

    /// Pins or unpins the owner's fact that has this `key`, and returns it.
    pub fn pin_fact(&self, key: &str, is_pinned: bool) -> Result<Fact> {
        let fact = Fact { is_pinned, ..self.owners_fact(key)? };
        facts::save(self.store(), OWNER, &fact, &[])?;
        Ok(fact)
    }

    /// The owner's fact that has this `key`, alone or as `category/key`.
    pub fn owners_fact(&self, key: &str) -> Result<Fact> {
        facts::named(self.store(), OWNER, None, key)?.with_context(|| {
            format!(
                "no fact has the key \"{}\". `toolkeep memory list` shows the keys, and `toolkeep memory forget --text \
                 WORDS` erases something that was only said",
                one_line(key, 100)
            )
        })
    }

    /// Takes in the file or folder at `path` as the owner's own history, and indexes it by its words.
    pub async fn import_memory(&self, path: &Path) -> Result<Imported> {
        let services = self.services();
        let setup = services.setup.clone();
        let path = path.to_owned();
        let imported = tokio::task::spawn_blocking(move || toolkeep_memory::import(&setup, &path)).await??;
        services.memory.index_words().await?;
        Ok(imported)
    }

    /// Writes the owner's facts and sessions, as [`import_memory`](Self::import_memory) reads them. This blocks.
    pub fn export_memory(&self, out: &mut dyn Write) -> Result<()> {
        toolkeep_memory::export_all(self.store(), out)
    }

    /// Brings the index up to date, and returns the number of its passages.
    pub async fn index_memory(&self, tell: &(dyn Fn(IndexProgress<'_>) + Sync)) -> Result<u32> {
        self.services().memory.index(tell).await
    }

    /// Has the embedding model read whatever is new, for as long as this process runs. With no model it does nothing.
    pub async fn keep_memory_indexed(self: Arc<Self>) {
        loop {
            let config = self.config();
            let has_changed = async {
                while Arc::ptr_eq(&config, &self.config()) {
                    next_tick().await;
                }
            };
            // Work that is under way stops at once, since the owner may have just turned the model off.
            tokio::select! {
                () = has_changed => {}
                () = self.index_under_one_config() => {}
            }
        }
    }

    async fn index_under_one_config(&self) {
        let services = self.services_in_use();
        let memory = &services.memory;
        if !memory.has_model() {
            return std::future::pending().await;
        }
        let has_notes = !services.setup.config.memory.folders.is_empty();
        let mut last_run: Option<Instant> = None;
        loop {
            let are_notes_due = has_notes && last_run.is_none_or(|time| time.elapsed() >= FOLLOW_NOTES_EVERY);
            if are_notes_due || memory.is_behind().unwrap_or(false) {
                if let Err(error) = memory.index(&|_| ()).await {
                    tracing::warn!("memory is searched by words alone for now: {error:#}");
                    sleep(RETRY_AFTER).await;
                }
                last_run = Some(Instant::now());
            }
            sleep(CHECK_EVERY).await;
        }
    }
}
