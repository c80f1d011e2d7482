//! Turns Telegram's updates into messages and presses.

use serde::Deserialize;
use serde_json::Value;
use teloxide::types::{FileMeta, Message, MessageEntityKind, MessageKind, User};

use super::rich;
use crate::commands::is_known;
use crate::{Aim, Author, Cut, Incoming, Place, Press, Quote, Remote, Service};

/// What is enough to answer a message.
const ESSENTIAL: [&str; 8] =
    ["message_id", "date", "chat", "from", "sender_chat", "message_thread_id", "is_topic_message", "media_group_id"];
/// The most that a message holds, in UTF-16 units.
const MAX_UNITS: usize = 4096;
/// The desktop app cuts a longer text at the best break in its second half, and trims the parts.
const SHORTEST_PART_UNITS: usize = 2000;

/// The old and the new id of a group that has become a supergroup. Both chats get a message about that.
pub(super) fn migration(update: &Value) -> Option<(i64, i64)> {
    let message = &update["message"];
    let chat = message["chat"]["id"].as_i64()?;
    match message["migrate_to_chat_id"].as_i64() {
        Some(new) => Some((chat, new)),
        None => Some((message["migrate_from_chat_id"].as_i64()?, chat)),
    }
}

pub(super) fn press(update: &Value) -> Option<Press> {
    let query = &update["callback_query"];
    let (handle, button) = (query["id"].as_str()?.into(), query["data"].as_str()?.into());
    Some(Press { handle, sender: query["from"]["id"].as_u64()?.to_string(), button })
}

pub(super) fn message(update: &Value, bot: &User) -> Option<Incoming> {
    let is_edit = update.get("edited_message").is_some();
    let raw = &update[if is_edit { "edited_message" } else { "message" }];
    let message = parse(raw)?;
    // A live location is edited whenever its sender moves.
    if is_edit && message.location().is_some() {
        return None;
    }
    // A message on behalf of a chat names a made-up sender.
    let sender = message.from.as_ref().filter(|_| message.sender_chat.is_none())?;
    let is_private = message.chat.is_private();
    // A reply in a plain group carries a thread's id too, and sending to that fails.
    let thread = message.thread_id.filter(|_| message.is_topic_message).map(|id| id.to_string());
    let place = Place { service: Service::Telegram, chat: message.chat.id.to_string(), thread };
    // Every message in a topic counts as a reply to the topic's start.
    let replied = parse(&raw["reply_to_message"]).filter(|_| raw["reply_to_message"]["forum_topic_created"].is_null());
    let is_by =
        |user: &User| replied.as_ref().and_then(|replied| replied.from.as_ref()).is_some_and(|by| by.id == user.id);

    let (text, is_named) = without_name(&text_of(&message), bot.username.as_deref().unwrap_or_default());
    let is_forwarded = is_passed_on(raw);
    let starts_with_command = text.split_whitespace().next().is_some_and(is_known);
    let is_called = !is_forwarded && (is_named || starts_with_command);
    let quoted = raw["quote"]["text"].as_str().map(Into::into).or(replied.as_ref().map(text_of));
    let author = match is_passed_on(&raw["reply_to_message"]) {
        false if is_by(sender) => Author::Sender,
        false if is_by(bot) => Author::Bot,
        _ => Author::Other,
    };
    let mut files = Vec::from_iter(file_of(&message, is_forwarded));
    files.extend(rich::files(&raw["rich_message"], is_forwarded));
    files.extend(replied.as_ref().and_then(|replied| file_of(replied, author != Author::Sender)));
    files.extend(rich::files(&raw["reply_to_message"]["rich_message"], author != Author::Sender));
    Some(Incoming {
        key: format!("{}:{}:{}:{}", bot.id, update["update_id"], place.chat, message.id),
        id: Some(message.id.to_string()),
        conversation: place.clone(),
        place,
        sender: sender.id.to_string(),
        sender_name: sender.full_name(),
        aim: if is_private || is_called || is_by(bot) { Aim::Bot } else { Aim::Others },
        is_forwarded,
        quote: quoted.map(|text| Quote { text, author }),
        files,
        album: raw["media_group_id"].as_str().map(Into::into),
        sent_at: message.date.timestamp(),
        cut: cut_of(raw, &text),
        is_continuation: false,
        is_edit,
        text,
    })
}

/// `shown` is the message's text as it is passed on.
fn cut_of(raw: &Value, shown: &str) -> Option<Cut> {
    let typed = raw["text"].as_str()?;
    let units = typed.encode_utf16().count();
    // A character of two units is not cut in half. Addresses that were added to the text must stay apart from the rest.
    if units >= MAX_UNITS - 1 && shown.len() <= typed.len() {
        return Some(Cut::AtLimit);
    }
    (units >= SHORTEST_PART_UNITS).then_some(Cut::AtBreak)
}

/// Forwarded, or written by another bot for its sender.
fn is_passed_on(raw: &Value) -> bool {
    !raw["forward_origin"].is_null() || !raw["via_bot"].is_null()
}

/// teloxide knows no rich messages, and one new kind of entity makes it fail on a whole message, which must not be lost.
fn parse(raw: &Value) -> Option<Message> {
    let common =
        |json: &Value| Message::deserialize(json).ok().filter(|message| matches!(message.kind, MessageKind::Common(_)));
    let with_text = |text: Value| {
        let fields = ESSENTIAL.iter().filter_map(|&name| Some((name, raw.get(name)?.clone())));
        common(&fields.chain([("text", text)]).collect())
    };
    if let Some(rich) = raw.get("rich_message")
        && raw["text"].is_null()
    {
        return with_text(rich::markdown(rich).into());
    }
    if let Some(message) = common(raw) {
        return Some(message);
    }
    let text = raw.get("text").or(raw.get("caption"))?;
    let mut without_entities = raw.clone();
    without_entities.as_object_mut()?.retain(|name, _| !name.ends_with("entities"));
    common(&without_entities).or_else(|| with_text(text.clone()))
}

fn text_of(message: &Message) -> String {
    let place = message.location().or(message.venue().map(|venue| &venue.location));
    let place = place.map(|place| format!("Location: {}, {}", place.latitude, place.longitude));
    let contact = message.contact().map(|contact| format!("Contact: {}, {}", contact.first_name, contact.phone_number));
    let sticker = message.sticker().and_then(|sticker| sticker.emoji.clone());
    let mut text =
        message.text().or(message.caption()).map(Into::into).or(place).or(contact).or(sticker).unwrap_or_default();
    for entity in message.entities().or(message.caption_entities()).unwrap_or_default() {
        if let MessageEntityKind::TextLink { url } = &entity.kind {
            text.extend(["\n", url.as_str()]);
        }
    }
    text
}

fn file_of(message: &Message, is_foreign: bool) -> Option<Remote> {
    let remote = |file: &FileMeta, name: Option<&String>, usual: &str| Remote {
        id: file.id.0.clone(),
        name: name.map_or(usual, |name| name).into(),
        // teloxide's stand-in for a size that is not told.
        bytes: if file.size == u32::MAX { 0 } else { file.size.into() },
        is_speech: message.voice().is_some(),
        is_foreign,
    };
    let largest = message.photo().and_then(|sizes| sizes.iter().max_by_key(|size| size.width));
    (largest.map(|photo| remote(&photo.file, None, "photo.jpg")))
        .or(message.voice().map(|voice| remote(&voice.file, None, "voice.ogg")))
        .or(message.document().map(|file| remote(&file.file, file.file_name.as_ref(), "document")))
        .or(message.audio().map(|file| remote(&file.file, file.file_name.as_ref(), "audio")))
        .or(message.video().map(|file| remote(&file.file, file.file_name.as_ref(), "video.mp4")))
        .or(message.animation().map(|file| remote(&file.file, file.file_name.as_ref(), "animation.mp4")))
        .or(message.video_note().map(|file| remote(&file.file, None, "video.mp4")))
}

/// `text` without a mention that only addresses it, as in `@bot /stop` and `/stop@bot`, and whether it holds any.
fn without_name(text: &str, username: &str) -> (String, bool) {
    let (lower, name) = (text.to_ascii_lowercase(), format!("@{}", username.to_ascii_lowercase()));
    let is_whole = |at: &usize| !lower[at + name.len()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let Some(at) = lower.match_indices(&name).map(|(at, _)| at).find(is_whole) else { return (text.into(), false) };
    let (before, after) = (&text[..at], &text[at + name.len()..]);
    let is_address = if at == 0 { !after.trim().is_empty() } else { before.starts_with('/') && !before.contains(' ') };
    (if is_address { format!("{before}{after}").trim_start().into() } else { text.into() }, true)
}
