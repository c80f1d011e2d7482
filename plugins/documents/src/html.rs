//! A whole page as Markdown.

use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use markup::tree_size::start_within_limits;
use toolkeep_sdk::Result;

const UNREAD_TAGS: [&str; 5] = ["script", "style", "template", "svg", "noscript"];

pub(crate) fn markdown(html: &str) -> Result<String> {
    if start_within_limits(html).len() < html.len() {
        return Ok(format!("[Its tags nest too deeply, so this is only its text.]\n\n{}", markup::html::text(html)));
    }
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).skip_tags(UNREAD_TAGS.into()).build();
    Ok(without_embedded_data(&converter.convert(with_table_heads(html))?))
}

/// htmd takes a table with no `th` for layout, and drops its rows and columns. So a table that looks like data gets an
/// empty head.
fn with_table_heads(html: &str) -> String {
    let lower = html.to_ascii_lowercase();
    let mut marked = String::new();
    let mut copied = 0;
    for (start, tag) in lower.match_indices("<table") {
        let up_to_next = lower[start + tag.len()..].split("<table").next().unwrap_or_default();
        let Some((table, _)) = up_to_next.split_once("</table") else { continue };
        let rows = table.matches("<tr").count();
        let is_data = rows > 1 && table.matches("<td").count() >= 2 * rows && !table.contains("<th");
        if let (true, Some(tag_end)) = (is_data, table.find('>')) {
            let inside = start + tag.len() + tag_end + 1;
            marked.extend([&html[copied..inside], "<thead><tr><th></th></tr></thead>"]);
            copied = inside;
        }
    }
    marked + &html[copied..]
}

/// A picture that is written into its link would fill pages with base64.
pub(crate) fn without_embedded_data(markdown: &str) -> String {
    let mut pieces = markdown.split("](data:");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        text += "](embedded)";
        text += piece.split_once(')').map_or(piece, |(_, after)| after);
    }
    text
}
