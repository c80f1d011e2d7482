//! What a person sends.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use toolkeep_core::text::push_line;
use toolkeep_core::{Image, Labels};

/// The most text that one message may hold.
pub const MAX_INPUT_BYTES: usize = 1 << 20;
/// The most pictures that one message may hold.
pub const MAX_IMAGES: usize = 10;

/// A person's message.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// What they wrote.
    pub text: String,
    /// The pictures that they sent.
    pub images: Vec<Image>,
    /// What the host says of it, a line each.
    pub note: String,
    /// Someone else's words that they pass on.
    pub quote: String,
    /// Whether a model may have composed the links in the quote. The gate then asks before it fetches one.
    pub may_have_composed_links: bool,
    /// Where its quote and its pictures came from.
    pub labels: Labels,
    /// Its place in its [`Queue`], from 1.
    pub number: i64,
}

/// Where messages wait until they are answered, so that a turn that was cut off can go on.
pub trait Queue: Sync {
    /// The messages after `number` that may join the turn which is under way.
    fn after(&self, number: i64) -> Result<Vec<Input>>;
}

impl Input {
    /// Adds a line to the host's note.
    pub fn add_note(&mut self, line: &str) {
        push_line(&mut self.note, line);
    }
}

impl From<String> for Input {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// `bytes` as a picture, if they are one that models take: PNG, JPEG, GIF or WebP. A large one is scaled down.
pub fn image(bytes: &[u8]) -> Option<Image> {
    let media_type = infer::get(bytes)?.mime_type();
    if !Image::TYPES.contains(&media_type) {
        return None;
    }
    Some(toolkeep_picture::fit(Image { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) }))
}
