//! A server's schemas, made fit for the gate and for providers, which refuse a whole request for one bad tool.

use serde_json::{Map, Value, json};
use toolkeep_gate::check_schema;

/// `schema` in JSON Schema 2020-12. A parameter that is not valid there is described in words, and left for the
/// server to check.
pub(super) fn usable(mut schema: Map<String, Value>) -> Value {
    schema.retain(|keyword, rule| keyword != "$schema" || rule.as_str().is_some_and(|draft| draft.contains("2020-12")));
    let mut schema = Value::from(schema);
    schema["type"] = "object".into();
    if !schema["properties"].is_object() {
        schema["properties"] = json!({});
    }
    complete_arrays(&mut schema);
    if check_schema(&schema).is_ok() {
        return schema;
    }
    let mut plain = json!({"type": "object", "properties": {}});
    for (name, own) in schema["properties"].as_object().into_iter().flatten() {
        let is_valid = !own.to_string().contains("\"$ref\"") && check_schema(own).is_ok();
        plain["properties"][name] = if is_valid { own.clone() } else { json!({"description": own.to_string()}) };
    }
    if let Some(required) = schema.get("required").filter(|names| check_schema(&json!({"required": names})).is_ok()) {
        plain["required"] = required.clone();
    }
    plain
}

/// JSON Schema lets an array leave out its `items`, and OpenAI does not.
fn complete_arrays(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            if keywords.get("type").is_some_and(|kind| kind == "array") {
                keywords.entry("items").or_insert_with(|| json!({}));
            }
            let is_data = |keyword: &str| matches!(keyword, "const" | "enum" | "default" | "examples");
            for (_, inner) in keywords.iter_mut().filter(|(keyword, _)| !is_data(keyword)) {
                complete_arrays(inner);
            }
        }
        Value::Array(schemas) => schemas.iter_mut().for_each(complete_arrays),
        _ => {}
    }
}
