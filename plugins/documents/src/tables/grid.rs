//! Cells as a file lays them out, and which of their rows is the header.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use toolkeep_sdk::Result;

use super::{dates, numbers};

pub(crate) const MAX_CELLS: usize = 5_000_000;
/// The rows that tell how wide a table is.
const SAMPLE_ROWS: usize = 200;
const MAX_ROWS_ABOVE_HEADER: usize = 30;
/// A line of prose seldom has more commas than this allows.
const MAX_COLUMNS_OF_A_TITLE: usize = 3;
/// In a column of numbers or dates, these stand for no value.
const BLANKS: [&str; 12] = ["-", "–", "—", "--", "?", "n/a", "#n/a", "na", "nan", "null", "none", "\\n"];
/// Up to here, a float holds every whole number.
const MAX_EXACT: f64 = 9e15;

/// A date is a text such as `2024-03-01`, as it is in SQLite.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Cell {
    #[default]
    Empty,
    Integer(i64),
    Real(f64),
    Text(Box<str>),
}

pub(crate) struct Row {
    /// Its line or row in the file, from 1.
    pub(crate) number: u32,
    pub(crate) cells: Vec<Cell>,
}

/// The rows that are not empty.
#[derive(Default)]
pub(crate) struct Grid {
    pub(crate) rows: Vec<Row>,
    /// What separates the values, if they are from a text.
    pub(crate) delimiter: Option<u8>,
    cells: usize,
}

impl Cell {
    pub(crate) fn text(text: &str) -> Self {
        match text.trim() {
            "" => Self::Empty,
            text => Self::Text(text.into()),
        }
    }

    pub(crate) fn number(number: f64) -> Self {
        if number.fract() == 0.0 && number.abs() < MAX_EXACT {
            Self::Integer(number as i64)
        } else {
            Self::Real(number)
        }
    }

    pub(crate) fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Integer(number) => Some(number as f64),
            Self::Real(number) => Some(number),
            _ => None,
        }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Whether it is a text that is no number and no date, as the names in a header are.
    pub(super) fn is_word(&self) -> bool {
        self.as_text().is_some_and(|text| !numbers::is_number(text) && !dates::is_date(text))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Integer(number) => number.fmt(f),
            // Spreadsheets show 15 digits, which hides that 0.1 + 0.2 is not quite 0.3.
            Self::Real(number) => format!("{number:.14e}").parse().unwrap_or(*number).fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl Row {
    pub(super) fn filled(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| **cell != Cell::Empty)
    }

    /// Its cells as a line of prose.
    pub(crate) fn words(&self) -> String {
        self.filled().map(Cell::to_string).collect::<Vec<_>>().join(" ")
    }

    fn is_all_words(&self) -> bool {
        self.filled().all(Cell::is_word)
    }
}

impl Grid {
    /// Sets a cell. `row` and `column` count from 0, and the rows come in order.
    pub(crate) fn set(&mut self, row: u32, column: usize, cell: Cell) -> Result<()> {
        if cell == Cell::Empty {
            return Ok(());
        }
        let number = row.saturating_add(1);
        if self.rows.last().is_none_or(|last| last.number != number) {
            let width = self.rows.last().map_or(0, |last| last.cells.len());
            self.rows.push(Row { number, cells: Vec::with_capacity(width) });
        }
        let last = self.rows.len() - 1;
        let cells = &mut self.rows[last].cells;
        if cells.len() <= column {
            self.cells = self.cells.saturating_add(column - cells.len() + 1);
            if self.cells > MAX_CELLS {
                return Err(format!("the table is too large: the limit is {MAX_CELLS} cells").into());
            }
            cells.resize(column + 1, Cell::Empty);
        }
        cells[column] = cell;
        Ok(())
    }

    /// Returns how many columns are left.
    pub(crate) fn remove_empty_columns(&mut self) -> usize {
        let mut is_used = vec![false; self.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0)];
        for row in &self.rows {
            for (is_used, cell) in is_used.iter_mut().zip(&row.cells) {
                *is_used |= *cell != Cell::Empty;
            }
        }
        for row in &mut self.rows {
            let mut columns = is_used.iter();
            row.cells.retain(|_| columns.next() == Some(&true));
        }
        is_used.iter().filter(|is_used| **is_used).count()
    }

    /// The index of the row with which the table starts. A title and notes above it fill fewer cells than its rows.
    pub(crate) fn header_index(&self) -> usize {
        let widths: Vec<usize> = self.rows.iter().take(SAMPLE_ROWS).map(|row| row.filled().count()).collect();
        let widest = widths.iter().copied().max().unwrap_or(0);
        let usual = most_common(widths.iter().copied().filter(|width| *width > 1)).map_or(widest, |(width, _)| width);
        let candidates = widths.len().min(MAX_ROWS_ABOVE_HEADER);
        let Some(index) = (0..candidates).find(|index| widths[*index] >= usual) else { return 0 };

        // A header may leave a column without a name.
        let is_header_above = index > 0 && widths[index - 1] * 2 >= usual && widths[index - 1] > 1;
        if is_header_above && self.rows[index - 1].is_all_words() && !self.rows[index].is_all_words() {
            return index - 1;
        }
        // Notes such as "Account: 12" can be as wide as the table, and so can a title with a comma above a narrow one.
        let follows_gap = |later: &usize| self.rows[*later].number > self.rows[*later - 1].number + 1;
        let after_gap = (index + 1..candidates).find(follows_gap);
        let next = (usual <= MAX_COLUMNS_OF_A_TITLE && index + 1 < candidates).then_some(index + 1);
        let is_better = |later: &usize| {
            let is_wider =
                widths[*later] > widths[index] && Some(*later) == after_gap && self.rows[*later].is_all_words();
            let is_only_header = self.is_above_values(*later) && !self.is_above_values(index);
            widths[*later] >= usual && (is_wider || is_only_header)
        };
        after_gap.filter(is_better).or(next.filter(is_better)).unwrap_or(index)
    }

    /// Whether the row holds only names, and each of the next few holds a number or a date.
    fn is_above_values(&self, index: usize) -> bool {
        let is_name = |cell: &Cell| cell.is_word() && !cell.as_text().is_some_and(is_blank);
        let has_value = |row: &Row| !row.filled().all(is_name);
        let below = &self.rows[index + 1..self.rows.len().min(index + 4)];
        !has_value(&self.rows[index]) && below.len() > 1 && below.iter().all(has_value)
    }
}

pub(super) fn is_blank(text: &str) -> bool {
    BLANKS.iter().any(|blank| text.eq_ignore_ascii_case(blank))
}

/// The most common of `values`, which is the larger in a tie, and how often it occurs.
pub(super) fn most_common(values: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut counts = BTreeMap::new();
    for value in values {
        *counts.entry(value).or_insert(0) += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count)
}
