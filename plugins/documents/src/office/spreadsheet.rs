//! Checks an OpenDocument workbook before calamine reads it. That never returns from a sheet which has no end, and writes
//! out each cell and space as often as it is said to repeat.

use std::ops::Range;

use toolkeep_sdk::Result;

use crate::archive;
use crate::input::Input;
use crate::tables::MAX_CELLS;
use crate::xml::{self, Tag, Token};

const CONTENT: &str = "content.xml";
const MAX_SPACES: u64 = 1 << 24;

/// How far a sheet has been read, and how far its filled cells reach.
#[derive(Default)]
struct Extent {
    rows: Range<u64>,
    column: u64,
    filled_rows: Option<Range<u64>>,
    filled_columns: u64,
}

/// A workbook in any other format passes.
pub(crate) fn check(input: &Input) -> Result<()> {
    let Ok(mut archive) = archive::open(input) else { return Ok(()) };
    if archive.index_for_name(CONTENT).is_none() {
        return Ok(());
    }
    let content = archive::part(&mut archive, CONTENT).ok_or_else(|| input.damaged("its cells cannot be read"))?;
    let mut sheet = Extent::default();
    let mut earlier_cells = 0;
    let mut spaces = 0;
    let mut depth = 0;
    for token in xml::tokens(&content) {
        match token {
            Token::Open(tag) => {
                depth += 1;
                if tag.is("table") {
                    earlier_cells += std::mem::take(&mut sheet).cells();
                } else if tag.is("s") {
                    spaces += count_in(&tag, "c");
                }
                sheet.add(&tag);
            }
            Token::Close => depth -= 1,
            Token::Text(_) => {}
        }
        if sheet.cells().saturating_add(earlier_cells) > MAX_CELLS as u64 || spaces > MAX_SPACES {
            return Err(format!("{} is too large: the limit is {MAX_CELLS} cells", input.path).into());
        }
    }
    if depth == 0 { Ok(()) } else { Err(input.damaged("its cells end too early")) }
}

impl Extent {
    fn add(&mut self, tag: &Tag<'_>) {
        if tag.is("table-row") {
            self.rows = self.rows.end..self.rows.end + count_in(tag, "number-rows-repeated");
            self.column = 0;
        } else if tag.is("table-cell") || tag.is("covered-table-cell") {
            self.column += count_in(tag, "number-columns-repeated");
            if tag.has_attribute(|name| name.ends_with(b"value") || name == b"value-type" || name == b"formula") {
                self.filled_rows.get_or_insert(self.rows.clone()).end = self.rows.end;
                self.filled_columns = self.filled_columns.max(self.column);
            }
        }
    }

    fn cells(&self) -> u64 {
        self.filled_rows.as_ref().map_or(0, |rows| (rows.end - rows.start).saturating_mul(self.filled_columns))
    }
}

fn count_in(tag: &Tag<'_>, attribute: &str) -> u64 {
    tag.attribute(attribute).and_then(|count| count.parse::<u32>().ok()).unwrap_or(1).into()
}
