//! The front matter of a `SKILL.md`. People write it as YAML without knowing YAML's rules, so each
//! key is read by itself, and text that is not quoted is taken as it stands.

use anyhow::{Result, ensure};
use serde_json::Value;
use toolkeep_config::toml_file::normal;

const MAX_BYTES: usize = 64 << 10;
/// The parser's own 64 levels overflow the stack of an unoptimised build.
const MAX_DEPTH: usize = 16;

/// Each key at the top, with the text after its colon and the lines under it.
#[derive(Default)]
pub(super) struct FrontMatter(Vec<(String, String)>);

impl FrontMatter {
    /// The front matter of `text`, and the body after it.
    pub(super) fn split(text: &str) -> Result<(Self, &str)> {
        let mut lines = text.trim_start().split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
            return Ok((Self::default(), text));
        };
        let mut front_lines = Vec::new();
        let mut read = opening.len();
        for line in lines {
            read += line.len();
            ensure!(read <= MAX_BYTES, "its front matter is larger than the limit of {} KiB", MAX_BYTES >> 10);
            if matches!(line.trim_end(), "---" | "...") {
                return Ok((Self::of_lines(&front_lines), text.trim_start()[read..].trim_start_matches('\n')));
            }
            front_lines.push(line);
        }
        anyhow::bail!("its front matter never ends; close it with a line of `---`")
    }

    fn of_lines(mut lines: &[&str]) -> Self {
        let mut front = Self::default();
        while let Some((line, rest)) = lines.split_first() {
            front.add(line);
            let mut enclosed = 0;
            // Between the braces of JSON, a line that looks like a key is still part of the value.
            if let Some((key, value)) = front.0.last_mut()
                && key == "metadata"
                && value.trim_start().starts_with('{')
                && line.contains('{')
            {
                enclosed = lines_until_closed(value, rest).unwrap_or(0);
                value.extend(rest[..enclosed].iter().copied());
            }
            lines = &rest[enclosed..];
        }
        front
    }

    fn add(&mut self, line: &str) {
        let is_key = |key: &str| {
            key.starts_with(char::is_alphabetic)
                && key.trim_end().chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        };
        match (line.split_once(':'), self.0.last_mut()) {
            (Some((key, rest)), _) if is_key(key) && !rest.starts_with("//") => {
                self.0.push((normal(key), rest.to_owned()))
            }
            (_, Some((_, value))) if !line.starts_with('#') => value.push_str(line),
            _ => {}
        }
    }

    fn raw(&self, key: &str) -> &str {
        self.0.iter().find_map(|(known, value)| (known == key).then_some(value.as_str())).unwrap_or_default()
    }

    fn parsed(&self, key: &str) -> Option<Value> {
        // A copy from a web page is indented with no-break spaces.
        let raw = Some(self.raw(key)).filter(|raw| !raw.trim().is_empty())?.replace('\u{a0}', " ");
        let options = serde_saphyr::options! { budget: serde_saphyr::budget! { max_depth: MAX_DEPTH } };
        let text = if raw.trim_start().starts_with(['{', '[']) {
            // JSON is YAML once it is indented under its key, and has no comments of JavaScript's kind.
            let lines = raw.lines().map(str::trim).filter(|line| !line.starts_with("//"));
            format!("value:\n {}", lines.collect::<Vec<_>>().join("\n "))
        } else {
            format!("value: {}", raw.trim_start_matches([' ', '\t']))
        };
        let mut document: Value = serde_saphyr::from_str_with_options(&text, options).ok()?;
        Some(document.get_mut("value")?.take())
    }

    /// The value of `key` as text.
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

    /// The value of `key` as YAML; as JSON if it is a string of that, and else as text.
    pub(super) fn yaml(&self, key: &str) -> Value {
        let value = self.parsed(key).unwrap_or_else(|| self.text(key).into());
        value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
    }
}

/// How many of `lines` it takes to close the braces that `start` leaves open, if they do.
fn lines_until_closed(start: &str, lines: &[&str]) -> Option<usize> {
    let mut open = 0;
    std::iter::once(&start).chain(lines).position(|line| {
        open += line.matches('{').count();
        open = open.saturating_sub(line.matches('}').count());
        open == 0
    })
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
