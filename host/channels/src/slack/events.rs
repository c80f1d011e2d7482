//! Turns the payloads of Slack's envelopes into messages and presses.

use serde_json::Value;

use crate::commands::{is_known, is_unmistakable};
use crate::{Aim, Author, Command, Incoming, Place, Press, Quote, Remote, Service};

pub(super) fn press(payload: &Value) -> Option<Press> {
    let [handle, sender, button] =
        ["/channel/id", "/user/id", "/actions/0/value"].map(|field| payload.pointer(field)?.as_str().map(Into::into));
    Some(Press { handle: handle?, sender: sender?, button: button? })
}

/// `bot` is the bot's user id.
pub(super) fn message(event: &Value, bot: &str, use_threads: bool) -> Option<Incoming> {
    let channel = event["channel"].as_str()?;
    if event["subtype"] != "message_changed" {
        // An edit that adds a mention is also told as a changed message.
        if event["type"] == "app_mention" && !event["edited"].is_null() {
            return None;
        }
        return read(event, channel, bot, use_threads);
    }
    // A message also counts as changed when it gets a link's preview or a reply.
    if event["message"]["text"] == event["previous_message"]["text"] {
        return None;
    }
    let edited = read(&event["message"], channel, bot, use_threads)?;
    Some(Incoming { key: format!("{}:{}", edited.key, event["ts"].as_str()?), is_edit: true, ..edited })
}

fn read(event: &Value, channel: &str, bot: &str, use_threads: bool) -> Option<Incoming> {
    let field = |name: &str| event[name].as_str();
    let is_new = matches!(field("type")?, "message" | "app_mention")
        && matches!(field("subtype"), None | Some("file_share" | "thread_broadcast"));
    let ts = field("ts")?;
    let sender = field("user")?;
    // A message that has replies names itself as its thread.
    let parent = field("thread_ts").filter(|parent| *parent != ts);
    if !is_new || field("bot_id").is_some() || sender == bot {
        return None;
    }
    let (is_private, written, mention) =
        (channel.starts_with('D'), field("text").unwrap_or_default(), format!("<@{bot}>"));
    let rest = written.trim_start().strip_prefix(&mention).filter(|rest| !rest.trim().is_empty());
    let text = decode(rest.unwrap_or(written).trim());
    // Slack takes a leading `/` for its own commands.
    let command = text.strip_prefix('!').map(|rest| format!("/{rest}")).filter(|command| is_known(command));
    let opens_thread = use_threads && !is_private && command.as_ref().is_none_or(|command| !is_stop(command));
    let thread = parent.or(opens_thread.then_some(ts)).map(Into::into);
    let place = Place { thread, ..Service::Slack.chat_with(if is_private { sender } else { channel }) };
    let aim = match field("thread_ts") {
        _ if is_private || command.is_some() || written.contains(&mention) || field("parent_user_id") == Some(bot) => {
            Aim::Bot
        }
        Some(_) => Aim::Thread,
        None => Aim::Others,
    };
    let shared = list(&event["attachments"])
        .iter()
        .filter(|shared| shared["is_share"] == true || shared["is_msg_unfurl"] == true);
    let shared: Vec<String> = shared.filter_map(|shared| shared["text"].as_str()).map(decode).collect();
    Some(Incoming {
        id: Some(ts.into()),
        sent_at: ts.split('.').next()?.parse().unwrap_or(0),
        conversation: if is_private { place.without_thread() } else { place.clone() },
        aim,
        quote: (!shared.is_empty()).then(|| Quote { text: shared.join("\n"), author: Author::Other }),
        files: list(&event["files"]).iter().map(|one| file(one, sender)).collect(),
        ..bare(format!("{channel}:{ts}"), place, sender, command.unwrap_or(text))
    })
}

/// `/toolkeep TEXT`, which never stands in a chat. It works also where the bot cannot write, so it counts as a direct message.
pub(super) fn slash_command(payload: &Value) -> Option<Incoming> {
    let field = |name: &str| payload[name].as_str();
    let (channel, sender, text) = (field("channel_id")?, field("user_id")?, unescape(field("text")?.trim()));
    let command = Some(format!("/{text}")).filter(|command| text.is_empty() || is_unmistakable(command));
    let mut message =
        bare(field("trigger_id")?.into(), Service::Slack.chat_with(sender), sender, command.unwrap_or(text));
    if is_stop(&message.text) && !channel.starts_with('D') {
        message.conversation = Service::Slack.chat_with(channel);
    }
    Some(message)
}

fn is_stop(line: &str) -> bool {
    Command::parse(line).is_some_and(|command| command.name() == "stop")
}

fn bare(key: String, place: Place, sender: &str, text: String) -> Incoming {
    Incoming {
        key,
        id: None,
        conversation: place.clone(),
        place,
        sender: sender.into(),
        sender_name: sender.into(),
        aim: Aim::Bot,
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

fn file(file: &Value, sender: &str) -> Remote {
    let address = file["url_private_download"].as_str().or(file["url_private"].as_str());
    Remote {
        id: address.unwrap_or_default().into(),
        name: file["name"].as_str().unwrap_or("file").into(),
        bytes: file["size"].as_u64().unwrap_or(0),
        is_speech: file["subtype"] == "slack_audio",
        is_foreign: file["user"].as_str().is_some_and(|user| user != sender),
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What was typed, before Slack made `<address|label>` of it and escaped the rest.
pub(super) fn decode(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut typed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (inside, after) = piece.split_once('>').unwrap_or((piece, ""));
        match inside.split_once('|') {
            Some((address, "")) => typed.push_str(address),
            Some((address, label)) if address.ends_with(label) => typed.push_str(label),
            Some((address, label)) => typed.extend([label, " (", address, ")"]),
            None => typed.push_str(inside),
        }
        typed.push_str(after);
    }
    unescape(&typed)
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}
