//! Finds the table in a CSV file or a sheet as people save them, gives its columns types, and queries it.

mod dates;
mod delimited;
mod grid;
pub(crate) mod markdown;
mod numbers;
mod query;
mod source;
mod table;
mod typing;

pub(crate) use self::dates::days_since_1970;
pub(crate) use self::delimited::parse as parse_csv;
pub(crate) use self::grid::{Cell, Grid, MAX_CELLS, Row};
pub(crate) use self::query::{Rows, query, select};
pub(crate) use self::source::Source;
pub(crate) use self::typing::Conventions;
