//! Reads a model's Markdown. What a chat cannot show as formatting is kept as text.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};
use url::Url;

use super::emphasis::{with_placeholders, without_placeholders};
use super::table;
use super::text::{Style, Text};

const MAX_INDENT: usize = 8;
/// A longer address would crowd its text out of a message.
const MAX_ADDRESS_BYTES: usize = 500;
const MAX_LANGUAGE_BYTES: usize = 20;

impl Text {
    /// The text that the Markdown `source` means.
    pub fn markdown(source: &str) -> Self {
        let source = &*with_placeholders(source);
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
        let mut events = Parser::new_ext(source, options).into_offset_iter();
        let mut writer = Writer::default();
        let mut read_up_to = 0;
        while let Some((event, range)) = events.next() {
            // The range of a tag's start or end covers all that is inside the tag.
            let own_range = match event {
                Event::Start(_) => range.start..range.start,
                Event::End(_) => range.end..range.end,
                _ => range.clone(),
            };
            if !matches!(event, Event::End(TagEnd::Link | TagEnd::Image | TagEnd::CodeBlock)) {
                writer.keep_link_definitions(source.get(read_up_to..own_range.start).unwrap_or_default());
            }
            read_up_to = read_up_to.max(own_range.end);
            if let Event::Start(Tag::Table(_)) = event {
                let inside = events.by_ref().map(|(event, _)| event);
                let inside = inside.take_while(|event| *event != Event::End(TagEnd::Table));
                writer.code_block(&table::aligned(inside, &source[range.clone()]), "");
                read_up_to = range.end;
            } else {
                writer.event(event);
            }
        }
        writer.keep_link_definitions(&source[read_up_to..]);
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
    open_tags: Vec<OpenTag>,
    /// The number of the next item of each open list. A list with bullets has none.
    lists: Vec<Option<u64>>,
    /// How many line ends are due before any more text.
    pending_line_ends: usize,
    /// Whether nothing has followed an item's bullet yet.
    is_at_bullet: bool,
    code_block: Option<CodeBlock>,
}

#[derive(Default)]
struct OpenTag {
    outer_style: Style,
    /// The address of a link that cannot be sent as one, which is written after the link's text.
    address: Option<String>,
    /// The title of a link, which is written after that.
    title: String,
}

/// A block of code that is being read.
#[derive(Default)]
struct CodeBlock {
    /// What follows the opening fence, which is usually the language.
    info: String,
    code: String,
}

impl Writer {
    fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::InlineHtml(text) => match &mut self.code_block {
                Some(block) => block.code.push_str(&text),
                None => self.write(&text),
            },
            Event::Html(line) => {
                self.write(line.trim_end_matches(['\r', '\n']));
                self.pending_line_ends = 1;
            }
            Event::Code(text) => self.write_as(&text, Style { code: true, ..self.style.clone() }),
            Event::SoftBreak | Event::HardBreak => self.write("\n"),
            Event::Rule => self.paragraph("———", self.style.clone()),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        let mut open = OpenTag { outer_style: self.style.clone(), ..OpenTag::default() };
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
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                self.code_block = Some(CodeBlock { info: info.trim().into(), code: String::new() });
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => self.code_block = Some(CodeBlock::default()),
            Tag::List(first_number) => self.lists.push(first_number),
            Tag::Item => self.bullet(),
            Tag::Link { link_type, dest_url, title, .. } | Tag::Image { link_type, dest_url, title, .. } => {
                let address = without_placeholders(&dest_url);
                let is_own_text = matches!(link_type, LinkType::Autolink | LinkType::Email);
                match Url::parse(&address).ok().filter(can_be_a_link) {
                    Some(url) if self.style.link.is_none() => self.style.link = Some(url.into()),
                    _ if address.is_empty() || is_own_text => {}
                    _ => open.address = Some(address),
                }
                open.title = title.into_string();
            }
            _ => {}
        }
        self.open_tags.push(open);
    }

    fn end(&mut self, tag: TagEnd) {
        let open = self.open_tags.pop().unwrap_or_default();
        self.close(open);
        match tag {
            TagEnd::CodeBlock => {
                let CodeBlock { info, code } = self.code_block.take().unwrap_or_default();
                self.code_block(code.strip_suffix('\n').unwrap_or(&code), &info);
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

    /// Returns to the style outside a tag. If the tag is a link, no part of it may stay invisible.
    fn close(&mut self, open: OpenTag) {
        if let Some(link) = self.style.link.clone()
            && open.outer_style.link.is_none()
            && !self.ends_with_text_of(&link)
        {
            self.write(&link);
        }
        self.style = open.outer_style;
        if let Some(address) = open.address {
            let last_text = self.text.0.last().map_or("", |span| &span.text);
            let repeats_its_text = address.contains("://") && last_text.ends_with(&address);
            if !repeats_its_text {
                self.write(&format!(" ({address})"));
            }
        }
        if !open.title.is_empty() {
            self.write(&format!(" \"{}\"", open.title));
        }
    }

    /// Whether the text ends with visible words that link to `address`.
    fn ends_with_text_of(&self, address: &str) -> bool {
        let mut linked = self.text.0.iter().rev().take_while(|span| span.style.link.as_deref() == Some(address));
        linked.any(|span| !span.text.trim().is_empty())
    }

    fn bullet(&mut self) {
        let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(MAX_INDENT));
        let bullet = match self.lists.last_mut() {
            Some(Some(number)) => {
                let bullet = format!("{indent}{number}. ");
                *number += 1;
                bullet
            }
            _ => format!("{indent}• "),
        };
        self.break_lines(1);
        self.write(&bullet);
        self.is_at_bullet = true;
    }

    /// If `info` is not the name of a language, it is written as a paragraph before the code.
    fn code_block(&mut self, code: &str, info: &str) {
        let is_language = info.len() <= MAX_LANGUAGE_BYTES
            && info.chars().all(|c| c.is_ascii_alphanumeric() || "+#-_.".contains(c))
            && !code.trim().is_empty();
        if !is_language {
            self.paragraph(info, self.style.clone());
        }
        let language = if is_language { info } else { "" };
        self.paragraph(code, Style { block: Some(language.into()), ..self.style.clone() });
    }

    /// The parser takes a line such as `[ERROR]: timeout` for a link's definition, and gives no event for it. This
    /// looks for such lines in source that the parser has `skipped`.
    fn keep_link_definitions(&mut self, skipped: &str) {
        if skipped.contains("]:")
            && let Some(start) = skipped.find('[')
        {
            self.paragraph(skipped[start..].trim_end(), self.style.clone());
        }
    }

    fn paragraph(&mut self, text: &str, style: Style) {
        self.break_lines(2);
        self.write_as(text, style);
        self.break_lines(2);
    }

    fn break_lines(&mut self, count: usize) {
        self.pending_line_ends = if self.is_at_bullet { 0 } else { self.pending_line_ends.max(count) };
    }

    fn write(&mut self, text: &str) {
        self.write_as(text, self.style.clone());
    }

    fn write_as(&mut self, text: &str, style: Style) {
        let text = without_placeholders(text);
        if text.is_empty() {
            return;
        }
        if let Some(last) = self.text.0.last() {
            let quoted = last.style.quoted && style.quoted;
            self.text.push(&"\n".repeat(self.pending_line_ends), Style { quoted, ..Style::default() });
        }
        self.pending_line_ends = 0;
        self.is_at_bullet = false;
        self.text.push(&text, style);
    }
}
