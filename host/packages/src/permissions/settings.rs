//! Fills in the settings that a permission names, as in `{settings.url}`.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use toolkeep_core::text::one_line;

/// A skill's settings, by key.
pub(crate) type Settings = BTreeMap<String, String>;

/// The first `{settings.KEY}` in a text.
struct Placeholder<'a> {
    before: &'a str,
    key: &'a str,
    after: &'a str,
}

impl<'a> Placeholder<'a> {
    fn first_in(text: &'a str) -> Option<Self> {
        let (before, rest) = text.split_once("{settings.")?;
        let (key, after) = rest.split_once('}')?;
        Some(Self { before, key: key.trim(), after })
    }
}

/// Returns `template` with its settings filled in, or `None` if one of them is empty.
pub(super) fn fill(template: &str, settings: &Settings) -> Result<Option<String>> {
    let mut filled = String::new();
    let mut rest = template;
    while let Some(Placeholder { before, key, after }) = Placeholder::first_in(rest) {
        match settings.get(key).map(|value| value.trim()) {
            None => bail!("it names the setting {}, which is not under [settings]; add it there", one_line(key, 80)),
            Some("") => return Ok(None),
            Some(value) => filled.extend([before, value]),
        }
        rest = after;
    }
    Ok(Some(filled + rest))
}

pub(super) fn settings_named_in(template: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Placeholder::first_in(template), |previous| Placeholder::first_in(previous.after))
        .map(|placeholder| placeholder.key)
}
