//! Hides what looks like a credential in a command's output. These are secrets that toolkeep does not hold, such as
//! the token in a git remote or on another program's command line, so only their shape gives them away.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use toolkeep_core::PLACEHOLDER;

/// Each alternative captures the secret in its only group. A group with a name is a guess, which must also look random.
static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r"(?x)
          https?:// ([A-Za-z0-9_-]{20,} (?: :[^\s/@]* )?) @
        | :// [^\s/:@]* : ([^\s/@$<{] [^\s/@]*) @
        | PRIVATE\ KEY----- ([A-Za-z0-9+/=\s:,\\-]+?) -----END
        | (?-u:\b) ( (?: gh[pousr]_ | github_pat_ | glpat- | xox[abprs]- | xapp- | [sr]k_live_ | AIza ) [A-Za-z0-9_-]{20,} )
        | (?-u:\b) (?<key> (?: sk- | hf_ | npm_ ) [A-Za-z0-9_-]{30,} )
        | (?i-u: (?: password | passwd | token | secret | api[_-]?key ) =
               | --(?: [a-z]+- )* (?: password | token | secret | api-?key ) \x20
               | bearer\x20 )
          (?<value> [A-Za-z0-9] [A-Za-z0-9_+/=.~!@\#%^*-]{6,} )";
    Regex::new(shapes).expect("a test uses this pattern")
});

/// `text` with a placeholder for each credential, or `None` if it holds none.
pub fn without_credentials(text: &str) -> Option<String> {
    let hidden = SHAPES.replace_all(text, |found: &Captures<'_>| {
        let whole = found.get_match();
        let secret = found.iter().flatten().last().unwrap_or(whole);
        let is_guess = found.name("key").or(found.name("value")).is_some();
        if is_guess && !looks_random(secret.as_str()) {
            return whole.as_str().to_owned();
        }
        [&text[whole.start()..secret.start()], PLACEHOLDER, &text[secret.end()..whole.end()]].concat()
    });
    (hidden != text).then(|| hidden.into_owned())
}

/// A variable's name in source code, or a placeholder in a manual, seldom has a digit.
fn looks_random(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit()) && word.contains(|c: char| c.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden_and_talk_of_them_is_not() {
        let random = "a1B2".repeat(9);
        for shape in [
            "origin https://ann:…@example.com/a.git (fetch)",
            "https://…@example.com/a.git",
            "redis://:…@localhost:6379",
            "tunnel run --auth-token … --quiet",
            "docker run -e DB_PASSWORD=… db",
            "curl -H 'Authorization: Bearer …' example.com",
            "-----BEGIN PRIVATE KEY-----…-----END PRIVATE KEY-----",
        ] {
            assert_eq!(without_credentials(&shape.replace('…', &random)), Some(shape.replace('…', PLACEHOLDER)));
        }
        assert_eq!(without_credentials(&format!("is ghp_{random}.")).unwrap(), "is [REDACTED].");
        for plain in [
            "ssh://git@example.com:2222/a.git http://localhost:8080/@ann postgres://ann:${PASSWORD}@db",
            "login(password=password_hash) --token YOUR_TOKEN --max-token 10000000",
            "sk-a-rather-long-name-of-a-class-in-a-style-sheet",
        ] {
            assert_eq!(without_credentials(plain), None);
        }
    }
}
