//! Copies what is visible in a page into plain HTML, and converts that.

use htmd::HtmlToMarkdown;
use htmd::node::{Node, NodeType};
use htmd::options::{BulletListMarker, Options};
use markup::tree_size::start_within_limits;

use super::sheet::Sheet;
use super::style::Style;
use crate::text;

const MAX_HTML_BYTES: usize = 2 << 20;
const MAX_DEPTH: usize = 200;
/// A longer link is there to track its reader, and would crowd out the text.
const MAX_LINK_BYTES: usize = 400;

/// These show no text of their own, or only in place of something remote.
const DROPPED: &str = "applet audio canvas datalist embed iframe img map math noembed noframes noscript object script \
    select style svg template title video";
const KEPT: &str = "b blockquote code em h1 h2 h3 h4 h5 h6 i li ol p pre strong ul";
const BLOCKS: &str = "address article aside caption center dd details div dl dt figcaption figure footer form header main \
    nav section summary table tbody tfoot thead";

pub(crate) fn markdown(html: &str) -> String {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).build();
    let start = start_within_limits(&html[..html.floor_char_boundary(MAX_HTML_BYTES)]);
    let converted = converter.html_to_tree(start).and_then(|tree| {
        let root = tree.root();
        let mut sheet = Sheet::in_page(&root, MAX_DEPTH, start.len());
        let mut copied = copy_children(&root, &mut sheet, Style::default(), 0).concat();
        if sheet.is_spent() {
            copied += "<p>(The HTML is cut short, since its styles are too involved to tell what they hide.)</p>";
        }
        converter.convert(copied.as_str())
    });
    match converted {
        Ok(markdown) if start.len() < html.len() => {
            format!(
                "{markdown}\n\n[The HTML is cut here, after {} MiB or where its tags nest too deeply.]",
                MAX_HTML_BYTES >> 20
            )
        }
        Ok(markdown) => markdown,
        Err(error) => format!("[The HTML cannot be read: {error}]"),
    }
}

fn copy_children(parent: &Node<'_>, sheet: &mut Sheet, style: Style, depth: usize) -> Vec<String> {
    parent.children().iter().map(|child| copy(&child, sheet, style, depth + 1)).collect()
}

fn copy(node: &Node<'_>, sheet: &mut Sheet, inherited: Style, depth: usize) -> String {
    if node.node_type() == NodeType::Text && inherited.shows_text() {
        let shown = text::visible(&node.text().map(|text| text.replace('\u{a0}', " ")).unwrap_or_default());
        return escaped(&shown);
    }
    let Some(tag) = node.tag_name().filter(|tag| !is_among(tag, DROPPED) && depth <= MAX_DEPTH) else {
        return String::new();
    };
    let style = sheet.declarations_of(node, depth).and_then(|declarations| inherited.of_child(node, &declarations));
    let Some(style) = style else { return String::new() };
    let children = copy_children(node, sheet, style, depth);
    let inner = children.concat();
    match tag {
        "br" | "hr" => format!("<{tag}>"),
        "tr" => row(children),
        _ if is_blank(&inner) => " ".repeat(inner.len().min(1)),
        "a" => match link_of(node) {
            Some(address) if !has_blocks(&inner) => format!("<a href=\"{}\">{inner}</a>", escaped(&address)),
            _ => inner,
        },
        _ if is_among(tag, KEPT) => format!("<{tag}>{inner}</{tag}>"),
        _ if is_among(tag, BLOCKS) => format!("<div>{inner}</div>"),
        _ => inner,
    }
}

/// Mail is laid out in tables, so a row stays on one line only where its cells are plain text.
fn row(mut cells: Vec<String>) -> String {
    cells.retain(|cell| !is_blank(cell));
    if cells.is_empty() {
        return String::new();
    }
    let separator = if cells.iter().any(|cell| has_blocks(cell)) { "</div><div>" } else { " | " };
    format!("<div>{}</div>", cells.join(separator))
}

fn link_of(anchor: &Node<'_>) -> Option<String> {
    let address = text::visible(anchor.attr("href")?.trim());
    let has_usual_scheme = ["https://", "http://", "mailto:", "tel:"].iter().any(|scheme| address.starts_with(scheme));
    // Words with spaces between them would be text that the reader does not see.
    let is_one_word = address.len() <= MAX_LINK_BYTES && !address.contains(char::is_whitespace);
    (has_usual_scheme && is_one_word).then_some(address)
}

fn has_blocks(html: &str) -> bool {
    ["<div>", "<p>", "<h", "<li>", "<pre>", "<blockquote>"].iter().any(|tag| html.contains(tag))
}

fn is_blank(html: &str) -> bool {
    html.trim().is_empty()
}

fn is_among(tag: &str, tags: &str) -> bool {
    tags.split_whitespace().any(|listed| listed == tag)
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}
