//! Reads a tool's schema as a function whose parameters are one plain object.

use serde_json::{Map, Value, json};
use toolkeep_core::json::list;
use toolkeep_core::model::Offer;

pub(crate) struct Function {
    pub(crate) description: String,
    /// A plain object at the top, since no provider takes a choice of schemas there.
    pub(crate) parameters: Value,
}

impl Function {
    pub(crate) fn of(offer: &Offer) -> Self {
        let schema: Value = serde_json::from_str(offer.schema.get()).unwrap_or_default();
        let root = toolkeep_core::parameters_of(&schema);
        let mut top = root.as_object().cloned().unwrap_or_default();
        for keyword in ["allOf", "anyOf", "oneOf"] {
            for part in list(&top.shift_remove(keyword).unwrap_or_default()) {
                let part = referent(root, part).unwrap_or(part);
                let required = if keyword == "allOf" { &part["required"] } else { &Value::Null };
                merge(&mut top, &json!({"properties": part["properties"], "required": required}));
            }
        }
        top.insert("type".into(), "object".into());
        top.entry("properties").or_insert_with(|| json!({}));
        let description = schema["function"]["description"].as_str().unwrap_or_default().into();
        Self { description, parameters: top.into() }
    }
}

/// What the `$ref` of `schema` points to in `root`.
pub(super) fn referent<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

/// Adds the keywords of `more` that `schema` lacks, and joins their properties.
pub(super) fn merge(schema: &mut Map<String, Value>, more: &Value) {
    for (keyword, rule) in more.as_object().into_iter().flatten().filter(|(_, rule)| !rule.is_null()) {
        match (keyword.as_str(), schema.entry(keyword).or_insert_with(|| rule.clone()), rule) {
            ("properties", Value::Object(known), Value::Object(more)) => {
                for (name, property) in more {
                    known.entry(name).or_insert_with(|| property.clone());
                }
            }
            ("required", Value::Array(known), Value::Array(more)) => {
                let new: Vec<Value> = more.iter().filter(|name| !known.contains(name)).cloned().collect();
                known.extend(new);
            }
            _ => {}
        }
    }
}
