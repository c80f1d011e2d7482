//! Sorts the leaves of a call's arguments: prose, dates, and the control values that decide what the call does.

use jiff::civil::{DateTime, Time};
use serde_json::Value;

use super::links::addresses_in;

/// The names of the arguments that hold prose. Any other argument is a control value, so an unknown one fails closed.
const PROSE_NAMES: [&str; 11] =
    ["body", "text", "subject", "message", "content", "description", "title", "note", "notes", "comment", "caption"];
/// A parameter whose name holds one of these words says where something goes.
const DESTINATION_NAMES: [&str; 20] = [
    "to",
    "cc",
    "bcc",
    "recipient",
    "recipients",
    "attendee",
    "attendees",
    "guests",
    "channel",
    "chat",
    "room",
    "user",
    "account",
    "email",
    "phone",
    "address",
    "url",
    "host",
    "repo",
    "destination",
];
const LONGEST_DATE: usize = 35;

/// One text, number or truth value among the arguments.
#[derive(Debug)]
pub(crate) struct Leaf<'a> {
    /// The name of the argument that it is, or whose list it stands in.
    name: &'a str,
    pub(crate) text: String,
    is_flag: bool,
}

impl<'a> Leaf<'a> {
    /// Every leaf that holds anything.
    pub(crate) fn all_of(arguments: &'a Value) -> Vec<Self> {
        let mut leaves = Vec::new();
        collect("", arguments, &mut leaves);
        leaves
    }

    fn is_prose(&self) -> bool {
        PROSE_NAMES.iter().any(|name| self.name.eq_ignore_ascii_case(name))
    }

    pub(crate) fn is_control(&self) -> bool {
        !self.is_prose() && !is_date_or_time(&self.text)
    }

    /// Whether it is a control value that says where something goes, by its name or by its shape.
    pub(crate) fn is_destination(&self) -> bool {
        let has_the_shape = self.text.starts_with(['@', '#'])
            || addresses_in(&self.text).iter().any(|address| address.len() * 2 > self.text.len());
        self.is_control() && !self.is_flag && (self.has_name_among(&DESTINATION_NAMES) || has_the_shape)
    }

    /// Whether one of `words` is a word of its name, as `url` is of `page_url` and of `pageUrl`.
    pub(super) fn has_name_among(&self, words: &[&str]) -> bool {
        let chars: Vec<char> = self.name.chars().collect();
        let mut parts = chars
            .chunk_by(|a, b| a.is_alphanumeric() && b.is_alphanumeric() && !(a.is_lowercase() && b.is_uppercase()));
        parts.any(|part| words.contains(&String::from_iter(part).to_lowercase().as_str()))
    }
}

fn collect<'a>(name: &'a str, value: &'a Value, leaves: &mut Vec<Leaf<'a>>) {
    match value {
        Value::Null => {}
        Value::String(text) if text.trim().is_empty() => {}
        Value::String(text) => leaves.push(Leaf { name, text: text.trim().into(), is_flag: false }),
        Value::Bool(flag) => leaves.push(Leaf { name, text: flag.to_string(), is_flag: true }),
        // A model may write 50 as 50.0.
        Value::Number(number) => {
            let text = number.to_string();
            leaves.push(Leaf { name, text: text.strip_suffix(".0").unwrap_or(&text).into(), is_flag: false });
        }
        Value::Array(items) => {
            for item in items {
                collect(name, item, leaves);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                if is_address_as_key(name) {
                    leaves.push(Leaf { name: "", text: name.clone(), is_flag: false });
                }
                collect(name, field, leaves);
            }
        }
    }
}

/// Some tools take a map from addresses, as in `{"ann@example.com": "editor"}`. A name such as `user.name` is none.
fn is_address_as_key(key: &str) -> bool {
    addresses_in(key).iter().any(|address| address.contains(['@', '/']) || !address.contains('.'))
}

/// Only the forms with separators count, since `20300102` may as well be the number of an account.
pub(super) fn is_date_or_time(text: &str) -> bool {
    let is_plain = text.len() <= LONGEST_DATE && text.chars().all(|c| c.is_ascii_digit() || "-:.+ TZ".contains(c));
    let civil = text.trim_end_matches('Z');
    let is_date = text.get(4..5) == Some("-") && civil.parse::<DateTime>().is_ok();
    let is_time = text.get(2..3) == Some(":") && civil.parse::<Time>().is_ok();
    is_plain && (is_date || is_time)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn texts(arguments: &Value, is_wanted: fn(&Leaf<'_>) -> bool) -> Vec<String> {
        let mut texts: Vec<_> = Leaf::all_of(arguments).into_iter().filter(is_wanted).map(|leaf| leaf.text).collect();
        texts.sort();
        texts
    }

    #[test]
    fn all_but_prose_dates_and_times_is_a_control_value() {
        let arguments = json!({
            "body": "Hi", "at": "2030-01-02 09:30", "until": "10:00", "on": "2030-01-02T09:30:00Z", "skipped": null,
            "sum": 50.0, "reference": "20300102", "options": {"copyTo": ["Ann"], "open": true}, "who": "b@example.com",
        });
        assert_eq!(texts(&arguments, |leaf| leaf.is_control()), ["20300102", "50", "Ann", "b@example.com", "true"]);
        assert_eq!(texts(&arguments, |leaf| leaf.is_destination()), ["20300102", "Ann", "b@example.com"]);
    }
}
