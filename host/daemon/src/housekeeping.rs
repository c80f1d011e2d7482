//! The daemon's regular chores: following the config, warning the owner, and cleaning up.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;
use toolkeep_app::{App, next_tick};

use crate::listeners::Listeners;
use crate::logging::log_failure;
use crate::outbox::{Outbox, UndeliveredReports};
use crate::queue;
use crate::workers::Workers;

const CLEAN_EVERY: Duration = Duration::from_secs(3600);

pub(crate) struct Housekeeper {
    pub(crate) app: Arc<App>,
    pub(crate) listeners: Listeners,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) workers: Arc<Workers>,
    pub(crate) reports: Arc<UndeliveredReports>,
}

impl Housekeeper {
    pub(crate) async fn run(&mut self) {
        let mut last_cleaned: Option<Instant> = None;
        let mut has_warned_of_database = false;
        loop {
            self.listeners.follow_config().await;
            self.workers.stop_turns_of_strangers();
            if let Some(warning) = self.app.take_config_warning() {
                log_failure(self.tell_owners(&warning));
            }
            if !has_warned_of_database && self.app.store().has_moved() {
                has_warned_of_database = true;
                log_failure(self.warn_of_moved_database());
            }
            log_failure(self.reports.post_due());
            if last_cleaned.is_none_or(|time| time.elapsed() >= CLEAN_EVERY) {
                self.start_cleaning();
                last_cleaned = Some(Instant::now());
            }
            next_tick().await;
        }
    }

    fn warn_of_moved_database(&self) -> Result<()> {
        let setup = self.app.setup();
        let warning = format!(
            "{} was moved or replaced while toolkeep has it open. Restart toolkeep now: until then it writes to the \
             old file",
            setup.config.database(&setup.home).display()
        );
        tracing::warn!("{warning}");
        self.tell_owners(&warning)
    }

    /// Sends `text` to the owners' private chats, or logs it when no chat is connected.
    fn tell_owners(&self, text: &str) -> Result<()> {
        let chats = self.app.owner_chats();
        if chats.is_empty() {
            tracing::info!("with no chat connected, this is not sent: {text}");
        }
        for chat in &chats {
            self.outbox.post_text(chat, text)?;
        }
        Ok(())
    }

    fn start_cleaning(&self) {
        let app = self.app.clone();
        tokio::spawn(async move { app.prune_daily().await });
        let app = self.app.clone();
        tokio::task::spawn_blocking(move || {
            log_failure(app.sweep_inbox());
            log_failure(queue::forget_old(app.store()));
            log_failure(app.jobs().prune());
            log_failure(app.forget_old_group_messages());
        });
    }
}
