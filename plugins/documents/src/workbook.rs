//! Reads the cells of an Excel or OpenDocument workbook, a sheet at a time.

use std::collections::HashMap;
use std::error::Error;
use std::io::Cursor;

use calamine::{
    Data, DataRef, ExcelDateTime, Ods, OdsError, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError,
    XlsxFormulaMetadata, expand_shared_formula,
};
use toolkeep_sdk::Result;

use crate::archive;
use crate::input::Input;
use crate::office::comments::{self, Comment};
use crate::office::spreadsheet;
use crate::tables::{Cell, Grid};

const SECONDS_IN_A_DAY: f64 = 86_400.0;

pub(crate) struct Workbook<'a> {
    input: &'a Input,
    reader: Sheets<Cursor<&'a [u8]>>,
    /// The names of the sheets that hold cells.
    pub(crate) names: Vec<String>,
}

/// The formulas that cells share, by their numbers, each with the place that it is written for. calamine would keep
/// them in a list as long as the highest number that a file names.
#[derive(Default)]
struct SharedFormulas(HashMap<usize, (String, (u32, u32))>);

impl<'a> Workbook<'a> {
    pub(crate) fn open(input: &'a Input) -> Result<Self> {
        spreadsheet::check(input)?;
        let reader = calamine::open_workbook_auto_from_rs(Cursor::new(&input.bytes[..])).map_err(|_| why_not(input))?;
        let sheets = reader.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let names = sheets.map(|sheet| sheet.name.clone()).collect();
        Ok(Self { input, reader, names })
    }

    /// The sheet that `wanted` names in any letter case, or else by its number from 1.
    pub(crate) fn find(&self, wanted: &str) -> Result<String> {
        let by_name = self.names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
        let by_number = || self.names.get(wanted.trim().parse::<usize>().ok()?.checked_sub(1)?);
        let missing = || format!("there is no sheet \"{wanted}\"; the sheets are: {}", self.names.join(", "));
        Ok(by_name.or_else(by_number).ok_or_else(missing)?.clone())
    }

    pub(crate) fn is_hidden(&self, name: &str) -> bool {
        self.reader.sheets_metadata().iter().any(|sheet| sheet.name == name && sheet.visible != SheetVisible::Visible)
    }

    pub(crate) fn comments(&self, name: &str) -> Vec<Comment> {
        archive::open(self.input).map(|mut archive| comments::of_sheet(&mut archive, name)).unwrap_or_default()
    }

    pub(crate) fn grid(&mut self, name: &str) -> Result<Grid> {
        let input = self.input;
        let mut grid = Grid::default();
        // The usual format is read cell by cell, so that one stray cell far away does not fill the memory.
        if let Sheets::Xlsx(workbook) = &mut self.reader {
            let mut cells = workbook.worksheet_cells_reader(name).map_err(|error| input.damaged(error))?;
            let mut shared = SharedFormulas::default();
            while let Some(found) = cells.next_cell_with_formula_metadata().map_err(|error| input.damaged(error))? {
                let formula = found.formula.and_then(|formula| shared.written_out(formula, found.pos));
                let cell = match (found.value, formula) {
                    // A program other than a spreadsheet may save a formula without computing it.
                    (DataRef::Empty, Some(formula)) => Cell::Text(format!("={formula}").into()),
                    (value, _) => cell(value.into()),
                };
                grid.set(found.pos.0, found.pos.1 as usize, cell)?;
            }
            return Ok(grid);
        }
        let range = self.reader.worksheet_range(name).map_err(|error| input.damaged(error))?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells() {
            grid.set(top + row as u32, left as usize + column, cell(value.clone()))?;
        }
        Ok(grid)
    }
}

impl SharedFormulas {
    fn written_out(&mut self, formula: XlsxFormulaMetadata, place: (u32, u32)) -> Option<String> {
        match formula {
            XlsxFormulaMetadata::Normal { formula } => Some(formula),
            XlsxFormulaMetadata::Shared { shared_index, range, formula } => {
                self.0.insert(shared_index, (formula.clone(), range.map_or(place, |range| range.start)));
                Some(formula)
            }
            other => {
                let (formula, origin) = self.0.get(&other.shared_index()?)?;
                expand_shared_formula(formula, *origin, place).ok()
            }
        }
    }
}

/// calamine tries each format in turn, and keeps none of their errors.
fn why_not(input: &Input) -> Box<dyn Error> {
    let bytes = || Cursor::new(&input.bytes[..]);
    if matches!(Xls::new(bytes()), Err(XlsError::Password)) || matches!(Ods::new(bytes()), Err(OdsError::Password)) {
        return input.encrypted();
    }
    input.damaged("its list of sheets cannot be read")
}

fn cell(value: Data) -> Cell {
    match value {
        Data::Empty => Cell::Empty,
        Data::Int(number) => Cell::Integer(number),
        Data::Float(number) => Cell::number(number),
        Data::Bool(is_true) => Cell::text(if is_true { "TRUE" } else { "FALSE" }),
        Data::DateTime(time) => Cell::text(&date_or_time(time)),
        Data::DateTimeIso(text) => Cell::text(&text.trim_end_matches("T00:00:00").replace('T', " ")),
        Data::DurationIso(text) => Cell::text(&text.trim_start_matches("PT").replace(['H', 'M'], ":").replace('S', "")),
        Data::String(text) => Cell::text(&text),
        Data::Error(error) => Cell::text(&error.to_string()),
    }
}

fn date_or_time(time: ExcelDateTime) -> String {
    let days = time.as_f64();
    if time.is_duration() || days < 1.0 {
        let seconds = (days.abs() * SECONDS_IN_A_DAY).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    match (hour, minute, second) {
        (0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        _ => format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"),
    }
}
