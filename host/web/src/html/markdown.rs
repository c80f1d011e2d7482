//! Writes a tree as Markdown for a model to read: compact, and with nothing escaped that need not be.

use toolkeep_core::text::{fence, squeeze};
use url::Url;

use super::tree::{Element, Node};

const MAX_COLUMN_SPAN: usize = 20;
const MAX_URL_BYTES: usize = 2048;

pub(super) struct Writer<'a> {
    /// What links are relative to.
    pub(super) base: Option<&'a Url>,
}

impl Writer<'_> {
    /// The paragraphs, lists, tables and code that `part` holds.
    pub(super) fn blocks(&self, part: &Element) -> Vec<String> {
        let is_inline = |node: &Node| !node.element().is_some_and(|inner| inner.is_block);
        let mut blocks = Vec::new();
        for run in part.children.chunk_by(|a, b| is_inline(a) && is_inline(b)) {
            match run[0].element().filter(|inner| inner.is_block) {
                Some(inner) => blocks.extend(self.block(inner)),
                None => blocks.extend(paragraphs(&self.inline(run))),
            }
        }
        blocks.retain(|block| !block.is_empty());
        blocks
    }

    pub(super) fn block(&self, part: &Element) -> Vec<String> {
        match (&*part.tag, part.level()) {
            _ if part.size.all == 0 && !part.walk().any(Element::is_link) => Vec::new(),
            (_, Some(level)) => vec![format!("{} {}", "#".repeat(level), self.line(part))],
            ("pre", _) => vec![code(part)],
            ("ul" | "ol" | "menu", _) => vec![self.list(part)],
            ("blockquote", _) => vec![indent(&self.blocks(part).join("\n\n"), "> ", "> ")],
            ("table", _) if is_data(part) => self.table(part),
            // A row of a layout table that holds no blocks reads as one line.
            ("tr", _) if part.elements().all(|cell| cell.elements().all(|inner| !inner.is_block)) => {
                let cells: Vec<String> = part.elements().map(|cell| self.inline(&cell.children)).collect();
                paragraphs(&cells.join(" "))
            }
            ("a", _) => {
                let mut blocks = self.blocks(part);
                if let Some(first) = blocks.first_mut() {
                    let words = first.trim_start_matches(['#', ' ']);
                    *first = format!("{}{}", &first[..first.len() - words.len()], self.link(part, words));
                }
                blocks
            }
            _ => self.blocks(part),
        }
    }

    fn line(&self, part: &Element) -> String {
        squeeze(&self.blocks(part).join(" "))
    }

    fn inline(&self, nodes: &[Node]) -> String {
        let write = |node: &Node| match node {
            Node::Text(text) => text.replace(['\n', '\r'], " "),
            Node::Element(part) => {
                let inner = self.inline(&part.children);
                match &*part.tag {
                    "br" => "\n".into(),
                    "a" => within_spaces(&inner, |words| self.link(part, words)),
                    _ if part.size.all == 0 || inner.contains('\n') => inner,
                    "b" | "strong" => within_spaces(&inner, |words| format!("**{words}**")),
                    "i" | "em" => within_spaces(&inner, |words| format!("*{words}*")),
                    "s" | "del" | "strike" => within_spaces(&inner, |words| format!("~~{words}~~")),
                    "sup" if part.size.linked == 0 && is_exponent(&inner) => format!("^{inner}"),
                    "code" | "kbd" | "samp" if part.size.linked == 0 => within_spaces(&part.text(), |words| {
                        fenced(words, 1, if words.contains('`') { " " } else { "" })
                    }),
                    _ => inner,
                }
            }
        };
        nodes.iter().map(write).collect()
    }

    fn link(&self, link: &Element, words: &str) -> String {
        let target = link.detail.as_deref().filter(|target| !target.starts_with('#'));
        let url = target.and_then(|target| Url::options().base_url(self.base).parse(target).ok());
        let url = url
            .filter(|url| matches!(url.scheme(), "http" | "https" | "mailto") && url.as_str().len() <= MAX_URL_BYTES);
        let label = squeeze(if words.is_empty() { alt_text(link) } else { words });
        match url {
            Some(url) if !label.is_empty() => {
                format!("[{label}]({})", url.as_str().replace('(', "%28").replace(')', "%29"))
            }
            _ => words.into(),
        }
    }

    fn list(&self, list: &Element) -> String {
        let first: usize = list.detail.as_ref().and_then(|start| start.trim().parse().ok()).unwrap_or(1);
        let items = list.elements().map(|item| self.block(item).join("\n")).filter(|item| !item.is_empty());
        let written = items.enumerate().map(|(place, item)| {
            let bullet = if list.tag == "ol" { format!("{}. ", first.saturating_add(place)) } else { "- ".into() };
            indent(&item, &bullet, &" ".repeat(bullet.len()))
        });
        written.collect::<Vec<_>>().join("\n")
    }

    fn table(&self, table: &Element) -> Vec<String> {
        let rows = table.walk().filter(|row| row.tag == "tr" && row.size.all > 0);
        let mut spans = Vec::new();
        let mut rows: Vec<Vec<String>> = rows.map(|row| self.row(row, &mut spans)).collect();
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        if let Some(head) = rows.first_mut() {
            head.resize(width, String::new());
        }
        rows.insert(rows.len().min(1), vec!["---".into(); width]);
        let lines: Vec<String> = rows.iter().map(|row| format!("| {} |", row.join(" | "))).collect();
        let captions = table.elements().filter(|inner| inner.tag == "caption").map(|caption| self.line(caption));
        captions.chain([lines.join("\n")]).collect()
    }

    /// `spans` says for how many more rows a cell above fills each column.
    fn row(&self, row: &Element, spans: &mut Vec<usize>) -> Vec<String> {
        let mut cells = Vec::new();
        for cell in row.elements() {
            while spans.get(cells.len()).is_some_and(|rows| *rows > 0) {
                cells.push(String::new());
            }
            let mut text = self.line(cell);
            if text.is_empty() {
                text = squeeze(alt_text(cell));
            }
            let span = cell.detail.as_ref().and_then(|span| span.trim().parse().ok()).unwrap_or(1);
            let start = cells.len();
            let end = start + usize::clamp(span, 1, MAX_COLUMN_SPAN);
            cells.push(text.replace('|', "\\|"));
            cells.resize(end, String::new());
            spans.resize(spans.len().max(end), 0);
            spans[start..end].fill(cell.row_span);
        }
        for rows in spans {
            *rows = rows.saturating_sub(1);
        }
        cells
    }
}

/// The description of the first picture in `part` that has one.
fn alt_text(part: &Element) -> &str {
    part.walk().filter(|inner| inner.tag == "img").find_map(|inner| inner.detail.as_deref()).unwrap_or_default()
}

/// Whether a superscript is an exponent, and not the ending of "1st" or a sign such as ™.
fn is_exponent(text: &str) -> bool {
    text.replace('−', "-").parse::<f32>().is_ok()
        || text.len() == 1 && text.starts_with(|c: char| c.is_ascii_lowercase())
}

/// Whether `table` holds data, and does not lay a page out.
fn is_data(table: &Element) -> bool {
    let rows = || table.walk().filter(|row| row.tag == "tr");
    let has_headings = table.walk().any(|cell| cell.tag == "th");
    let is_grid = rows().filter(|row| row.elements().count() > 1).count() > 1;
    let is_layout =
        |inner: &Element| inner.is("table pre h1 h2") || inner.size.all > 600 && inner.tag == "td" && !has_headings;
    (is_grid || has_headings) && !table.walk().skip(1).any(is_layout)
}

fn code(block: &Element) -> String {
    let mut classes = block.walk().take(2).flat_map(|part| part.class.split_whitespace());
    let language = classes.find_map(|class| class.strip_prefix("language-").or(class.strip_prefix("lang-")));
    let mut written = fenced(block.text().trim_end().trim_start_matches('\n'), 3, "\n");
    written.insert_str(written.find('\n').unwrap_or(0), language.unwrap_or_default());
    written
}

/// Puts `text` between more backticks than it holds in a row.
fn fenced(text: &str, fewest: usize, gap: &str) -> String {
    let fence = fence(text, fewest);
    format!("{fence}{gap}{text}{gap}{fence}")
}

/// Two line breaks in a row end a paragraph.
fn paragraphs(text: &str) -> Vec<String> {
    let lines: Vec<String> = text.lines().map(squeeze).collect();
    lines.split(String::is_empty).map(|lines| lines.join("\n")).collect()
}

/// Applies `write` to `text` without the white space around it, since Markdown's markers must touch their words.
fn within_spaces(text: &str, write: impl Fn(&str) -> String) -> String {
    let before = if text.starts_with(char::is_whitespace) { " " } else { "" };
    let after = if text.ends_with(char::is_whitespace) { " " } else { "" };
    format!("{before}{}{after}", write(text.trim()))
}

fn indent(text: &str, first: &str, rest: &str) -> String {
    format!("{first}{}", text.replace('\n', &format!("\n{rest}")))
}
