//! Shows the app's events on the page.

use std::sync::Arc;

use anyhow::Result;
use toolkeep_core::text::{one_line, visible};

use super::item::{CallStatus, Content, Tone};
use super::live::LiveTurn;
use super::stored::{self, Kind, NewItem};
use crate::app::App;
use crate::audience::{Audience, PageTurn};
use crate::events::Event;

impl App {
    /// Has the page follow the app's events, and goes on with the messages that a restart cut off. This is for the daemon.
    pub fn start_page(self: &Arc<Self>) -> Result<()> {
        let app = Arc::downgrade(self);
        self.subscribe(move |audience, event| {
            if let Some(app) = app.upgrade() {
                app.show_on_page(audience, event);
            }
        });
        self.resume_page_turns()
    }

    /// Shows a notice that no chat can take in the session where the owner last wrote on the page, if there is one.
    pub fn leave_on_page(&self, text: &str) -> Result<()> {
        let Some(session) = self.store().read(stored::latest_session)? else { return Ok(()) };
        let session = session.parse()?;
        self.store().write(|db| NewItem { kind: Kind::Info, text, file: None }.add(db, &session, None))?;
        self.live.note_stored_change();
        Ok(())
    }

    fn show_on_page(&self, audience: &Audience, event: Event<'_>) {
        match (audience, event) {
            (_, Event::Asked(_) | Event::Settled(..)) => self.live.wake(),
            (Audience::Page(Some(turn)), Event::Notice(text) | Event::Message(text)) => {
                self.show_text(turn, Kind::Info, text);
            }
            (Audience::Page(Some(turn)), Event::CallReport { denials, receipts, attachments }) => {
                denials.iter().for_each(|denial| self.show_text(turn, Kind::Denied, &visible(denial)));
                receipts.iter().for_each(|receipt| self.show_text(turn, Kind::Sent, &visible(receipt)));
                for attachment in attachments {
                    if let Err(error) = self.show_attachment(turn, attachment) {
                        let path = one_line(&attachment.path.to_string_lossy(), 300);
                        self.show_text(turn, Kind::Error, &format!("I cannot show {path}: {error:#}."));
                    }
                }
            }
            (Audience::Page(Some(turn)), _) => _ = self.live.change(turn, |live| show_progress(live, event)),
            _ => {}
        }
    }

    pub(super) fn show_text(&self, turn: &PageTurn, kind: Kind, text: &str) {
        self.show_item(turn, &NewItem { kind, text, file: None });
    }

    /// Stores `new`, and shows it at once.
    pub(super) fn show_item(&self, turn: &PageTurn, new: &NewItem<'_>) {
        let content = match self.store().write(|db| new.add(db, &turn.session, Some(&turn.id))) {
            Ok(stored) => stored.into_item().map(|item| item.content),
            Err(error) => {
                tracing::warn!("the web page has lost a notice: {error:#}");
                Some(Content::Notice { tone: Tone::Error, text: format!("{error:#}") })
            }
        };
        if content.is_some_and(|content| self.live.change(turn, |live| live.push(content)).is_none()) {
            self.live.note_stored_change();
        }
    }
}

fn show_progress(live: &mut LiveTurn, event: Event<'_>) {
    match event {
        Event::Text(more) => match live.draft() {
            Some(text) => text.push_str(more),
            None => live.push(Content::Assistant { text: more.into() }),
        },
        Event::Restart(_) => live.draft().into_iter().for_each(String::clear),
        Event::CallStarted(call) => live.push(Content::call(call.clone(), CallStatus::Running)),
        Event::CallProgress(line) => live.edit_latest(|content| {
            let Content::Call { status: CallStatus::Running, progress, .. } = content else { return false };
            *progress = Some(line.into());
            true
        }),
        Event::CallEnded(call, outcome) => {
            live.edit_latest(|content| {
                content.take_result(&call.id, outcome.status, &outcome.text, &outcome.report.labels)
            });
        }
        _ => {}
    }
}
