//! What one word of a command stands for.

use std::iter::Peekable;
use std::str::Chars;

/// Variables that hold no secret, and that a line without assignments cannot change.
const KNOWN_VARIABLES: [&str; 6] = ["HOME", "PATH", "USER", "LOGNAME", "SHELL", "LANG"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Word {
    /// The word without its quotes, and with `~` and known variables expanded.
    pub(crate) text: String,
    /// Whether it holds an unquoted `*`, `?` or `[`.
    pub(crate) is_glob: bool,
    /// Whether `text` is certain to be what the shell makes of the word.
    pub(crate) is_known: bool,
}

impl Word {
    pub(super) fn read(written: &str, user_home: &str) -> Self {
        let mut word = Self { is_known: true, ..Self::default() };
        let mut chars = written.chars().peekable();
        if chars.next_if_eq(&'~').is_some() {
            word.is_known = chars.peek().is_none_or(|&next| next == '/');
            word.text.push_str(if word.is_known { user_home } else { "~" });
        }
        let mut quote = None;
        let mut in_braces = false;
        while let Some(c) = chars.next() {
            match (quote, c) {
                (Some(open), _) if open == c => quote = None,
                (Some('\''), _) => word.text.push(c),
                (None, '\'' | '"') => quote = Some(c),
                (_, '\\') => match chars.next() {
                    None | Some('\n') => word.is_known = false,
                    Some(next) if quote.is_none() || "$`\"\\".contains(next) => word.text.push(next),
                    Some(next) => word.text.extend([c, next]),
                },
                (_, '$') => word.variable(&mut chars, quote.is_some(), user_home),
                _ => {
                    let is_bare = quote.is_none();
                    let splits = c.is_whitespace() || c.is_control() || ";&|<>()".contains(c);
                    // Bash expands {a,b}, {1..3} and a=~, even as `sh`.
                    let expands = in_braces && (c == ',' || c == '.' && chars.peek() == Some(&'.'))
                        || c == '~' && word.text.ends_with(['=', ':']);
                    word.is_known &= c != '`' && !(is_bare && (splits || expands));
                    word.is_glob |= is_bare && "*?[".contains(c);
                    in_braces |= is_bare && c == '{';
                    word.text.push(c);
                }
            }
        }
        word.is_known &= quote.is_none() && !written.is_empty() && !written.starts_with('#');
        word
    }

    fn variable(&mut self, chars: &mut Peekable<Chars<'_>>, is_quoted: bool, user_home: &str) {
        // At the end of a pattern, as in "a$|b$", it is only a dollar.
        if chars.peek().is_none_or(|&next| is_quoted && "\"|) ".contains(next)) {
            return self.text.push('$');
        }
        let has_braces = chars.next_if_eq(&'{').is_some();
        let name: String = std::iter::from_fn(|| chars.next_if(|c| c.is_alphanumeric() || *c == '_')).collect();
        let is_whole = !has_braces || chars.next_if_eq(&'}').is_some();
        let value = match &*name {
            "HOME" => Some(user_home.to_owned()),
            name if KNOWN_VARIABLES.contains(&name) => std::env::var(name).ok(),
            _ => None,
        };
        let stays_one_word =
            |value: &String| is_quoted || !value.is_empty() && !value.contains([' ', '\t', '\n', '*', '?', '[']);
        match value.filter(|value| is_whole && stays_one_word(value)) {
            Some(value) => self.text.push_str(&value),
            None => {
                self.is_known = false;
                self.text.extend(["$", &name]);
            }
        }
    }
}
