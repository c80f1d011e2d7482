//! Gives a long text a part at a time.

use anyhow::{Result, ensure};
use toolkeep_core::text::head;

/// The part `shown` of `text` from `offset`, widened to whole words. A link that the model has had cut short is no
/// link of the page's.
pub(super) fn in_whole_words<'a>(text: &'a str, offset: usize, shown: &str) -> &'a str {
    let start = head(text, offset).len();
    let end = text[start + shown.len()..].find([' ', '\n']).map_or(text.len(), |rest| start + shown.len() + rest);
    &text[text[..start].rfind([' ', '\n']).unwrap_or(0)..end]
}

/// The part of `text` from `offset`, and the line that says how to go on. It ends with a line or a word, so that no
/// link is cut in two.
pub(super) fn part(text: &str, offset: usize, max_chars: usize) -> Result<(&str, String)> {
    let total = text.chars().count();
    ensure!(offset == 0 || offset < total, "the offset is past the end: there are {total} characters");
    let rest = &text[head(text, offset).len()..];
    let most = head(rest, max_chars);
    if most.len() == rest.len() {
        return Ok((rest, String::new()));
    }
    let ends = [most.rfind('\n'), most.rfind(' ')].into_iter().flatten();
    let shown = ends.into_iter().find(|&end| end >= most.len() * 9 / 10).map_or(most, |end| &most[..=end]);
    let next = offset + shown.chars().count();
    Ok((shown, format!("\n[Shown up to {next} of {total} characters; offset={next} gives more.]")))
}
