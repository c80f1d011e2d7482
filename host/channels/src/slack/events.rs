//! Turns the payloads of Slack's envelopes into messages and button presses.

use serde_json::Value;
use toolkeep_core::json::list;

use crate::address::{ChannelId, ChatAddress};
use crate::incoming::{Addressee, Author, ButtonPress, IncomingMessage, Quote, RemoteFile};
use crate::menu::CommandMenu;

pub(super) const SLACK: ChannelId = ChannelId::new("slack");

/// Reads events for one bot.
pub(super) struct EventReader<'a> {
    /// The bot's own user id.
    pub(super) bot_id: &'a str,
    /// Whether a mention in a channel is answered in a thread.
    pub(super) use_threads: bool,
    pub(super) menu: &'a CommandMenu,
}

impl EventReader<'_> {
    /// Reads a new or an edited message. Any other event gives `None`.
    pub(super) fn message(&self, event: &Value) -> Option<IncomingMessage> {
        let channel = event["channel"].as_str()?;
        if event["subtype"] != "message_changed" {
            // An edit that adds a mention also arrives as a changed message, which is the one that is used.
            if event["type"] == "app_mention" && !event["edited"].is_null() {
                return None;
            }
            return self.read(event, channel);
        }
        // A message also counts as changed when it gets a link's preview or a reply.
        if event["message"]["text"] == event["previous_message"]["text"] {
            return None;
        }
        let edited = self.read(&event["message"], channel)?;
        let key = format!("{}:{}", edited.key, event["ts"].as_str()?);
        Some(IncomingMessage { key, is_edit: true, ..edited })
    }

    /// Reads `/toolkeep TEXT`, which is never shown in a chat. It also works where the bot cannot write, so it counts
    /// as a direct message.
    pub(super) fn slash_command(&self, payload: &Value) -> Option<IncomingMessage> {
        let channel = payload["channel_id"].as_str()?;
        let sender = payload["user_id"].as_str()?;
        let key = payload["trigger_id"].as_str()?;
        let typed = unescape(payload["text"].as_str()?.trim());

        let as_command = format!("/{typed}");
        let text = if typed.is_empty() || self.menu.is_unmistakable(&as_command) { as_command } else { typed };
        let mut message = text_message(key.into(), SLACK.chat(sender), sender, text);
        if self.menu.acts_on_whole_chat(&message.text) && !is_direct(channel) {
            message.conversation = SLACK.chat(channel);
        }
        Some(message)
    }

    /// Reads one message of a person in `channel`.
    pub(super) fn read(&self, event: &Value, channel: &str) -> Option<IncomingMessage> {
        let field = |name: &str| event[name].as_str();
        let timestamp = field("ts")?;
        let sender = field("user")?;
        let is_new = matches!(field("type")?, "message" | "app_mention")
            && matches!(field("subtype"), None | Some("file_share" | "thread_broadcast"));
        if !is_new || field("bot_id").is_some() || sender == self.bot_id {
            return None;
        }

        let is_private = is_direct(channel);
        let written = field("text").unwrap_or_default();
        let mention = format!("<@{}>", self.bot_id);
        let after_mention = written.trim_start().strip_prefix(&mention).filter(|rest| !rest.trim().is_empty());
        let text = decode(after_mention.unwrap_or(written).trim());
        // People type `!stop`, since Slack takes a leading `/` for its own commands.
        let command = self.menu.with_slash(&text, '!');

        let acts_on_whole_chat = command.as_ref().is_some_and(|command| self.menu.acts_on_whole_chat(command));
        // A message that has replies names itself as its thread, and is no reply.
        let parent = field("thread_ts").filter(|parent| *parent != timestamp);
        let thread = match parent {
            Some(parent) => Some(parent.into()),
            _ if self.use_threads && !is_private && !acts_on_whole_chat => Some(timestamp.into()),
            _ => None,
        };
        let address = ChatAddress { thread, ..SLACK.chat(if is_private { sender } else { channel }) };

        let is_reply_to_bot = field("parent_user_id") == Some(self.bot_id);
        let addressee = if is_private || command.is_some() || written.contains(&mention) || is_reply_to_bot {
            Addressee::Bot
        } else if parent.is_some() {
            Addressee::Thread
        } else {
            Addressee::Others
        };
        Some(IncomingMessage {
            id: Some(timestamp.into()),
            sent_at: seconds_of(timestamp),
            conversation: if is_private { address.without_thread() } else { address.clone() },
            addressee,
            quote: shared_messages(event),
            files: list(&event["files"]).iter().map(|file| remote_file(file, sender)).collect(),
            ..text_message(format!("{channel}:{timestamp}"), address, sender, command.unwrap_or(text))
        })
    }
}

pub(super) fn button_press(payload: &Value) -> Option<ButtonPress> {
    Some(ButtonPress {
        handle: payload["channel"]["id"].as_str()?.into(),
        sender: payload["user"]["id"].as_str()?.into(),
        button: payload["actions"][0]["value"].as_str()?.into(),
    })
}

/// The whole seconds of a timestamp such as `1800000000.000100`, or 0 if it is none.
pub(super) fn seconds_of(timestamp: &str) -> i64 {
    timestamp.split('.').next().and_then(|seconds| seconds.parse().ok()).unwrap_or(0)
}

pub(super) fn is_direct(channel: &str) -> bool {
    channel.starts_with('D')
}

fn text_message(key: String, address: ChatAddress, sender: &str, text: String) -> IncomingMessage {
    IncomingMessage {
        key,
        id: None,
        conversation: address.clone(),
        address,
        sender: sender.into(),
        sender_name: sender.into(),
        group_name: String::new(),
        addressee: Addressee::Bot,
        text,
        is_forwarded: false,
        quote: None,
        files: Vec::new(),
        album: None,
        sent_at: 0,
        cut: None,
        is_continuation: false,
        is_edit: false,
    }
}

/// The other messages that `event` shares or links to.
fn shared_messages(event: &Value) -> Option<Quote> {
    let texts: Vec<String> = list(&event["attachments"])
        .iter()
        .filter(|attachment| attachment["is_share"] == true || attachment["is_msg_unfurl"] == true)
        .filter_map(|attachment| attachment["text"].as_str())
        .map(decode)
        .collect();
    if texts.is_empty() {
        return None;
    }
    Some(Quote { text: texts.join("\n"), author: Author::Other })
}

fn remote_file(file: &Value, sender: &str) -> RemoteFile {
    let url = file["url_private_download"].as_str().or(file["url_private"].as_str());
    RemoteFile {
        id: url.unwrap_or_default().into(),
        name: file["name"].as_str().unwrap_or("file").into(),
        bytes: file["size"].as_u64().unwrap_or(0),
        is_speech: file["subtype"] == "slack_audio",
        is_foreign: file["user"].as_str().is_some_and(|user| user != sender),
    }
}

/// Recovers what was typed. Slack writes each link as `<address|label>`, and escapes the rest.
pub(super) fn decode(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut typed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (inside, after) = piece.split_once('>').unwrap_or((piece, ""));
        match inside.split_once('|') {
            Some((address, "")) => typed.push_str(address),
            Some((address, label)) if address.ends_with(label) => typed.push_str(label),
            Some((address, label)) => typed.push_str(&format!("{label} ({address})")),
            None => typed.push_str(inside),
        }
        typed.push_str(after);
    }
    unescape(&typed)
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}
