//! Makes a Word document of Markdown, with Word's own headings, lists, tables, links and footnotes.

use std::mem::take;

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag, TagEnd};
use toolkeep_sdk::Result;

use super::package::{Package, Part, RELATIONSHIPS};
use crate::xml::escape;

const NAMES: &str = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";
/// Word's lists have nine levels.
const LEVELS: usize = 9;
/// Lengths are in twentieths of a point.
const INDENT: usize = 480;
const TEXT_WIDTH: usize = 9000;
const SUPERSCRIPT: &str = r#"<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>"#;
/// A link of any other kind could start a program or open a share.
const LINK_SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];

#[derive(Default)]
struct Writer<'a> {
    /// The finished blocks of the document, or of the footnote that is being written.
    blocks: String,
    /// The finished runs of the current paragraph.
    runs: String,
    /// The elements that the next text lies within, the innermost last.
    open: Vec<Tag<'a>>,
    /// The first number of each list, or `None` for bullets.
    lists: Vec<Option<u64>>,
    /// The indexes in `lists` of those that are open.
    open_lists: Vec<usize>,
    /// Whether the next paragraph is the first of a list's item.
    starts_item: bool,
    column: usize,
    links: Vec<String>,
    /// The labels of the footnotes. Their places here, from 1, are their ids.
    note_labels: Vec<String>,
    notes: String,
    /// The blocks around each footnote that is being written.
    set_aside: Vec<String>,
}

pub(super) fn from_markdown(markdown: &str) -> Result<Vec<u8>> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut writer = Writer::default();
    Parser::new_ext(markdown, options).for_each(|event| writer.add(event));
    writer.end_paragraph();

    let root = |name: &str, content: &str| {
        format!(r#"<w:{name} xmlns:w="{NAMES}" xmlns:r="{RELATIONSHIPS}">{content}</w:{name}>"#)
    };
    let blocks = if writer.blocks.is_empty() { "<w:p/>" } else { &writer.blocks };
    let page = r#"<w:sectPr><w:pgSz w:w="11906" w:h="16838"/><w:pgMar w:top="1440" w:right="1440" w:bottom="1440" w:left="1440" w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>"#;
    let body = format!("<w:body>{blocks}{page}</w:body>");
    let main = Part { name: "document.xml", kind: "document.main", xml: root("document", &body) };
    let mut others = vec![
        Part { name: "styles.xml", kind: "styles", xml: include_str!("docx-styles.xml").into() },
        Part { name: "numbering.xml", kind: "numbering", xml: root("numbering", &numbering(&writer.lists)) },
    ];
    if !writer.notes.is_empty() {
        others.push(Part { name: "footnotes.xml", kind: "footnotes", xml: root("footnotes", &writer.notes) });
    }
    Package { folder: "word", family: "wordprocessingml", main, others, links: writer.links }.pack()
}

impl<'a> Writer<'a> {
    fn add(&mut self, event: Event<'a>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(end) => self.end(end),
            Event::Code(code) => self.text(&code, Some("VerbatimChar")),
            Event::InlineHtml(html) if html.starts_with("<br") => self.text("\n", None),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text, None),
            // The lines of an address or a greeting are meant to stay apart.
            Event::SoftBreak | Event::HardBreak => self.text("\n", None),
            Event::TaskListMarker(is_done) => self.text(if is_done { "☒ " } else { "☐ " }, None),
            Event::FootnoteReference(label) => {
                let id = self.note_id(&label);
                self.runs += &format!(r#"<w:r>{SUPERSCRIPT}<w:footnoteReference w:id="{id}"/></w:r>"#);
            }
            Event::Rule => {
                self.end_paragraph();
                self.blocks += r#"<w:p><w:pPr><w:pBdr><w:bottom w:val="single" w:sz="6" w:color="999999"/></w:pBdr></w:pPr></w:p>"#;
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'a>) {
        // An item of a tight list has text but no paragraph, which the next block must end.
        let is_block =
            matches!(tag, Tag::List(_) | Tag::Table(_) | Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::Heading { .. });
        if is_block {
            self.end_paragraph();
        }
        match &tag {
            Tag::List(first) => {
                self.open_lists.push(self.lists.len());
                self.lists.push(*first);
            }
            Tag::Item => self.starts_item = true,
            Tag::Table(columns) => {
                let grid = format!(r#"<w:gridCol w:w="{}"/>"#, TEXT_WIDTH / columns.len().max(1)).repeat(columns.len());
                self.blocks += &format!(
                    r#"<w:tbl><w:tblPr><w:tblStyle w:val="TableGrid"/><w:tblW w:w="5000" w:type="pct"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>"#
                );
            }
            Tag::TableHead => self.blocks += "<w:tr><w:trPr><w:tblHeader/></w:trPr>",
            Tag::TableRow => self.blocks += "<w:tr>",
            Tag::Link { dest_url, .. } if self.can_link(dest_url) => {
                self.runs += &format!(r#"<w:hyperlink r:id="link{}">"#, self.links.len());
                self.links.push(dest_url.replace(' ', "%20"));
            }
            Tag::FootnoteDefinition(_) => {
                self.end_paragraph();
                self.set_aside.push(take(&mut self.blocks));
                self.runs = format!("<w:r>{SUPERSCRIPT}<w:footnoteRef/></w:r>");
                self.text(" ", None);
            }
            _ => {}
        }
        self.open.push(tag);
    }

    fn end(&mut self, end: TagEnd) {
        match end {
            TagEnd::Paragraph
            | TagEnd::Heading(_)
            | TagEnd::CodeBlock
            | TagEnd::HtmlBlock
            | TagEnd::Item
            | TagEnd::FootnoteDefinition => {
                self.end_paragraph();
            }
            TagEnd::List(_) => drop(self.open_lists.pop()),
            TagEnd::TableCell => {
                let paragraph = self.paragraph();
                self.blocks += &format!("<w:tc>{paragraph}</w:tc>");
                self.column += 1;
            }
            TagEnd::TableHead | TagEnd::TableRow => {
                self.blocks += "</w:tr>";
                self.column = 0;
            }
            // Word would join two tables that no paragraph separates.
            TagEnd::Table => self.blocks += "</w:tbl><w:p/>",
            _ => {}
        }
        match self.open.pop() {
            Some(Tag::Link { dest_url, .. }) if self.can_link(&dest_url) => self.runs += "</w:hyperlink>",
            Some(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) if !dest_url.starts_with('#') => {
                self.text(&format!(" ({dest_url:.200})"), None);
            }
            Some(Tag::FootnoteDefinition(label)) => {
                let id = self.note_id(&label);
                self.notes += &format!(r#"<w:footnote w:id="{id}">{}</w:footnote>"#, self.blocks);
                self.blocks = self.set_aside.pop().unwrap_or_default();
            }
            _ => {}
        }
    }

    /// Footnotes would need a list of links of their own, so there an address is written out.
    fn can_link(&self, address: &str) -> bool {
        let is_nested = self.is_within(|tag| matches!(tag, Tag::FootnoteDefinition(_) | Tag::Link { .. }));
        !is_nested && LINK_SCHEMES.iter().any(|scheme| address.starts_with(scheme))
    }

    fn is_within(&self, is_wanted: impl Fn(&Tag<'a>) -> bool) -> bool {
        self.open.iter().any(is_wanted)
    }

    fn note_id(&mut self, label: &str) -> usize {
        let label = label.to_lowercase();
        if let Some(index) = self.note_labels.iter().position(|known| *known == label) {
            return index + 1;
        }
        self.note_labels.push(label);
        self.note_labels.len()
    }

    fn text(&mut self, text: &str, style: Option<&str>) {
        let link_style = self.is_within(|tag| matches!(tag, Tag::Link { .. })).then_some("Hyperlink");
        let mut look = style.or(link_style).map(|style| format!(r#"<w:rStyle w:val="{style}"/>"#)).unwrap_or_default();
        if self.is_within(|tag| matches!(tag, Tag::Strong | Tag::TableHead)) {
            look += "<w:b/>";
        }
        if self.is_within(|tag| matches!(tag, Tag::Emphasis)) {
            look += "<w:i/>";
        }
        if self.is_within(|tag| matches!(tag, Tag::Strikethrough)) {
            look += "<w:strike/>";
        }
        let content = escape(text)
            .replace('\n', r#"</w:t><w:br/><w:t xml:space="preserve">"#)
            .replace('\t', r#"</w:t><w:tab/><w:t xml:space="preserve">"#);
        self.runs += &format!(r#"<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{content}</w:t></w:r>"#);
    }

    fn end_paragraph(&mut self) {
        // A block of code ends with a line break, which would show as an empty line.
        if let Some(runs) = self.runs.strip_suffix(r#"<w:br/><w:t xml:space="preserve"></w:t></w:r>"#) {
            self.runs = format!("{runs}</w:r>");
        }
        if !self.runs.is_empty() {
            let paragraph = self.paragraph();
            self.blocks += &paragraph;
        }
    }

    fn paragraph(&mut self) -> String {
        let style = self.open.iter().rev().find_map(|tag| match tag {
            Tag::Heading { level, .. } => Some(format!("Heading{}", *level as u8)),
            Tag::CodeBlock(_) => Some("SourceCode".into()),
            Tag::TableCell => Some("TableText".into()),
            Tag::Item => Some("ListParagraph".into()),
            Tag::BlockQuote(_) => Some("Quote".into()),
            Tag::FootnoteDefinition(_) => Some("FootnoteText".into()),
            _ => None,
        });
        let mut look = style.map(|style| format!(r#"<w:pStyle w:val="{style}"/>"#)).unwrap_or_default();
        let depth = self.open_lists.len().min(LEVELS);
        let alignment = self.open.iter().find_map(|tag| match tag {
            Tag::Table(columns) => columns.get(self.column),
            _ => None,
        });
        match (alignment, self.open_lists.last()) {
            (Some(Alignment::Center), _) => look += r#"<w:jc w:val="center"/>"#,
            (Some(Alignment::Right), _) => look += r#"<w:jc w:val="right"/>"#,
            (None, Some(list)) if take(&mut self.starts_item) => {
                look +=
                    &format!(r#"<w:numPr><w:ilvl w:val="{}"/><w:numId w:val="{}"/></w:numPr>"#, depth - 1, list + 1);
            }
            (None, Some(_)) => look += &format!(r#"<w:ind w:left="{}"/>"#, depth * INDENT),
            _ => {}
        }
        format!("<w:p><w:pPr>{look}</w:pPr>{}</w:p>", take(&mut self.runs))
    }
}

/// Each list gets a definition of its own, so that its numbers start anew.
fn numbering(lists: &[Option<u64>]) -> String {
    let mut definitions = String::new();
    let mut instances = String::new();
    for (first, id) in lists.iter().zip(1..) {
        definitions += &format!(r#"<w:abstractNum w:abstractNumId="{id}">"#);
        for level in 0..LEVELS {
            let (format, marker) =
                if first.is_some() { ("decimal", format!("%{}.", level + 1)) } else { ("bullet", "•".into()) };
            definitions += &format!(
                r#"<w:lvl w:ilvl="{level}"><w:start w:val="{}"/><w:numFmt w:val="{format}"/><w:lvlText w:val="{marker}"/><w:pPr><w:ind w:left="{}" w:hanging="360"/></w:pPr></w:lvl>"#,
                first.unwrap_or(1),
                (level + 1) * INDENT
            );
        }
        definitions += "</w:abstractNum>";
        instances += &format!(r#"<w:num w:numId="{id}"><w:abstractNumId w:val="{id}"/></w:num>"#);
    }
    definitions + &instances
}
