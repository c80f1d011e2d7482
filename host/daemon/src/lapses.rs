//! Tells the owner once of each sign-in that has lapsed, and takes up what has waited for one.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;
use toolkeep_app::{App, next_tick};
use toolkeep_config::files::Stamp;

use crate::logging::log_failure;
use crate::outbox::Outbox;

/// A task may begin to wait just after the login that it waits for, and then no file changes any more.
const LOOK_AT_LEAST_EVERY: Duration = Duration::from_secs(60);

/// Any process may meet a lapse or sign in, so this goes by the files.
pub(crate) async fn watch(app: Arc<App>, outbox: Arc<Outbox>) {
    let home = app.setup().home;
    let mut last_look: Option<([Stamp; 3], Instant)> = None;
    loop {
        let stamps = [home.secrets(), home.skills_lock(), home.config()].map(|file| Stamp::of(&file));
        if last_look.is_none_or(|(seen, at)| seen != stamps || at.elapsed() >= LOOK_AT_LEAST_EVERY) {
            last_look = Some((stamps, Instant::now()));
            log_failure(tell_of_lapses(&app, &outbox));
            log_failure(app.resume_after_sign_in().await);
        }
        next_tick().await;
    }
}

fn tell_of_lapses(app: &App, outbox: &Outbox) -> Result<()> {
    for lapsed in app.untold_lapses()? {
        let chats = app.owner_chats();
        if chats.is_empty() {
            tracing::warn!("{}", lapsed.message('/'));
        }
        for chat in &chats {
            outbox.post_text(chat, &lapsed.message(app.command_prefix(chat)))?;
        }
        app.mark_lapse_as_told(&lapsed)?;
    }
    Ok(())
}
