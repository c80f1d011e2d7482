//! Cuts a text into messages.

use std::collections::VecDeque;

use super::html::{QUOTE, tags};
use super::{Span, Text};

/// In UTF-16 units of HTML, its longest form. Slack advises 4,000, and Telegram takes 4,096.
const MAX_UNITS: usize = 4000;
/// Telegram drops the formatting past this many tags.
const MAX_TAGS: usize = 100;

impl Text {
    /// Its messages in order, each cut after a paragraph, else a line, else a word.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let mut rest = VecDeque::from(self.0);
        let next = move || {
            let Some((place, offset)) = cut(&rest) else {
                return (!rest.is_empty()).then(|| Self(rest.drain(..).collect()));
            };
            let mut part = Self(rest.drain(..place).collect());
            let Span { text, style } = rest.front_mut()?;
            part.push(text.drain(..offset).as_str(), style.clone());
            rest.pop_front_if(|span| span.text.is_empty());
            Some(part)
        };
        std::iter::from_fn(next).filter(|part| !part.is_blank())
    }
}

/// The span and the byte in it at which the first message ends, unless all of `spans` fit.
fn cut(spans: &VecDeque<Span>) -> Option<(usize, usize)> {
    let (mut units, mut tag_count, mut previous, mut was_quoted) = (0, 0, ' ', false);
    // An early break would waste a message, so only those in the second half count.
    let mut best: Option<(u8, (usize, usize))> = None;
    for (place, Span { text, style }) in spans.iter().enumerate() {
        let mut tags = tags(style);
        tags.extend((style.quoted && !was_quoted).then(|| (QUOTE.0.into(), QUOTE.1)));
        units += tags.iter().map(|(open, close)| open.len() + close.len()).sum::<usize>();
        (tag_count, was_quoted) = (tag_count + tags.len(), style.quoted);
        for (offset, c) in text.char_indices() {
            units += if matches!(c, '&' | '<' | '>') { "&amp;".len() } else { c.len_utf16() };
            if units > MAX_UNITS || tag_count > MAX_TAGS {
                return Some(best.map_or((place, offset), |(_, at)| at));
            }
            let rank = match (std::mem::replace(&mut previous, c), c) {
                ('\n', '\n') => 3,
                (_, '\n') => 2,
                (_, ' ' | '。') => 1,
                _ => continue,
            };
            if (units * 2 > MAX_UNITS || tag_count * 2 > MAX_TAGS) && best.is_none_or(|(best, _)| rank >= best) {
                best = Some((rank, (place, offset + c.len_utf8())));
            }
        }
    }
    None
}
