//! Goes on with the messages from the page that a restart has cut off, by the rules that hold for a chat's.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, Row};

use super::send::{Work, for_model};
use super::stored::{self, Kind};
use crate::app::App;
use crate::audience::PageTurn;
use crate::commands::CommandLine;

/// A message that has been cut off more often than this may be what kills toolkeep, and is given up.
const MAX_RESUMPTIONS: u32 = 2;

/// A message that has had no answer.
struct Unanswered {
    session: String,
    id: String,
    text: String,
    sender: Option<i64>,
    /// How often its turn has been started.
    starts: u32,
    /// The latest that anyone has said in its session since its turn began.
    latest_said: Option<String>,
}

impl App {
    pub(super) fn resume_page_turns(self: &Arc<Self>) -> Result<()> {
        for message in self.store().read(unanswered)? {
            let turn = PageTurn { session: message.session.parse()?, id: message.id.clone() };
            let Err(reason) = self.resume_page_turn(&turn, &message) else { continue };
            self.store().write(|db| {
                if message.starts == 0 {
                    stored::begin(db, &turn)?;
                }
                stored::settle(db, &turn)
            })?;
            self.show_text(&turn, Kind::Error, &format!("I could not answer: {reason:#}."));
        }
        Ok(())
    }

    fn resume_page_turn(self: &Arc<Self>, turn: &PageTurn, message: &Unanswered) -> Result<()> {
        let Unanswered { text, starts, .. } = message;
        let sender = self.web_keys()?.into_iter().find(|key| Some(key.id) == message.sender);
        let sender = sender.context("toolkeep was restarted, and the sender of that message is signed out")?;
        ensure!(
            *starts == 0 || CommandLine::parse(text).is_none(),
            "a restart cut that command off. It may have taken effect, so I did not repeat it"
        );
        ensure!(
            *starts <= MAX_RESUMPTIONS,
            "toolkeep ended {starts} times while it worked on that message, so I have given it up"
        );

        let work = match &message.latest_said {
            None => Work::Message(text.clone(), self.store().read(|db| stored::files_of(db, turn))?),
            Some(latest) => {
                ensure!(
                    latest == for_model(text),
                    "toolkeep was restarted, and this session has gone on elsewhere since. Ask again"
                );
                Work::Resume
            }
        };
        self.start_page_turn(&sender, turn.clone(), work);
        Ok(())
    }
}

/// The oldest is first.
fn unanswered(db: &Connection) -> rusqlite::Result<Vec<Unanswered>> {
    let query = "SELECT session, key, text, sender, starts, (
                     SELECT messages.text FROM messages
                     WHERE page_items.kind = 'begun' AND messages.session = page_items.session
                         AND messages.id > follows AND role = 'user'
                     ORDER BY messages.id DESC LIMIT 1
                 ) FROM page_items WHERE kind IN ('waiting', 'begun') ORDER BY id";
    let read = |row: &Row<'_>| {
        let (session, id, text, sender, starts, latest_said) = row.try_into()?;
        Ok(Unanswered { session, id, text, sender, starts, latest_said })
    };
    db.prepare(query)?.query_map([], read)?.collect()
}
