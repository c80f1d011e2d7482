//! Takes the secrets out of TOML values, for the part of a backup that is not encrypted.
//!
//! Unlike what `redact` shows the model, the result must still work as a config, so as little as possible is replaced.

use anyhow::Result;
use toml::{Table, Value};
use toolkeep_core::names::portable;
use toolkeep_core::{PLACEHOLDER, Redactor};

use crate::home::{Home, MAX_CONFIG_BYTES};
use crate::load::Loaded;
use crate::reference::{Reference, is_credential};
use crate::toml_file::normal;
use crate::{copies, files};

/// A variable or a header may hold a secret under any name.
pub(super) const SECRET_TABLES: [&str; 3] = ["env", "headers", "extra_headers"];
/// These keys take `secret:NAME`, as those in the tables above do.
const REFERENCE_KEYS: [&str; 3] = ["api_key", "app_token", "bot_token"];
/// These keys hold command lines, addresses or prose, in any word of which a secret may stand.
const FREE_TEXT_KEYS: [&str; 14] = [
    "allowed_prefixes",
    "api_url",
    "args",
    "base_url",
    "collections",
    "command",
    "commands",
    "expected_body",
    "message",
    "prompt",
    "registries",
    "target",
    "url",
    "urls",
];
/// The options of curl and its like whose value is `NAME:SECRET`.
const PAIR_OPTIONS: [&str; 4] = ["-u", "--user", "-H", "--header"];
/// The words that stand before the secret in an `Authorization` header.
const SCHEMES: [&str; 3] = ["bearer", "basic", "token"];
/// Words and version numbers have no longer run of letters mixed with digits.
const MIN_TOKEN_CHARS: usize = 20;

/// Replaces secrets, and collects them.
pub struct Withholder<'a> {
    known: &'a Redactor,
    /// What it has replaced, apart from values that are only withheld in case they are secret.
    pub found: Vec<String>,
}

/// What the words so far say of the next one.
#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
    #[default]
    Anything,
    Secret,
    /// It is `NAME:SECRET`, if it has a colon.
    Pair,
}

impl<'a> Withholder<'a> {
    /// `known` finds the stored secrets, wherever they are repeated.
    pub fn new(known: &'a Redactor) -> Self {
        Self { known, found: Vec::new() }
    }

    /// The config that `home` runs with, without its secrets, and without its comments, which may hold old ones.
    pub fn config(&mut self, home: &Home) -> Result<String> {
        let bytes = files::read(&home.config(), MAX_CONFIG_BYTES).ok().flatten();
        let in_use = bytes.filter(|bytes| Loaded::from_bytes(home, bytes).is_ok()).or_else(|| copies::last_good(home));
        let text = files::decode(&in_use.unwrap_or_default(), &home.config())?;
        let original: Table = text.parse().unwrap_or_default();
        let mut stripped = original.clone();
        for (key, value) in stripped.iter_mut() {
            self.strip(std::slice::from_ref(key), value);
        }
        let has_nothing_to_hide = stripped == original && !original.is_empty() && !text.contains('#');
        Ok(if has_nothing_to_hide { text } else { toml::to_string(&stripped)? })
    }

    /// Replaces each secret in `value`, which stands at `path`. Where a key takes a reference, it gets one to a secret
    /// that is named after it. Any other gets a placeholder.
    pub fn strip(&mut self, path: &[String], value: &mut Value) {
        match value {
            Value::String(text) => *text = self.string(path, text, &mut Next::default()),
            Value::Table(table) => {
                for (key, value) in table.iter_mut() {
                    self.strip(&child(path, key), value);
                }
            }
            Value::Array(items) => {
                // Among a program's arguments, an option names the one that follows it.
                let mut next = Next::default();
                for (index, item) in items.iter_mut().enumerate() {
                    match item {
                        Value::String(text) => *text = self.string(path, text, &mut next),
                        table => self.strip(&child(path, index), table),
                    }
                }
            }
            _ => {}
        }
    }

    /// `text`, a command line or an address, with a placeholder for each secret.
    pub fn free_text(&mut self, text: &str) -> String {
        self.words(text, &mut Next::default())
    }

    fn string(&mut self, path: &[String], text: &str, next: &mut Next) -> String {
        let (section, key) = last_two(path);
        let Some(last_word) = text.split_whitespace().last() else { return text.into() };
        if !matches!(Reference::of(text, ""), Reference::Literal(_)) {
            return text.into();
        }
        if is_credential(&key) || SECRET_TABLES.contains(&&*section) {
            if is_variable(last_word) {
                return text.into();
            }
            if is_credential(&key) || is_token(last_word) {
                self.found.push(last_word.into());
            }
            return secret_name(path).map_or(PLACEHOLDER.into(), |name| format!("secret:{name}"));
        }
        if !FREE_TEXT_KEYS.contains(&&*key) && !key.ends_with("_url") {
            return self.without_login(text);
        }
        if *next == Next::Secret && !text.starts_with('-') {
            *next = Next::Anything;
            return self.hide(text);
        }
        self.words(text, next)
    }

    fn words(&mut self, text: &str, next: &mut Next) -> String {
        let mut stripped = String::new();
        for piece in text.split_inclusive(char::is_whitespace) {
            let word = piece.trim().trim_matches(['"', '\'']);
            if word.is_empty() {
                stripped += piece;
            } else {
                stripped += &piece.replacen(word, &self.word(word, next), 1);
            }
        }
        stripped
    }

    fn word(&mut self, word: &str, next: &mut Next) -> String {
        let expected = std::mem::take(next);
        let (name, value) = match split_at_secret(word, expected) {
            Some(parts) => parts,
            None if word.eq_ignore_ascii_case("bearer") => (word, ""),
            None if word.starts_with('-') && !word.contains('=') => {
                *next = announced_by_option(word);
                return word.into();
            }
            None => return self.unnamed(word),
        };
        if value.is_empty() || SCHEMES.contains(&&*value.to_lowercase()) {
            *next = Next::Secret;
            return word.into();
        }
        format!("{name}{}", self.hide(value))
    }

    /// Finds secrets by their look. An address keeps its host, without which the config would not load.
    fn unnamed(&mut self, word: &str) -> String {
        let word = self.without_login(word);
        let after_host = word.find("://").map_or(0, |at| at + 3 + end_of_authority(&word[at + 3..]));
        let (start, rest) = word.split_at(after_host);
        let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-';
        let mut rest = self.known.redact(rest).into_owned();
        for token in rest.clone().split(is_separator).filter(|run| is_token(run)) {
            rest = rest.replace(token, &self.hide(token));
        }
        format!("{start}{rest}")
    }

    /// If `text` is an address, replaces its login and the parameters that are named like secrets.
    fn without_login(&mut self, text: &str) -> String {
        let Some((scheme, rest)) = text.split_once("://") else { return text.into() };
        let (authority, rest) = rest.split_at(end_of_authority(rest));
        let mut stripped = format!("{scheme}://");
        match authority.rsplit_once('@') {
            // A lone name is a token for a web server, and a user for SSH or a database.
            Some((login, host)) if login.contains(':') || scheme.contains("http") => {
                let password = login.rsplit(':').next().unwrap_or(login);
                let login = if self.hide(password) == password { login } else { PLACEHOLDER };
                stripped += &format!("{login}@{host}");
            }
            _ => stripped += authority,
        }
        let Some((path, query)) = rest.split_once('?') else { return stripped + rest };
        let pair = |pair: &str| match pair.split_once('=') {
            Some((name, value)) if is_credential(name) => format!("{name}={}", self.hide(value)),
            _ => pair.into(),
        };
        format!("{stripped}{path}?{}", query.split('&').map(pair).collect::<Vec<_>>().join("&"))
    }

    fn hide(&mut self, secret: &str) -> String {
        if secret.is_empty() || is_variable(secret) {
            return secret.into();
        }
        self.found.push(secret.into());
        PLACEHOLDER.into()
    }
}

/// Splits `word` where a secret starts in it, as in `--token=abc` and `Authorization:`.
fn split_at_secret(word: &str, expected: Next) -> Option<(&str, &str)> {
    if expected == Next::Secret && !word.starts_with('-') {
        return Some(("", word));
    }
    let before_address = word.find("://").map_or(word, |at| &word[..at]);
    let mut parts = before_address.match_indices(['=', ':']).map(|(at, _)| word.split_at(at + 1));
    parts.find(|(name, value)| {
        let has_colon = name.ends_with(':');
        let is_port = has_colon && value.parse::<u16>().is_ok();
        (has_colon && expected == Next::Pair) || (is_credential(name) && !is_port)
    })
}

fn announced_by_option(option: &str) -> Next {
    if PAIR_OPTIONS.contains(&option) {
        Next::Pair
    } else if is_credential(option) {
        Next::Secret
    } else {
        Next::Anything
    }
}

/// The name of the secret that stands in for the value at `path`, if that key takes a reference.
pub(super) fn secret_name(path: &[String]) -> Option<String> {
    let (section, key) = last_two(path);
    // A skill's settings are passed on as they are written.
    let takes_reference =
        SECRET_TABLES.contains(&&*section) || (REFERENCE_KEYS.contains(&&*key) && section != "settings");
    takes_reference.then(|| portable(&path.join("_")))
}

pub(super) fn child(path: &[String], part: impl ToString) -> Vec<String> {
    [path, &[part.to_string()]].concat()
}

fn last_two(path: &[String]) -> (String, String) {
    let from_end = |count: usize| path.iter().nth_back(count).map(|part| normal(part)).unwrap_or_default();
    (from_end(1), from_end(0))
}

pub(super) fn end_of_authority(after_scheme: &str) -> usize {
    after_scheme.find(['/', '\\', '?', '#']).unwrap_or(after_scheme.len())
}

pub(super) fn is_variable(word: &str) -> bool {
    word.starts_with("${") && word.ends_with('}')
}

/// Whether `word` looks random, as a key or a UUID does.
fn is_token(word: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= MIN_TOKEN_CHARS && run.contains(|c: char| c.is_ascii_digit()) && run.contains(char::is_alphabetic)
    };
    let is_uuid =
        word.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && word.chars().all(|c| c == '-' || c.is_ascii_hexdigit());
    is_uuid || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}
