//! Writes a text in Telegram's HTML, in which code takes no other style and a quote holds no quote.

use super::text::{Style, Text};

/// An opening tag with its end.
pub(super) struct Tag {
    pub(super) open: String,
    pub(super) close: &'static str,
}

impl Tag {
    fn new(open: impl Into<String>, close: &'static str) -> Self {
        Self { open: open.into(), close }
    }

    pub(super) fn quote() -> Self {
        Self::new("<blockquote>", "</blockquote>")
    }
}

impl Text {
    /// The text as Telegram takes it with `parse_mode` HTML.
    pub fn html(&self) -> String {
        let mut html = String::new();
        for spans in self.0.chunk_by(|a, b| a.style.quoted == b.style.quoted) {
            let inner: String = spans.iter().map(|span| enclose(&escape(&span.text), &tags(&span.style))).collect();
            if spans[0].style.quoted {
                html.push_str(&enclose(&inner, &[Tag::quote()]));
            } else {
                html.push_str(&inner);
            }
        }
        html
    }
}

fn enclose(html: &str, tags: &[Tag]) -> String {
    let opening = tags.iter().map(|tag| tag.open.as_str());
    let closing = tags.iter().rev().map(|tag| tag.close);
    opening.chain([html]).chain(closing).collect()
}

/// The tags for `style`, outermost first. A quote's tag is not among them, since it encloses several spans.
pub(super) fn tags(style: &Style) -> Vec<Tag> {
    match style.block.as_deref() {
        Some("") => return vec![Tag::new("<pre>", "</pre>")],
        Some(language) => return vec![Tag::new(format!("<pre><code class=\"language-{language}\">"), "</code></pre>")],
        None if style.code && style.link.is_none() => return vec![Tag::new("<code>", "</code>")],
        None => {}
    }
    let mut tags = Vec::new();
    if let Some(address) = &style.link {
        tags.push(Tag::new(format!("<a href=\"{}\">", escape(address).replace('"', "&quot;")), "</a>"));
    }
    if style.bold {
        tags.push(Tag::new("<b>", "</b>"));
    }
    if style.italic {
        tags.push(Tag::new("<i>", "</i>"));
    }
    if style.struck {
        tags.push(Tag::new("<s>", "</s>"));
    }
    tags
}

/// Escapes `text` for HTML, for XML and for Slack.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
