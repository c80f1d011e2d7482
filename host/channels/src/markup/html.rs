//! Telegram's HTML, in which code takes no other style and a quote holds no quote.

use super::{Style, Text};

impl Text {
    /// As Telegram takes it with `parse_mode` HTML.
    pub fn html(&self) -> String {
        let mut html = String::new();
        for run in self.0.chunk_by(|a, b| a.style.quoted == b.style.quoted) {
            let quote = run[0].style.quoted.then_some(QUOTE);
            html.extend(quote.map(|(open, _)| open));
            for span in run {
                let tags = tags(&span.style);
                html.extend(tags.iter().map(|(open, _)| &**open));
                html.push_str(&escape(&span.text));
                html.extend(tags.iter().rev().map(|(_, close)| *close));
            }
            html.extend(quote.map(|(_, close)| close));
        }
        html
    }
}

pub(super) const QUOTE: (&str, &str) = ("<blockquote>", "</blockquote>");

/// Each opening tag with its end.
pub(super) fn tags(style: &Style) -> Vec<(String, &'static str)> {
    match (&style.block, &style.link) {
        (Some(language), _) if language.is_empty() => vec![("<pre>".into(), "</pre>")],
        (Some(language), _) => vec![(format!("<pre><code class=\"language-{language}\">"), "</code></pre>")],
        (None, None) if style.code => vec![("<code>".into(), "</code>")],
        (None, link) => {
            let simple = [(style.bold, "<b>", "</b>"), (style.italic, "<i>", "</i>"), (style.struck, "<s>", "</s>")];
            let simple = simple.into_iter().filter(|(is_on, ..)| *is_on).map(|(_, open, close)| (open.into(), close));
            let anchor =
                |address: &String| (format!("<a href=\"{}\">", escape(address).replace('"', "&quot;")), "</a>");
            link.iter().map(anchor).chain(simple).collect()
        }
    }
}

/// `text` as text in HTML, in XML and on Slack.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
