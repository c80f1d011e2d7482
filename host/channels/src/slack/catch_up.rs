//! Reads what was written while the bot was not connected, since Slack gives up on an event after a few minutes.

use serde_json::Value;
use tokio::time::sleep;
use toolkeep_core::json::list;

use super::events::{EventReader, is_direct, seconds_of};
use super::inbox::Inbox;
use super::progress::{Progress, now_secs};
use crate::error::{ChannelError, backoff, with_retries};
use crate::incoming::{Addressee, IncomingMessage};

const MAX_AGE_DAYS: i64 = 7;
const MAX_CHANNELS: usize = 200;
const MAX_THREADS_PER_CHANNEL: usize = 50;
const PAGE_SIZE: &str = "200";
const MAX_PAGES: usize = 5;

/// One attempt to read all that was missed.
struct CatchUp<'a> {
    inbox: &'a Inbox<'a>,
    reader: &'a EventReader<'a>,
    /// The progress as it stood when the attempt began.
    start: Progress,
    /// What Slack has refused.
    refusals: Vec<String>,
    /// Whether a limit has left messages unread.
    is_cut_short: bool,
}

/// Delivers the missed messages, if there can be any. It tries until Slack has answered or refused every request.
pub(super) async fn run(inbox: &Inbox<'_>, reader: &EventReader<'_>) {
    for failures in 1.. {
        let start = inbox.progress.lock().clone();
        if !start.is_behind {
            return;
        }
        let attempt = CatchUp { inbox, reader, start, refusals: Vec::new(), is_cut_short: false };
        if let Err(error) = attempt.read_all().await {
            let wait = backoff(failures);
            tracing::warn!("Slack: cannot read the missed messages: {error}. Trying again in {} s", wait.as_secs());
            sleep(wait).await;
        }
    }
}

impl CatchUp<'_> {
    async fn read_all(mut self) -> Result<(), ChannelError> {
        let began_at = now_secs();
        for channel in self.channels().await? {
            for message in self.missed_in(&channel).await? {
                let is_received = self.inbox.progress.lock().has_received(&message);
                if is_received || message.addressee == Addressee::Others {
                    continue;
                }
                if began_at - message.sent_at > MAX_AGE_DAYS * 86_400 {
                    self.is_cut_short = true;
                    continue;
                }
                self.inbox.deliver(message, Some(&channel)).await?;
            }
        }
        self.inbox.update(|progress| {
            progress.reported.clone_from(&self.refusals);
            progress.is_behind = false;
            progress.advance_to(began_at);
        })?;
        self.report();
        Ok(())
    }

    /// The channels that the bot is in, the likeliest first. If Slack does not list them, the remembered ones are used.
    async fn channels(&mut self) -> Result<Vec<String>, ChannelError> {
        let arguments = [("types", "im,public_channel,private_channel"), ("exclude_archived", "true")];
        let mut channels: Vec<String> = match self.read_pages("users.conversations", &arguments, |_| false).await {
            Ok(listed) => listed.iter().filter_map(|channel| channel["id"].as_str()).map(Into::into).collect(),
            Err(ChannelError::Refused(reason)) => {
                self.note_refusal(format!("{reason}. Until then I look only where I was addressed before"));
                self.start.channels.clone()
            }
            Err(error) => return Err(error),
        };
        channels.sort_by_key(|channel| (!self.start.channels.contains(channel), !is_direct(channel)));
        self.is_cut_short |= channels.len() > MAX_CHANNELS;
        channels.truncate(MAX_CHANNELS);
        Ok(channels)
    }

    /// What people have written in `channel` and its threads, the oldest first. It may begin before the outage.
    async fn missed_in(&mut self, channel: &str) -> Result<Vec<IncomingMessage>, ChannelError> {
        let since = self.start.since;
        // The page is not limited to the outage, since its earlier messages show which threads have new replies.
        let is_earlier = |message: &Value| time_of(&message["ts"]) < since;
        let mut written = match self.read_pages("conversations.history", &[("channel", channel)], is_earlier).await {
            Err(ChannelError::Refused(reason)) => {
                self.note_refusal(reason);
                return Ok(Vec::new());
            }
            result => result?,
        };
        let oldest = since.to_string();
        for parent in self.threads_to_read(channel, &written) {
            let arguments = [("channel", channel), ("ts", parent.as_str()), ("oldest", oldest.as_str())];
            match self.read_pages("conversations.replies", &arguments, |_| false).await {
                // The thread has been deleted, since the scope is the same as for the channel.
                Err(ChannelError::Refused(reason)) => tracing::info!("a thread in {channel} is skipped: {reason}"),
                result => written.extend(result?),
            }
        }
        let mut messages: Vec<_> = written.iter().filter_map(|item| self.reader.read(item, channel)).collect();
        messages.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(messages)
    }

    /// The threads that have new replies by `history`, and the bot's own threads that began before it.
    fn threads_to_read(&mut self, channel: &str, history: &[Value]) -> Vec<String> {
        let own = self.start.threads.iter().filter(|thread| thread.channel == channel);
        let older = own.map(|thread| thread.parent.as_str()).filter(|ts| history.iter().all(|item| item["ts"] != *ts));
        let active = history.iter().filter(|item| time_of(&item["latest_reply"]) >= self.start.since);
        let mut parents: Vec<String> =
            older.chain(active.filter_map(|item| item["ts"].as_str())).map(Into::into).collect();
        self.is_cut_short |= parents.len() > MAX_THREADS_PER_CHANNEL;
        parents.truncate(MAX_THREADS_PER_CHANNEL);
        parents
    }

    /// Reads the messages or channels that `method` lists, up to the page whose last one `is_enough`.
    async fn read_pages(
        &mut self,
        method: &str,
        arguments: &[(&str, &str)],
        is_enough: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>, ChannelError> {
        let api = self.inbox.api;
        let mut items = Vec::new();
        let mut cursor = String::new();
        for _ in 0..MAX_PAGES {
            let mut arguments = arguments.to_vec();
            arguments.push(("limit", PAGE_SIZE));
            if !cursor.is_empty() {
                arguments.push(("cursor", cursor.as_str()));
            }
            let page = with_retries(|| api.call_with_form(method, &arguments)).await?;
            items.extend_from_slice(list(page.get("channels").unwrap_or(&page["messages"])));
            cursor = page["response_metadata"]["next_cursor"].as_str().unwrap_or_default().into();
            if cursor.is_empty() || items.last().is_some_and(&is_enough) {
                return Ok(items);
            }
        }
        self.is_cut_short = true;
        Ok(items)
    }

    fn note_refusal(&mut self, reason: String) {
        if !self.refusals.contains(&reason) {
            self.refusals.push(reason);
        }
    }

    /// Tells the owner what was left unread. A refusal is told once, and not at every connection.
    fn report(&self) {
        let sink = self.inbox.sink;
        for reason in self.refusals.iter().filter(|reason| !self.start.reported.contains(reason)) {
            sink.tell_owner(&format!("I cannot look for all that I missed on Slack while I was away. {reason}."));
        }
        if self.is_cut_short {
            sink.tell_owner(&format!(
                "I have not read all that I missed on Slack: it is too much, or older than {MAX_AGE_DAYS} days. \
                 Please send again whatever I do not answer."
            ));
        }
    }
}

fn time_of(timestamp: &Value) -> i64 {
    seconds_of(timestamp.as_str().unwrap_or_default())
}
