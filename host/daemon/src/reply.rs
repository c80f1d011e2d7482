//! Has the app answer one queued message, and stores the answer in the outbox.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use toolkeep_agent::{Ending, Input, Queue, last_taken};
use toolkeep_app::{App, ChatAnswer, ChatReply, ChatRequest, ChatSender, ChatSession, ChatWork, follow_up_input};
use toolkeep_channels::markup::Text;
use toolkeep_channels::{ConnectedChannels, IncomingMessage};
use toolkeep_schedule::notices;
use toolkeep_store::Store;

use crate::logging::log_failure;
use crate::outbox::{Outbox, OutgoingMessage};
use crate::queue::{self, QueuedMessage};
use crate::{parts, secret_requests};

/// A message that has been cut off more often than this may be what kills toolkeep, and is given up.
const MAX_RESUMPTIONS: u32 = 2;

pub(crate) struct Replier {
    pub(crate) app: Arc<App>,
    pub(crate) channels: Arc<ConnectedChannels>,
    pub(crate) outbox: Arc<Outbox>,
}

impl Replier {
    /// Answers `first`, the oldest message that waits in `chat`, together with its other parts.
    pub(crate) async fn reply(&self, chat: &str, first: QueuedMessage, cancel: CancellationToken) -> Result<()> {
        let store = self.app.store();
        let Some(sender) = self.app.identify(&first.message) else {
            // The config has ceased to allow this person since they wrote.
            return store.write(|db| queue::finish(db, chat, first.number, None).map(drop));
        };
        queue::set_attempts(store, first.number, first.attempts + 1)?;
        let session = ChatSession::load_or_begin(store, chat)?;
        let is_resumed = queue::is_in_session(store, chat, first.number, &session.id)?;
        let queued = if is_resumed { vec![first] } else { parts::gather(store, chat, first).await? };

        let first = &queued[0];
        let last_number = queued[queued.len() - 1].number;
        let parts: Vec<IncomingMessage> = queued.iter().map(|part| part.message.clone()).collect();
        let work = match &first.skill_setting {
            Some(setting) => ChatWork::SetSkillSetting(setting),
            None if is_resumed => ChatWork::ResumeTurn,
            None => ChatWork::Message { parts: &parts, number: last_number },
        };
        let later = LaterMessages { store, chat, first: &first.message };
        let request = ChatRequest { sender: &sender, work, channels: &self.channels, queue: &later, cancel };
        let reply = self.attempt(first, request).await;
        self.finish(chat, &first.message, &sender, reply, last_number).await
    }

    async fn attempt(&self, first: &QueuedMessage, request: ChatRequest<'_>) -> ChatReply {
        let attempts = first.attempts;
        if attempts > 0 && first.is_command() {
            let reason = "a restart cut that command off. It may have taken effect, so I did not repeat it";
            return ChatReply::failed(anyhow!(reason));
        }
        if attempts > MAX_RESUMPTIONS {
            let reason =
                format!("toolkeep ended {attempts} times while it worked on that message, so I have given it up");
            return ChatReply::failed(anyhow!(reason));
        }
        self.outbox.begin_draft(&first.message.address);
        let answered = AssertUnwindSafe(self.app.answer_in_chat(request)).catch_unwind().await;
        answered.unwrap_or_else(|_| ChatReply::failed(anyhow!("its turn crashed; this is a fault in toolkeep")))
    }

    /// Stores the answer in one commit with the end of the wait, for the messages up to `last_number` and for those
    /// that joined the turn.
    async fn finish(
        &self,
        chat: &str,
        message: &IncomingMessage,
        sender: &ChatSender,
        reply: ChatReply,
        last_number: i64,
    ) -> Result<()> {
        let store = self.app.store();
        let session = ChatSession::load_or_begin(store, chat)?;
        let last_number = last_number.max(last_taken(store, &session.id)?);
        let drafted = self.outbox.end_draft(&message.address);
        let text = match reply.answer {
            Ok(answer) => text_of(answer, drafted),
            Err(error) => Text::plain(&self.app.explain_failure(message, sender.role, &error)),
        };
        self.outbox.post_with(OutgoingMessage::answer(&message.address, text), |db| {
            queue::finish(db, chat, last_number, None)?;
            notices::forget(db, chat, reply.last_notice_read)
        })?;
        if let Some(skill) = reply.skill_to_set_up {
            log_failure(
                secret_requests::ask_for_next_need(&self.app, &self.outbox, &sender.responsible_owner, skill).await,
            );
        }
        Ok(())
    }
}

/// A turn that was stopped has no answer, so the chat keeps what was `drafted` until then.
fn text_of(answer: ChatAnswer, drafted: String) -> Text {
    match answer {
        ChatAnswer::Plain(text) => Text::plain(&text),
        ChatAnswer::Turn { answer, notes } => {
            let markdown = if answer.ending == Ending::Cancelled { drafted } else { answer.text };
            let notes: Vec<String> = notes.iter().map(|note| format!("Note: {note}")).collect();
            let remark = answer.ending.remark().unwrap_or_default();
            Text::markdown(&markdown).then_aside(&notes.join("\n")).then_aside(remark)
        }
    }
}

/// The messages that arrive in `chat` while `first` is being answered.
struct LaterMessages<'a> {
    store: &'a Store,
    chat: &'a str,
    first: &'a IncomingMessage,
}

impl Queue for LaterMessages<'_> {
    fn after(&self, number: i64) -> Result<Vec<Input>> {
        let mut later: Vec<QueuedMessage> = Vec::new();
        for next in queue::waiting(self.store, self.chat, number)? {
            let is_absorbed = later.last_mut().is_some_and(|whole| parts::absorb(whole, &next));
            if !is_absorbed {
                later.push(next);
            }
        }
        // The rest of a long text may still be on its way.
        later.pop_if(|last| !parts::time_to_wait(last).is_zero());
        Ok(later.iter().map_while(|next| follow_up_input(self.first, &next.message, next.number)).collect())
    }
}
