//! Turns a table into aligned lines, since no chat has tables.

use pulldown_cmark::{Event, Tag, TagEnd};
use unicode_width::UnicodeWidthStr;

use super::emphasis::without_placeholders;

/// A column is padded to at most this width, since a phone wraps a wider one anyway.
const MAX_PADDED_WIDTH: usize = 40;

/// Aligns the table of these `events`. Where that would lose something, such as an address, the table stays as
/// `source`.
pub(super) fn aligned<'a>(events: impl Iterator<Item = Event<'a>>, source: &str) -> String {
    let rows = read_rows(events);
    let columns = rows.first().map_or(0, Vec::len);
    let widths: Vec<usize> = (0..columns).map(|column| column_width(&rows, column)).collect();
    let lines: Vec<String> = rows.iter().map(|row| line(row, &widths)).collect();
    let aligned = lines.join("\n");
    if count_letters(&aligned) < count_letters(source) {
        return source.trim_end().into();
    }
    aligned
}

fn read_rows<'a>(events: impl Iterator<Item = Event<'a>>) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut row = Vec::new();
    let mut cell = String::new();
    for event in events {
        match event {
            Event::Start(Tag::TableCell) => cell.clear(),
            Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => {
                cell.push_str(&without_placeholders(&text));
            }
            Event::End(TagEnd::TableCell) => row.push(cell.clone()),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => rows.push(std::mem::take(&mut row)),
            _ => {}
        }
    }
    rows
}

fn column_width(rows: &[Vec<String>], column: usize) -> usize {
    let widest = rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max();
    widest.unwrap_or(0).min(MAX_PADDED_WIDTH)
}

fn line(row: &[String], widths: &[usize]) -> String {
    let mut cells = Vec::new();
    for (cell, width) in row.iter().zip(widths) {
        let padding = " ".repeat(width.saturating_sub(cell.width()));
        cells.push(format!("{cell}{padding}"));
    }
    cells.join(" | ").trim_end().to_owned()
}

fn count_letters(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphanumeric()).count()
}
