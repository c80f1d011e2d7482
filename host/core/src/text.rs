//! Cutting and matching text, and showing a stranger's text safely.

use std::borrow::Cow;
use std::fmt::Write;

/// The first `chars` characters of `text`.
pub fn head(text: &str, chars: usize) -> &str {
    if text.len() <= chars {
        return text;
    }
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// The end of `text`, in as many whole characters as fit in `max_bytes`.
pub fn last_bytes(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// Adds `line` to `text`, after a line break if that holds anything yet.
pub fn push_line(text: &mut String, line: &str) {
    if !text.is_empty() {
        text.push('\n');
    }
    text.push_str(line);
}

/// `text`, or its first `chars` characters and an ellipsis.
pub fn shorten(text: &str, chars: usize) -> Cow<'_, str> {
    match head(text, chars) {
        whole if whole.len() == text.len() => whole.into(),
        start => format!("{start}…").into(),
    }
}

/// `text` on one line of at most `chars` characters, safe to print.
pub fn one_line(text: &str, chars: usize) -> String {
    visible(&shorten(&squeeze(head(text, chars * 8)), chars)).into_owned()
}

/// The backticks that enclose `code` in Markdown: at least `fewest`, and more than it has in a row.
pub fn fence(code: &str, fewest: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(fewest.max(longest + 1))
}

/// `count` with `noun`, in the plural where it must be.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `text` with single spaces.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `c` is of a script that is written without spaces, such as Thai or Chinese.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{d7af}')
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut left) = name.strip_prefix(start).and_then(|name| name.strip_suffix(end)) else { return false };
    for part in middle.split('*') {
        let Some((_, after)) = left.split_once(part) else { return false };
        left = after;
    }
    true
}

/// `text` with the control characters escaped that could rewrite a terminal's screen.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    if text.contains("\r\n") {
        escape(&text.replace("\r\n", "\n"), is_unsafe).into_owned().into()
    } else {
        escape(text, is_unsafe)
    }
}

/// As [`printable`], and also escapes what is invisible or reorders text, and the CR of a CRLF, which a shell
/// reads as a character. For anything that the owner approves.
pub fn visible(text: &str) -> Cow<'_, str> {
    escape(text, |c| {
        let hidden = matches!(c,
            '\u{ad}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}'
            | '\u{e0000}'..='\u{e0fff}');
        hidden || (c.is_control() && c != '\n' && c != '\t')
    })
}

fn escape(text: &str, unsafe_char: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&unsafe_char) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if unsafe_char(c) {
            let _ = write!(escaped, "{}", c.escape_unicode());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_between_characters() {
        assert_eq!(shorten("héllo", 2), "hé…");
        assert_eq!(shorten("日本語", 3), "日本語");
    }

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["*", "read_*", "*_file", "r*d*f*e", "read_file"] {
            assert!(matches(pattern, "read_file"), "{pattern}");
        }
        for pattern in ["", "read", "*x*", "read_file*e", "r*f*d*e"] {
            assert!(!matches(pattern, "read_file"), "{pattern}");
        }
    }

    #[test]
    fn escapes_what_could_hide_text() {
        assert_eq!(printable("a\x1b[2J\r\nb\rc"), "a\\u{1b}[2J\nb\\u{d}c");
        assert_eq!(visible("a\u{202e}b\u{200b}\r\n"), "a\\u{202e}b\\u{200b}\\u{d}\n");
    }
}
