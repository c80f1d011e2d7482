//! `/stop` and `/status`, which act on the queues and so cannot wait in them.

use std::sync::Arc;

use anyhow::Result;
use tokio::time::Instant;
use toolkeep_agent::SessionId;
use toolkeep_app::{App, ChatSession, Role};
use toolkeep_channels::IncomingMessage;

use crate::moves::Moves;
use crate::outbox::Outbox;
use crate::queue;
use crate::timekeeper::Timekeeper;
use crate::workers::Workers;

pub(crate) struct InstantCommands {
    app: Arc<App>,
    outbox: Arc<Outbox>,
    workers: Arc<Workers>,
    timekeeper: Arc<Timekeeper>,
    moves: Arc<Moves>,
    started: Instant,
}

impl InstantCommands {
    pub(crate) fn new(
        app: &Arc<App>,
        outbox: &Arc<Outbox>,
        workers: &Arc<Workers>,
        timekeeper: &Arc<Timekeeper>,
        moves: &Arc<Moves>,
    ) -> Self {
        Self {
            app: app.clone(),
            outbox: outbox.clone(),
            workers: workers.clone(),
            timekeeper: timekeeper.clone(),
            moves: moves.clone(),
            started: Instant::now(),
        }
    }

    /// An owner stops all that runs or waits in the chat. A guest user stops only their own messages.
    pub(crate) fn stop(&self, message: &IncomingMessage, role: Role) -> Result<()> {
        let has_stopped_task = role == Role::Owner && self.stop_tasks(message);
        let only_from = if role == Role::Guest { Some(message.sender.as_str()) } else { None };
        let stopped = self.workers.stop_chat(&message.conversation, only_from)?;

        if stopped.has_ended_turn && stopped.messages <= 1 {
            // The turn itself says that it has stopped.
            return self.app.store().write(|db| queue::mark_handled(db, message));
        }
        let answer = if stopped.has_ended_turn {
            "The messages that were waiting will not be answered."
        } else if stopped.messages > 0 || has_stopped_task {
            "Stopped."
        } else {
            "There is nothing to stop."
        };
        self.outbox.answer_at_once(message, answer)
    }

    /// Stops the running tasks that report to the chat of `message`, and says whether there were any.
    fn stop_tasks(&self, message: &IncomingMessage) -> bool {
        let chat = message.conversation.to_string();
        let old_id = self.moves.origin(&chat);
        self.timekeeper.stop_tasks(|made_in| match made_in {
            Some(made_in) => made_in == chat || Some(made_in) == old_id.as_deref(),
            // A task that was made in no chat reports to the owner's private chat.
            None => message.is_private(),
        })
    }

    pub(crate) fn status(&self, message: &IncomingMessage, role: Role) -> Result<()> {
        let chat = message.conversation.to_string();
        let activity = match queue::count_in(self.app.store(), &chat)? {
            0 => "Idle.".into(),
            1 => "Working on a message.".into(),
            count => format!("Working on {count} messages."),
        };
        if role == Role::Guest {
            return self.outbox.answer_at_once(message, &activity);
        }
        let session = self.session_of(&chat)?;
        let minutes = self.started.elapsed().as_secs() / 60;
        let lines = [
            activity,
            format!("Session {session}, with {}", self.app.model_of(&session)?),
            format!("toolkeep {}, up for {} h {} min", env!("CARGO_PKG_VERSION"), minutes / 60, minutes % 60),
            format!("Messages still to send, in all chats: {}", self.outbox.count()?),
        ];
        self.outbox.answer_at_once(message, &lines.join("\n"))
    }

    fn session_of(&self, chat: &str) -> Result<SessionId> {
        if let Some(session) = ChatSession::load(self.app.store(), chat)? {
            return Ok(session.id);
        }
        // A chat that has just moved gets its session once the turn under its old id has ended.
        let old_id = self.moves.origin(chat);
        Ok(ChatSession::load_or_begin(self.app.store(), old_id.as_deref().unwrap_or(chat))?.id)
    }
}
