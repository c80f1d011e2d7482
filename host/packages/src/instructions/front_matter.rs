//! The front matter of a `SKILL.md`. People write it as YAML without knowing YAML's rules, so each
//! key is read by itself, and text that is not quoted is taken as it stands.

use anyhow::{Result, bail, ensure};
use serde_json::Value;
use toolkeep_config::toml_file::normal;
use toolkeep_core::text::one_line;

const MAX_BYTES: usize = 64 << 10;
/// The parser's own limit of 64 levels overflows the stack of an unoptimised build.
const MAX_DEPTH: usize = 16;
const MAX_LIST_ITEMS: usize = 64;

#[derive(Default)]
pub(super) struct FrontMatter {
    fields: Vec<Field>,
}

/// A key at the top level.
struct Field {
    key: String,
    /// The text after the key's colon, and the lines under it.
    raw: String,
}

impl FrontMatter {
    /// Returns the front matter of `text`, and the body after it.
    pub(super) fn split(text: &str) -> Result<(Self, &str)> {
        let trimmed = text.trim_start();
        let mut lines = trimmed.split_inclusive('\n');
        let opening = lines.next().unwrap_or_default();
        if opening.trim_end() != "---" {
            return Ok((Self::default(), text));
        }
        let mut front_lines = Vec::new();
        let mut bytes_read = opening.len();
        for line in lines {
            bytes_read += line.len();
            ensure!(bytes_read <= MAX_BYTES, "its front matter is larger than the limit of {} KiB", MAX_BYTES >> 10);
            if matches!(line.trim_end(), "---" | "...") {
                let body = trimmed[bytes_read..].trim_start_matches('\n');
                return Ok((Self::from_lines(&front_lines), body));
            }
            front_lines.push(line);
        }
        bail!("its front matter never ends; close it with a line of `---`")
    }

    fn from_lines(mut lines: &[&str]) -> Self {
        let mut front = Self::default();
        while let Some((line, rest)) = lines.split_first() {
            front.add_line(line);
            lines = rest;
            // Between the braces of JSON, a line that looks like a key is still part of the value.
            if let Some(field) = front.fields.last_mut()
                && field.key == "metadata"
                && field.raw.trim_start().starts_with('{')
                && line.contains('{')
                && let Some(count) = lines_until_closed(&field.raw, rest)
            {
                field.raw.extend(rest[..count].iter().copied());
                lines = &rest[count..];
            }
        }
        front
    }

    /// Starts a new field with `line`, or else continues the last one.
    fn add_line(&mut self, line: &str) {
        // The colon of an address such as `https://example.com` ends no key.
        if let Some((key, rest)) = line.split_once(':')
            && is_key(key)
            && !rest.starts_with("//")
        {
            self.fields.push(Field { key: normal(key), raw: rest.to_owned() });
        } else if let Some(field) = self.fields.last_mut()
            && !line.starts_with('#')
        {
            field.raw.push_str(line);
        }
    }

    fn raw(&self, key: &str) -> &str {
        self.fields.iter().find(|field| field.key == key).map_or("", |field| &field.raw)
    }

    fn parsed(&self, key: &str) -> Option<Value> {
        // A copy from a web page is indented with no-break spaces.
        let raw = self.raw(key).replace('\u{a0}', " ");
        if raw.trim().is_empty() {
            return None;
        }
        let text = if raw.trim_start().starts_with(['{', '[']) {
            // JSON is YAML once it is indented under its key, and has no comments of JavaScript's kind.
            let lines = raw.lines().map(str::trim).filter(|line| !line.starts_with("//"));
            format!("value:\n {}", lines.collect::<Vec<_>>().join("\n "))
        } else {
            format!("value: {}", raw.trim_start_matches([' ', '\t']))
        };
        let options = serde_saphyr::options! { budget: serde_saphyr::budget! { max_depth: MAX_DEPTH } };
        let mut document: Value = serde_saphyr::from_str_with_options(&text, options).ok()?;
        Some(document.get_mut("value")?.take())
    }

    /// Reads the value of `key` as text.
    pub(super) fn text(&self, key: &str) -> String {
        let raw = self.raw(key).trim();
        if raw.starts_with(['"', '\'', '|', '>'])
            && let Some(Value::String(text)) = self.parsed(key)
        {
            return text.trim().to_owned();
        }
        // Quotes that do not parse, as in 'the user's files', still only enclose the text.
        let inner = ['"', '\''].iter().find_map(|quote| raw.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(raw);
        inner.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// Reads the value of `key` as YAML, or as text if that fails. A string that holds JSON is read as that JSON.
    pub(super) fn yaml(&self, key: &str) -> Value {
        let value = self.parsed(key).unwrap_or_else(|| self.text(key).into());
        value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
    }
}

/// Returns the items of a list, or of one string with commas.
pub(super) fn list_items(value: &Value) -> Vec<String> {
    let items: Vec<String> = match value {
        Value::Array(items) => items.iter().flat_map(list_items).collect(),
        Value::String(text) => text.split([',', '\n']).map(|item| one_line(item, 100)).collect(),
        Value::Number(number) => vec![number.to_string()],
        _ => Vec::new(),
    };
    items.into_iter().filter(|item| !item.is_empty()).take(MAX_LIST_ITEMS).collect()
}

fn is_key(text: &str) -> bool {
    text.starts_with(char::is_alphabetic) && text.trim_end().chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
}

/// Counts how many of `lines` it takes to close the braces that `start` leaves open, if they do.
fn lines_until_closed(start: &str, lines: &[&str]) -> Option<usize> {
    let mut open_braces = 0;
    for (count, line) in std::iter::once(&start).chain(lines).enumerate() {
        open_braces += line.matches('{').count();
        open_braces = open_braces.saturating_sub(line.matches('}').count());
        if open_braces == 0 {
            return Some(count);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_whole_however_it_is_written() {
        for (written, whole) in [
            ("description: Use when: deploying", "Use when: deploying"),
            ("Description : Fixes issue #12, [fast]", "Fixes issue #12, [fast]"),
            ("description:one\n  two\nhttps://example.com", "one two https://example.com"),
            ("description: |\n  one: 1\n  ---\n  # two", "one: 1\n---\n# two"),
            ("description: >-\n  one\n  two", "one two"),
            ("description:\n  'It''s here'", "It's here"),
            ("description: 'the user's files'", "the user's files"),
            ("description: \"a \\\"b\\\"\" # note", "a \"b\""),
            ("description: \"Quoted\" words first", "\"Quoted\" words first"),
        ] {
            let text = format!("\n--- \n# a comment\n{written}\nother: [\n---\n\nbody\n---\nmore\n");
            let (front, body) = FrontMatter::split(&text).unwrap();
            assert_eq!((&*front.text("description"), body), (whole, "body\n---\nmore\n"), "{written}");
        }
    }
}
