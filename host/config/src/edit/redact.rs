//! Which parts of the config's values are secrets.

use toml::Value;
use toolkeep_core::PLACEHOLDER;

use super::withhold::{SECRET_TABLES, end_of_authority, is_variable};
use crate::reference::{Reference, is_credential};
use crate::toml_file::normal;

/// `value`, which stands at the dotted `key`, with a placeholder for each secret.
pub(super) fn redacted(key: &str, value: Value) -> Value {
    redacted_except(&[], key, value)
}

/// As [`redacted`], except for the strings in `supplied`.
pub(super) fn redacted_except(supplied: &[String], key: &str, value: Value) -> Value {
    match value {
        Value::String(text) if !supplied.contains(&text) => redacted_text(key, text).into(),
        Value::Array(items) => {
            // Among a program's arguments, an option names the one that follows it.
            let mut option = String::new();
            let each = |item: Value| {
                let own = item.as_str().filter(|word| word.starts_with('-')).unwrap_or_default();
                let before = std::mem::replace(&mut option, own.into());
                let is_value = option.is_empty() && !before.is_empty() && !before.contains('=');
                redacted_except(supplied, if is_value { &before } else { key }, item)
            };
            Value::Array(items.into_iter().map(each).collect())
        }
        Value::Table(table) => {
            let each = |(name, value): (String, Value)| {
                (name.clone(), redacted_except(supplied, &format!("{key}.{name}"), value))
            };
            Value::Table(table.into_iter().map(each).collect())
        }
        other => other,
    }
}

fn redacted_text(key: &str, text: String) -> String {
    let ends_in_variable = text.rsplit(' ').next().is_some_and(is_variable);
    if text.is_empty() || ends_in_variable || !matches!(Reference::of(&text, ""), Reference::Literal(_)) {
        return text;
    }
    let mut names = key.rsplit('.');
    if names.next().is_some_and(is_credential) || names.any(|name| SECRET_TABLES.contains(&&*normal(name))) {
        return PLACEHOLDER.into();
    }
    if let Some((scheme, rest)) = text.split_once("://") {
        return format!("{scheme}://{}", redacted_url(rest));
    }
    // A secret may follow its name in the same text, as in `--token=abc` and `Authorization: Bearer abc`.
    match text.match_indices(['=', ':']).find(|(at, _)| is_credential(&text[..*at])) {
        Some((at, _)) => format!("{}{PLACEHOLDER}", &text[..=at]),
        None => text,
    }
}

/// Redacts what follows a URL's scheme. Secrets are found by their position, so that a login never hides the host.
fn redacted_url(rest: &str) -> String {
    let (authority, rest) = rest.split_at(end_of_authority(rest));
    let host = authority.rsplit_once('@').map_or(authority.into(), |(_, host)| format!("{PLACEHOLDER}@{host}"));
    let Some((path, query)) = rest.split_once('?') else { return host + rest };
    let pair = |pair: &str| match pair.split_once('=') {
        Some((name, _)) if is_credential(name) => format!("{name}={PLACEHOLDER}"),
        _ => pair.into(),
    };
    format!("{host}{path}?{}", query.split('&').map(pair).collect::<Vec<_>>().join("&"))
}
