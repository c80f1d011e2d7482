//! Reads the text parameters of a tool whose actions each need other ones. Models send an empty string for a parameter
//! that they mean to leave out.

use anyhow::{Context, Result};

pub(crate) fn optional(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

pub(crate) fn required<'a>(text: &'a Option<String>, name: &str) -> Result<&'a str> {
    optional(text).with_context(|| format!("this action needs `{name}`"))
}
