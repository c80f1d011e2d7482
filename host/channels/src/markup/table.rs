//! No chat has tables, so one becomes aligned lines.

use pulldown_cmark::{Event, Tag, TagEnd};
use unicode_width::UnicodeWidthStr;

use super::emphasis::without_placeholders;

/// A wider column is not padded, since a phone wraps it anyway.
const MAX_PADDED: usize = 40;

/// The table of these `events`. Where that would lose something, such as an address, it stays as `source`.
pub(super) fn lines<'a>(events: impl Iterator<Item = Event<'a>>, source: &str) -> String {
    let (mut rows, mut cell) = (Vec::<Vec<String>>::new(), String::new());
    for event in events {
        match event {
            Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(Vec::new()),
            Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => {
                cell.push_str(&without_placeholders(&text))
            }
            Event::End(TagEnd::TableCell) => rows.last_mut().into_iter().for_each(|row| row.push(cell.split_off(0))),
            _ => {}
        }
    }
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.width())).max().unwrap_or(0);
    let widths: Vec<usize> =
        (0..rows.first().map_or(0, Vec::len)).map(|column| width(column).min(MAX_PADDED)).collect();
    let line = |row: &Vec<String>| {
        let padded = |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width.saturating_sub(cell.width()));
        row.iter().zip(&widths).map(padded).collect::<Vec<_>>().join(" | ").trim_end().to_owned()
    };
    let aligned = rows.iter().map(line).collect::<Vec<_>>().join("\n");
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).count();
    if letters(&aligned) < letters(source) { source.trim_end().into() } else { aligned }
}
