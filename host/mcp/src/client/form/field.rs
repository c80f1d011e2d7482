//! One field of a form: how it is shown, and which typed answers fit it.

use serde_json::{Number, Value};
use toolkeep_core::json::list;
use toolkeep_core::text::one_line;

const MAX_LABEL_CHARS: usize = 100;
const MAX_DESCRIPTION_CHARS: usize = 500;
const MAX_OPTIONS_SHOWN: usize = 50;
/// The owner is shown each answer whole before it is sent.
const MAX_ANSWER_CHARS: usize = 4000;

pub(super) struct Field {
    name: String,
    schema: Value,
    is_required: bool,
    /// The answer so far, which begins as the server's default.
    value: Option<Value>,
}

/// One of the values that a field offers, and what the owner is shown for it.
struct Choice<'a> {
    value: &'a Value,
    title: String,
}

impl Field {
    pub(super) fn all_of(form: &Value) -> Vec<Self> {
        let field = |(name, schema): (&String, &Value)| Self {
            name: name.clone(),
            schema: schema.clone(),
            is_required: list(&form["required"]).iter().any(|required| required == name),
            value: schema.get("default").cloned(),
        };
        form["properties"].as_object().into_iter().flatten().map(field).collect()
    }

    /// Whether the form can be sent with this field as it is.
    pub(super) fn is_settled(&self) -> bool {
        self.value.is_some() || !self.is_required
    }

    pub(super) fn is_flag(&self) -> bool {
        self.schema["type"] == "boolean"
    }

    pub(super) fn into_answer(self) -> Option<(String, Value)> {
        Some((self.name, self.value?))
    }

    /// Its label and its answer so far.
    pub(super) fn line(&self) -> String {
        let label = one_line(self.schema["title"].as_str().unwrap_or(&self.name), MAX_LABEL_CHARS);
        match &self.value {
            Some(value) => format!("{label}: {}", one_line(&plain(value), MAX_ANSWER_CHARS)),
            None if self.is_required => format!("{label}: (needed)"),
            None => format!("{label}: (empty)"),
        }
    }

    pub(super) fn question(&self) -> String {
        let mut lines = vec![self.line()];
        lines.extend(self.schema["description"].as_str().map(|text| one_line(text, MAX_DESCRIPTION_CHARS)));
        let choices = (1..=MAX_OPTIONS_SHOWN).zip(self.choices());
        lines.extend(choices.map(|(number, choice)| format!("{number}. {}", one_line(&choice.title, MAX_LABEL_CHARS))));
        lines.join("\n")
    }

    pub(super) fn how_to_answer(&self) -> String {
        let (what, least, most, unit) = match self.schema["type"].as_str().unwrap_or_default() {
            "boolean" => return "Answer yes or no.".into(),
            "array" => ("the numbers of your choices, with commas between them", "minItems", "maxItems", ""),
            _ if !self.choices().is_empty() => return "Answer with the number of your choice.".into(),
            "integer" => ("a whole number", "minimum", "maximum", ""),
            "number" => ("a number", "minimum", "maximum", ""),
            _ => (self.kind_of_text(), "minLength", "maxLength", " characters"),
        };
        let bound = |word: &str, key: &str| Some(format!(", at {word} {}{unit}", self.schema[key].as_f64()?));
        format!(
            "Answer with {what}{}{}.",
            bound("least", least).unwrap_or_default(),
            bound("most", most).unwrap_or_default()
        )
    }

    /// Makes `typed` its answer, and says whether that fits. The server checks the format of a text itself.
    pub(super) fn take(&mut self, typed: &str) -> bool {
        let Some(value) = self.parse(typed) else { return false };
        self.value = Some(value);
        true
    }

    fn parse(&self, typed: &str) -> Option<Value> {
        let is_within = |amount: f64, least: &str, most: &str| {
            self.schema[least].as_f64().is_none_or(|least| amount >= least)
                && self.schema[most].as_f64().is_none_or(|most| amount <= most)
        };
        match self.schema["type"].as_str().unwrap_or_default() {
            "boolean" => match typed.to_lowercase().as_str() {
                "y" | "yes" | "true" => Some(true.into()),
                "n" | "no" | "false" => Some(false.into()),
                _ => None,
            },
            "array" => {
                let chosen: Vec<Value> = typed.split(',').map(|one| self.chosen(one.trim())).collect::<Option<_>>()?;
                is_within(chosen.len() as f64, "minItems", "maxItems").then(|| chosen.into())
            }
            _ if !self.choices().is_empty() => self.chosen(typed),
            kind @ ("integer" | "number") => {
                let number: Number = typed.parse().ok()?;
                let fits = (kind == "number" || number.is_i64()) && is_within(number.as_f64()?, "minimum", "maximum");
                fits.then(|| number.into())
            }
            _ => {
                let length = typed.chars().count();
                let fits =
                    (1..=MAX_ANSWER_CHARS).contains(&length) && is_within(length as f64, "minLength", "maxLength");
                fits.then(|| typed.into())
            }
        }
    }

    fn kind_of_text(&self) -> &'static str {
        match self.schema["format"].as_str() {
            Some("email") => "a mail address",
            Some("uri") => "an address such as https://example.com",
            Some("date") => "a date such as 2027-01-31",
            Some("date-time") => "a time such as 2027-01-31T09:00:00Z",
            _ => "a text",
        }
    }

    /// The protocol has three ways to write them: `enum` alone, with `enumNames`, and constants with titles.
    fn choices(&self) -> Vec<Choice<'_>> {
        let schema = self.schema.get("items").unwrap_or(&self.schema);
        let listed =
            list(&schema["enum"]).iter().enumerate().map(|(index, value)| (value, &schema["enumNames"][index]));
        let titled =
            list(&schema["oneOf"]).iter().chain(list(&schema["anyOf"])).map(|one| (&one["const"], &one["title"]));
        listed
            .chain(titled)
            .map(|(value, title)| Choice { value, title: plain(if title.is_string() { title } else { value }) })
            .collect()
    }

    /// The choice that `typed` names by its number, its title or its value.
    fn chosen(&self, typed: &str) -> Option<Value> {
        let choices = self.choices();
        let by_number = typed.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
        let is_named = |choice: &&Choice<'_>| choice.title.eq_ignore_ascii_case(typed) || *choice.value == typed;
        Some(by_number.or_else(|| choices.iter().find(is_named))?.value.clone())
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        Value::Array(all) => all.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_typed_answer_becomes_a_value_that_fits_or_none() {
        let titled = json!([{"const": "r", "title": "Red"}, {"const": "g", "title": "Green"}]);
        for (schema, typed, expected) in [
            (json!({"type": "boolean"}), "Yes", Some(json!(true))),
            (json!({"type": "boolean"}), "perhaps", None),
            (json!({"type": "integer", "maximum": 9}), "9", Some(json!(9))),
            (json!({"type": "integer", "maximum": 9}), "10", None),
            (json!({"type": "integer"}), "1.5", None),
            (json!({"type": "number"}), "NaN", None),
            (json!({"type": "string", "minLength": 3}), "éé", None),
            (json!({"type": "string", "enum": ["a", "b"], "enumNames": ["Ann", "Bo"]}), "bo", Some(json!("b"))),
            (json!({"type": "string", "oneOf": titled}), "0", None),
            (json!({"type": "array", "items": {"anyOf": titled}}), "2, red", Some(json!(["g", "r"]))),
            (json!({"type": "array", "items": {"enum": ["a", "b"]}, "maxItems": 1}), "1,2", None),
        ] {
            assert_eq!(Field::all_of(&json!({"properties": {"f": schema}}))[0].parse(typed), expected, "{typed}");
        }
    }
}
