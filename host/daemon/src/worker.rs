//! One worker for each chat that has messages waiting. It answers them in order.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use toolkeep_channels::Place;

use crate::chats::Chat;
use crate::queue::{self, Waiting};
use crate::reply::Reply;
use crate::{Daemon, backoff, moves, parts};

const MAX_RESUMPTIONS: u32 = 2;
const HAND_OVER_POLL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Workers {
    /// By chat, what each is doing.
    busy: Mutex<HashMap<String, Option<Current>>>,
    suspended: CancellationToken,
}

struct Current {
    number: i64,
    /// Their private chat.
    sender: Place,
    cancel: CancellationToken,
    /// What its attempts go back to after a clean shutdown.
    attempts: u32,
}

impl Workers {
    pub(crate) fn is_busy(&self) -> bool {
        !self.busy.lock().is_empty()
    }
}

impl Daemon {
    pub(crate) fn wake_worker(self: &Arc<Self>, chat: String) {
        let mut busy = self.workers.busy.lock();
        if !busy.contains_key(&chat) {
            busy.insert(chat.clone(), None);
            let daemon = self.clone();
            tokio::spawn(async move { daemon.workers.suspended.run_until_cancelled(daemon.work(&chat)).await });
        }
    }

    async fn work(self: &Arc<Self>, chat: &str) {
        let mut failures = 0;
        loop {
            match self.answer_next(chat).await {
                Ok(true) => failures = 0,
                Ok(false) => return,
                Err(error) => {
                    failures += 1;
                    tracing::warn!("the messages in {chat} must wait: {error:#}");
                    sleep(backoff(failures)).await;
                }
            }
        }
    }

    /// Whether there was a message.
    async fn answer_next(self: &Arc<Self>, chat: &str) -> Result<bool> {
        if let Some(new) = self.moves.destination(chat) {
            return self.hand_over(chat, &new).await.map(|()| false);
        }
        let cancel = CancellationToken::new();
        let Some(first) = self.begin(chat, &cancel)? else {
            // The chat may have moved just now, and found this worker still there.
            if self.moves.destination(chat).is_some() {
                self.wake_worker(chat.into());
            }
            return Ok(false);
        };
        let Some(role) = self.role(first.message.place.service, &first.message.sender) else {
            return self.store.write(|db| queue::finish(db, chat, first.number, None)).map(|_| true);
        };
        let attempts = first.attempts;
        queue::set_attempts(&self.store, first.number, attempts + 1)?;
        let session = Chat::load_or_begin(&self.store, chat)?.session;
        let is_resumed = queue::is_in_session(&self.store, chat, first.number, &session)?;
        let all = if is_resumed { vec![first] } else { parts::gather(&self.store, chat, first).await? };
        let is_command = all[0].message.command().is_some();
        let reply = Reply::new(self, &all[0].message, role, cancel)?;
        let answer = match attempts {
            1.. if is_command => {
                Err(anyhow!("a restart cut that command off. It may have taken effect, so I did not repeat it"))
            }
            0..=MAX_RESUMPTIONS => {
                let answer = AssertUnwindSafe(reply.answer(&all, is_resumed)).catch_unwind().await;
                answer.unwrap_or_else(|_| Err(anyhow!("its turn crashed; this is a fault in toolkeep")))
            }
            _ => Err(anyhow!("toolkeep ended {attempts} times while it worked on that message, so I have given it up")),
        };
        reply.finish(answer, all.last().map_or(0, |last| last.number)).await.map(|()| true)
    }

    /// Under one lock with waking and stopping, so that neither can fall between.
    fn begin(&self, chat: &str, cancel: &CancellationToken) -> Result<Option<Waiting>> {
        let mut busy = self.workers.busy.lock();
        // The worker of this chat's old id wakes this one again once it has handed over.
        let is_arriving = self.moves.origin(chat).is_some_and(|old| busy.contains_key(&old));
        if is_arriving || self.closing.is_cancelled() {
            busy.remove(chat);
            return Ok(None);
        }
        let first = queue::waiting(&self.store, chat, 0)?.into_iter().next();
        match &first {
            Some(Waiting { number, attempts, message, .. }) => {
                let attempts = attempts + u32::from(message.command().is_some());
                let current = Current {
                    number: *number,
                    sender: message.place.service.chat_with(&message.sender),
                    cancel: cancel.clone(),
                    attempts,
                };
                busy.insert(chat.into(), Some(current))
            }
            None => busy.remove(chat),
        };
        Ok(first)
    }

    /// The last work of a chat that has moved. It waits for a turn in the new chat to end.
    async fn hand_over(self: &Arc<Self>, old: &str, new: &Place) -> Result<()> {
        let name = new.to_string();
        loop {
            {
                let mut busy = self.workers.busy.lock();
                busy.insert(old.into(), None);
                if busy.get(&name).is_none_or(Option::is_none) {
                    moves::hand_over(&self.store, old, new)?;
                    busy.remove(old);
                    break;
                }
            }
            sleep(HAND_OVER_POLL).await;
        }
        self.wake_worker(name);
        Ok(())
    }

    /// Ends the turns in `place` and its threads and drops what waits there, or `only` that person's. Returns
    /// whether a turn was ended, and how many messages that makes.
    pub(crate) fn stop_chat(&self, place: &Place, only: Option<&str>) -> Result<(bool, usize)> {
        let (busy, threads, mut stopped) = (self.workers.busy.lock(), format!("{place}:"), (false, 0));
        let old_id = self.moves.origin(&place.to_string());
        let is_within = |chat: &&String| format!("{chat}:").starts_with(&threads) || old_id.as_ref() == Some(chat);
        for chat in queue::waiting_chats(&self.store)?.iter().filter(is_within) {
            stopped.1 += self.store.write(|db| queue::finish(db, chat, i64::MAX, only))?;
            let current = busy
                .get(chat)
                .into_iter()
                .flatten()
                .find(|current| only.is_none_or(|only| only == current.sender.chat));
            stopped.0 |= current.inspect(|current| current.cancel.cancel()).is_some();
        }
        Ok(stopped)
    }

    /// For people whom the config has ceased to allow.
    pub(crate) fn stop_turns_of_strangers(&self) {
        let busy = self.workers.busy.lock();
        let barred =
            busy.values().flatten().filter(|current| self.role(current.sender.service, &current.sender.chat).is_none());
        barred.for_each(|current| current.cancel.cancel());
    }

    /// Leaves the turns that are under way for the next start, which does not count as a crash.
    pub(crate) fn suspend_turns(&self) -> Result<()> {
        self.workers.suspended.cancel();
        let busy = self.workers.busy.lock();
        busy.values()
            .flatten()
            .try_for_each(|current| queue::set_attempts(&self.store, current.number, current.attempts))
    }
}
