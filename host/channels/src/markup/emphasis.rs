//! Corrects where CommonMark sees emphasis, by putting placeholders into the source. The parser takes those for
//! letters, and they are taken out of whatever it returns.
//!
//! CommonMark sees too little in `**注意：**明天`, where the second `**` closes nothing because it stands between
//! punctuation and a letter. Scripts without spaces are written like that all the time. It sees too much in `2*3*4` and
//! in `src/*/*.rs`, which would lose their stars.

/// This goes between a delimiter and punctuation. Unicode reserves both placeholders for a program's own use.
const SPACER: char = '\u{FDD0}';
/// This stands for a star that is no delimiter.
const LITERAL_STAR: char = '\u{FDD1}';

/// A run of `*` or of `~`, with what surrounds it. The start and the end of the source count as spaces.
struct Run<'a> {
    text: &'a str,
    before: char,
    after: char,
    second_after: char,
}

/// Returns `source` with a placeholder wherever the parser would misread a delimiter.
pub(super) fn with_placeholders(source: &str) -> String {
    let mut result = String::with_capacity(source.len());
    let mut rest = source;
    while let Some(start) = rest.find(['*', '~']) {
        result.push_str(&rest[..start]);
        let delimiter = char::from(rest.as_bytes()[start]);
        let tail = rest[start..].trim_start_matches(delimiter);
        let run = Run {
            text: &rest[start..rest.len() - tail.len()],
            before: result.chars().next_back().unwrap_or(' '),
            after: tail.chars().next().unwrap_or(' '),
            second_after: tail.chars().nth(1).unwrap_or(' '),
        };
        run.write_to(&mut result);
        rest = tail;
    }
    result + rest
}

pub(super) fn without_placeholders(text: &str) -> String {
    text.replace(SPACER, "").replace(LITERAL_STAR, "*")
}

impl Run<'_> {
    fn write_to(&self, result: &mut String) {
        let is_escaped = self.before == '\\';
        if !is_escaped && (self.is_operator() || self.is_wildcard()) {
            result.extend(std::iter::repeat_n(LITERAL_STAR, self.text.len()));
            return;
        }
        if self.ends_a_label() || (!is_escaped && self.is_blocked(self.before, self.after)) {
            result.push(SPACER);
        }
        result.push_str(self.text);
        if self.is_blocked(self.after, self.before) {
            result.push(SPACER);
        }
    }

    /// Whether it stands between two operands, as in `a*b`, `(a+b)*(c+d)` and `x**2`.
    fn is_operator(&self) -> bool {
        let follows_operand = self.before.is_ascii_alphanumeric() || self.before == ')';
        match self.text {
            "*" => follows_operand && (self.after.is_ascii_alphanumeric() || self.after == '('),
            // Before a letter, two stars more likely end a bold start of a word.
            "**" => follows_operand && self.after.is_ascii_digit(),
            _ => false,
        }
    }

    /// Whether it stands for a folder, as in `src/**/main.rs`, or for a file's name, as in `*.rs`.
    fn is_wildcard(&self) -> bool {
        let is_folder = self.before == '/' && self.after == '/';
        let precedes_extension = self.after == '.' && self.second_after.is_ascii_alphanumeric();
        match self.text {
            "*" => is_folder || precedes_extension,
            "**" => is_folder,
            _ => false,
        }
    }

    /// Whether it closes a label with no space after it, as in `**Note:**text`.
    fn ends_a_label(&self) -> bool {
        self.text.len() > 1 && ":.!?".contains(self.before) && self.after.is_alphabetic()
    }

    /// Whether it is meant as emphasis, although punctuation is `inside` it and a letter `outside`. Next to ASCII
    /// punctuation it is more likely arithmetic, as in `长*(宽+高)*高`.
    fn is_blocked(&self, inside: char, outside: char) -> bool {
        let is_punctuation = !inside.is_alphanumeric() && !inside.is_whitespace();
        if !is_punctuation || !outside.is_alphanumeric() {
            return false;
        }
        match self.text {
            "~" => false,
            "*" => !inside.is_ascii(),
            _ => !inside.is_ascii() || !outside.is_ascii(),
        }
    }
}
