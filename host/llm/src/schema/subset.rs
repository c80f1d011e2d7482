//! Rewrites a JSON Schema in the keywords that Gemini accepts, as do other servers that refuse a whole request over
//! one unknown keyword.

use serde_json::{Map, Value, json};
use toolkeep_core::json::list;
use toolkeep_core::model::Offer;

use super::function::{Function, merge, referent};

const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];
const BOUNDS: [&str; 6] = ["minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength"];
/// Every value must have a type, and every object must name its properties. Any other is asked for as text.
const AS_TEXT: &str = ", as JSON text";
/// References are written out, and may go round in circles or double at each step.
const MAX_DEPTH: usize = 12;
const MAX_STEPS: usize = 2000;

pub(crate) fn rewrite(root: &Value) -> Value {
    Rewriter { root, steps: 0, open: Vec::new() }.schema(root, 0)
}

/// Turns back into JSON the `arguments` of a call of `tool` that its rewritten schema asked for as text.
pub(crate) fn restore_arguments(arguments: &mut Value, tool: &str, tools: &[Offer]) {
    if let Some(offer) = tools.iter().find(|offer| offer.name == tool) {
        restore(arguments, &rewrite(&Function::of(offer).parameters));
    }
}

/// Reads the text in `value` that `rewritten` asked for in place of JSON.
fn restore(value: &mut Value, rewritten: &Value) {
    for schema in list(&rewritten["anyOf"]).iter().chain([rewritten]) {
        let asked = schema["description"].as_str().and_then(|words| words.strip_suffix(AS_TEXT));
        let fits = |json: &Value| asked.is_some_and(|asked| json.is_object() || !asked.ends_with("An object"));
        match value {
            Value::String(text) => {
                if let Ok(json) = serde_json::from_str(text)
                    && fits(&json)
                {
                    *value = json;
                }
            }
            Value::Array(items) => {
                for item in items {
                    restore(item, &schema["items"]);
                }
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    restore(field, &schema["properties"][name]);
                }
            }
            _ => {}
        }
    }
}

struct Rewriter<'a> {
    root: &'a Value,
    steps: usize,
    /// The references that enclose the present schema.
    open: Vec<Value>,
}

impl Rewriter<'_> {
    fn schema(&mut self, schema: &Value, depth: usize) -> Value {
        let enclosing = self.open.len();
        let mut whole = Map::new();
        self.gather(&mut whole, schema, depth);
        let rewritten = self.rewrite(whole, depth);
        self.open.truncate(enclosing);
        rewritten
    }

    /// Adds `schema` to `whole`, with what it refers to and all of its `allOf`.
    fn gather(&mut self, whole: &mut Map<String, Value>, schema: &Value, depth: usize) {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return;
        }
        merge(whole, schema);
        if let Some(target) = referent(self.root, schema)
            && !self.open.contains(&schema["$ref"])
        {
            self.open.push(schema["$ref"].clone());
            self.gather(whole, target, depth + 1);
        }
        for part in list(&schema["allOf"]) {
            self.gather(whole, part, depth + 1);
        }
    }

    fn rewrite(&mut self, mut whole: Map<String, Value>, depth: usize) -> Value {
        let mut choices = alternatives(&mut whole);
        let is_nullable = choices.extract_if(.., |choice| choice["type"] == "null").count() > 0;
        // Nothing may stand beside `anyOf`, so each choice carries the rest.
        let mut each = choices.into_iter().map(|choice| json!({"allOf": [choice, whole]}));
        let mut rewritten = match each.len() {
            0 => self.single(&Value::from(whole.clone()), depth),
            1 => self.schema(&each.next().unwrap_or_default(), depth),
            _ => return json!({"anyOf": each.map(|choice| self.schema(&choice, depth + 1)).collect::<Value>()}),
        };
        if is_nullable && rewritten["anyOf"].is_null() {
            rewritten["nullable"] = true.into();
        }
        rewritten
    }

    /// Rewrites a schema that has one type and no alternatives.
    fn single(&mut self, schema: &Value, depth: usize) -> Value {
        let values: Vec<&Value> =
            list(&schema["enum"]).iter().chain(schema.get("const")).filter(|value| !value.is_null()).collect();
        let kind = type_of(schema, &values);
        let mut out = json!({"type": kind});
        let mut notes = Vec::from_iter(schema["description"].as_str().map(String::from));
        let are_all_texts = values.iter().all(|value| value.as_str().is_some_and(|text| !text.is_empty()));
        if kind == "string" && !values.is_empty() && are_all_texts {
            out["enum"] = json!(values);
        } else if !values.is_empty() {
            notes.push(format!("One of {}", json!(values)));
        }
        for bound in BOUNDS.into_iter().filter(|bound| schema[bound].is_number()) {
            out[bound] = schema[bound].clone();
        }
        match (kind, schema["properties"].as_object().filter(|properties| !properties.is_empty())) {
            ("array", _) => out["items"] = self.schema(&schema["items"], depth + 1),
            ("object", Some(properties)) => {
                out["properties"] =
                    properties.iter().map(|(name, property)| (name, self.schema(property, depth + 1))).collect();
                let is_known = |name: &&Value| name.as_str().is_some_and(|name| properties.contains_key(name));
                let required: Vec<&Value> = list(&schema["required"]).iter().filter(is_known).collect();
                if !required.is_empty() {
                    out["required"] = json!(required);
                }
            }
            ("object", None) => {
                out["type"] = "string".into();
                notes.push(format!("An object{AS_TEXT}"));
            }
            ("string", _) if schema["type"] != "string" && values.is_empty() => {
                notes.push(format!("Any value{AS_TEXT}"))
            }
            _ => {}
        }
        if !notes.is_empty() {
            out["description"] = notes.join(". ").into();
        }
        out
    }
}

/// The type that `schema` states, or else the one that its keywords and its allowed `values` suggest.
fn type_of(schema: &Value, values: &[&Value]) -> &'static str {
    if let Some(stated) = TYPES.into_iter().find(|kind| schema["type"] == *kind) {
        return stated;
    }
    if schema["properties"].is_object() {
        return "object";
    }
    if !schema["items"].is_null() {
        return "array";
    }
    match values.first() {
        Some(Value::Bool(_)) => "boolean",
        Some(Value::Number(_)) => "number",
        _ => "string",
    }
}

/// Takes out of `whole` the schemas of which a value must fit one, and what has been gathered already.
fn alternatives(whole: &mut Map<String, Value>) -> Vec<Value> {
    whole.retain(|keyword, _| !matches!(&**keyword, "$ref" | "allOf" | "$defs" | "definitions"));
    let listed = ["anyOf", "oneOf"].map(|keyword| whole.shift_remove(keyword).unwrap_or_default());
    let mut choices: Vec<Value> = listed.iter().flat_map(list).cloned().collect();
    if let Some(kinds) = whole.get("type").and_then(Value::as_array).cloned() {
        whole.shift_remove("type");
        if choices.is_empty() {
            choices.extend(kinds.iter().map(|kind| json!({"type": kind})));
        }
    }
    choices
}
