//! Finds what in a call's arguments could carry the owner's data to someone else.

use serde_json::Value;
use url::Url;

use super::links::links_in;
use super::values::{Leaf, is_date_or_time};
use super::words::Words;
use crate::urls;

/// A parameter whose name holds one of these words takes a web address, in whatever form that is written.
const WEB_NAMES: [&str; 11] =
    ["url", "urls", "uri", "uris", "link", "links", "href", "host", "domain", "site", "website"];
/// Each value is a choice, even among harmless ones, so a longer list of them could spell out anything.
pub(crate) const MAX_HANDED_VALUES: usize = 32;

/// The web addresses that a tool which only reads may fetch with `arguments`. Unless it `says_it_reaches_the_web`, a
/// bare name such as `README.md` is taken for a file.
pub fn web_addresses_in(arguments: &Value, says_it_reaches_the_web: bool) -> Vec<Url> {
    let mut found = Vec::new();
    for leaf in Leaf::all_of(arguments) {
        if leaf.has_name_among(&WEB_NAMES)
            && let Ok(url) = urls::parse(&leaf.text)
        {
            found.push(url);
            continue;
        }
        for link in links_in(&leaf.text) {
            if says_it_reaches_the_web || link.contains("://") || link.starts_with("www.") {
                found.extend(urls::parse(link));
            }
        }
    }
    found
}

/// The texts and numbers in `arguments` that could carry something of the owner's. What the tool's own `schema`
/// lists or mentions cannot, and neither can a flag, a date or a small count. An argument's name is such a text too,
/// and so are all the arguments together if they hold many values.
pub fn values_not_in_schema(arguments: &Value, schema: &Value) -> Vec<String> {
    let mut texts = Vec::new();
    if collect_texts(arguments, &mut texts) > MAX_HANDED_VALUES {
        return vec![arguments.to_string()];
    }

    let mut choices = Vec::new();
    collect_choices(schema, &mut choices);
    let descriptions = Words::new(&schema.to_string().replace("\\n", " "));
    let is_offered = |text: &str| choices.iter().any(|choice| choice == text) || descriptions.name(text);
    let is_count = |text: &str| text.len() <= 3 && text.parse::<u8>().is_ok_and(|count| count <= 100);
    texts.retain(|text| !(text.is_empty() || is_date_or_time(text) || is_count(text) || is_offered(text)));
    texts
}

/// Collects every key, text and number just as the tool will get it, and returns how many values `value` holds.
fn collect_texts(value: &Value, texts: &mut Vec<String>) -> usize {
    let inner: usize = match value {
        Value::Array(items) => items.iter().map(|item| collect_texts(item, texts)).sum(),
        Value::Object(fields) => {
            texts.extend(fields.keys().cloned());
            fields.values().map(|field| collect_texts(field, texts)).sum()
        }
        Value::String(text) => {
            texts.push(text.clone());
            0
        }
        Value::Number(_) => {
            texts.extend(Leaf::all_of(value).into_iter().map(|leaf| leaf.text));
            0
        }
        Value::Bool(_) | Value::Null => 0,
    };
    inner + 1
}

/// Collects the names of a schema's properties, and the values that it lists.
fn collect_choices(schema: &Value, choices: &mut Vec<String>) {
    match schema {
        Value::Object(fields) => {
            for (keyword, value) in fields {
                match keyword.as_str() {
                    "enum" | "const" | "default" => {
                        choices.extend(Leaf::all_of(value).into_iter().map(|leaf| leaf.text))
                    }
                    "properties" => choices.extend(value.as_object().into_iter().flat_map(|all| all.keys().cloned())),
                    _ => {}
                }
                collect_choices(value, choices);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_choices(item, choices);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_bare_name_is_an_address_only_where_the_tool_or_its_parameter_says_so() {
        let hosts = |arguments, is_open| -> Vec<String> {
            web_addresses_in(&arguments, is_open).iter().map(|url| url.host_str().unwrap().to_owned()).collect()
        };
        assert_eq!(hosts(json!({"path": "README.md", "pageUrl": "example.com/a"}), false), ["example.com"]);
        assert_eq!(hosts(json!({"page": "example.com/a"}), true), ["example.com"]);
    }

    #[test]
    fn what_a_schema_offers_carries_nothing() {
        let schema = json!({"properties": {"city": {}, "days": {}, "pin": {}, "units": {"enum": ["metric"]}}});
        let arguments = json!({"city": "Oslo", "days": 3, "pin": 4711, "units": "metric", "hidden-4711": true});
        let mut values = values_not_in_schema(&arguments, &schema);
        values.sort();
        assert_eq!(values, ["4711", "Oslo", "hidden-4711"]);

        assert_eq!(values_not_in_schema(&json!({"4711": null, "days": {"4712": {}}}), &schema).len(), 2);
        assert!(values_not_in_schema(&json!({"days": [4, 7]}), &schema).is_empty());
        assert!(!values_not_in_schema(&json!({"days": vec![7; 40]}), &schema).is_empty());
    }
}
