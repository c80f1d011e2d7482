//! Formatted text as a flat list of spans. Since nothing is nested, any cut leaves two valid texts.

mod emphasis;
mod html;
mod markdown;
mod split;
mod table;

use serde::{Deserialize, Serialize};

pub use self::html::escape;

/// A text with its formatting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Text(pub(crate) Vec<Span>);

/// Its text is never empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) text: String,
    pub(crate) style: Style,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Style {
    pub(crate) bold: bool,
    pub(crate) italic: bool,
    pub(crate) struck: bool,
    pub(crate) code: bool,
    pub(crate) quoted: bool,
    pub(crate) link: Option<String>,
    /// Set for a block of code: its language, which may be empty.
    pub(crate) block: Option<String>,
}

impl Text {
    /// `text` exactly as it is.
    pub fn plain(text: &str) -> Self {
        Self::default().then(text, Style::default())
    }

    /// This, and `text` as it is in a paragraph of its own.
    pub fn then_plain(self, text: &str) -> Self {
        self.then(text, Style::default())
    }

    /// This, and `text` in italics.
    pub fn then_aside(self, text: &str) -> Self {
        self.then(text, Style { italic: true, ..Style::default() })
    }

    /// This, and `text` as a block of code, in which a service makes no links.
    pub fn then_block(self, text: &str) -> Self {
        self.then(text, Style { block: Some(String::new()), ..Style::default() })
    }

    fn then(mut self, text: &str, style: Style) -> Self {
        if !self.0.is_empty() && !text.is_empty() {
            self.push("\n\n", Style::default());
        }
        self.push(text, style);
        self
    }

    fn push(&mut self, text: &str, style: Style) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.style == style => last.text.push_str(text),
            _ => self.0.push(Span { text: text.into(), style }),
        }
    }

    /// Whether a service would find nothing to show.
    fn is_blank(&self) -> bool {
        self.0.iter().all(|span| span.text.trim().is_empty())
    }

    /// Whether a reader sees `part` in it, spacing aside.
    pub fn shows(&self, part: &str) -> bool {
        let ink: String = self.0.iter().flat_map(|span| span.text.split_whitespace()).collect();
        ink.contains(&part.split_whitespace().collect::<String>())
    }

    /// Without formatting, and with each link's address after its text.
    pub fn unstyled(&self) -> String {
        let mut all = String::new();
        for run in self.0.chunk_by(|a, b| a.style.link == b.style.link) {
            all.extend(run.iter().map(|span| &*span.text));
            let address = run[0].style.link.as_ref().filter(|address| !all.ends_with(*address));
            all.extend(address.map(|address| format!(" ({address})")));
        }
        all
    }
}
