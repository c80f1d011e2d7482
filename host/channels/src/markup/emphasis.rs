//! Emphasis that CommonMark does not see.
//!
//! In `**注意：**明天` the second `**` closes nothing, because it stands between punctuation and a letter. Scripts without
//! spaces are written like that all the time. A placeholder, which the parser takes for a letter, is put between the
//! delimiter and the punctuation, and taken out of whatever the parser returns.

/// A noncharacter, which Unicode reserves for a program's own use.
const PLACEHOLDER: char = '\u{FDD0}';

/// `source` with a placeholder wherever punctuation would keep a delimiter from working.
pub(super) fn with_placeholders(source: &str) -> String {
    let mut result = String::with_capacity(source.len());
    let mut rest = source;
    while let Some(start) = rest.find(['*', '~']) {
        let delimiter = char::from(rest.as_bytes()[start]);
        let tail = rest[start..].trim_start_matches(delimiter);
        let run = &rest[start..rest.len() - tail.len()];
        result.push_str(&rest[..start]);

        let before = result.chars().next_back().unwrap_or(' ');
        let after = tail.chars().next().unwrap_or(' ');
        let ends_a_label = run.len() > 1 && ":.!?".contains(before) && after.is_alphabetic();
        if ends_a_label || is_blocked(run, before, after) && before != '\\' {
            result.push(PLACEHOLDER);
        }
        result.push_str(run);
        if is_blocked(run, after, before) {
            result.push(PLACEHOLDER);
        }
        rest = tail;
    }
    result + rest
}

pub(super) fn without_placeholders(text: &str) -> String {
    text.replace(PLACEHOLDER, "")
}

/// Whether `run` is meant as emphasis, although punctuation is `inside` it and a letter `outside`. Between ASCII
/// characters it is more likely arithmetic, as in `2*(3+4)*5`.
fn is_blocked(run: &str, inside: char, outside: char) -> bool {
    let is_punctuation = !inside.is_alphanumeric() && !inside.is_whitespace();
    if !is_punctuation || !outside.is_alphanumeric() {
        return false;
    }
    match run {
        "~" => false,
        "*" => !inside.is_ascii(),
        _ => !inside.is_ascii() || !outside.is_ascii(),
    }
}
