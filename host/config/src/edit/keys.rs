//! Finds dotted keys in a document, in whatever spelling its owner wrote them.

use anyhow::{Context, Result};
use toml_edit::{Item, Key, TableLike};
use toolkeep_core::text::one_line;

use crate::toml_file::normal;

const MAX_KEY_PARTS: usize = 8;

pub(super) fn key_parts(key: &str) -> Result<Vec<String>> {
    let parts = Key::parse(key.trim()).ok().filter(|parts| parts.len() <= MAX_KEY_PARTS);
    let parts =
        parts.with_context(|| format!("\"{}\" is not a key such as agent.max_iterations", one_line(key, 200)))?;
    Ok(parts.iter().map(|part| part.get().into()).collect())
}

/// How `table` spells `key`.
pub(super) fn spelling<'a>(table: &'a dyn TableLike, key: &'a str) -> &'a str {
    if table.contains_key(key) {
        return key;
    }
    table.iter().map(|(written, _)| written).find(|written| normal(written) == normal(key)).unwrap_or(key)
}

pub(super) fn find<'a>(table: &'a dyn TableLike, parts: &[String]) -> Option<&'a Item> {
    let (key, rest) = parts.split_first()?;
    let item = table.get(spelling(table, key))?;
    if rest.is_empty() { Some(item) } else { find(item.as_table_like()?, rest) }
}
