//! Changes values in `config.toml` and keeps everything else as its owner wrote it.

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use crate::files::{self, Lock};
use crate::load::MAX_BYTES;
use crate::toml_file::{self, normal};
use crate::{Config, Home, Loaded};

/// Sets each dotted key to its string. The file is replaced only if the result is a valid config.
pub fn set_strings(home: &Home, changes: &[(String, &str)]) -> Result<()> {
    let _lock = Lock::wait(&home.lock("config"))?;
    let path = home.config();
    let text = files::read_text(&path, MAX_BYTES)?.unwrap_or_default();
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        // Our own reader's message names the remedy and does not quote the line.
        toml_file::parse::<Config>(&path, &text, None).err().unwrap_or_else(|| error.into())
    })?;
    for (key, value) in changes {
        let cannot = || format!("{}: cannot set {key}, since part of it is not a section", path.display());
        set(document.as_table_mut(), key, (*value).into()).with_context(cannot)?;
    }
    let text = document.to_string();
    Loaded::from_text(home, &text)?;
    files::write_atomic(&path, text.as_bytes())
}

fn set(table: &mut dyn TableLike, path: &str, mut value: Value) -> Option<()> {
    let (key, rest) = path.split_once('.').map_or((path, None), |(key, rest)| (key, Some(rest)));
    let written = table.iter().map(|(written, _)| written).find(|written| normal(written) == key);
    let key = written.unwrap_or(key).to_owned();
    let item = table.entry(&key).or_insert(Item::None);
    if let Some(rest) = rest {
        return set(item.or_insert(Table::new().into()).as_table_like_mut()?, rest, value);
    }
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = value.into();
    Some(())
}
