//! Reads a model's Markdown. What a chat cannot show as formatting, it shows as text.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};
use url::Url;

use super::emphasis::{with_placeholders, without_placeholders};
use super::{Style, Text, table};

const MAX_INDENT: usize = 8;
/// A longer address would crowd its text out of a message.
const MAX_ADDRESS_BYTES: usize = 500;
const MAX_LANGUAGE_BYTES: usize = 20;

impl Text {
    /// The text that `source` means.
    pub fn markdown(source: &str) -> Self {
        let source = &*with_placeholders(source);
        let (mut writer, mut read) = (Writer::default(), 0);
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
        let mut events = Parser::new_ext(source, options).into_offset_iter();
        while let Some((event, range)) = events.next() {
            let (from, to) = match event {
                Event::Start(_) => (range.start, range.start),
                Event::End(_) => (range.end, range.end),
                _ => (range.start, range.end),
            };
            if !matches!(event, Event::End(TagEnd::Link | TagEnd::Image | TagEnd::CodeBlock)) {
                writer.skipped(source.get(read..from).unwrap_or_default());
            }
            read = read.max(to);
            if let Event::Start(Tag::Table(_)) = event {
                let inside = events.by_ref().map(|(event, _)| event);
                let inside = inside.take_while(|event| *event != Event::End(TagEnd::Table));
                writer.block(&table::lines(inside, &source[range.clone()]), "");
                read = range.end;
            } else {
                writer.event(event);
            }
        }
        writer.skipped(&source[read..]);
        writer.text
    }
}

/// Any other address is shown as text. Telegram silently drops a link to a host without a dot, such as `http://nas`.
fn can_be_a_link(url: &Url) -> bool {
    let has_dot = url.host_str().is_some_and(|host| host.trim_end_matches('.').contains('.'));
    matches!(url.scheme(), "http" | "https") && has_dot && url.as_str().len() <= MAX_ADDRESS_BYTES
}

#[derive(Default)]
struct Writer {
    text: Text,
    style: Style,
    /// For each open tag: the style outside it, and what to write at its end.
    open: Vec<(Style, String)>,
    /// For each open list, the number of its next item.
    lists: Vec<Option<u64>>,
    /// The line ends that are due before any more text.
    gap: usize,
    /// Nothing has followed an item's bullet yet.
    is_at_bullet: bool,
    /// The language and text of a block of code that is being read.
    code: Option<(String, String)>,
}

impl Writer {
    fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::InlineHtml(text) => match &mut self.code {
                Some((_, code)) => code.push_str(&text),
                None => self.write(&text),
            },
            Event::Html(line) => {
                self.write(line.trim_end_matches(['\r', '\n']));
                self.gap = 1;
            }
            Event::Code(text) => self.write_as(&text, Style { code: true, ..self.style.clone() }),
            Event::SoftBreak | Event::HardBreak => self.write("\n"),
            Event::Rule => self.paragraph("———", self.style.clone()),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        let (outside, mut after) = (self.style.clone(), String::new());
        match tag {
            Tag::Strong => self.style.bold = true,
            Tag::Emphasis => self.style.italic = true,
            Tag::Strikethrough => self.style.struck = true,
            Tag::BlockQuote(_) => self.style.quoted = true,
            Tag::Paragraph | Tag::HtmlBlock => self.break_lines(2),
            Tag::Heading { .. } => {
                self.break_lines(2);
                self.style.bold = true;
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => self.code = Some((info.trim().into(), String::new())),
            Tag::CodeBlock(CodeBlockKind::Indented) => self.code = Some(Default::default()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => self.bullet(),
            Tag::Link { link_type, dest_url, title, .. } | Tag::Image { link_type, dest_url, title, .. } => {
                match Url::parse(&without_placeholders(&dest_url)).ok().filter(can_be_a_link) {
                    Some(url) if outside.link.is_none() => self.style.link = Some(url.into()),
                    _ if dest_url.is_empty() || matches!(link_type, LinkType::Autolink | LinkType::Email) => {}
                    _ => after = format!(" ({dest_url})"),
                }
                after.extend((!title.is_empty()).then(|| format!(" \"{title}\"")));
            }
            _ => {}
        }
        self.open.push((outside, after));
    }

    fn end(&mut self, tag: TagEnd) {
        let (outside, after) = self.open.pop().unwrap_or_default();
        let is_shown = |link| {
            let mut linked = self.text.0.iter().rev().take_while(|span| span.style.link.as_ref() == Some(link));
            linked.any(|span| !span.text.trim().is_empty())
        };
        if let Some(link) = self.style.link.clone().as_ref().filter(|link| outside.link.is_none() && !is_shown(link)) {
            self.write(link);
        }
        self.style = outside;
        let repeats_its_text = self.text.0.last().is_some_and(|last| {
            let address = after.strip_prefix(" (").and_then(|rest| rest.strip_suffix(')'));
            address.is_some_and(|address| address.contains("://") && last.text.ends_with(address))
        });
        if !repeats_its_text {
            self.write(&after);
        }
        match tag {
            TagEnd::CodeBlock => {
                let (info, code) = self.code.take().unwrap_or_default();
                self.block(code.strip_suffix('\n').unwrap_or(&code), &info);
            }
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.break_lines(2),
            TagEnd::Item => self.is_at_bullet = false,
            TagEnd::List(_) => {
                self.lists.pop();
                self.break_lines(if self.lists.is_empty() { 2 } else { 1 });
            }
            _ => {}
        }
    }

    fn bullet(&mut self) {
        let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(MAX_INDENT));
        let number = self.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
        self.break_lines(1);
        self.write(&number.map_or_else(|| format!("{indent}• "), |number| format!("{indent}{number}. ")));
        self.is_at_bullet = true;
    }

    fn block(&mut self, code: &str, info: &str) {
        let is_language = info.len() <= MAX_LANGUAGE_BYTES
            && info.chars().all(|c| c.is_ascii_alphanumeric() || "+#-_.".contains(c))
            && !code.trim().is_empty();
        self.paragraph(if is_language { "" } else { info }, self.style.clone());
        let block = Some(if is_language { info.into() } else { String::new() });
        self.paragraph(code, Style { block, ..self.style.clone() });
    }

    /// The parser says nothing of a line such as `[ERROR]: timeout`, which it takes for a link's definition.
    fn skipped(&mut self, source: &str) {
        if let Some(start) = source.find('[').filter(|_| source.contains("]:")) {
            self.paragraph(source[start..].trim_end(), self.style.clone());
        }
    }

    fn paragraph(&mut self, text: &str, style: Style) {
        self.break_lines(2);
        self.write_as(text, style);
        self.break_lines(2);
    }

    fn break_lines(&mut self, count: usize) {
        self.gap = if self.is_at_bullet { 0 } else { self.gap.max(count) };
    }

    fn write(&mut self, text: &str) {
        self.write_as(text, self.style.clone());
    }

    fn write_as(&mut self, text: &str, style: Style) {
        let text = &without_placeholders(text);
        if text.is_empty() {
            return;
        }
        if let Some(quoted) = self.text.0.last().map(|last| last.style.quoted && style.quoted) {
            self.text.push(&"\n".repeat(self.gap), Style { quoted, ..Style::default() });
        }
        (self.gap, self.is_at_bullet) = (0, false);
        self.text.push(text, style);
    }
}
