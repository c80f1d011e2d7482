//! One thing to do in a chat. Its serialised form is part of the database's format.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Incoming, Manners, Place};
use toolkeep_config::files;
use toolkeep_core::Attachment;

use super::undelivered::Report;

/// A longer text would flood the chat, and goes as a file.
const MAX_PARTS: usize = 20;
/// Telegram takes no larger file from a bot.
const MAX_FILE_BYTES: u64 = 50 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Letter {
    pub(super) place: Place,
    pub(super) body: Body,
    /// It begins a turn's answer, and so takes the place of that turn's draft.
    pub(super) is_answer: bool,
    /// The question that it is part of. Once that is closed, it is not sent.
    pub(super) question: Option<String>,
    /// Set if it tells the owner of messages that were refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) report: Option<Report>,
    /// A file's.
    #[serde(skip)]
    pub(super) content: Bytes,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Body {
    Text {
        text: Text,
        buttons: Vec<(String, String)>,
    },
    Edit {
        message: String,
        text: Text,
    },
    File {
        name: String,
        caption: String,
    },
    /// Of a person's message that holds a secret.
    Removal {
        message: String,
    },
    /// For an answer with no text, which only ends its draft.
    Nothing,
}

impl Letter {
    fn new(place: &Place, body: Body) -> Self {
        Self { place: place.clone(), body, is_answer: false, question: None, report: None, content: Bytes::new() }
    }

    fn file(place: &Place, name: &str, caption: &str, content: Bytes) -> Self {
        Self { content, ..Self::new(place, Body::File { name: name.into(), caption: caption.into() }) }
    }

    /// As many as `text` needs.
    pub(crate) fn all_of(place: &Place, text: Text) -> Vec<Self> {
        let of_part = |text: Text| Self::new(place, Body::Text { text, buttons: Vec::new() });
        let mut letters: Vec<Self> = text.clone().parts().take(MAX_PARTS + 1).map(of_part).collect();
        if letters.len() > MAX_PARTS {
            letters.truncate(1);
            letters.push(Self::file(place, "message.txt", "", text.unstyled().into()));
            letters.push(of_part(Text::plain("That is too long for the chat, so the file holds all of it.")));
        }
        letters
    }

    pub(crate) fn answer(place: &Place, text: Text) -> Vec<Self> {
        let mut letters = Self::all_of(place, text);
        letters.extend(letters.is_empty().then(|| Self::new(place, Body::Nothing)));
        letters[0].is_answer = true;
        letters
    }

    /// With the buttons under its last part.
    pub(crate) fn question(place: &Place, text: Text, id: &str, choices: Vec<(String, String)>) -> Vec<Self> {
        let mut letters = Self::all_of(place, text);
        letters.iter_mut().for_each(|letter| letter.question = Some(id.into()));
        if let Some(Self { body: Body::Text { buttons, .. }, .. }) = letters.last_mut() {
            *buttons = choices;
        }
        letters
    }

    pub(crate) fn edit(place: &Place, message: String, text: Text) -> Self {
        Self::new(place, Body::Edit { message, text })
    }

    pub(crate) fn removal(message: &Incoming) -> Option<Self> {
        Some(Self::new(&message.place, Body::Removal { message: message.id.clone()? }))
    }

    /// The file, and as text what its caption has no room for.
    pub(crate) fn of_attachment(
        place: &Place,
        Attachment { path, caption, content }: &Attachment,
        manners: &Manners,
    ) -> Vec<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let content = match content
            .clone()
            .map_or_else(|| files::read(path, MAX_FILE_BYTES).map(|read| read.unwrap_or_default().into()), Ok)
        {
            Ok(content) => Bytes::from_owner(content),
            Err(error) => return Self::all_of(place, Text::plain(&format!("I could not send {name}: {error:#}."))),
        };
        let mut units = 0;
        let is_beyond = |c: char| {
            units += c.len_utf16();
            units > manners.caption_units
        };
        let after_word = |end: usize| caption[..end].rfind(char::is_whitespace).unwrap_or(end);
        let (fitting, rest) = caption.split_at(caption.find(is_beyond).map_or(caption.len(), after_word));
        [Self::file(place, &name, fitting, content)].into_iter().chain(Self::all_of(place, Text::plain(rest))).collect()
    }
}
