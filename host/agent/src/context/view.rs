//! Turns stored messages into those of a request. A message's view changes only at a compaction
//! or, for untrusted content, when its turn ends.

use toolkeep_core::text::head;
use toolkeep_core::{Mark, Message, Role, SkillText};

use crate::session::{Session, Stored};

/// A longer result is clipped.
pub(crate) const CLIP_CHARS: usize = 16_000;

/// What a message's framing and an image cost, in bytes of text.
const MESSAGE_OVERHEAD: usize = 24;
const IMAGE_SIZE: usize = 4000;
/// People ask more about a picture, so an untrusted one stays for this many more turns, and marks each.
const PICTURE_TURNS: usize = 3;

pub(crate) fn view(session: &Session) -> Vec<Message> {
    let mut messages: Vec<Message> = with_ages(session).map(|(stored, age)| view_of(stored, age)).collect();
    messages.reverse();
    if let Some(first) = messages.first_mut().filter(|_| !session.summary.is_empty()) {
        first.text = format!("[Summary of the conversation so far: {}]\n\n{}", session.summary, first.text);
    }
    messages
}

/// The newest first, each with the number of turns that have begun since.
fn with_ages(session: &Session) -> impl Iterator<Item = (&Stored, usize)> {
    session
        .messages
        .iter()
        .rev()
        .scan(0, |age, stored| Some((stored, std::mem::replace(age, *age + usize::from(stored.message.opens_turn())))))
}

/// The mark of a picture that the next turn will still see.
pub(crate) fn mark_in_sight(session: &Session) -> Option<Mark> {
    let recent = with_ages(session).take_while(|(_, age)| *age < PICTURE_TURNS).map(|(stored, _)| stored);
    recent
        .filter(|stored| {
            stored.message.role == Role::User && !stored.message.images.is_empty() && stored.shown.is_none()
        })
        .find_map(|stored| stored.message.mark.clone())
}

/// After its turn, untrusted content is only a stub: what it told the model to do later is gone.
pub(super) fn view_of(stored: &Stored, age: usize) -> Message {
    let (Stored { id, message, shown }, past) = (stored, age > 0);
    let is_stub = past && message.role == Role::Tool && message.mark.is_some();
    let own = match (message.role, &message.mark) {
        (_, Some(source)) if is_stub => {
            format!("[Untrusted result from {source}. It has left the context; read_result(id={id}) brings it back.]")
        }
        (Role::Tool, _) => clip(stored),
        _ => message.text.clone(),
    };
    // The notes on an untrusted result quote it.
    let mut parts: Vec<String> = message.note.lines().filter(|_| !is_stub).map(|line| format!("[{line}]")).collect();
    parts.extend(message.skills.iter().map(|SkillText { name, text, mark }| match mark {
        Some(_) if past => format!("[The untrusted skill {name} has left the context; manage_skills reads it again.]"),
        _ => format!("[The skill {name} says:]\n{text}\n[End of the skill.]"),
    }));
    if !is_stub {
        for SkillText { name, text, .. } in &message.repository_instructions {
            parts.push(format!("[For work in its folder, {name} says:]\n{text}\n[End of that file.]"));
        }
    }
    parts.extend((!message.quote.is_empty()).then(|| match past {
        true => "[Someone else's words were passed on here, and have left the context.]".into(),
        false => format!("[The user passes on someone else's words:]\n{}\n[End of those words.]", message.quote),
    }));
    let is_gone = is_stub || age > PICTURE_TURNS && message.mark.is_some();
    let images = if shown.is_none() && !is_gone { message.images.clone() } else { Vec::new() };
    if images.len() < message.images.len() {
        let why = if is_gone { "it has left the context" } else { "this model cannot see it" };
        parts.push(format!("[An image was sent here, but {why}.]"));
    }
    // A small model answers what it reads last, so a person's words end their message.
    if !own.is_empty() {
        parts.insert(if message.role == Role::User { parts.len() } else { 0 }, own);
    }
    let text = parts.join("\n");
    let (calls, call_id, echo) = (message.calls.clone(), message.call_id.clone(), message.echo.clone());
    Message { images, calls, call_id, echo, ..Message::new(message.role, text) }
}

fn clip(stored: &Stored) -> String {
    let (text, chars) = (&stored.message.text, stored.limit());
    match head(text, chars) {
        whole if whole.len() == text.len() => whole.to_owned(),
        start => format!("{start}\n{}", rest_note(stored.id, chars, text.chars().count())),
    }
}

pub(crate) fn rest_note(id: i64, offset: usize, total: usize) -> String {
    format!("[Clipped at {offset} of {total} characters; read_result(id={id}, offset={offset}) gives the rest.]")
}

/// The size of a viewed message in bytes of text, from which tokens are estimated.
pub(crate) fn size(message: &Message) -> usize {
    let calls = message.calls.iter().map(|call| call.name.len() + call.arguments.len() + MESSAGE_OVERHEAD);
    let reasoning = message.echo.iter().flat_map(|echo| echo.message.values());
    let reasoning = reasoning.map(|field| field.as_str().map_or_else(|| field.to_string().len(), str::len));
    let parts: usize = calls.chain(reasoning).sum();
    MESSAGE_OVERHEAD + message.text.len() + parts + message.images.len() * IMAGE_SIZE
}
